"""Logistic regressions that judge a sentence. `benchmarks.fit_notes` writes their weights."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from math import inf, isfinite, log

from omni_recall.capture.extraction.claims import SHORT_TURN, Claim, parts
from omni_recall.capture.extraction.explicit import explicit_category
from omni_recall.capture.extraction.features import Features, features, has_usual_form, length
from omni_recall.capture.extraction.findings import Category
from omni_recall.embeddings.embedder import Embedder
from omni_recall.errors import ModelError
from omni_recall.vectors import Vectors

WEIGHTS_FILE = "weights.json"
# Log odds. A wrong note opens every later conversation, and a missed one can still be searched for.
_CUT = 1.5
_BARE_ORDER_CUT = 0.5  # "never …" as a whole turn is seldom part of a specification
# Among real prompts, these are notes more rarely than among the training sentences:
_LONG_SENTENCE = 2.0  # a long sentence, for each e-fold beyond the usual length
_IN_PASSING = 1.5  # one that tells of a plan, a reaction or something that happened
_UNUSUAL = 0.75  # one in none of the usual forms, and not about the speaker
_UNSURE = 2.0  # a guess
_WITHOUT_VECTOR = 0.5  # words alone mislead more often
_EMPHASISED_CUT = -1.0
_HOPELESS = -3.0  # by its words, so not worth the time that a vector takes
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
        scores = [_score(self._weights.alone, each) - _WITHOUT_VECTOR for each in seen]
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
    if claim.emphasised:  # in a long prompt, "remember that" mostly stresses a part of the task
        return -inf if claim.turn_length <= SHORT_TURN else _EMPHASISED_CUT
    is_whole_turn = claim.turn_length == 1 and "<clause>" not in seen
    is_bare_order = is_whole_turn and "<standing>" in seen and not parts(claim)
    cut = _BARE_ORDER_CUT if is_bare_order else _CUT
    cut += _LONG_SENTENCE * log(length(claim.core))
    cut += 0 if has_usual_form(seen) else _UNUSUAL
    cut += _UNSURE if "<unsure>" in seen else 0
    return cut + (_IN_PASSING if "<passing>" in seen or "<past>" in seen else 0)


def _score(weights: Features, seen: Features) -> float:
    return sum(weights.get(name, 0) * value for name, value in seen.items())
