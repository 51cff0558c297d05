"""Stores what a conversation holds that is worth keeping."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from omni_recall import validation
from omni_recall.backends.engine import Changes
from omni_recall.capture.extraction.find import find_memories
from omni_recall.capture.transcripts import Turn, parse_transcript, read_transcript
from omni_recall.records import DEFAULT_IMPORTANCE, Origin, Record, Store, Written, digest, storable
from omni_recall.results import Extraction, to_item
from omni_recall.services.chat import configured_chat
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.stores.collection import Collection
from omni_recall.stores.secrets import SecretGuard
from omni_recall.stores.sync import NEAR_DUPLICATE, sync
from omni_recall.text.redaction import redact
from omni_recall.transfer.importing import add_records, missing

SOURCE = "omni-recall-extract"


@dataclass(frozen=True, slots=True)
class Options:
    scope: str
    origin: Origin
    verbatim: bool
    dry_run: bool
    encoding: str | None


def extract(workspace: Workspace, source: Path | bytes, options: Options) -> Extraction:
    if isinstance(source, bytes):
        return _keep(workspace, parse_transcript(source, options.encoding), (), None, options)
    key = f"bookmark {digest(f'{source} {options.scope} {options.verbatim}')}"
    bookmark = workspace.engine.meta(key)
    transcript = read_transcript(source, bookmark, options.encoding)
    report = _keep(workspace, transcript.turns, transcript.earlier, source, options)
    if not options.dry_run and transcript.bookmark != bookmark:
        workspace.engine.commit(Changes(meta={key: transcript.bookmark}))
    return report


def _keep(
    workspace: Workspace,
    turns: Sequence[Turn],
    earlier: Sequence[Turn],
    path: Path | None,
    options: Options,
) -> Extraction:
    now = workspace.clock()

    def record(turn: Turn, content: str, category: str, importance: float, source: str) -> Record:
        # A transcript's turn is stored once, even if it is read again or was since forgotten.
        # An undated turn on stdin is new each time: it may change a fact back.
        identity = f"{options.scope} {turn.conversation} {turn.key} {content}"
        repeatable = path or turn.time != now
        link = {"conversation": turn.conversation, "turn": turn.key, "role": turn.role}
        return Record(
            id=Store.MEMORIES.id_for(identity) if repeatable else Store.MEMORIES.new_id(),
            content=storable(content),
            created_at=turn.time or now,
            source=storable(source)[: validation.LONGEST_SOURCE],
            category=category,
            importance=importance,
            metadata=validation.metadata(link | ({"transcript": str(path)} if path else {})),
            scope=options.scope,
            origin=options.origin,
            arrived_at=now,
        )

    turns = [turn if turn.time else replace(turn, time=now) for turn in turns]
    if options.verbatim:
        found = [
            record(turn, part, "conversation", DEFAULT_IMPORTANCE, turn.conversation)
            for turn in turns
            for part in _labelled(turn)
        ]
    else:
        findings = find_memories(turns, configured_chat(workspace.settings), earlier)
        found = [record(f.turn, f.content, f.category, f.importance, SOURCE) for f in findings]
    found = list({each.id: each for each in found}.values())
    new = retrying(partial(missing, workspace, found)) if found else []
    if not options.dry_run and options.verbatim:
        add_records(workspace, new, "Storing")
    elif not options.dry_run:
        outcomes = [(each, retrying(partial(_sync, workspace, each))) for each in new]
        new = [replace(r, id=w.id or r.id) for r, w in outcomes if w.status == "stored"]
    return Extraction(
        dry_run=options.dry_run,
        turns=len(turns),
        memories=list(map(to_item, new)),
        known=len(found) - len(new),
    )


def _labelled(turn: Turn) -> list[str]:
    text, size = redact(turn.text), validation.LONGEST_TEXT - 20
    return [f"{turn.role.capitalize()}: {text[n : n + size]}" for n in range(0, len(text), size)]


def _sync(workspace: Workspace, record: Record) -> Written:
    if not missing(workspace, [record]):  # another run of the same transcript got there first
        return Written("duplicate", record.id)
    guard = SecretGuard(workspace, Origin.HOOK, keep_text=True)  # it is redacted already
    return sync(Collection(workspace), record, NEAR_DUPLICATE, guard)
