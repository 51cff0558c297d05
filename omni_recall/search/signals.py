"""The evidence for each candidate. A row's score is a weighted sum of these named signals."""

import math
import re
from collections.abc import Mapping

import numpy as np

from omni_recall.backends.candidates import MOST_REPEATS, Candidates
from omni_recall.embeddings.second_model import SecondModel
from omni_recall.records import DEFAULT_IMPORTANCE, Kind
from omni_recall.search.calibration import Scale
from omni_recall.search.context import OFFSETS, Column, Threads
from omni_recall.search.query import Query
from omni_recall.text.spelling import corrections_of
from omni_recall.text.terms import CJK, CJK_CHARACTER, STOP_WORDS, terms
from omni_recall.text.traits import Trait, is_plain_latin

Signals = dict[str, Column]

_SATURATION, _LENGTH_NORMALISATION = 1.2, 0.4  # BM25's k1 and b
_LOOKALIKE = 0.8  # of a match as typed
_NEARNESS = np.where(OFFSETS < 0, 0.75, 0.6) ** np.abs(OFFSETS)  # what came before says more
_WORDS_IN_CONTEXT = 0.2  # beside meaning, in how well a neighbour matches
_CROWD = 8
_LONG_TEXT, _LONGEST_REREAD = 30, 80  # terms
_MOST_REREAD, _LEAST_REREAD, _REREAD_BEHIND = 10, 0.1, 0.7  # the last two as `meaning` is
_SECOND_GAP = 0.5  # the second model's cosine from a question to its answer
_LOOKUP = 2.5  # words
_FULL_TURN = 20  # terms
_MANY_ROWS, _LARGE_STORE = math.log(250), math.log(1000)
_DAY, _YEAR = 86400, 365.25 * 86400
_DAYS_BEFORE, DAYS_AFTER = 2, 7  # an event is mostly told of after it happens
_USER = frozenset({"user", "human", "me", "用户", "我"})
_WORD = re.compile(rf"[{CJK}]+|[^\W\d_{CJK}]+")


