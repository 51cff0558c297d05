"""The contract between the stores and an engine."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import orjson

from omni_recall.backends.candidates import Candidates, IndexEntry, Probe
from omni_recall.records import SEARCHABLE_STATES, Kind, Record, State, Store
from omni_recall.vectors import VectorSpace

Subset = Literal[
    "notes",
    "entries",
    "documents",
    "capsules",
    "unindexed",
    "new",
    "unembedded",
    "unembedded captured",
    "preferences",
    "used",
    "unlinked",
    "captured",
]
Order = Literal["newest", "oldest", "stored", "last stored", "newest of kind", "important", "used"]


@dataclass(frozen=True, slots=True)
class Filter:
    """Which rows of one store. None means any."""

    store: Store
    states: Sequence[State] | None = SEARCHABLE_STATES
    scopes: Sequence[str] | None = None
    categories: Sequence[str] | None = None
    source: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    ids: Sequence[str] | None = None
    fingerprint: str | None = None
    documents: Sequence[str] | None = None
    # notes: notes and turns. entries: those that are listed, and each document's first chunk.
    # documents: those first chunks alone.
    # preferences: notes of that type. used: among the last few hundred rows to be used.
    # unindexed: without terms. new: unindexed, and never indexed before.
    # unembedded: searchable, not captured, and without vectors.
    # unembedded captured: live captured turns without vectors.
    # unlinked: waiting to be compared with its neighbours.
    # captured: the rows of that kind, through an index of their own by state and time.
    only: Subset | None = None
    after_seq: int | None = None
    kinds: Sequence[Kind] | None = None
    metadata: tuple[str, str] | None = None  # a field and its value; no index serves it

    def added_since(self, seen: Iterable[Record]) -> Filter:
        """The rows stored after those that a read of this filter saw."""
        return replace(self, after_seq=max((record.seq for record in seen), default=0))

    def listed(self) -> Filter:
        """The same without captured turns. Indexes serve it, so their number costs nothing."""
        kinds = tuple(Kind) if self.kinds is None else self.kinds
        return replace(self, kinds=tuple(kind for kind in kinds if kind is not Kind.CAPTURED))

    def for_search(self) -> Filter:
        """The same, with `only="notes"` said as kinds, so that it narrows the partitions."""
        if self.only != "notes":
            return self
        kinds = tuple(Kind) if self.kinds is None else self.kinds
        return replace(self, only=None, kinds=[kind for kind in kinds if kind != Kind.DOCUMENT])

    def during(self, period: tuple[datetime, datetime]) -> Filter:
        start, end = period
        return replace(self, since=max(start, self.since or start), until=end)


@dataclass(frozen=True, slots=True)
class Read:
    where: Filter
    limit: int | None = None
    order: Order = "newest"
    vectors: bool = False
    near: Probe | None = None  # only that probe's seeds
    text: bool = True  # without it, every content is empty
    absent_columns: Sequence[str] = ()  # of a store in an older format; they are read as null


class Put(NamedTuple):
    record: Record
    entry: IndexEntry
    keep_vectors: bool = False  # leave the stored ones, in place of `record.vectors`
    least_version: int = 0


class Link(NamedTuple):
    older: str
    newer: str  # seems to correct the older
    confidence: float


@dataclass(slots=True)
class Changes:
    """One transaction. It raises ConflictError, and changes nothing, unless every row still has
    the version that was read, `absent` matches nothing, and `assumes` holds."""

    puts: list[Put] = field(default_factory=list)
    deletes: list[Record] = field(default_factory=list)
    absent: list[Filter] = field(default_factory=list)
    assumes: dict[str, str | None] = field(default_factory=dict)  # of meta values
    meta: dict[str, str] = field(default_factory=dict)
    dimensions: int | None = None  # drop every vector, and take this size from now on
    recount: bool = False  # make term statistics and indexes again from the rows' terms
    scrub: bool = False  # also clear deleted text out of free pages and logs
    # Keys that stand for what must not come back. They outlast the rows, as keyed hashes.
    tombstones: list[str] = field(default_factory=list)
    lifted: list[str] = field(default_factory=list)  # tombstones to remove
    # The same two as they are stored, for engines and for copying a store; see salts.py.
    hashes: list[str] = field(default_factory=list)
    lifted_hashes: list[str] = field(default_factory=list)
    # Applied in this order: rows that lose their links and wait, rows that wait no more, new links.
    unlinked: list[str] = field(default_factory=list)
    linked: list[str] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)

    def all_lifted(self) -> list[str]:
        """Storing a row lifts the tombstone of its id."""
        return [*self.lifted, *(put.record.id for put in self.puts if not put.record.version)]


@dataclass(frozen=True, slots=True)
class Facts:
    """What every call needs to know about a store."""

    space: str | None  # the meta value; see `vector_space`
    key: str | None  # names the key that encrypts its rows
    next_unlock: datetime | None
    unindexed: bool  # rows lack terms, after plain SQL, an edit by hand or a migration
    unembedded: bool
    unembedded_captured: bool  # apart, since they may have to stay so

    @property
    def vector_space(self) -> VectorSpace | None:
        return VectorSpace(**orjson.loads(self.space)) if self.space else None


class Use(NamedTuple):
    times: int
    last: datetime


class Tally(NamedTuple):
    """The rows of one source, scope and state."""

    source: str
    scope: str
    state: State
    exchanges: int  # pairs of captured turns
    first: datetime
    last: datetime
    text_bytes: int  # these two are 0 unless asked for
    vectors: int


class Readable(Protocol):
    def read(self, *reads: Read) -> list[list[Record]]: ...
    def versions(self, store: Store) -> dict[str, int]: ...


class Contents(NamedTuple):
    """A whole store at one moment, in whichever format it is."""

    rows: Readable
    meta: dict[str, str]  # without the engine's own
    tombstones: list[str]  # hashed, under the salts in `meta`
    upgraded: Callable[[Record], Record]  # gives a row as the current format would hold it


class Searchable(Protocol):
    """All that a search needs of an engine."""

    def read(self, *reads: Read) -> list[list[Record]]: ...

    def candidates(self, searches: Sequence[tuple[Filter, Probe]]) -> list[Candidates]:
        """Each is seeded and counted within its filter's store, kinds and scopes alone."""
        ...


