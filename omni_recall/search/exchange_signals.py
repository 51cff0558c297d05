"""The evidence for captured exchanges. Each is one candidate, made of its two turns."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile

import numpy as np

from omni_recall.backends.candidates import Candidate, Candidates
from omni_recall.embeddings.second_model import SecondModel
from omni_recall.exchanges import halves, turn_ids
from omni_recall.records import Kind, split_label
from omni_recall.search.calibration import Scale
from omni_recall.search.context import OFFSETS
from omni_recall.search.query import Query
from omni_recall.search.revisions import Sequels
from omni_recall.search.signals import Evidence, Signals
from omni_recall.text.folding import simplified
from omni_recall.text.traits import Trait

_FULL_PROMPT, _FULL_EXCHANGE = 12, 30  # terms
_MOST_REREAD, _REREAD, _REREAD_PROMPT = 6, 500, 300  # exchanges, and characters of each
_CROWD, _FOLLOWING = 5, 2  # exchanges
# The user expects an earlier conversation to hold the answer.
_LOOKS_BACK = re.compile(
    r"\b(?:did(?:n'?t)? (?:we|i|you)|(?:have|had|were|do|are)(?:n'?t)? we"
    r"|we (?:\w+ed|chose|had|said)|what was|remind me|remember"
    r"|last time|yesterday|earlier|the other day)\b"
    r"|上次|之前|当时|昨天|来着|记得",
    re.IGNORECASE,
)


class ExchangeEvidence(Evidence):
    def __init__(self, query: Query, candidates: Candidates, scale: Scale | None) -> None:
        self._turns = Evidence(query, Kind.NOTE, candidates, scale)  # each without its context
        places: dict[str, list[int]] = {}
        for place, turn in sorted(enumerate(candidates.rows), key=lambda each: each[1].id):
            places.setdefault(turn_ids(turn.id)[0], []).append(place)
        pairs = sorted(places.values())  # in the order of storing
        # A turn that stands alone counts as both.
        self._prompts, self._replies = np.array([(pair[0], pair[-1]) for pair in pairs]).T
        exchanges = _numbered([_joined([candidates.rows[n] for n in pair]) for pair in pairs])
        joined = replace(candidates, rows=exchanges, total_length=2 * candidates.total_length)
        super().__init__(query, Kind.CAPTURED, joined, scale)
        meaning = self._turns.meaning
        self.meaning = np.maximum(meaning[self._prompts], meaning[self._replies])

    def ids_of(self, index: int) -> tuple[str, ...]:
        return turn_ids(self.rows[index].id)

    def worth_rereading(self, unasked: bool) -> list[int]:
        """Only at a prompt, where few are shown. It gains a longer list nothing."""
        meaning = self._turns.meaning
        both = (self.meaning + meaning[self._prompts] + meaning[self._replies]) / 3
        return self._best_in_english(both, _MOST_REREAD) if unasked else []

    def reread(self, model: SecondModel, texts: Mapping[int, str]) -> None:
        super().reread(model, {index: _opening(text) for index, text in texts.items()})

    def sequels(self, index: int, rivals: Mapping[int, bool]) -> Sequels:
        """`rivals` are the best for the query, each with whether it answers by itself."""
        assert self.threads
        after = self.threads.neighbours[index, OFFSETS > 0][:_FOLLOWING].tolist()
        said = self.times[index], index
        return Sequels(
            following=[self.rows[n].id for n in takewhile(lambda n: n >= 0, after)],
            later={
                self.rows[n].id: each for n, each in rivals.items() if (self.times[n], n) > said
            },
        )

    def signals(self, by_meaning: bool) -> Signals:
        turns, prompts, replies = self._turns, self._prompts, self._replies
        # Asked about themselves, the user wants their own words, unless they ask what "you" said.
        own_words = self.query.about_self and not self.query.addresses_agent
        signals = super().signals(by_meaning) | {
            "own words": (turns.words[prompts] - self.words) * own_words,
            "first person": turns.has(Trait.FIRST_PERSON)[prompts] * own_words,
            "short prompt": np.log(np.minimum(1, (turns.lengths[prompts] + 1) / _FULL_PROMPT)),
            "short": np.log(np.minimum(1, (self.lengths + 1) / _FULL_EXCHANGE)),
            "long": np.log(np.maximum(1, self.lengths / (2 * _FULL_EXCHANGE))),
        }
        del signals["reply"], signals["about the user"]  # these tell turns and notes apart
        if by_meaning:  # how far each turn is behind the better one
            signals["prompt's meaning"] = turns.meaning[prompts] - self.meaning
            signals["reply's meaning"] = turns.meaning[replies] - self.meaning
        return signals

    def chance_features(self) -> dict[str, float]:
        assert self.threads
        fifth_best = np.sort(self.words)[::-1][:_CROWD][-1]
        return super().chance_features() | {
            # Prompts to a coding agent often bear on its earlier work, and seldom on other chats.
            "coding store": float(self.threads.session_best(self.has(Trait.CODE)).mean()),
            "looks back": float(bool(_LOOKS_BACK.search(simplified(self.query.text)))),
            "crowd words": float(fifth_best),
        }


def _opening(exchange: str) -> str:
    prompt, reply = (split_label(half)[1] for half in halves(exchange))
    return f"{prompt[:_REREAD_PROMPT]} {reply}"[:_REREAD]


def _joined(turns: list[Candidate]) -> Candidate:
    first, last = turns[0], turns[-1]
    cosines = [turn.cosine for turn in turns if turn.cosine is not None]
    return first._replace(
        length=sum(turn.length for turn in turns),
        speaker="exchange",  # so that a long silence ends a session
        traits=first.traits | last.traits,
        cosine=max(cosines, default=None),
        counts=first.counts if first is last else Counter(first.counts) + Counter(last.counts),
    )


def _numbered(exchanges: list[Candidate]) -> list[Candidate]:
    """Positions count turns, and here they must count exchanges."""
    positions: dict[str, int] = {}
    position, before = 0, None
    for each in sorted(exchanges, key=lambda each: (each.thread or "", each.position or 0)):
        gap = (each.position or 0) - (before.position or 0) if before else 0
        positions[each.id] = position = position + max(1, (gap + 1) // 2)
        before = each
    return [each._replace(position=positions[each.id]) for each in exchanges]
