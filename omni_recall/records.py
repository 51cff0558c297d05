"""The values that every layer shares."""

import hashlib
import re
import secrets
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal, get_args

if TYPE_CHECKING:
    from omni_recall.vectors import Vectors

type Json = dict[str, Any]

GLOBAL_SCOPE = ""
DEFAULT_SOURCE = "omni-manual-uplink"
SENSITIVE_SOURCE = "omni-recall-nsfw"
SUMMARY_SOURCE = "omni-recall-hygiene"
EXTRACT_SOURCE = "omni-recall-extract"
CAPSULE_SOURCE = "omni-recall-capsule"
DEFAULT_CATEGORY = "general"
DEFAULT_IMPORTANCE = 0.5

MemoryType = Literal["decision", "task", "preference", "emotion", "context", "time", "skill"]
MEMORY_TYPES: tuple[str, ...] = get_args(MemoryType)


class Store(StrEnum):
    """A kind of row. The value is its table's name."""

    MEMORIES = "memories"
    PROFILES = "profiles"
    INSTRUCTIONS = "instructions"
    SENSITIVE = "nsfw_memories"
    VAULT = "vault"

    @property
    def prefix(self) -> str:
        return _ID_PREFIXES[self]

    @property
    def encrypted(self) -> bool:
        return self in ENCRYPTED_STORES

    def new_id(self) -> str:
        return self.prefix + secrets.token_hex(8)

    def id_for(self, identity: str) -> str:
        """The same id for the same identity, so that a repeated import adds nothing."""
        return self.prefix + digest(identity)[:16]

    @staticmethod
    def of(record_id: str) -> Store | None:
        store = _STORE_BY_INITIAL.get(record_id[:1])
        return store if store and _ID.fullmatch(record_id) else None


_ID_PREFIXES = {
    Store.MEMORIES: "m-",
    Store.PROFILES: "p-",
    Store.INSTRUCTIONS: "i-",
    Store.SENSITIVE: "s-",
    Store.VAULT: "vault:",
}
_STORE_BY_INITIAL = {prefix[0]: store for store, prefix in _ID_PREFIXES.items()}
_ID = re.compile(r"[mpis]-[0-9a-f]{16}|vault:.+", re.DOTALL)
_NOTES_ONLY = (Store.PROFILES.prefix, Store.INSTRUCTIONS.prefix, Store.VAULT.prefix)
SEARCHABLE_STORES = (Store.MEMORIES, Store.PROFILES, Store.INSTRUCTIONS)
ENCRYPTED_STORES = (Store.SENSITIVE, Store.VAULT)


class State(StrEnum):
    LIVE = "live"
    ARCHIVED = "archived"  # out of listings and context, still searchable
    FORGOTTEN = "forgotten"
    REPLACED = "replaced"  # retired by a merge, a newer entry or hygiene
    RETIRED = "retired"  # a chunk whose file is missing or ignored; it returns with the file
    SEALED = "sealed"  # a time capsule before its date


SEARCHABLE_STATES = (State.LIVE, State.ARCHIVED)


class Kind(StrEnum):
    """Each has its own candidates and term statistics."""

    NOTE = "note"
    CONVERSATION = "conversation"  # a turn of one
    DOCUMENT = "document"  # a chunk of one
    # A turn that a hook or `backfill` kept. It is searched, but never listed.
    CAPTURED = "captured"

    @property
    def shown_as(self) -> Kind:
        return Kind.CONVERSATION if self is Kind.CAPTURED else self


# The kinds that callers know, each with the stored kinds that it stands for.
SHOWN_KINDS = {
    shown: tuple(kind for kind in Kind if kind.shown_as is shown)
    for shown in dict.fromkeys(kind.shown_as for kind in Kind)
}

