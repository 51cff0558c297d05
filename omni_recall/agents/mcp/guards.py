"""A model can be talked into anything, so what it may reach is checked here."""

import os
import re
from pathlib import Path

from omni_recall.errors import UsageError
from omni_recall.scopes import project_root

_PLAIN_ID = re.compile(r"[mpi]-[0-9a-f]{16}")
_SENSITIVE_ID = re.compile(r"s-[0-9a-f]{16}")
_NOT_A_PATH = re.compile(r"\s*([a-z][a-z0-9+]+://|vault:)|.*\0", re.IGNORECASE | re.DOTALL)


def allowed_id(given: str, sensitive: bool = False, vault: bool = False) -> str:
    """Commands take any other word for a vault key, so only known shapes pass."""
    if (
        _PLAIN_ID.fullmatch(given)
        or (sensitive and _SENSITIVE_ID.fullmatch(given))
        or (vault and given.startswith("vault:"))
    ):
        return given
    raise UsageError(
        f"{given[:40]!r} is not an id that this tool takes. Use one from `search`. Sensitive "
        "memories and the vault are closed unless [memory.mcp] in config.toml opens them."
    )


def document_place(given: str, folder: Path, home: Path) -> tuple[Path, Path]:
    """The document's path, and the folder that the command must not read outside of."""
    root = (project_root(folder) or folder).resolve()
    if home.resolve().is_relative_to(root):
        raise UsageError(f"{root} is too wide to read from. Start the agent in a project's folder.")
    if _NOT_A_PATH.match(given):
        raise UsageError("Give a path inside the project. The user can sync a URL from the shell.")
    path = folder / given
    if Path(os.path.realpath(path)).is_relative_to(root / ".git"):
        raise UsageError("The .git folder can hold credentials. Name a document.")
    return path, root
