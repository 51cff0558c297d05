"""Turns a published model into the files that `runtime` loads. Runs once for each model."""

import base64
import json
import shutil
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from sentencepiece import sentencepiece_model_pb2

from omni_recall.embeddings.transformer.graph import Head, build_graph, quantize
from omni_recall.embeddings.transformer.pinned import PINNED
from omni_recall.embeddings.transformer.pooling import read_pooling
from omni_recall.errors import ModelError
from omni_recall.feedback import notice

_TABLE_BLOCK = 8192


def prepare(model: str, folder: Path | None, target: Path) -> None:
    """`target` appears whole or not at all, so an interrupted run just starts again."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.exists():
            return
        if folder is None:
            from omni_recall.embeddings.transformer.download import download

            folder = download(model)
        draft = Path(f"{target}.draft")
        draft.mkdir(exist_ok=True)
        try:
            _convert(model, folder, draft)
        except (OSError, KeyError, TypeError, ValueError, SafetensorError) as error:
            raise ModelError(f"the model in {folder} cannot be prepared ({error})") from None
        draft.rename(target)


def _convert(model: str, source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    if config["model_type"] not in ("bert", "xlm-roberta"):
        raise ValueError("only BERT and XLM-R models run locally")
    tensors: Any = safe_open(source / "model.safetensors", "np")
    names = {_plain_name(name): name for name in tensors.keys()}  # noqa: SIM118

    def weights(name: str) -> NDArray[np.float32]:
        return np.asarray(tensors.get_tensor(names[name]), np.float32)

    head = _head(model, source, config)
    (target / "graph.onnx").write_bytes(build_graph(weights, config, head))

    table = tensors.get_tensor(names["embeddings.word_embeddings.weight"])
    blocks = [
        quantize(table[start : start + _TABLE_BLOCK].astype(np.float32), 1)
        for start in range(0, len(table), _TABLE_BLOCK)
    ]
    np.save(target / "words.npy", np.concatenate([block for block, _ in blocks]))
    np.save(target / "scales.npy", np.concatenate([scale for _, scale in blocks])[:, None])
    # XLM-R numbers its positions from after the padding token.
    first = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    np.save(target / "positions.npy", weights("embeddings.position_embeddings.weight")[first:])
    np.save(target / "types.npy", weights("embeddings.token_type_embeddings.weight"))

    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    if tokenizer["model"].get("type") == "Unigram":
        (target / "pieces.model").write_bytes(_sentencepiece_model(tokenizer))
    else:
        shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


def _plain_name(tensor: str) -> str:
    name = tensor.removeprefix("roberta.").removeprefix("bert.")
    # Some checkpoints use TensorFlow's names for these two.
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


def _head(model: str, source: Path, config: dict[str, Any]) -> Head:
    if any(name.endswith("SequenceClassification") for name in config.get("architectures") or ()):
        return "score"
    pin = PINNED.get(model)
    if pooling := read_pooling(source) or (pin.pooling if pin else None):
        return pooling
    notice(
        f"{model} does not say how it pools, so its first token is used. For the mean, give a "
        'folder whose 1_Pooling/config.json holds {"pooling_mode": "mean"}.'
    )
    return "cls"


def _sentencepiece_model(tokenizer: dict[str, Any]) -> bytes:
    """The same vocabulary and ids for SentencePiece, which loads it in a sixth of the memory."""
    proto = sentencepiece_model_pb2.ModelProto()  # type: ignore[attr-defined]
    kinds = proto.SentencePiece
    special = {token["content"] for token in tokenizer["added_tokens"]}
    for number, (piece, score) in enumerate(tokenizer["model"]["vocab"]):
        kind = kinds.CONTROL if piece in special else kinds.NORMAL
        unknown = number == tokenizer["model"]["unk_id"]
        proto.pieces.add(piece=piece, score=score, type=kinds.UNKNOWN if unknown else kind)
    normalizer = tokenizer["normalizer"] or {}
    for step in normalizer.get("normalizers", [normalizer]):
        if step.get("type") == "Precompiled":
            charsmap = base64.b64decode(step["precompiled_charsmap"])
            proto.normalizer_spec.precompiled_charsmap = charsmap
    return bytes(proto.SerializeToString())
