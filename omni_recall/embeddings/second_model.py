"""A small English model that rereads the best few notes.

The default model knows what answers what. This one knows what bears on what: that a request for
a restaurant bears on an allergy. Its vectors are not stored, so no store depends on it.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from omni_recall.embeddings.local import LocalEmbedder
from omni_recall.embeddings.transformer.runtime import prepare_once, prepared_folder
from omni_recall.errors import ModelError
from omni_recall.feedback import notice
from omni_recall.vectors import Vectors

SECOND_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_RETRY_SECONDS = 86_400
_MOST_KEPT = 10_000  # 8 MB


class SecondModel:
    def __init__(self, cache: Path) -> None:
        self._embedder = LocalEmbedder(cache, SECOND_MODEL)
        self._kept: dict[int, Vectors] = {}  # by the hash of their text, least recent first
        self._lock = threading.Lock()

    def cosines(self, query: str, texts: Sequence[str]) -> Vectors | None:
        try:
            vectors = self._vectors([query, *texts])
        except ModelError as error:
            notice(f"Notes are ranked by the first model alone: {error}.")
            return None
        return np.asarray(np.vecdot(vectors[1:], vectors[0]))

    def _vectors(self, texts: Sequence[str]) -> Vectors:
        with self._lock:
            known = {text: self._kept.get(hash(text)) for text in texts}
        if new := [text for text, vector in known.items() if vector is None]:
            known.update(zip(new, self._embedder.embed(new).astype(np.float16), strict=True))
        with self._lock:
            for text, vector in known.items():
                self._kept.pop(hash(text), None)
                self._kept[hash(text)] = np.array(vector)
            while len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
        return np.array([known[text] for text in texts], np.float32)


_opened: dict[Path, SecondModel] = {}


def second_model(cache: Path, may_download: bool) -> SecondModel | None:
    """None while it is not to be had. A download that fails is tried again a day later."""
    if cache not in _opened:
        folder = prepared_folder(SECOND_MODEL, cache)
        if not (folder.exists() or (may_download and _download(cache, Path(f"{folder}.failed")))):
            return None
        _opened[cache] = SecondModel(cache)
    return _opened[cache]


def _download(cache: Path, failure: Path) -> bool:
    with suppress(OSError):
        if time.time() - failure.stat().st_mtime < _RETRY_SECONDS:
            return False
    try:
        prepare_once(SECOND_MODEL, cache)
    except ModelError:
        notice(f"{SECOND_MODEL} could not be set up, so notes are ranked a little less well today.")
        with suppress(OSError):
            failure.touch()
        return False
    return True
