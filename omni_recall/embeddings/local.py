"""The models that run on this machine: the embedder, and the cross-encoder behind `--deep`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from omni_recall.embeddings.embedder import of_size
from omni_recall.embeddings.transformer.runtime import load_transformer
from omni_recall.vectors import Vectors, unit

LOCAL_MODEL = "ibm-granite/granite-embedding-107m-multilingual"


@dataclass
class LocalEmbedder:
    cache: Path
    model: str = LOCAL_MODEL
    folder: Path | None = None
    dimensions: int | None = None
    provider: str = "local"

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Vectors:
        vectors = load_transformer(self.model, self.cache, self.folder).run(texts)
        return unit(of_size(vectors, self.dimensions, self.model))


@dataclass(frozen=True)
class CrossEncoder:
    cache: Path
    model: str

    def score(self, query: str, texts: Sequence[str], window: int = 512) -> Vectors:
        """How well each text answers the query, as logits."""
        pairs = [(query, text) for text in texts]
        return load_transformer(self.model, self.cache).run(pairs, window)[:, 0]
