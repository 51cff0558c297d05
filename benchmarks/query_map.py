"""Fits the map from the default model's space onto all-MiniLM-L6-v2's, by ridge regression.

The text is unlabelled and permissively licensed: glosses of Princeton's WordNet 3.0 (Debian's
wordnet-base) and sentences from the docstrings of Python's standard library.
"""

import random
from pathlib import Path

import numpy as np

from benchmarks.filler import docstring_sentences
from benchmarks.models import MODELS
from omni_recall.embeddings.local import LocalEmbedder
from omni_recall.embeddings.second_model import SECOND_MODEL
from omni_recall.vectors import Vectors

_WORDNET = Path("/usr/share/wordnet")
_GLOSSES, _DOCSTRINGS = 16_000, 4_000
_RIDGE = 1.0


def fit_query_map() -> Vectors:
    """A row for each of the teacher's dimensions."""
    texts = [*_glosses(), *docstring_sentences(_DOCSTRINGS, folders=("stdlib",))]
    own, teacher = (
        LocalEmbedder(MODELS).embed(texts),
        LocalEmbedder(MODELS, SECOND_MODEL).embed(texts),
    )
    own, teacher = own - own.mean(axis=0), teacher - teacher.mean(axis=0)
    return np.linalg.solve(own.T @ own + _RIDGE * np.eye(own.shape[1]), own.T @ teacher).T


def _glosses() -> list[str]:
    if not _WORDNET.exists():
        raise SystemExit(f"No WordNet in {_WORDNET}. Run: apt-get install wordnet-base")
    glosses = []
    for part in ("noun", "verb", "adj"):
        for line in (_WORDNET / f"data.{part}").read_text().splitlines():
            if not line.startswith(" "):  # those hold the licence
                word, gloss = line.split()[4].replace("_", " "), line.partition("|")[2].strip()
                glosses.append(f"{word}: {gloss}"[:200])
    return random.Random(0).sample(glosses, _GLOSSES)
