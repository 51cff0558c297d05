"""Embedding services: LLMHub or any other OpenAI-compatible one, and Ollama."""

import base64
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from omni_recall.embeddings.embedder import of_size
from omni_recall.errors import ModelError
from omni_recall.services.http import LONGEST_WAIT_SECONDS, post_json
from omni_recall.vectors import Vectors, unit

# A passage is at most 1,500 bytes and so at most 1,500 tokens: a batch stays under the
# 300,000 tokens and 2,048 inputs that one request may hold.
BATCH = 192


class _Service(ABC):
    provider: str

    def __init__(
        self, base_url: str, token: str | None, model: str, dimensions: int | None, timeout: float
    ) -> None:
        self.model = model
        self._base_url = base_url.rstrip("/")
        self._token = token
        self._dimensions = dimensions
        self._timeout = timeout

    @abstractmethod
    def _request(self, texts: Sequence[str], query: bool) -> list[Any]:
        """The reply's vectors, in the order of the texts."""

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Vectors:
        name = f"{self.provider} model {self.model}"
        rows: list[Any] = []
        try:
            for start in range(0, len(texts), BATCH):
                batch = texts[start : start + BATCH]
                if len(answer := self._request(batch, query)) != len(batch):
                    raise ModelError(f"{name} gave {len(answer)} vectors for {len(batch)} texts")
                rows += answer
            vectors = np.array(rows, dtype=np.float32)
            usable = bool(np.isfinite(vectors).all() and vectors.any(axis=1).all())
        except AttributeError, KeyError, TypeError, ValueError:
            usable = False
        if not usable or vectors.ndim != 2:
            raise ModelError(f"{name} gave a reply that holds no usable vectors")
        return unit(of_size(vectors, self._dimensions, name))

    def _post(self, path: str, texts: Sequence[str], **options: Any) -> Any:
        # An agent is waiting on a single text; a batch is worth sitting out a rate limit for.
        bulk = len(texts) > 2
        return post_json(
            self._base_url + path,
            {"model": self.model, "input": list(texts), **options},
            self._token,
            timeout=self._timeout * (6 if bulk else 1),
            patience=LONGEST_WAIT_SECONDS if bulk else self._timeout,
        )


class LlmHub(_Service):
    provider = "llmhub"

    def _request(self, texts: Sequence[str], query: bool) -> list[Any]:
        options = {"dimensions": self._dimensions} if self._dimensions else {}
        data = self._post("/embeddings", texts, encoding_format="base64", **options)["data"]
        # Gemini leaves out an index of 0. Some services give none at all, and keep the order.
        indexes = [entry.get("index") or 0 for entry in data]
        if all(entry.get("index") is None for entry in data):
            indexes = list(range(len(data)))
        by_index = {index: entry["embedding"] for index, entry in zip(indexes, data, strict=True)}
        return [
            np.frombuffer(base64.b64decode(vector), "<f4") if isinstance(vector, str) else vector
            for vector in (by_index[index] for index in range(len(data)))
        ]


class Ollama(_Service):
    provider = "ollama"

    def _request(self, texts: Sequence[str], query: bool) -> list[Any]:
        if "nomic-embed-text" in self.model:
            prefix = "search_query: " if query else "search_document: "
            texts = [prefix + text for text in texts]
        return list(self._post("/api/embed", texts)["embeddings"])
