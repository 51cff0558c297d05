"""Logistic regressions that judge a sentence. `benchmarks.fit_notes` writes their weights."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from omni_recall.capture.extraction.claims import Claim
from omni_recall.capture.extraction.features import Features, features
from omni_recall.capture.extraction.findings import Category
from omni_recall.embeddings.embedder import Embedder
from omni_recall.errors import ModelError

WEIGHTS_FILE = "weights.json"
# Log odds. A wrong note opens every later conversation, and a missed one can still be searched for.
CUT = 1.0
_HOPELESS = -5.0  # by its words, so not worth the time that a vector takes
_ANSWER_CUT = 0.0


@dataclass(frozen=True, slots=True)
class Weights:
    alone: Features  # whether a claim is worth keeping, by its features alone
    with_vector: Features  # the same, beside `vector`
    vector: list[float]  # in the built-in model's space
    categories: dict[Category, Features]
    settles: Features  # whether an answer makes a lasting choice, or only picks the next step


@cache
def fitted_weights() -> Weights:
    return Weights(**json.loads(files(__package__).joinpath(WEIGHTS_FILE).read_bytes()))


class Classifier:
    """Lasts for one call. `embedder` is the built-in model, and is not asked again if it fails."""

    def __init__(self, embedder: Embedder | None, weights: Weights | None = None) -> None:
        self._embedder = embedder
        self._weights = weights or fitted_weights()

    def scores(self, claims: Sequence[Claim]) -> list[float]:
        """The log odds that each is worth keeping."""
        seen = [features(claim.core) | claim.setting for claim in claims]
        scores = [_score(self._weights.alone, each) for each in seen]
        hopeful = [place for place, score in enumerate(scores) if score > _HOPELESS]
        if not (self._embedder and hopeful):
            return scores
        try:
            vectors = self._embedder.embed([claims[place].core for place in hopeful])
        except ModelError:  # storing the turn reports it
            self._embedder = None
            return scores
        for place, meaning in zip(hopeful, vectors @ np.array(self._weights.vector), strict=True):
            scores[place] = _score(self._weights.with_vector, seen[place]) + float(meaning)
        return scores

    def category(self, claim: Claim) -> Category:
        seen, categories = features(claim.core), self._weights.categories
        return max(categories, key=lambda name: _score(categories[name], seen))

    def settles(self, answer: str) -> bool:
        """Takes a proposal, an option, or a question and its answer, in simplified characters."""
        return _score(self._weights.settles, features(answer)) > _ANSWER_CUT


def _score(weights: Features, seen: Features) -> float:
    return sum(weights.get(name, 0) * value for name, value in seen.items())
