"""Logistic regressions that judge a sentence. `benchmarks.fit_notes` writes their weights."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from math import inf, isfinite, log

from omni_recall.capture.extraction.claims import SHORT_TURN, Claim
from omni_recall.capture.extraction.explicit import explicit_category
from omni_recall.capture.extraction.features import Features, features, has_usual_form, length
from omni_recall.capture.extraction.findings import Category
from omni_recall.embeddings.embedder import Embedder
from omni_recall.errors import ModelError
from omni_recall.vectors import Vectors

WEIGHTS_FILE = "weights.json"
# Log odds. A wrong note opens every later conversation, and a missed one can still be searched for.
_CUT = 1.0
# Among real prompts, a sentence in none of the usual forms is a note far more rarely than among
# the training sentences, so it needs more evidence.
_FIRST_PERSON_CUT, _UNUSUAL_CUT = 3.0, 5.0
# So is a long sentence, or one in a long turn. These are for each e-fold beyond the usual length.
_LONG_SENTENCE, _LONG_TURN = 2.5, 2.0
_SPECIFYING = 3.0  # and one that follows "build me a …", unless it is about the speaker
_IN_PASSING = 1.5  # and one that tells of a plan, a reaction or something that happened
_EMPHASISED_CUT = -1.0
_HOPELESS = -4.0  # by its words, so not worth the time that a vector takes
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

    def margins(self, claims: Sequence[Claim]) -> list[float]:
        """By how much each is worth keeping: above zero, it is."""
        seen = [features(claim.core) | claim.setting for claim in claims]
        cuts = list(map(_cut, claims, seen, strict=True))
        scores = [_score(self._weights.alone, each) for each in seen]
        hopeful = [n for n, score in enumerate(scores) if score > _HOPELESS and isfinite(cuts[n])]
        vectors = self._vectors([claims[place].core for place in hopeful])
        for place, vector in zip(hopeful, vectors, strict=False):
            meaning = float(vector @ self._weights.vector)
            scores[place] = _score(self._weights.with_vector, seen[place]) + meaning
        return [score - cut for score, cut in zip(scores, cuts, strict=True)]

    def category(self, claim: Claim) -> Category:
        seen, categories = features(claim.core), self._weights.categories
        likeliest = max(categories, key=lambda name: _score(categories[name], seen))
        return explicit_category(claim) or likeliest

    def settles(self, answer: str) -> bool:
        """Takes a proposal, an option, or a question and its answer, in simplified characters."""
        return _score(self._weights.settles, features(answer)) > _ANSWER_CUT

    def _vectors(self, texts: list[str]) -> list[Vectors]:
        """None at all if there is no model."""
        try:
            return list(self._embedder.embed(texts)) if self._embedder and texts else []
        except ModelError:  # storing the turn reports it
            self._embedder = None
            return []


def _cut(claim: Claim, seen: Features) -> float:
    if explicit_category(claim):
        return -inf
    in_short_turn = claim.turn_length <= SHORT_TURN
    if claim.emphasised:  # in a long prompt, "remember that" mostly stresses a part of the task
        return -inf if in_short_turn else _EMPHASISED_CUT
    more = _LONG_SENTENCE * log(length(claim.core))
    more += _LONG_TURN * log(max(1, claim.turn_length / SHORT_TURN))
    more += _SPECIFYING if claim.specifies and "<speaker>" not in seen else 0
    more += _IN_PASSING if "<passing>" in seen or "<past>" in seen else 0
    if has_usual_form(seen):
        return _CUT + more
    if "<speaker>" in seen:
        return _FIRST_PERSON_CUT + more
    return _UNUSUAL_CUT + more if in_short_turn else inf


def _score(weights: Features, seen: Features) -> float:
    return sum(weights.get(name, 0) * value for name, value in seen.items())
