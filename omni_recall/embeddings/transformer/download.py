"""Fetches a model's files from the Hugging Face hub."""

import io
from pathlib import Path
from typing import Any

from huggingface_hub import constants, hf_hub_download
from huggingface_hub.errors import RemoteEntryNotFoundError
from tqdm import tqdm

from omni_recall.embeddings.transformer.pinned import PINNED
from omni_recall.embeddings.transformer.pooling import MODULES, pooling_config
from omni_recall.errors import ModelError
from omni_recall.feedback import current_listener

_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_LONGEST_TIMEOUT = 86_400  # seconds


def download(model: str) -> Path:
    listener = current_listener()
    # Some mirrors ask for a timeout of years, which overflows when the hub's client connects.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_TIMEOUT)

    class Bar(tqdm):  # type: ignore[type-arg]
        """Sends the hub's progress to this call's listener, which may be in another process."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)
            options.update(file=io.StringIO(), disable=False)
            super().__init__(*arguments, **options)

        def display(self, *_: Any, **__: Any) -> None:
            if (megabytes := int(self.total or 0) >> 20) > 20:
                listener.progress(f"Downloading {model} (MB)", int(self.n) >> 20, megabytes)

    def fetch(name: str, revision: str | None, optional: bool = False) -> Path | None:
        try:
            return Path(hf_hub_download(model, name, revision=revision, tqdm_class=Bar))
        except Exception as error:  # the hub's transports share no error class
            if optional and isinstance(error, RemoteEntryNotFoundError | FileNotFoundError):
                return None
            raise ModelError(
                f"{model} could not be downloaded ({type(error).__name__}); "
                "check the network, or set OMNI_RECALL_MODEL_DIR to a folder with its files"
            ) from None

    listener.notice(f"Setting up {model}. This happens once; afterwards it runs offline.")
    pin = PINNED.get(model)
    if not pin:
        modules = fetch(MODULES, None, optional=True)
        fetch(pooling_config(modules), None, optional=True)
    paths = [fetch(name, pin.revision if pin else None) for name in _FILES]
    return next(path.parent for path in paths if path)
