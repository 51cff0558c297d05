"""Forgetting a conversation covers the turns that its transcript holds and the store does not: the
exchange under way, and whatever was said before conversations were kept."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from omni_recall.backends.engine import Changes
from omni_recall.capture.identity import identified, retraction_key
from omni_recall.capture.transcripts import Turn, read_transcript
from omni_recall.errors import InputError
from omni_recall.lifecycle import barring, provenance
from omni_recall.records import Kind
from omni_recall.storage.workspace import Workspace, retrying


def transcripts_among(paths: Iterable[Path]) -> dict[Path, list[str]]:
    """The names of the conversations in each. A file of plain text has none."""
    found = {path: {turn.conversation for turn in _turns(path)} for path in paths}
    return {
        path: sorted(name for name in names if not name.startswith("text:"))
        for path, names in found.items()
    }


def said_so_far(
    workspace: Workspace, conversations: Sequence[str], given: Iterable[Path]
) -> list[str]:
    """The keys that bar their turns. The files tell what came before, where clocks might not."""
    paths: set[str] = set()
    for rows in provenance.rows_of(workspace, conversations).values():
        is_captured = any(row.kind is Kind.CAPTURED for row in rows)
        named = {str(row.metadata["transcript"]) for row in rows if "transcript" in row.metadata}
        # An export can be huge, and has not grown since it was captured.
        paths.update(path for path in named if path.endswith(".jsonl") or not is_captured)
    keys, names = [], set(conversations)
    for turns in map(_turns, {*map(Path, paths), *given}):
        for turn, identity in identified(turns):
            if turn.conversation in names:
                keys.append(retraction_key(identity))
    return keys


def originals(workspace: Workspace, turns: Sequence[Turn]) -> set[str]:
    """The identities that these turns had in the conversation that a fork copied them from."""
    copies = {(turn.copied_from, turn.role, turn.text) for turn in turns if turn.copied_from}
    stored = provenance.rows_of(workspace, sorted({name for name, _, _ in copies}))
    paths = {row.metadata.get("transcript") for rows in stored.values() for row in rows}
    return {
        identity
        for said in (_turns(Path(str(path))) for path in paths if path)
        for turn, identity in identified(said)
        if (turn.conversation, turn.role, turn.text) in copies
    }


def _turns(path: Path) -> list[Turn]:
    with suppress(InputError, OSError):  # then no hook or backfill can read it either
        if path.is_file():
            return read_transcript(path, None, None).turns
    return []


def bar(workspace: Workspace, keys: Sequence[str], lasting: bool) -> bool:
    """Returns whether there was anything to do, as `lift` does."""

    def attempt() -> bool:
        if lasting:
            barring.make_lasting(changes := Changes(tombstones=list(keys)))
        else:
            barring.bar(workspace, changes := Changes(), keys)
        workspace.engine.commit(changes)
        return bool(changes.tombstones)

    return bool(keys) and retrying(attempt)


def lift(workspace: Workspace, keys: Sequence[str]) -> bool:
    def attempt() -> bool:
        barring.lift(workspace, changes := Changes(), keys)
        if changes.lifted:
            workspace.engine.commit(changes)
        return bool(changes.lifted)

    return retrying(attempt)
