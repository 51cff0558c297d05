"""What the words given to `forget` and `recover` stand for: rows, documents or conversations."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from omni_recall.backends.engine import Filter, Read
from omni_recall.errors import DamagedStoreError, NotFoundError, UsageError
from omni_recall.files import absolute
from omni_recall.lifecycle.conversations import CAPTURED
from omni_recall.lifecycle.provenance import said
from omni_recall.records import EXTRACT_SOURCE, Store, storable
from omni_recall.storage import backups
from omni_recall.storage.lookup import existing, full_id, load
from omni_recall.storage.workspace import Workspace
from omni_recall.stores.documents.naming import ids_named

_EXTRACTED = Filter(Store.MEMORIES, None, source=EXTRACT_SOURCE)


def resolve(
    workspace: Workspace,
    given: Iterable[str | os.PathLike[str]],
    cwd: Path,
    as_conversations: bool,
    in_backups: bool = False,
    transcripts: Mapping[Path, list[str]] | None = None,
) -> tuple[list[str], list[str]]:
    """The ids of rows, and the names of conversations. A vault key or a document comes first.

    `transcripts` has the conversations in each file, for those of which nothing is stored yet.
    """
    ids: list[str] = []
    names: list[str] = []
    for each in given:
        found: list[str] = []
        if as_conversations or not _names_rows(workspace, each, cwd):
            found = _conversations(workspace, each, cwd)
            if in_backups and not found:
                found = _in_backups(workspace, each, cwd)
            if transcripts and not found:
                found = transcripts.get(absolute(each, cwd), [])
        if found:
            names += found
        elif as_conversations:
            raise NotFoundError(
                f"No conversation is known as {storable(os.fspath(each))[:200]!r}. Give one of "
                "its exchanges or notes, its transcript, or a name that `conversations` lists."
            )
        else:
            ids += ids_named(workspace, each, cwd)
    return ids, list(dict.fromkeys(names))


def _names_rows(workspace: Workspace, given: str | os.PathLike[str], cwd: Path) -> bool:
    try:
        first = ids_named(workspace, given, cwd)[0]
    except NotFoundError:
        return False
    return bool(Store.of(first) or existing(workspace, [full_id(first)], opened=False))


def _in_backups(workspace: Workspace, given: str | os.PathLike[str], cwd: Path) -> list[str]:
    """Such as a conversation that a restore took out of the store."""
    found: list[str] = []
    for path in backups.files_in(workspace.settings.storage.backups):
        with suppress(DamagedStoreError), backups.opened(workspace, path) as backup:
            found += _conversations(backup, given, cwd) if backup else []
    return found


def _conversations(workspace: Workspace, given: str | os.PathLike[str], cwd: Path) -> list[str]:
    """The names of the conversations that an id, a name, a session id or a path stands for."""
    name = storable(os.fspath(given))
    if Store.of(name):
        try:
            (record,) = load(workspace, [name], opened=False)
        except NotFoundError:
            return []
        if not (source := said(record)):
            raise UsageError(f"{record.id} was not taken from a conversation.")
        return [source.conversation]
    if not name.strip():
        return []
    if isinstance(given, str) and _has_rows(workspace, name):
        return [name]
    (extracted,) = workspace.engine.read(Read(_EXTRACTED, text=False))
    notes = [row.metadata for row in extracted if row.is_from_transcript]
    known = {tally.source for tally in workspace.engine.tallies(CAPTURED)}
    known.update(str(note["conversation"]) for note in notes)
    if isinstance(given, str) and (found := _of_session(known, name)):
        return found
    path = absolute(name, cwd)
    if not path.suffix and not path.is_file():
        return []
    paths = {str(path), os.path.normpath(path), os.path.realpath(path)}
    found = [str(note["conversation"]) for note in notes if str(note.get("transcript")) in paths]
    for each in paths:
        where = replace(CAPTURED, metadata=("transcript", each))
        found += (tally.source for tally in workspace.engine.tallies(where))
    # A transcript that has been moved or copied still has its session's id in its name.
    sessions = (each for each in known if _names_session(path.stem, each.partition(":")[2]))
    return sorted(set(found or sessions))


def _has_rows(workspace: Workspace, name: str) -> bool:
    turns = Filter(Store.MEMORIES, None, source=name, metadata=("conversation", name))
    notes = replace(turns, source=EXTRACT_SOURCE)
    found = workspace.engine.read(Read(turns, 1), Read(notes, 1))
    return any(said(row) for rows in found for row in rows)


def _of_session(known: set[str], session: str) -> list[str]:
    found = sorted(each for each in known if each.partition(":")[2] == session)
    if len(found) > 1:
        raise UsageError(f"That session id fits {' and '.join(found)}. Give one of those names.")
    return found


def _names_session(stem: str, session: str) -> bool:
    return bool(session) and (stem == session or stem.endswith(f"-{session}"))
