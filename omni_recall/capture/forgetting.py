"""Forgetting a conversation covers the turns that its transcript holds and the store does not: the
exchange under way, and whatever was said before conversations were kept."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from omni_recall.backends.engine import Changes
from omni_recall.capture.identity import identities, retraction_key
from omni_recall.capture.transcripts import read_transcript
from omni_recall.errors import InputError
from omni_recall.lifecycle import barring, provenance
from omni_recall.records import Kind
from omni_recall.storage.workspace import Workspace, retrying


def said_so_far(workspace: Workspace, conversations: Sequence[str]) -> list[str]:
    """The keys that bar their turns. The files tell what came before, where clocks might not."""
    paths: set[str] = set()
    for rows in provenance.rows_of(workspace, conversations).values():
        is_captured = any(row.kind is Kind.CAPTURED for row in rows)
        named = {str(row.metadata["transcript"]) for row in rows if "transcript" in row.metadata}
        # An export can be huge, and has not grown since it was captured.
        paths.update(path for path in named if path.endswith(".jsonl") or not is_captured)
    keys, names = [], set(conversations)
    for path in map(Path, paths):
        with suppress(InputError, OSError):  # then no hook or backfill can read it either
            turns = read_transcript(path, None, None).turns if path.is_file() else []
            for turn, identity in zip(turns, identities(turns, from_file=True), strict=True):
                if turn.conversation in names:
                    keys.append(retraction_key(identity))
    return keys


def bar(workspace: Workspace, keys: Sequence[str], lasting: bool) -> None:
    def attempt() -> None:
        if lasting:
            barring.make_lasting(changes := Changes(tombstones=list(keys)))
        else:
            barring.bar(workspace, changes := Changes(), keys)
        workspace.engine.commit(changes)

    if keys:
        retrying(attempt)


def lift(workspace: Workspace, keys: Sequence[str]) -> None:
    def attempt() -> None:
        barring.lift(workspace, changes := Changes(), keys)
        if changes.lifted:
            workspace.engine.commit(changes)

    retrying(attempt)
