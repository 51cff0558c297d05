"""From signals to `similarity`. The weights are fitted by benchmarks/fit.py."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

import numpy as np
import orjson

from omni_recall.records import Kind
from omni_recall.search.context import Column
from omni_recall.search.signals import Evidence, Signals

Mode = Literal["hybrid", "keywords", "vectors"]

# The margin that reads as 0.75. A note's is least, so it leads among equals: someone chose to
# write it down.
_RISE = {Kind.NOTE: 5.0, Kind.CONVERSATION: 7.0, Kind.CAPTURED: 7.0, Kind.DOCUMENT: 7.0}
_FALL = 6.0
# Set by design: the data sets ask questions, and so cannot teach what a bare name should find.
_LOOKED_UP = 4.0
_CROWD = 10
_SMALL_STORE = 30


@dataclass(frozen=True, slots=True)
class Cut:
    """The score that counts as 0.5."""

    chance: dict[str, float]  # weights of the chance features
    behind: float  # the weight of `lag`


@dataclass(frozen=True, slots=True)
class Weights:
    signals: dict[str, float]
    asked: Cut  # for a question put to the store
    unasked: Cut  # for a prompt, which mostly needs no memory at all


AllWeights = dict[Mode, dict[Kind, Weights]]

WEIGHTS: AllWeights = {
    mode: {
        Kind(kind): Weights(each["signals"], Cut(**each["asked"]), Cut(**each["unasked"]))
        for kind, each in by_kind.items()
    }
    for mode, by_kind in orjson.loads(
        files(__package__).joinpath("weights.json").read_bytes()
    ).items()
}


def contributions(evidence: Evidence, mode: Mode, unasked: bool) -> Signals:
    """What each signal adds to each row's margin over chance."""
    if not evidence.has_vector.any():
        mode = "keywords"
    parts = _weighed(evidence, mode, unasked)
    if mode != "keywords" and not evidence.has_vector.all():
        # Rows that await a vector compete by keywords: both margins are on one scale.
        waiting = _weighed(evidence, "keywords", unasked)
        parts = {
            name: np.where(evidence.has_vector, parts.get(name, 0), waiting.get(name, 0))
            for name in parts | waiting
        }
    if not unasked:
        parts["looked up"] = _LOOKED_UP * evidence.looked_up()
    behind = _cut(WEIGHTS[mode][evidence.kind], unasked).behind
    parts["behind the best"] = -behind * lag(total(parts), evidence.candidates.size, unasked)
    if not unasked:
        # A row with every word of the question is about it, however common those words are.
        parts["every word"] = np.where(evidence.has_every_term, np.logaddexp(0, -total(parts)), 0)
    return parts


def _cut(weights: Weights, unasked: bool) -> Cut:
    return weights.unasked if unasked else weights.asked


def _weighed(evidence: Evidence, mode: Mode, unasked: bool) -> Signals:
    weights = WEIGHTS[mode][evidence.kind]
    signals, features = evidence.signals(by_meaning=mode != "keywords"), evidence.chance_features()
    chance = {name: w * features[name] for name, w in _cut(weights, unasked).chance.items()}
    if mode == "vectors" and evidence.is_lookup and not unasked:
        # The data sets' answerable questions are long, so the fit holds shortness against a query.
        # Where words are matched, "looked up" makes up for that.
        chance["long query"] = min(0.0, chance.get("long query", 0.0))
    parts = {name: weight * signals[name] for name, weight in weights.signals.items()}
    return parts | {"chance level": np.full(len(evidence.rows), -sum(chance.values()))}


def total(parts: Signals) -> Column:
    return np.asarray(np.add.reduce([*parts.values()]), float)


def lag(scores: Column, size: int, unasked: bool) -> Column:
    """How far each row is behind the best. For a question that counts only in a small store,
    which seldom holds a second answer."""
    behind = float(scores.max()) - scores
    return behind if unasked else behind * _SMALL_STORE / (_SMALL_STORE + size)


@dataclass(frozen=True, slots=True)
class Curve:
    """Turns margins into similarities: 0.5 at chance, 0.75 at `rise`, never 1."""

    rise: float

    @staticmethod
    def of(margins: Column, kind: Kind) -> Curve:
        # Where many rows lie well above chance, a precise match has to stand out from them too.
        crowd = np.sort(margins)[-_CROWD] if len(margins) >= _CROWD else 0
        return Curve(_RISE[kind] + max(0.0, float(crowd)))

    @property
    def verbatim(self) -> float:
        """The least margin of a row that equals the query: a similarity of 0.9."""
        return 4 * self.rise

    def similarity(self, margins: Column) -> Column:
        above = np.maximum(margins, 0)
        return 0.5 * np.exp(np.minimum(margins, 0) / _FALL) + 0.5 * above / (above + self.rise)
