"""Where past transcripts are."""

import os
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple


class _Place(NamedTuple):
    variable: str  # moves the folder
    folder: str
    patterns: tuple[str, ...]


_PLACES = {
    "claude-code": _Place("CLAUDE_CONFIG_DIR", ".claude", ("projects/*/*.jsonl",)),
    "codex": _Place(
        "CODEX_HOME",
        ".codex",
        ("sessions/**/rollout-*.jsonl*", "archived_sessions/**/rollout-*.jsonl*"),
    ),
}
CLIENTS = tuple(_PLACES)
_SUFFIXES = (".jsonl", ".jsonl.zst", ".json", ".zip")


def of_client(client: str, variables: Mapping[str, str], cwd: Path) -> list[Path]:
    place = _PLACES[client]
    home = Path(variables.get("HOME") or Path.home())
    folder = cwd / (variables.get(place.variable) or home / place.folder)
    return _transcripts(path for pattern in place.patterns for path in folder.glob(pattern))


def in_folder(folder: Path, on_error: Callable[[OSError], None]) -> list[Path]:
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = [name for name in folders if name not in ("subagents", ".git")]
        # An unpacked export has the account's other data beside its conversations.
        if export := [name for name in names if fnmatch(name, "conversations*.json")]:
            names = export + [name for name in names if not name.endswith(".json")]
        found += (Path(parent, name) for name in names)
    return _transcripts(found)


def _transcripts(paths: Iterable[Path]) -> list[Path]:
    files = {
        path
        for path in paths
        if path.name.endswith(_SUFFIXES)
        and not fnmatch(path.name, "agent-*.jsonl")  # where Claude Code once kept subagents
        and os.path.isfile(path)
    }
    # Codex unpacks a session to resume it, so a plain twin is the later one.
    return sorted(
        path for path in files if not (path.suffix == ".zst" and path.with_suffix("") in files)
    )