class Evidence:
    """One query's candidates of one kind, as columns. There is at least one."""

    def __init__(
        self, query: Query, kind: Kind, candidates: Candidates, scale: Scale | None
    ) -> None:
        self.query, self.kind, self.candidates, self.rows = query, kind, candidates, candidates.rows
        self.threads = None if kind is Kind.NOTE else Threads(self.rows)
        self.times = np.array([row.time for row in self.rows])
        self.lengths = np.array([row.length for row in self.rows], float)
        self._longness = np.log(np.maximum(1, self.lengths / _LONG_TEXT))
        self._average_length = max(1.0, candidates.total_length / max(1, candidates.size))
        self._traits = np.array([row.traits for row in self.rows])
        self._named_speaker = self.threads and _find_speaker(query.text, self.threads.speakers)
        self._counts, frequencies = self._count_terms()
        self._weights = self._term_weights(frequencies)
        self._total_weight = max(float(self._weights.sum()), 1e-9)
        # Over the root of the query's weight: a long query may score more, but not in proportion.
        self._scaled_weights = self._weights / math.sqrt(max(self._total_weight, 0.25))
        self.words = self._bm25(self._counts)
        self.has_every_term = np.asarray((self._counts > 0).all(axis=1) & bool(query.terms))
        cosines = np.array([row.cosine for row in self.rows], float)
        self.has_vector = ~np.isnan(cosines)
        # 0 for an unrelated text in the row's language, 1 for a typical answer.
        self.meaning = np.zeros(len(self.rows))
        self._second_opinion = np.zeros(len(self.rows))
        self._familiarity = 0.0
        if scale:
            unrelated = scale.unrelated[self.has(Trait.CHINESE).astype(int)]
            self.meaning = np.nan_to_num((cosines - unrelated) / scale.gap)
            self._familiarity = scale.familiarity

    @property
    def is_lookup(self) -> bool:
        """Whether the query is a word or two."""
        return sum(self.query.terms.values()) <= _LOOKUP and len(self.query.text.split()) <= 2

    def looked_up(self) -> Column:
        """For a lookup: how rare its words are, in each row that holds them all."""
        return np.asarray(self.has_every_term * self.is_lookup * min(1, self._total_weight), float)

    def ids_of(self, index: int) -> tuple[str, ...]:
        """Of the stored rows that a candidate stands for."""
        return (self.rows[index].id,)

    def worth_rereading(self, unasked: bool) -> list[int]:
        """The indexes of the short English notes that may be among the best."""
        if self.kind is not Kind.NOTE:
            return []
        best = self._best_in_english(self.meaning, _MOST_REREAD)
        return [index for index in best if self.lengths[index] <= _LONGEST_REREAD]

    def _best_in_english(self, meaning: Column, count: int) -> list[int]:
        if not is_plain_latin(self.query.text):
            return []
        match = meaning + _WORDS_IN_CONTEXT * self.words
        in_reach = match >= max(_LEAST_REREAD, match.max() - _REREAD_BEHIND)
        wanted = in_reach & (self.has(Trait.CHINESE) == 0)
        return [int(index) for index in np.argsort(-match, kind="stable")[:count] if wanted[index]]

    def reread(self, model: SecondModel, texts: Mapping[int, str]) -> None:
        """Takes the texts of the rows that were worth it, by index."""
        texts = {index: text for index, text in texts.items() if is_plain_latin(text)}
        cosines = model.cosines(self.query.text, [*texts.values()]) if texts else None
        if cosines is not None:  # how much more, or less, it sees in them than the first model
            self._second_opinion[[*texts]] = cosines / _SECOND_GAP - self.meaning[[*texts]]

    def signals(self, by_meaning: bool) -> Signals:
        signals = self._keyword_signals() | self._date_signals() | self._row_signals()
        match = self.words
        if by_meaning:
            signals["meaning"] = self.meaning
            match = self.meaning + _WORDS_IN_CONTEXT * match
        if by_meaning and self.kind in (Kind.NOTE, Kind.CAPTURED):
            # The model's cosines across languages are not quite on the scale of those within one.
            translated = self.has(Trait.CHINESE) != self.query.chinese
            signals["other language"] = self.meaning * translated
            signals["second model"] = self._second_opinion
        if self.threads:
            signals |= self._context_signals(self.threads, match)
        if self.threads and self.kind is Kind.CONVERSATION:
            signals |= self._turn_signals(self.threads)
        return signals

    def chance_features(self) -> dict[str, float]:
        """What moves the score that an unrelated row can reach by chance."""
        size = math.log1p(self.candidates.size)
        nearest = np.sort(self.meaning)[::-1]
        return {
            "base": 1.0,
            # The best of n chance scores grows as the root of log n; in a large store, more is
            # near any query by subject too.
            "store size": math.sqrt(size),
            "large store": (size / _LARGE_STORE) ** 2,
            "long rows": float(self._longness.mean()) * min(1, size / _MANY_ROWS),
            "nearest meaning": min(1.2, float(nearest[0])),
            "crowd meaning": float(nearest[_CROWD]) if len(nearest) > _CROWD else 0.0,
            "familiar query": self._familiarity,
            "personal query": float(self.query.first_person),
            "query to the agent": float(self.query.addresses_agent),
            "long query": math.log1p(sum(self.query.terms.values())) - 1.5,
            "names a speaker": float(bool(self._named_speaker)),
        }

    def has(self, trait: Trait) -> Column:
        return np.asarray(self._traits & int(trait) > 0, float)

    def _count_terms(self) -> tuple[Column, Column]:
        """For each query term or its likely corrections: its count in each row, and in how many
        rows of the store it stands."""
        query, candidates = self.query, self.candidates
        columns = {term: (column, 1.0) for column, term in enumerate(query.terms)}
        frequencies = [candidates.frequencies.get(term, 0) for term in query.terms]
        for term, lookalikes in candidates.lookalikes.items():
            column = columns[term][0]
            for stored in corrections_of(term, query.possible_typos[term], lookalikes):
                columns.setdefault(stored, (column, _LOOKALIKE))
                frequencies[column] += candidates.frequencies.get(stored, 0)
        counts = np.zeros((len(self.rows), len(frequencies)))
        for index, row in enumerate(self.rows):
            for term, count in row.counts.items():
                if term in columns:
                    column, credit = columns[term]
                    counts[index, column] += credit * min(count, MOST_REPEATS)
        return counts, np.array(frequencies, float)

    def _term_weights(self, frequencies: Column) -> Column:
        query = self.query
        weights = np.array([*query.terms.values()]) * _idf(frequencies, self.candidates.size)
        if self._named_speaker:  # the name counts in the signal "speaker" instead
            name = terms(self._named_speaker)
            weights[[term in name for term in query.terms]] = 0
        # Most pairs of Chinese characters that a store lacks straddle two words.
        is_pair = np.array([term in query.pairs for term in query.terms], bool)
        weights[is_pair & (frequencies == 0)] = 0
        return np.asarray(weights)

    def _bm25(self, counts: Column) -> Column:
        damping = _SATURATION * (
            1 + _LENGTH_NORMALISATION * (self.lengths[:, None] / self._average_length - 1)
        )
        return np.asarray((counts * (_SATURATION + 1) / (counts + damping)) @ self._scaled_weights)

    def _keyword_signals(self) -> Signals:
        held = np.minimum(self._counts, 1)
        exact = np.array([term in self.query.identifiers for term in self.query.terms], bool)
        return {
            "words": self.words,
            # The longer a text, the less one vector says of it.
            "words in a long text": self.words * self._longness,
            "coverage": held @ self._weights / self._total_weight,
            "identifier": held[:, exact] @ self._weights[exact] / max(1, exact.sum()),
        }

    def _context_signals(self, threads: Threads, match: Column) -> Signals:
        """Each is how much better the context matches than the row itself."""
        counts, held = self._counts, np.minimum(self._counts, 1)
        lead = np.where(threads.neighbours >= 0, threads.around(match) - match[:, None], 0)
        gain = np.maximum(lead, 0) * _NEARNESS
        asks = threads.around(self.has(Trait.ASKS))
        other_speaker = threads.around(threads.speaker_numbers) != threads.speaker_numbers[:, None]
        gain_from_questions = gain * asks * other_speaker
        return {
            "words nearby": self._bm25(counts + _NEARNESS @ threads.around(counts)) - self.words,
            "words in session": (threads.session_best(held) - held) @ self._scaled_weights,
            "reply": gain_from_questions[:, OFFSETS < 0].max(axis=1),
            "leads up": gain[:, OFFSETS > 0].max(axis=1),
            "neighbours": lead @ _NEARNESS,
            "session": threads.session_best(match) - match,
        }

    def _date_signals(self) -> Signals:
        if not (bounds := self.query.bounds):
            return dict.fromkeys(("on date", "near date"), np.zeros(len(self.rows)))
        start, end = bounds[0].timestamp(), bounds[1].timestamp()
        times = self.times
        if self.query.yearly:
            years_away = np.round(((start + end) / 2 - times) / _YEAR)
            times = times + years_away * _YEAR
        early, late = (start - times) / _DAYS_BEFORE, (times - end) / DAYS_AFTER
        distance = np.maximum(np.maximum(early, late), 0) / _DAY
        dates = set(self.query.date_terms)
        mentioned = np.array([not dates.isdisjoint(row.counts) for row in self.rows])
        written_then = (start <= times) & (times < end)
        signals = {
            "on date": (mentioned | written_then).astype(float),
            "near date": np.maximum(np.exp(-distance), 0.5 * mentioned),
        }
        if not self.query.has_subject:
            return signals
        # A date that every row shares, as in a new store, does not make them all relevant.
        return {name: signal - signal.mean() for name, signal in signals.items()}

    def _row_signals(self) -> Signals:
        """What sort of row it is, whatever its subject."""
        answers, personal = self.has(self.query.answer_traits), self.has(Trait.USER)
        return {
            # Centred, so that they help only where such rows are the exception.
            "about the user": (personal - personal.mean()) * self.query.about_self,
            "kind of answer": answers - answers.mean(),
            "importance": np.array([row.importance for row in self.rows]) - DEFAULT_IMPORTANCE,
        }

    def _turn_signals(self, threads: Threads) -> Signals:
        speakers = [row.speaker for row in self.rows]
        # Asked about themselves, the user wants their own words, unless they ask what "you" said.
        query = self.query
        own_words = query.about_self and not query.addresses_agent and not self._named_speaker
        to_the_user = np.zeros(len(speakers))
        if own_words and not _USER.isdisjoint(threads.speakers):
            to_the_user = np.array([speaker not in _USER for speaker in speakers], float)
        return {
            "speaker": np.array([bool(s and s == self._named_speaker) for s in speakers], float),
            "not the user": to_the_user,
            "only asks": self.has(Trait.MOSTLY_ASKS),
            "first person": self.has(Trait.FIRST_PERSON),
            "specific": self.has(Trait.NAME) + self.has(Trait.TIME),
            "short": np.log(np.minimum(1, (self.lengths + 1) / _FULL_TURN)),
            "long": np.log(np.maximum(1, self.lengths / (3 * _FULL_TURN))),
        }


def _find_speaker(query: str, speakers: list[str]) -> str | None:
    """The first that the query names, by any part of the name or by a short form of it."""
    parts = {part: name for name in speakers for part in name.split() if part not in STOP_WORDS}
    for word in _WORD.findall(query) if parts else ():
        lower = word.casefold()
        short = word.istitle() and len(word) > 2 and lower not in STOP_WORDS
        for part, name in parts.items():
            unspaced = len(part) > 1 and CJK_CHARACTER.match(part) and part in word
            if part == lower or unspaced or (short and part.startswith(lower)):
                return name
    return None


def _idf(frequencies: Column, size: int) -> Column:
    """BM25's inverse document frequency, scaled so that the rarest term is 1 in any store."""
    held = np.clip(frequencies, 1, max(1, size))
    return np.log((size + 1) / (held + 0.5)) / math.log((max(1, size) + 1) / 1.5)