_NAME = r"[^\W\d_][\w.'-]{0,23}(?: [^\W\d_a-z][\w.'-]{0,23}){0,2}"
# "Name: ", perhaps after a time in brackets, or "[Name] ".
_LABEL = re.compile(rf"(?:\[[^\]\n]{{1,40}}\] ?)?({_NAME})(?:: |：)|\[({_NAME})\] ")
# Notes open with these as turns open with a name.
_HEADING = re.compile(
    r"(?:decision|todo|task|note|fact|error|warning|bug|fix|idea|preference|reminder|rule|tip|update"
    r"|correction|summary|context|lesson|goal|issue|meeting|important|status|plan|config)s?"
    r"|info|warn|debug|done|wip|x"
    r"|决定|决策|待办|任务|备注|笔记|注意|错误|报错|提醒|偏好|规则|更正|总结|结论|想法|计划|会议|日记"
)
_LONGEST_NAME = 80


class Origin(StrEnum):
    """The interface that a row's present wording came through."""

    SHELL = "shell"
    PYTHON = "python"
    MCP = "mcp"
    HOOK = "hook"
    IMPORT = "import"


@dataclass(frozen=True, slots=True)
class Revision:
    """An earlier wording, and when it was written."""

    content: str
    time: datetime
    title: str | None = None  # these two only where the next wording changed them
    keywords: tuple[str, ...] = ()
    origin: Origin | None = None


class Cause(StrEnum):
    """Why a chunk is hidden, which decides what brings it back."""

    DOCUMENT = "document"  # forgotten with its whole document
    CHUNK = "chunk"  # forgotten by itself
    OUTDATED = "outdated"  # forgotten by itself, and no longer in the file
    MISSING = "missing"  # its file has gone
    SKIPPED = "skipped"  # its file is ignored, empty or a credential
    SUPERSEDED = "superseded"  # an edit that the file overruled, or a second clone's copy


@dataclass(frozen=True, slots=True)
class SyncState:
    """What ties a chunk to its file or page."""

    location: str = ""  # the path or URL that it was last read from
    checksum: str = ""  # of its text as read, which tells a later edit by hand
    cause: Cause | None = None
    # The rest describe the whole document, and only its entry has them.
    machine: str = ""  # with `location`, the checkout that last synced it
    project: str = ""
    relative: str = ""  # its path in that project
    digest: str = ""  # of all its text as read
    edited: bool = False  # `update` replaced that text
    ignored: bool = False  # it was named although git ignores it
    kept: bool = False  # it was recovered while its file was missing
    purged: tuple[str, ...] = ()  # checksums of purged chunks and their lines


@dataclass(frozen=True, slots=True)
class Taken:
    """Why an exchange or one of its notes is forgotten, so that `recover` undoes just that."""

    by: tuple[str, ...]  # the notes, exchanges and conversations that a `forget` named
    state: State  # the one that it had


