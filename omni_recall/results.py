"""What callers get back. The shell prints these as JSON, and Python and MCP return them."""

from datetime import datetime
from typing import Literal, NamedTuple, NotRequired, TypedDict

from omni_recall.records import Hit, Json, Kind, Record, State, Written


class Item(TypedDict):
    id: str
    content: str
    time: str
    source: str | None
    category: str
    importance: float
    metadata: Json
    kind: str  # note, conversation or document
    captured: NotRequired[bool]  # an exchange that a hook or `backfill` kept
    similarity: NotRequired[float]  # when there was a query
    explain: NotRequired[dict[str, float]]
    link: NotRequired[str]  # what led to an association
    strength: NotRequired[float]
    title: NotRequired[str]
    keywords: NotRequired[list[str]]
    emotion: NotRequired[float]
    origin: NotRequired[str]  # shell, python, mcp, hook or import
    scope: NotRequired[str]  # unless global
    state: NotRequired[str]  # unless live
    document: NotRequired[str]
    updated: NotRequired[str]
    unlock_at: NotRequired[str]
    replaces: NotRequired[list[str]]
    replaced_by: NotRequired[str]
    corrected_by: NotRequired[str]  # the later memory that seems to end this one
    doubtful: NotRequired[bool]  # in a held outcome: it may be on another subject


class Outcome(TypedDict):
    status: Literal["stored", "duplicate", "held"]
    id: str | None
    similar: list[Item]


class Context(TypedDict):
    ai_instructions: list[Item]
    profiles: list[Item]
    recent_memories: list[Item]
    agent_instructions: NotRequired[list[Item]]  # saved over MCP, so not the user's own
    sensitive_memories: NotRequired[list[Item]]
    documents: NotRequired[str]  # in an opening context, one line for all of them
    omitted: NotRequired[int]  # items that a budget left out


class DocumentReport(TypedDict):
    status: str  # stored, or duplicate when nothing changed
    id: str | None  # of the first document's entry
    similar: list[str]
    documents: int
    added: int
    unchanged: int
    removed: int


class ImportReport(TypedDict):
    status: str  # stored, or duplicate when every line was already there
    id: str | None  # of the first line
    similar: list[str]
    imported: int
    skipped: int
    left_out: NotRequired[int]  # captured turns that may not go into this store


class BackupReport(TypedDict):
    path: str
    rows: int  # of every kind and in every state


class RestoreReport(TypedDict):
    location: str
    rows: int
    replaced: int | None  # rows; None if the store was damaged or missing
    kept: str | None  # the file that holds what was replaced
    left_out: NotRequired[int]  # captured turns that may not go into this store


class Extraction(TypedDict):
    dry_run: bool
    turns: int  # read this time
    memories: list[Item]  # stored, or in a dry run found
    known: int  # found, but already stored
    exchanges: NotRequired[int]  # kept this time, by a capture


class FailedFile(TypedDict):
    path: str
    cause: str


class BackfillReport(TypedDict):
    dry_run: bool
    files: int  # read this time
    unchanged: int  # files passed over, since an earlier run has read them
    conversations: int  # in the files that were read
    exchanges: int  # new
    notes: int  # new
    scopes: dict[str, int]  # how many of the conversations belong to each
    paused: list[str]  # the scopes that were left out for that reason
    lost_folders: list[str]  # gone, and not known to be part of any project
    failed: list[FailedFile]
    keeps_conversations: bool  # if not, only notes are stored


class Group(TypedDict):
    into: str | None  # the memory that stays, or the summary; None for one not yet written
    ids: list[str]


class HygieneReport(TypedDict):
    dry_run: bool
    folded: list[Group]
    compacted: list[Group]
    archived: list[str]
    archived_exchanges: NotRequired[list[str]]  # if there were more than `max_exchanges`


class Conversation(TypedDict):
    name: str  # such as "claude-code:SESSION"
    scope: str  # its project, or "global"
    started: str
    ended: str
    exchanges: int  # not the forgotten ones
    archived: int  # of those
    id: str  # of the first exchange
    opening: str  # its first words


class Statistics(TypedDict):
    memories: int  # the live ones, chunks of documents included
    profiles: int
    instructions: int
    sensitive_memories: int
    vault: int
    documents: int
    conversations: int  # captured ones, which no other figure counts as memories
    exchanges: int  # live and archived
    conversation_bytes: int  # their text and vectors, forgotten text included
    hidden: dict[str, int]  # by state
    types: dict[str, int]
    strength: dict[str, int]
    growth: dict[str, int]  # live memories by month
    backend: str
    location: str
    model: str | None
    size_bytes: int


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str  # for a failure, the cause and the fix


def to_item(found: Record | Hit) -> Item:
    record = found.record if isinstance(found, Hit) else found
    item = Item(
        id=record.id,
        content="(sealed)" if record.state is State.SEALED else record.content,
        time=local_time(record.created_at),
        source=record.source,
        category=record.category,
        importance=record.importance,
        metadata=record.metadata,
        kind=record.kind.shown_as.value,
    )
    if isinstance(found, Hit):
        item["similarity"] = round(float(found.similarity), 3)
        if found.signals:
            item["explain"] = {name: round(float(part), 3) for name, part in found.signals.items()}
        if found.link:
            item["link"] = found.link
        if found.doubtful:
            item["doubtful"] = True
    if record.kind is Kind.CAPTURED:
        item["captured"] = True
    if record.title:
        item["title"] = record.title
    if record.keywords:
        item["keywords"] = list(record.keywords)
    if record.emotion is not None:
        item["emotion"] = record.emotion
    if record.origin:
        item["origin"] = record.origin.value
    if record.scope:
        item["scope"] = record.scope
    if record.state is not State.LIVE:
        item["state"] = record.state.value
        if record.replaced_by:
            item["replaced_by"] = record.replaced_by
    if record.location:
        item["document"] = record.location
    if record.history and record.updated_at:
        item["updated"] = local_time(record.updated_at)
    if record.unlock_at:
        item["unlock_at"] = local_time(record.unlock_at)
    if record.corrected_by:
        item["corrected_by"] = record.corrected_by
    if record.replaces:
        item["replaces"] = list(record.replaces)
    return item


def to_outcome(written: Written) -> Outcome:
    return Outcome(
        status=written.status, id=written.id, similar=list(map(to_item, written.similar))
    )


def local_time(moment: datetime) -> str:
    return moment.astimezone().isoformat(timespec="seconds")
