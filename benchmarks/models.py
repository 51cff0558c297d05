"""Remembers the local models' outputs, so that a benchmark's many passes compute each once."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
from platformdirs import user_cache_path

from omni_recall.embeddings.transformer.runtime import Input, Transformer
from omni_recall.vectors import Vectors

MODELS = user_cache_path("omni-recall") / "models"


@contextmanager
def remembered(file: Path | None) -> Iterator[None]:
    """With a file, they also last from one run to the next."""
    known: dict[tuple[int, ...], dict[Input, Vectors]] = {}
    if file and file.exists():
        known = pickle.loads(file.read_bytes())
    before = sum(map(len, known.values()))
    compute = Transformer.run

    def run(model: Transformer, inputs: Sequence[Input], window: int = 512) -> Vectors:
        # The word table's size tells the two cross-encoders apart, and only they take pairs.
        outputs = known.setdefault((*model._words.shape, window), {})
        if new := [each for each in inputs if each not in outputs]:
            outputs.update(zip(new, compute(model, new, window), strict=True))
        return np.array([outputs[each] for each in inputs])

    try:
        with patch.object(Transformer, "run", run):
            yield
    finally:
        if file and sum(map(len, known.values())) > before:
            file.write_bytes(pickle.dumps(known))
