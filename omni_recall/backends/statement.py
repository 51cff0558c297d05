"""The SQL that both engines share. Users' text is only ever bound, never spliced in."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Any

from omni_recall.backends.engine import Changes, Filter, Order, Read, Subset, Use
from omni_recall.backends.rows import time_text
from omni_recall.records import Kind, Record, State, Store

# Word for word the conditions of the partial indexes that serve them.
_ONLY = {
    "notes": "t.document is null",
    "entries": "(t.document is null or t.position = 0) and {listed}",
    "documents": "t.document is not null and t.position = 0",
    "preferences": "t.document is null and t.category = 'preference'",
    "used": "t.uid in (select uid from omni_uses where of_note order by used_at desc limit 300)",
    "capsules": "t.unlock_at is not null",
    "unindexed": "t.terms is null",
    "new": "t.terms is null and t.fingerprint is null",
    "unembedded": "{no_vectors} and t.state in ('live', 'archived') and {listed}",
    "unembedded captured": "{no_vectors} and t.state = 'live' and t.kind = 'captured'",
    "unlinked": "t.uid in (select older from omni_links where newer = '')",
    "captured": "t.kind = 'captured'",
}
# What the ids of an exchange's two turns share: all but the last bit.
_EXCHANGE = (
    "substr(t.uid, 1, 17) || case substr(t.uid, 18) "
    + " ".join(f"when '{odd:x}' then '{odd - 1:x}'" for odd in range(1, 16, 2))
    + " else substr(t.uid, 18) end"
)
ORDERS = {
    "newest": "t.created_at desc, t.seq desc",
    "oldest": "t.created_at, t.seq",
    "stored": "t.seq",
    "last stored": "t.seq desc",
    # Newest, in a form that only the index by kind and scope gives. Postgres would otherwise walk
    # the index of all rows by time, past every other scope's.
    "newest of kind": "coalesce(t.created_at, '1970-01-01T00:00:00+00:00') desc, t.seq desc",
    "important": "coalesce(t.importance, 0.5) desc, t.created_at desc, t.seq desc",
    "used": "u.used_at desc, t.seq desc",
}
_LISTED_KINDS = frozenset(Kind) - {Kind.CAPTURED}
# BM25 for one occurrence of a term is its weight over this.
LENGTH_PENALTY = "(1.3 + 0.9 * t.length / {average})"


class Statement(ABC):
    """Collects the parameters of the SQL that is built with it."""

    text_bytes: str
    json_array: str
    no_vectors: str
    as_time: str  # follows a time that was bound as text
    listed: str  # not a captured turn; a null kind passes

    def __init__(self) -> None:
        self.parameters: dict[str, Any] = {}

    @abstractmethod
    def _placeholder(self, name: str) -> str: ...

    @abstractmethod
    def among(self, column: str, values: Sequence[str] | Sequence[int]) -> str: ...

    @abstractmethod
    def metadata_field(self, name: str) -> str: ...
    def among_selected(self, column: str, query: str) -> str:
        return f"{column} in ({query})"

    def bind(self, value: Any) -> str:
        name = f"p{len(self.parameters)}"
        self.parameters[name] = value
        return self._placeholder(name)

    @classmethod
    def subset(cls, name: Subset) -> str:
        return _ONLY[name].format(no_vectors=cls.no_vectors, listed=cls.listed)

    def table(self, where: Filter, order: Order | None = None) -> str:
        """`order` is given if an index is to be walked in it."""
        return f"{where.store} t"

    def conditions(self, where: Filter) -> str:
        """The filter, on a table called `t`."""
        found = []
        if where.states is not None:
            found.append(f"t.state in ({', '.join(repr(s.value) for s in where.states)})")
        kinds = None if where.kinds is None else list(map(str, where.kinds))
        if is_listing(where):
            found.append(self.listed)
            if _LISTED_KINDS.issubset(where.kinds or ()):
                kinds = None
        for column, values in (
            ("t.scope", where.scopes),
            ("t.kind", kinds),
            ("t.uid", where.ids),
            ("t.category", where.categories),
            ("t.document", where.documents),
        ):
            if values is not None:
                found.append(self.among(column, values))
        for test, value in (
            ("t.source =", where.source),
            ("t.fingerprint =", where.fingerprint),
            ("t.created_at >=", where.since and time_text(where.since)),
            ("t.created_at <", where.until and time_text(where.until)),
            ("t.seq >", where.after_seq),
        ):
            if value is not None:
                found.append(f"{test} {self.bind(value)}")
        if where.metadata:
            name, wanted = where.metadata
            found.append(f"{self.metadata_field(name)} = {self.bind(wanted)}")
        if where.documents is not None:
            found.append("t.document is not null")  # lets the partial index serve it
        if where.only:
            found.append(self.subset(where.only))
        return " and ".join(found) or "true"

    def rows(self, read: Read, columns: str, narrowed: str = "true") -> str:
        limit = "" if read.limit is None else f"limit {int(read.limit)}"
        if read.order == "newest of kind" and read.where.source is not None:
            read = replace(read, order="newest")  # the same order, as the index by source has it
        ordered = f"order by {ORDERS[read.order]} {limit}"
        if runs := _sorted_runs(read):
            firsts = " union all ".join(
                f"select seq from (select t.seq from {self.table(run, read.order)} "
                f"where {self.conditions(run)} {ordered}) run"
                for run in runs
            )
            table, wanted = f"{read.where.store} t", self.among_selected("t.seq", firsts)
        else:
            table = self.table(read.where, None if read.near else read.order)
            wanted = f"{narrowed} and {self.conditions(read.where)}"
        return (
            f"select {columns} from {table} left join omni_uses u on u.uid = t.uid "
            f"where {wanted} {ordered}"
        )

    def document_names(self, read: Read) -> str:
        limit = "" if read.limit is None else f"limit {int(read.limit)}"
        where = replace(read.where, only="documents")
        return f"select t.document from {self.table(where)} where {self.conditions(where)} {limit}"

    def tallies(self, where: Filter, sizes: bool) -> str:
        """One JSON array for each `Tally`."""
        measured = f"sum({self.text_bytes}), sum(t.passages)" if sizes else "0, 0"
        return (
            f"select {self.json_array}(t.source, t.scope, t.state, count(distinct {_EXCHANGE}), "
            f"min(t.created_at), max(t.created_at), {measured}) from {self.table(where)} "
            f"where {self.conditions(where)} group by t.source, t.scope, t.state"
        )

    def any_row(self, where: Filter) -> str:
        return f"exists (select 1 from {self.table(where)} where {self.conditions(where)})"

    def meta_is(self, key: str, value: str | None) -> str:
        stored = f"(select value from omni_meta where key = {self.bind(key)})"
        return f"{stored} is null" if value is None else f"{stored} = {self.bind(value)}"

    def set_meta(self, key: str, value: str) -> str:
        return (
            f"insert into omni_meta values ({self.bind(key)}, {self.bind(value)}) "
            "on conflict (key) do update set value = excluded.value"
        )

    def tombstones(self, keys: Sequence[str]) -> str:
        return f"select key from omni_tombstones where {self.among('key', keys)}"

    def lift(self, keys: Sequence[str]) -> str:
        return f"delete from omni_tombstones where {self.among('key', keys)}"

    def change_links(self, changes: Changes) -> Iterator[str]:
        """A row that waits for its links has one to the empty id."""
        if dropped := [*changes.unlinked, *(record.id for record in changes.deletes)]:
            for column in ("older", "newer"):
                yield f"delete from omni_links where {self.among(column, dropped)}"
        if done := sorted(set(changes.linked).difference(changes.unlinked)):
            yield f"delete from omni_links where newer = '' and {self.among('older', done)}"
        rows = {(uid, ""): 0.0 for uid in set(changes.unlinked).difference(changes.linked)}
        for older, newer, confidence in changes.links:
            rows[older, newer] = max(confidence, rows.get((older, newer), 0))
        values = (f"({self.bind(a)}, {self.bind(b)}, {each:f})" for (a, b), each in rows.items())
        while some := list(islice(values, 200)):  # within SQLite's limit on parameters
            yield (
                f"insert into omni_links values {', '.join(some)} "
                "on conflict (older, newer) do update set confidence = excluded.confidence "
                "where excluded.confidence > omni_links.confidence"
            )

    def add_uses(self, uses: Mapping[str, Use]) -> str:
        # Sorted, so that two writers lock rows in the same order.
        rows = ", ".join(
            f"({self.bind(uid)}, {use.times:d}, {self.bind(time_text(use.last))})"
            for uid, use in sorted(uses.items())
        )
        of_note = "exists (select 1 from memories t where t.uid = v.column1 and t.kind = 'note')"
        return (
            f"insert into omni_uses select column1, column2, column3{self.as_time}, {of_note} "
            # Without a `where`, SQLite reads `on` as a join's.
            f"from (values {rows}) v where true on conflict (uid) do update "
            "set uses = omni_uses.uses + excluded.uses, used_at = excluded.used_at, "
            "of_note = excluded.of_note"
        )


def is_listing(where: Filter) -> bool:
    return where.kinds is not None and Kind.CAPTURED not in where.kinds


def _sorted_runs(read: Read) -> list[Filter]:
    """The index for "newest of kind" is in order within one kind, scope and state. Taking the
    first rows of each such run spares sorting every row of them all."""
    where = read.where
    if read.order != "newest of kind" or read.limit is None or read.near:
        return []
    if not where.kinds or not where.scopes or Kind.DOCUMENT in where.kinds:
        return []
    if where.only not in (None, "notes", "captured"):
        return []
    states = tuple(State) if where.states is None else where.states
    return [
        replace(where, kinds=(kind,), scopes=(scope,), states=(state,), only="notes")
        for kind, scope, state in product(where.kinds, where.scopes, states)
    ]


def by_store(records: Iterable[Record]) -> dict[Store, list[Record]]:
    groups: dict[Store, list[Record]] = {}
    for record in records:
        groups.setdefault(record.store, []).append(record)
    return groups


def imported_uses(records: Iterable[Record]) -> dict[str, Use]:
    """The use counts that new rows bring with them."""
    return {r.id: Use(r.uses, r.used_at) for r in records if r.used_at and not r.version}
