"""The evidence for each candidate. A row's score is a weighted sum of these named signals."""

import math
import re

import numpy as np

from omni_recall.backends.candidates import MOST_REPEATS, Candidates
from omni_recall.records import DEFAULT_IMPORTANCE
from omni_recall.search.calibration import Scale
from omni_recall.search.context import OFFSETS, Column, Threads
from omni_recall.search.query import Query
from omni_recall.text.spelling import corrections_of
from omni_recall.text.terms import CJK, CJK_CHARACTER, STOP_WORDS, terms
from omni_recall.text.traits import Trait

Signals = dict[str, Column]

_SATURATION, _LENGTH_NORMALISATION = 1.2, 0.4  # BM25's k1 and b
_LOOKALIKE = 0.8  # of a match as typed
_NEARNESS = np.where(OFFSETS < 0, 0.75, 0.6) ** np.abs(OFFSETS)  # what came before says more
_WORDS_IN_CONTEXT = 0.2  # beside meaning, in how well a neighbour matches
_FULL_TURN = 20  # terms
_LARGE_STORE = math.log(1000)
_DAY, _YEAR = 86400, 365.25 * 86400
_DAYS_BEFORE, DAYS_AFTER = 2, 7  # an event is mostly told of after it happens
_USER = frozenset({"user", "human", "me", "用户", "我"})
_WORD = re.compile(rf"[{CJK}]+|[^\W\d_{CJK}]+")


class Evidence:
    """One query's candidates, as columns. There is at least one."""

    def __init__(self, query: Query, candidates: Candidates, scale: Scale | None) -> None:
        self.query, self.candidates, self.rows = query, candidates, candidates.rows
        self.threads = Threads(self.rows)
        self.times = np.array([row.time for row in self.rows])
        self._lengths = np.array([row.length for row in self.rows], float)
        self._traits = np.array([row.traits for row in self.rows])
        self._named_speaker = _find_speaker(query.text, self.threads.speakers)
        self._counts, frequencies = self._count_terms()
        self._weights = self._term_weights(frequencies)
        self._total_weight = max(float(self._weights.sum()), 1e-9)
        self.has_every_term = (self._counts > 0).all(axis=1) & bool(query.terms)
        self.dates = self._date_signals()
        cosines = np.array([row.cosine for row in self.rows], float)
        self.has_vector = ~np.isnan(cosines)
        # 0 for an unrelated text in the row's language, 1 for a typical answer.
        self.meaning = np.zeros(len(self.rows))
        self._familiarity = 0.0
        if scale:
            unrelated = scale.unrelated[self._has(Trait.CHINESE).astype(int)]
            self.meaning = np.nan_to_num((cosines - unrelated) / scale.gap)
            self._familiarity = scale.familiarity

    def signals(self, by_meaning: bool) -> Signals:
        signals = self._keyword_signals()
        match = signals["words"]
        if by_meaning:
            signals["meaning"] = self.meaning
            match = self.meaning + _WORDS_IN_CONTEXT * match
        dates = self.dates
        if self.query.has_subject:
            # A date that every row shares, as in a new store, does not make them all relevant.
            dates = {name: signal - signal.mean() for name, signal in dates.items()}
        return signals | self._context_signals(match) | dates | self._prior_signals()

    def chance_features(self) -> dict[str, float]:
        """What moves the score that an unrelated row can reach by chance."""
        size = math.log(1 + self.candidates.total_length / _FULL_TURN)
        return {
            "base": 1.0,
            # The best of n chance scores grows as the root of log n; in a large store, more is
            # near any query by subject too.
            "store size": math.sqrt(size),
            "large store": (size / _LARGE_STORE) ** 2,
            "nearest meaning": min(1.2, float(self.meaning.max())),
            "familiar query": self._familiarity,
            "personal query": float(self.query.first_person),
            "names a speaker": float(self._named_speaker is not None),
            "turns": float(self.threads.is_turn.mean()),
        }

    def _has(self, trait: Trait) -> Column:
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

    def _keyword_signals(self) -> Signals:
        counts, candidates = self._counts, self.candidates
        average = max(1.0, candidates.total_length / max(1, candidates.size))
        damping = _SATURATION * (1 + _LENGTH_NORMALISATION * (self._lengths[:, None] / average - 1))
        # Over the root of the query's weight: a long query may score more, but not in proportion.
        weights = self._weights / math.sqrt(max(self._total_weight, 0.25))

        def bm25(counts: Column) -> Column:
            return np.asarray((counts * (_SATURATION + 1) / (counts + damping)) @ weights)

        own = bm25(counts)
        held = np.minimum(counts, 1)
        exact = np.array([term in self.query.identifiers for term in self.query.terms], bool)
        return {
            "words": own,
            "coverage": held @ self._weights / self._total_weight,
            "identifier": held[:, exact] @ self._weights[exact] / max(1, exact.sum()),
            "words nearby": bm25(counts + _NEARNESS @ self.threads.around(counts)) - own,
            "words in session": (self.threads.session_best(held) - held) @ weights,
        }

    def _context_signals(self, match: Column) -> Signals:
        """Each is how much better the context matches than the row, so a note scores 0."""
        threads = self.threads
        lead = np.where(threads.neighbours >= 0, threads.around(match) - match[:, None], 0)
        gain = np.maximum(lead, 0) * _NEARNESS
        asks = threads.around(self._has(Trait.ASKS) * threads.is_turn)
        other_speaker = threads.around(threads.speaker_numbers) != threads.speaker_numbers[:, None]
        gain_from_questions = gain * asks * other_speaker
        return {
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
        return {
            "on date": (mentioned | written_then).astype(float),
            "near date": np.maximum(np.exp(-distance), 0.5 * mentioned),
        }

    def _prior_signals(self) -> Signals:
        """What kind of row it is, whatever its subject."""
        turns = self.threads.is_turn
        answers = self._has(self.query.answer_traits)
        personal = self._has(Trait.USER) * ~turns
        return {
            "speaker": self._speaker_signal(),
            # Centred, so that it helps only where notes about the user are the exception.
            "about the user": (personal - personal.mean()) * self.query.about_self,
            "kind of answer": answers - answers.mean(),
            "importance": np.array([row.importance for row in self.rows]) - DEFAULT_IMPORTANCE,
            "turn": turns.astype(float),
            "only asks": turns * self._has(Trait.MOSTLY_ASKS),
            "first person": turns * self._has(Trait.FIRST_PERSON),
            "specific": turns * (self._has(Trait.NAME) + self._has(Trait.TIME)),
            "length": turns * np.log(np.minimum(1, (self._lengths + 1) / _FULL_TURN)),
        }

    def _speaker_signal(self) -> Column:
        if named := self._named_speaker:
            # A note about someone is as much theirs as their own words are.
            name = set(terms(named))
            spoke = np.array([row.speaker == named for row in self.rows], float)
            about = np.array([not name.isdisjoint(row.counts) for row in self.rows], float)
            return np.where(self.threads.is_turn, spoke, about)
        if self.query.about_self and _USER.intersection(self.threads.speakers):
            by_user = [row.speaker in _USER for row in self.rows]
            return np.where(by_user, 0, -1.0 * self.threads.is_turn)
        return np.zeros(len(self.rows))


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