class Linkable(Searchable, Protocol):
    def commit(self, changes: Changes) -> None: ...


class Engine(Linkable, Protocol):
    """Stores rows and offers candidates. Each call is one transaction and one round trip.

    `facts` may be cached. A read then raises ConflictError once they are out of date.
    A store in an older format is migrated on first use, and one in a newer format is refused.
    """

    @property
    def location(self) -> str:
        """Where the rows are, fit to print."""
        ...

    @property
    def remote(self) -> bool:
        """Whether they are on another host."""
        ...

    @property
    def single_file(self) -> Path | None:
        """The file that is the whole store, if a backup can be put in its place."""
        ...

    @property
    def format(self) -> int:
        """The version of its stored format that this release reads and writes."""
        ...

    @property
    def generation(self) -> object:
        """Another, once the store is found to have been replaced. Caches of it must then go."""
        ...

    def facts(self) -> Facts: ...
    def meta(self, key: str) -> str | None: ...
    def versions(self, store: Store) -> dict[str, int]: ...
    def record_uses(self, uses: Mapping[str, Use]) -> None: ...
    def size_in_bytes(self) -> int: ...
    def close(self) -> None: ...

    def survey(self, documents: Read, *reads: Read) -> tuple[list[str], list[list[Record]]]:
        """The names of the documents that the first selects, in no order, and `read`'s result."""
        ...

    def tallies(self, where: Filter, sizes: bool = False) -> list[Tally]:
        """In no order. Sizes cost a visit to every row."""
        ...

    def tombstones(self, keys: Sequence[str]) -> set[str]:
        """Those of the keys that are recorded."""
        ...

    def require_writable(self, vectors_only: bool = False) -> None:
        """Raises ReadOnlyError, with the cause, if a commit is sure to.

        Vectors may be kept apart from the rows, and so be writable when those are not.
        """
        ...

    def require_intact(self) -> None:
        """Raises DamagedStoreError for damage that `replace` would leave in place."""
        ...

    def contents(self) -> AbstractContextManager[Contents]:
        """Writes nothing, not even an upgrade."""
        ...

    def replace(self, pages: Callable[[Contents], Iterable[Changes]]) -> None:
        """Shuts other writers out, shows `pages` what is stored, empties the store and applies
        what `pages` returned, all in one transaction."""
        ...

    def upgrading(self) -> AbstractContextManager[None]:
        """Applies the schema. Calls inside the block succeed or fail together with it."""
        ...

    def snapshot(self) -> AbstractContextManager[object]:
        """Reads inside the block all see the store as it was at the first."""
        ...

    def optimize(self) -> None:
        """Readies indexes and statistics after a bulk write."""
        ...
