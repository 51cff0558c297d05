"""Fits the classifier that picks notes, and writes its weights into the package.

python -m benchmarks.fit_notes [--cache FILE]

It learns from the model-written sentences in data/notes/ alone.
"""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.models import MODELS, remembered
from omni_recall.capture.extraction import classifier
from omni_recall.capture.extraction.claims import Claim, claims, parts
from omni_recall.capture.extraction.classifier import Weights
from omni_recall.capture.extraction.features import Features, features
from omni_recall.capture.extraction.findings import IMPORTANCE
from omni_recall.embeddings.embedder import Embedder
from omni_recall.embeddings.local import LocalEmbedder
from omni_recall.vectors import Vectors

SENTENCES = Path(__file__).parent / "data" / "notes"
_PENALTY = 0.3
# A larger scale lets a kind of feature take more weight for the same penalty.
_WORD_SCALE, _GRAMMAR_SCALE, _VECTOR_SCALE = 0.7, 2.0, 3.0
_SMALLEST_WEIGHT = 0.03


def written(name: str) -> list[str]:
    return (SENTENCES / f"{name}.txt").read_text(encoding="utf-8").splitlines()


def labelled() -> list[tuple[Claim, str]]:
    """Each written claim with its category, or "none". No clause of such a one is a note either."""
    return [
        (claim, name)
        for name in ("none", *IMPORTANCE)
        for line in written(name)
        for whole in claims(line)
        for claim in (whole, *(parts(whole) if name == "none" else ()))
    ]


def fit_worth(
    named: Sequence[tuple[Claim, str]], vectors: Vectors | None = None
) -> tuple[Features, list[float]]:
    seen = [features(claim.core) | claim.setting for claim, _ in named]
    return _regress(seen, [name != "none" for _, name in named], _repeated(seen), vectors)


def fit(embedder: Embedder) -> Weights:
    named = labelled()
    alone, _ = fit_worth(named)
    with_vector, vector = fit_worth(named, embedder.embed([claim.core for claim, _ in named]))

    kept = [(features(claim.core), name) for claim, name in named if name != "none"]
    seen, names = [each for each, _ in kept], _repeated([each for each, _ in kept])
    categories = {
        category: _regress(seen, [name == category for _, name in kept], names)[0]
        for category in IMPORTANCE
    }

    choices, steps = written("choice"), written("next-step")
    seen = [features(line) for line in choices + steps]
    lasting = [True] * len(choices) + [False] * len(steps)
    settles, _ = _regress(seen, lasting, sorted(set().union(*seen)))
    return Weights(alone, with_vector, vector, categories, settles)


def _repeated(seen: Sequence[Features]) -> list[str]:
    counts = Counter(name for each in seen for name in each)
    return sorted(name for name, count in counts.items() if count > 1)


def _regress(
    seen: Sequence[Features],
    labels: Sequence[bool],
    names: list[str],
    vectors: Vectors | None = None,
) -> tuple[Features, list[float]]:
    """The weights of the named features, and those of the vectors' dimensions."""
    column = {name: place for place, name in enumerate(names)}
    cells = [
        (value, row, column[name])
        for row, each in enumerate(seen)
        for name, value in each.items()
        if name in column
    ]
    values, rows, columns = zip(*cells, strict=True)
    table = sparse.csr_array((values, (rows, columns)), shape=(len(seen), len(names)))
    scales = [_GRAMMAR_SCALE if name.startswith("<") else _WORD_SCALE for name in names]
    dense = np.zeros((len(seen), 0)) if vectors is None else vectors
    mean = dense.mean(axis=0)
    inputs = sparse.hstack([table * np.array(scales), (dense - mean) * _VECTOR_SCALE]).tocsr()
    truth = np.array(labels, float)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = inputs @ weights
        error = (np.logaddexp(0, odds) - truth * odds).sum() + _PENALTY / 2 * weights @ weights
        return error, inputs.T @ (expit(odds) - truth) + _PENALTY * weights

    fitted = minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x
    by_name = dict(zip(names, fitted[: len(names)] * scales, strict=True))
    vector = fitted[len(names) :] * _VECTOR_SCALE
    by_name["<bias>"] -= vector @ mean
    large = {n: round(float(w), 2) for n, w in by_name.items() if abs(w) >= _SMALLEST_WEIGHT}
    return large, vector.round(3).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="a file that keeps model outputs between runs")
    with remembered(parser.parse_args().cache):
        weights = asdict(fit(LocalEmbedder(MODELS)))
    lines = (f'"{name}": {json.dumps(part, ensure_ascii=False)}' for name, part in weights.items())
    path = Path(classifier.__file__).with_name(classifier.WEIGHTS_FILE)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
