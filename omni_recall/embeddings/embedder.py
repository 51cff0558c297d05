"""What every provider offers, and how a long text becomes several vectors."""

import re
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from omni_recall.errors import ModelError
from omni_recall.vectors import Vectors, unit

# About 350 tokens of English or Chinese: inside every supported model's window.
PASSAGE_BYTES = 1500
_OVERLAP_BYTES = 150
_SENTENCE_END = re.compile(r"[.!?]\s|[\n。！？；]")


class Embedder(Protocol):
    provider: str
    model: str

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Vectors:
        """A unit vector for each text, in order. Raises ModelError when it cannot."""
        ...


def passages(text: str) -> list[str]:
    """Overlapping windows that cover the text. The last is short, so the ending stands out."""
    data = text.encode()
    if len(data) <= PASSAGE_BYTES:
        return [text]
    starts = range(0, len(data) - _OVERLAP_BYTES, PASSAGE_BYTES - _OVERLAP_BYTES)
    windows = [data[start : start + PASSAGE_BYTES].decode(errors="ignore") for start in starts]
    ending = data[-2 * _OVERLAP_BYTES :].decode(errors="ignore").strip()
    windows.append(_SENTENCE_END.split(ending, maxsplit=1)[-1] or ending)
    return [window for window in windows if window.strip()] or [text.strip()]


def embed_passages(embedder: Embedder, texts: Sequence[str]) -> list[Vectors]:
    """For each text, a matrix with a row for each of its passages."""
    split = [passages(text) for text in texts]
    vectors = embedder.embed([passage for parts in split for passage in parts])
    return np.split(vectors, np.cumsum([len(parts) for parts in split])[:-1])


def embed_query(embedder: Embedder, query: str) -> Vectors:
    """One vector. A long query is read by its start and its end, where the question usually is."""
    parts = passages(query)
    vectors = embedder.embed(parts[:1] + parts[1:][-1:], query=True)
    return unit(vectors.sum(axis=0))


def of_size(vectors: Vectors, configured: int | None, model: str) -> Vectors:
    if configured not in (None, vectors.shape[1]):
        raise ModelError(
            f"{model} gives {vectors.shape[1]} dimensions, but `dimension` in "
            f"[memory.embeddings] is {configured}; correct that setting"
        )
    return vectors
