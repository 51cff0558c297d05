"""A prepared model, loaded once for the whole process."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from omni_recall.errors import ModelError
from omni_recall.feedback import checkpoint, current_listener
from omni_recall.records import digest
from omni_recall.vectors import Vectors

PREPARED_FORMAT = 1
_WORKERS = min(8, os.cpu_count() or 1)

Input = str | tuple[str, str]
Tokenize = Callable[[Input, int], tuple[list[int], list[int] | int]]


class Transformer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._single_runs = 0
        # Reading the vocabulary and starting the runtime take about equally long.
        with ThreadPoolExecutor(1) as loader:
            tokenize = loader.submit(_load_tokenizer, folder)
            self._session = _open_session(folder, threads=1)
            self._tokenize = tokenize.result()
        self._words = np.asarray(np.load(folder / "words.npy", mmap_mode="r"))
        self._scales, self._positions, self._types = (
            np.load(folder / f"{name}.npy") for name in ("scales", "positions", "types")
        )

    def run(self, inputs: Sequence[Input], window: int = 512) -> Vectors:
        """A row for each input.

        Each runs alone, several at a time: int8 scales are shared across a batch, so batching
        would make a text's vector depend on its neighbours, and padding wastes as much as it saves.
        """
        window = min(window, len(self._positions))
        if len(inputs) <= 2:
            # Two threads answer a lone text sooner, but loading for them would slow a first call.
            self._single_runs += 1
            session = self._two_threads if self._single_runs > 2 and _WORKERS > 1 else self._session
            return np.concatenate([self._run_one(session, each, window) for each in inputs])
        pool, listener = ThreadPoolExecutor(_WORKERS), current_listener()

        def run_in_turn(text: Input) -> Vectors:
            listener.give_way()
            return self._run_one(self._session, text, window)

        try:
            rows = []
            steps = [inputs[start : start + 4] for start in range(0, len(inputs), 4)]
            for step in pool.map(lambda step: list(map(run_in_turn, step)), steps):
                checkpoint()
                rows += step
            return np.concatenate(rows)
        finally:
            pool.shutdown(cancel_futures=True)

    @cached_property
    def _two_threads(self) -> Any:
        return _open_session(self._folder, threads=2)

    def _run_one(self, session: Any, text: Input, window: int) -> Vectors:
        tokens, types = self._tokenize(text, window)
        ids = np.array(tokens)
        words = self._words[ids] * self._scales[ids] + self._types[types]
        feed = {"words": words[None], "positions": self._positions[None, : len(ids)]}
        output: Vectors = session.run(None, feed)[0]
        return output


def _open_session(folder: Path, threads: int) -> Any:
    # Left to itself, onnxruntime reports to Microsoft; only this stops that before it starts.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if not _has_vnni():  # other x86 processors need a slower path, or int8 sums overflow
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(
        folder / "graph.onnx", options, providers=["CPUExecutionProvider"]
    )


def _has_vnni() -> bool:
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    return not {"AVX512_CLX", "AVX512_ICL"}.isdisjoint(extensions.get("found", ()))


def _load_tokenizer(folder: Path) -> Tokenize:
    if not (folder / "pieces.model").exists():
        return _wordpiece(folder)
    from omni_recall.embeddings.transformer.pieces import Pieces

    pieces = Pieces(folder / "pieces.model")
    start, end = pieces.start, pieces.end

    def tokenize(text: Input, window: int) -> tuple[list[int], int]:
        if isinstance(text, str):
            ids = pieces.encode(text)
        else:
            ids = [*pieces.encode(text[0])[: window // 2], end, end, *pieces.encode(text[1])]
        return [start, *ids[: window - 2], end], 0

    return tokenize


def _wordpiece(folder: Path) -> Tokenize:
    from tokenizers import Tokenizer, Truncation

    compiled = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()

    def tokenize(text: Input, window: int) -> tuple[list[int], list[int]]:
        encoding = compiled.encode(text, padding=None, truncation=Truncation(window))
        return list(encoding.ids), list(encoding.type_ids)

    return tokenize


_loaded: dict[Path, Transformer] = {}
_loading: dict[Path, threading.Lock] = {}


def prepared_folder(model: str, cache: Path, folder: Path | None = None) -> Path:
    origin = f"-{digest(str(folder))[:8]}" if folder else ""
    return cache / f"{model.replace('/', '--')}{origin}-v{PREPARED_FORMAT}"


def prepare_once(model: str, cache: Path, folder: Path | None = None) -> None:
    try:
        if not (prepared := prepared_folder(model, cache, folder)).exists():
            from omni_recall.embeddings.transformer.prepare import prepare

            prepare(model, folder, prepared)
    except OSError as error:
        raise ModelError(f"cannot write the model to {cache} ({error.strerror})") from None


def load_transformer(model: str, cache: Path, folder: Path | None = None) -> Transformer:
    """`folder` holds the model's published files, and stands in for the download."""
    prepared = prepared_folder(model, cache, folder)
    with _loading.setdefault(prepared, threading.Lock()):
        if prepared not in _loaded:
            prepare_once(model, cache, folder)
            try:
                _loaded[prepared] = Transformer(prepared)
            except Exception as error:  # onnxruntime's errors share no class
                raise ModelError(
                    f"{model} does not load ({type(error).__name__}); delete {prepared} to renew it"
                ) from None
        return _loaded[prepared]
