"""The evidence for each candidate. A row's score is a weighted sum of these named signals."""

import math
import re

import numpy as np

from omni_recall.backends.candidates import MOST_REPEATS, Candidates
from omni_recall.records import DEFAULT_IMPORTANCE
from omni_recall.search.calibration import Scale
from omni_recall.search.context import OFFSETS, Column, Threads
from omni_recall.search.query import Query
from omni_recall.text.spelling import meant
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

    def __init__(self, query: Query, found: Candidates, scale: Scale | None) -> None:
        self.query, self.found, self.rows = query, found, found.rows
        self.threads = Threads(self.rows)
        self.times = np.array([row.time for row in self.rows])
        self._lengths = np.array([row.length for row in self.rows], float)
        self._traits = np.array([row.traits for row in self.rows])
        self._named = _named_speaker(query.text, self.threads.speakers)
        self._count_terms()
        self.dates = self._dates()
        cosines = np.array([row.cosine for row in self.rows], float)
        self.embedded = ~np.isnan(cosines)
        # 0 for a stranger in the row's language, 1 for a typical answer.
        self.meaning = np.zeros(len(self.rows))
        self._familiarity = 0.0
        if scale:
            strangers = scale.strangers[self._has(Trait.CHINESE).astype(int)]
            self.meaning = np.nan_to_num((cosines - strangers) / scale.gap)
            self._familiarity = scale.familiarity

    def signals(self, by_meaning: bool) -> Signals:
        signals = self._wording()
        match = signals["words"]
        if by_meaning:
            signals["meaning"] = self.meaning
            match = self.meaning + _WORDS_IN_CONTEXT * match
        dates = self.dates
        if self.query.has_subject:
            # A date that every row shares, as in a new store, does not make them all relevant.
            dates = {name: signal - signal.mean() for name, signal in dates.items()}
        return signals | self._context(match) | dates | self._form()

    def circumstances(self) -> dict[str, float]:
        """What moves the score that an unrelated row can reach by chance."""
        size = math.log(1 + self.found.total_length / _FULL_TURN)
        return {
            "base": 1.0,
            # The best of n chance scores grows as the root of log n; in a large store, more is
            # near any query by subject too.
            "store size": math.sqrt(size),
            "large store": (size / _LARGE_STORE) ** 2,
            "nearest meaning": min(1.2, float(self.meaning.max())),
            "familiar query": self._familiarity,
            "personal query": float(self.query.first_person),
            "names a speaker": float(self._named is not None),
            "turns": float(self.threads.turns.mean()),
        }

    def _has(self, trait: Trait) -> Column:
        return np.asarray(self._traits & int(trait) > 0, float)

    def _count_terms(self) -> None:
        query, found = self.query, self.found
        columns = {term: (column, 1.0) for column, term in enumerate(query.terms)}
        frequencies = [found.frequencies.get(term, 0) for term in query.terms]
        for term, lookalikes in found.lookalikes.items():
            column = columns[term][0]
            for stored in meant(term, query.doubtful[term], lookalikes):
                columns.setdefault(stored, (column, _LOOKALIKE))
                frequencies[column] += found.frequencies.get(stored, 0)
        self._counts = np.zeros((len(self.rows), len(frequencies)))
        for place, row in enumerate(self.rows):
            for term, count in row.counts.items():
                if known := columns.get(term):
                    self._counts[place, known[0]] += known[1] * min(count, MOST_REPEATS)
        held = np.array(frequencies, float)
        shares = np.array([*query.terms.values()])
        if self._named:
            shares[[term in terms(self._named) for term in query.terms]] = 0
        self._weights = shares * _rarity(held, found.size)
        # Most pairs of Chinese characters that a store lacks straddle two words.
        pairs = np.array([term in query.pairs for term in query.terms], bool)
        self._weights[pairs & (held == 0)] = 0
        self.complete = (self._counts > 0).all(axis=1) & bool(query.terms)  # holds every term
        self._total = max(float(self._weights.sum()), 1e-9)

    def _wording(self) -> Signals:
        counts, found = self._counts, self.found
        average = max(1.0, found.total_length / max(1, found.size))
        damping = _SATURATION * (1 + _LENGTH_NORMALISATION * (self._lengths[:, None] / average - 1))
        # Over the root of the query's weight: a long query may score more, but not in proportion.
        weights = self._weights / math.sqrt(max(self._total, 0.25))

        def bm25(counts: Column) -> Column:
            return np.asarray((counts * (_SATURATION + 1) / (counts + damping)) @ weights)

        own = bm25(counts)
        held = np.minimum(counts, 1)
        exact = np.array([term in self.query.identifiers for term in self.query.terms], bool)
        return {
            "words": own,
            "coverage": held @ self._weights / self._total,
            "identifier": held[:, exact] @ self._weights[exact] / max(1, exact.sum()),
            "words nearby": bm25(counts + _NEARNESS @ self.threads.around(counts)) - own,
            "words in session": (self.threads.session_best(held) - held) @ weights,
        }

    def _context(self, match: Column) -> Signals:
        """Each is how much better the context matches than the row, so a note scores 0."""
        threads = self.threads
        lead = np.where(threads.neighbours >= 0, threads.around(match) - match[:, None], 0)
        ahead = np.maximum(lead, 0) * _NEARNESS
        asked = threads.around(self._has(Trait.ASKS) * threads.turns)
        replied = threads.around(threads.voices) != threads.voices[:, None]
        return {
            "reply": (ahead * asked * replied)[:, OFFSETS < 0].max(axis=1),
            "leads up": ahead[:, OFFSETS > 0].max(axis=1),
            "neighbours": lead @ _NEARNESS,
            "session": threads.session_best(match) - match,
        }

    def _dates(self) -> Signals:
        if not (bounds := self.query.bounds):
            return dict.fromkeys(("on date", "near date"), np.zeros(len(self.rows)))
        start, end = bounds[0].timestamp(), bounds[1].timestamp()
        times = self.times
        if self.query.yearly:
            times = times + np.round(((start + end) / 2 - times) / _YEAR) * _YEAR
        early, late = (start - times) / _DAYS_BEFORE, (times - end) / DAYS_AFTER
        distance = np.maximum(np.maximum(early, late), 0) / _DAY
        dates = set(self.query.date_terms)
        mentioned = np.array([not dates.isdisjoint(row.counts) for row in self.rows])
        return {
            "on date": (mentioned | ((start <= times) & (times < end))) * 1.0,
            "near date": np.maximum(np.exp(-distance), 0.5 * mentioned),
        }

    def _form(self) -> Signals:
        turns = self.threads.turns
        answers = self._has(self.query.wants)
        personal = self._has(Trait.USER) * ~turns
        return {
            "speaker": self._speaker(),
            # Centred, so that it helps only where notes about the user are the exception.
            "about the user": (personal - personal.mean()) * self.query.about_self,
            "kind of answer": answers - answers.mean(),
            "importance": np.array([row.importance for row in self.rows]) - DEFAULT_IMPORTANCE,
            "turn": turns * 1.0,
            "only asks": turns * self._has(Trait.MOSTLY_ASKS),
            "first person": turns * self._has(Trait.FIRST_PERSON),
            "specific": turns * (self._has(Trait.NAME) + self._has(Trait.TIME)),
            "length": turns * np.log(np.minimum(1, (self._lengths + 1) / _FULL_TURN)),
        }

    def _speaker(self) -> Column:
        if named := self._named:
            # A note about someone is as much theirs as their own words are.
            name = set(terms(named))
            spoke = np.array([row.speaker == named for row in self.rows], float)
            about = np.array([not name.isdisjoint(row.counts) for row in self.rows], float)
            return np.where(self.threads.turns, spoke, about)
        if self.query.about_self and _USER.intersection(self.threads.speakers):
            return np.where(
                [row.speaker in _USER for row in self.rows], 0, -1.0 * self.threads.turns
            )
        return np.zeros(len(self.rows))


def _named_speaker(query: str, speakers: list[str]) -> str | None:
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


def _rarity(frequencies: Column, size: int) -> Column:
    """BM25's inverse document frequency, scaled so that the rarest term is 1 in any store."""
    held = np.clip(frequencies, 1, max(1, size))
    return np.log((size + 1) / (held + 0.5)) / math.log((max(1, size) + 1) / 1.5)
