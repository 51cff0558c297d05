"""Embedding vectors. Apart from `records`, which the MCP server loads without numpy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

type Vectors = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class VectorSpace:
    provider: str
    model: str
    dimensions: int

    def __str__(self) -> str:
        return f"{self.provider} model {self.model} ({self.dimensions} dimensions)"


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled
