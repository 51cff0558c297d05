"""Fits the classifier that picks notes, and writes its weights into the package.

python -m benchmarks.fit_notes [--cache FILE]

It learns from the model-written text in data/notes/ alone. Most files there hold sentences of one
kind. prompts.txt has a whole prompt on each line, with \\n for a line break. A part that is worth
keeping is marked with its category's initial: "[f: I'm on Windows] so use PowerShell".
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.extraction import letters, says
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
_MARK = re.compile(r"\[([a-z]): (.*?)\]", re.DOTALL)
_CATEGORIES = {name[0]: name for name in IMPORTANCE}
_MOSTLY = 0.75
_PENALTY = 0.3
# A larger scale lets a kind of feature take more weight for the same penalty.
_WORD_SCALE, _GRAMMAR_SCALE, _VECTOR_SCALE = 0.8, 1.5, 2.0
_SMALLEST_WEIGHT = 0.05


def written(name: str) -> list[str]:
    return (SENTENCES / f"{name}.txt").read_text(encoding="utf-8").splitlines()


def marked_prompts() -> list[tuple[str, dict[str, str]]]:
    """Each whole prompt, and the category of each part of it that is worth keeping."""
    lines = (line.replace("\\n", "\n") for line in written("prompts"))
    return [
        (_MARK.sub(r"\2", line), {part: _CATEGORIES[key] for key, part in _MARK.findall(line)})
        for line in lines
    ]


def labelled() -> list[tuple[Claim, str]]:
    """Each written claim with its category, or "none"."""
    sentences = [
        (line, {} if name == "none" else {line: name})
        for name in ("none", *IMPORTANCE)
        for line in written(name)
    ]
    return [each for prompt in sentences + marked_prompts() for each in _labelled(*prompt)]


def _labelled(text: str, keep: dict[str, str]) -> Iterator[tuple[Claim, str]]:
    for whole in claims(text):
        if name := _category(whole, keep):
            yield whole, name
        if name in (None, "none"):  # a clause of a note may or may not be one
            named = ((clause, _category(clause, keep)) for clause in parts(whole))
            yield from ((clause, name) for clause, name in named if name)


def _category(claim: Claim, keep: dict[str, str]) -> str | None:
    """None if only a part of the claim is worth keeping."""
    said = letters(claim.text)
    for part, name in keep.items():
        kept = letters(part)
        shorter, longer = sorted((said, kept), key=len)
        is_same = shorter in longer and len(shorter) > _MOSTLY * len(longer)
        if is_same or (said in kept and "<clause>" not in claim.setting):
            return name
    return None if any(says(claim.text, part) for part in keep) else "none"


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
