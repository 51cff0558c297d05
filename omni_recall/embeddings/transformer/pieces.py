"""SentencePiece without its slow start.

Loading a multilingual vocabulary is the slowest step of a first call. Only the pieces that occur
in a text bear on how it is split, so each of the first texts gets a vocabulary of just those,
which gives the same ids. The whole is loaded once there has been enough text to repay it.
"""

import os
import threading
from bisect import bisect_left, bisect_right
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2

_Model: Any = sentencepiece_model_pb2.ModelProto  # type: ignore[attr-defined]
# In characters: when to load the whole vocabulary, and what a text costs beyond its length.
_WORTH_LOADING, _TEXT_COST = 10_000, 30


class Pieces:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._encoder: Excerpts | SentencePieceProcessor = Excerpts(path)
        self.start, self.end = map(self._encoder.piece_to_id, ("<s>", "</s>"))
        self._spent, self._lock = 0, threading.Lock()

    def encode(self, text: str) -> list[int]:
        with self._lock:
            self._spent += len(text) + _TEXT_COST
            if self._spent > _WORTH_LOADING and isinstance(self._encoder, Excerpts):
                self._encoder = SentencePieceProcessor(model_file=str(self._path))
        return self._encoder.encode(text)


class Excerpts:
    """Encodes each text with the part of the vocabulary that it could use."""

    def __init__(self, path: Path) -> None:
        self._model = _Model.FromString(path.read_bytes())
        index = _index(self._model, path.with_name("pieces-index.npy"))
        self._pieces, self._ids = index["piece"], index["id"]
        self._always = self._ids[: bisect_right(self._pieces, b"")].tolist()
        self._normalizer = self._processor(self._always)

    def piece_to_id(self, piece: str) -> int:
        """For a special piece."""
        return int(self._always[self._normalizer.piece_to_id(piece)])

    def encode(self, text: str) -> list[int]:
        ids = sorted({*self._always, *self._ids_within(self._normalizer.normalize(text))})
        return [ids[number] for number in self._processor(ids).encode(text)]

    def _ids_within(self, text: str) -> set[int]:
        found: set[int] = set()
        for start in range(len(text)):
            for end in range(start + 1, len(text) + 1):
                part = text[start:end].encode()
                place = bisect_left(self._pieces, part)
                if place == len(self._pieces) or not self._pieces[place].startswith(part):
                    break
                if self._pieces[place] == part:
                    found.add(int(self._ids[place]))
        return found

    def _processor(self, ids: list[int]) -> SentencePieceProcessor:
        part = _Model(
            pieces=[self._model.pieces[id] for id in ids],
            normalizer_spec=self._model.normalizer_spec,
        )
        return SentencePieceProcessor(model_proto=part.SerializeToString())


def _index(model: Any, path: Path) -> NDArray[Any]:
    """Each piece and its id, sorted. Those that every excerpt needs are also listed as b"": the
    special ones, and the least likely, whose score sets that of an unknown character."""
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path, mmap_mode="r"))
    pieces, normal = list(model.pieces), _Model.SentencePiece.NORMAL
    rows = [(p.piece.encode() if p.type == normal else b"", id) for id, p in enumerate(pieces)]
    rows.append((b"", min((pieces[id].score, id) for piece, id in rows if piece)[1]))
    width = max(len(piece) for piece, _ in rows)
    index = np.array(sorted(rows), [("piece", f"S{width}"), ("id", "<i4")])
    draft = path.with_suffix(f".{os.getpid()}.npy")
    with suppress(OSError):  # a read-only cache only makes each start slower
        try:
            with draft.open("wb") as file:
                np.save(file, index)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return index