@dataclass(frozen=True, slots=True)
class Record:
    """One row of any store."""

    id: str
    content: str
    created_at: datetime
    source: str | None = None
    category: str = DEFAULT_CATEGORY
    importance: float = DEFAULT_IMPORTANCE
    metadata: Json = field(default_factory=dict)
    scope: str = GLOBAL_SCOPE
    state: State = State.LIVE
    title: str | None = None
    keywords: tuple[str, ...] = ()
    emotion: float | None = None
    origin: Origin | None = None  # None for a row from plain SQL, a hand edit or format 1
    document: str | None = None  # what it is a chunk of: PROJECT//PATH, another path or a URL
    sync: SyncState | None = None  # None for a note, and for a chunk from format 1
    position: int | None = None  # its place in that document or in its source
    unlock_at: datetime | None = None  # a time capsule's date
    history: tuple[Revision, ...] = ()
    replaces: tuple[str, ...] = ()  # ids that this one merged or summarises
    replaced_by: str | None = None
    repeated_in: tuple[str, ...] = ()  # the exchanges that said it again after it was stored
    taken: Taken | None = None
    updated_at: datetime | None = None
    arrived_at: datetime | None = None  # when an import or upgrade brought it; fading starts then
    uses: int = 0
    used_at: datetime | None = None
    kind: Kind = Kind.NOTE
    kind_pending: bool = False  # its writer did not say, and storage/kinds.py has yet to decide
    version: int = 0  # 0 until stored; a write of a stale version is a conflict
    seq: int = field(default=0, compare=False)  # its place in the order of storing
    # The ids of later rows that may correct this one, each with a confidence from 0 to 1.
    links: dict[str, float] = field(default_factory=dict, compare=False)
    awaits_links: bool = field(default=False, compare=False)
    corrected_by: str | None = field(default=None, compare=False)  # set for one reader
    # Unit vectors, one for each passage of the text. Present only where a read asks for them.
    vectors: Vectors | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        always_a_note = self.id.startswith(_NOTES_ONLY)
        if always_a_note or self.document:
            object.__setattr__(self, "kind", Kind.NOTE if always_a_note else Kind.DOCUMENT)
            object.__setattr__(self, "kind_pending", False)

    @property
    def store(self) -> Store:
        return _STORE_BY_INITIAL[self.id[0]]

    @property
    def location(self) -> str | None:
        """Where a reader finds a chunk's file or page."""
        return (self.sync and self.sync.location) or self.document

    @property
    def is_turn(self) -> bool:
        return self.kind.shown_as is Kind.CONVERSATION

    @property
    def is_users_instruction(self) -> bool:
        return self.store is Store.INSTRUCTIONS and self.origin is not Origin.MCP

    @property
    def is_agents_instruction(self) -> bool:
        return self.store is Store.INSTRUCTIONS and self.origin is Origin.MCP

    @property
    def is_from_transcript(self) -> bool:
        """Whether `extract` or a hook took it from a conversation."""
        return "turn" in self.metadata and "conversation" in self.metadata

    @property
    def capture_keys(self) -> list[str]:
        """Digests that it shares with the same note from a copy of its conversation."""
        if not self.is_from_transcript:
            return []
        said = f"{self.scope} {self.created_at.timestamp()} {self.category == 'conversation'}"
        first_wording = self.history[0].content if self.history else self.content
        return [digest(f"{said} {each}") for each in (self.metadata["turn"], first_wording)]

    @property
    def metadata_speaker(self) -> str | None:
        name = self.metadata.get("speaker") or self.metadata.get("role")
        return name[:_LONGEST_NAME] if isinstance(name, str) and name else None

    @property
    def named_speaker(self) -> str | None:
        """Who said it, if it is a turn. A name in the text says more than a role does."""
        if self.metadata.get("speaker") and (name := self.metadata_speaker):
            return name
        return split_label(self.content)[0] or self.metadata_speaker

    @property
    def text(self) -> str:
        """What search sees: the content, with any speaker, keywords and title that add to it."""
        text = self.content
        name = self.named_speaker if self.is_turn else None
        if name and name.casefold() != split_label(text)[0].casefold():
            text = f"{name}: {text}"
        labels = [label for label in (self.title, *self.keywords) if label]
        extra = [label for label in labels if label not in self.content]
        return f"{text}\n{', '.join(extra)}" if extra else text


@dataclass(frozen=True, slots=True)
class Hit:
    """A record found for a query or beside another text."""

    record: Record
    similarity: float
    signals: dict[str, float] | None = None  # what each signal added to the score
    link: str | None = None  # for an association, what led to it
    doubtful: bool = False  # for what `store` holds a text for: it may be on another subject


@dataclass(frozen=True, slots=True)
class Written:
    """The outcome of a write."""

    status: Literal["stored", "duplicate", "held"]
    id: str | None
    similar: tuple[Hit, ...] = ()


def split_label(content: str) -> tuple[str, str]:
    """What may be a speaker's name at the start of a text, or "", and the rest."""
    if match := _LABEL.match(content):
        name = match[1] or match[2]
        if not _HEADING.fullmatch(name.casefold()):
            return name, content[match.end() :]
    return "", content


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()


def storable(text: str) -> str:
    """Drops NUL and lone surrogates, which Postgres refuses, so that every back end agrees."""
    return text.encode(errors="ignore").decode().replace("\0", "")
