"""From signals to `similarity`. The weights are fitted by benchmarks/fit.py."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

import numpy as np
import orjson

from omni_recall.search.context import Column
from omni_recall.search.signals import Evidence, Signals

Mode = Literal["hybrid", "keywords", "vectors"]

_RISE, _FALL = 7.0, 6.0
_CROWD = 10
_SMALL_STORE = 30


@dataclass(frozen=True, slots=True)
class Weights:
    signals: dict[str, float]
    chance: dict[str, float]  # of the chance features; their sum is the score that counts as 0.5
    behind: float  # of `lag`


WEIGHTS: dict[Mode, Weights] = {
    mode: Weights(**weights)
    for mode, weights in orjson.loads(
        files(__package__).joinpath("weights.json").read_bytes()
    ).items()
}


def contributions(evidence: Evidence, mode: Mode) -> Signals:
    """What each signal adds to each row's margin over chance."""
    if not evidence.has_vector.any():
        mode = "keywords"
    parts = _weighed(evidence, mode)
    if mode != "keywords" and not evidence.has_vector.all():
        # Rows that await a vector compete by keywords: both margins are on one scale.
        waiting = _weighed(evidence, "keywords")
        parts = {
            name: np.where(evidence.has_vector, parts.get(name, 0), waiting.get(name, 0))
            for name in parts | waiting
        }
    parts["behind the best"] = -WEIGHTS[mode].behind * lag(total(parts), evidence.candidates.size)
    # A row with every word of the query is about it, however common those words are.
    parts["every word"] = np.where(evidence.has_every_term, np.logaddexp(0, -total(parts)), 0)
    return parts


def _weighed(evidence: Evidence, mode: Mode) -> Signals:
    weights, signals = WEIGHTS[mode], evidence.signals(by_meaning=mode != "keywords")
    features = evidence.chance_features()
    chance = sum(weight * features[name] for name, weight in weights.chance.items())
    parts = {name: weight * signals[name] for name, weight in weights.signals.items()}
    return parts | {"chance level": np.full(len(evidence.rows), -chance)}


def total(parts: Signals) -> Column:
    return np.asarray(np.add.reduce([*parts.values()]), float)


def lag(scores: Column, size: int) -> Column:
    """A small store seldom holds a second answer, so a row far behind the best is unrelated."""
    return (float(scores.max()) - scores) * _SMALL_STORE / (_SMALL_STORE + size)


@dataclass(frozen=True, slots=True)
class Curve:
    """Turns one query's margins into similarities: 0.5 at chance, 0.75 at `rise`, never 1."""

    rise: float

    @staticmethod
    def of(margins: Column) -> "Curve":
        # Where many rows lie well above chance, a precise match has to stand out from them too.
        crowd = np.sort(margins)[-_CROWD] if len(margins) >= _CROWD else 0
        return Curve(_RISE + max(0.0, float(crowd)))

    @property
    def verbatim(self) -> float:
        """The least margin of a row that equals the query: a similarity of 0.9."""
        return 4 * self.rise

    def similarity(self, margins: Column) -> Column:
        above = np.maximum(margins, 0)
        return 0.5 * np.exp(np.minimum(margins, 0) / _FALL) + 0.5 * above / (above + self.rise)
