"""Keeps what `forget` would have taken, had it been stored, from being captured later.

A bar is a tombstone with a second one beside it, which says that `recover` may lift it.
"""

from collections.abc import Iterable

from omni_recall.backends.engine import Changes
from omni_recall.records import digest
from omni_recall.storage.workspace import Workspace


def bar(workspace: Workspace, changes: Changes, keys: Iterable[str]) -> None:
    if wanted := set(keys):
        new = sorted(wanted - workspace.engine.tombstones([*wanted]))
        changes.tombstones += [*new, *map(_mark, new)]


def lift(workspace: Workspace, changes: Changes, keys: Iterable[str]) -> None:
    if marks := {_mark(key): key for key in keys}:
        found = sorted(workspace.engine.tombstones([*marks]))
        changes.lifted += [*found, *(marks[mark] for mark in found)]


def make_lasting(changes: Changes) -> None:
    """For a purge, whose tombstones nothing may lift."""
    changes.lifted += map(_mark, changes.tombstones)


def _mark(key: str) -> str:
    return digest(f"forgotten {key}")
