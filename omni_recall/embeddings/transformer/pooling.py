"""How a model turns its tokens' vectors into one, as sentence-transformers records it."""

import json
from pathlib import Path, PurePosixPath
from typing import Any, Literal

MODULES = "modules.json"
_USUAL_CONFIG = "1_Pooling/config.json"
# Before sentence-transformers 5.4 each mode had a flag. Now `pooling_mode` names it.
_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


def pooling_config(modules: Path | None) -> str:
    """Where in a model's folder its pooling is described."""
    for module in _listed(modules):
        if _class_name(module) == "Pooling":
            return str(PurePosixPath(module["path"], "config.json"))
    return _USUAL_CONFIG


def read_pooling(folder: Path) -> Literal["cls", "mean"] | None:
    """None for a plain transformer, which names no pooling."""
    classes = {_class_name(module) for module in _listed(folder / MODULES)}
    if others := classes - {"Transformer", "Pooling", "Normalize"}:
        raise ValueError(f"its {', '.join(sorted(others))} module does not run locally")
    path = folder / pooling_config(folder / MODULES)
    if "Pooling" not in classes and not path.exists():
        return None
    config = json.loads(path.read_bytes())
    if "pooling_mode" not in config and not config.keys() & _FLAGS.keys():
        raise ValueError(f"{path} names no pooling_mode")
    flagged = [mode for flag, mode in _FLAGS.items() if config.get(flag)]
    match config.get("pooling_mode", flagged or "mean"):
        case "cls" | ["cls"]:
            return "cls"
        # The two means differ only in length, and vectors are normalised.
        case "mean" | ["mean"] | "mean_sqrt_len_tokens" | ["mean_sqrt_len_tokens"]:
            return "mean"
        case mode:
            raise ValueError(f"its pooling is {mode}, and only cls and mean run locally")


def _listed(modules: Path | None) -> list[dict[str, Any]]:
    return json.loads(modules.read_bytes()) if modules and modules.exists() else []


def _class_name(module: dict[str, Any]) -> str:
    # The classes' import paths differ between versions.
    return str(module["type"]).rpartition(".")[2]
