"""A store that can be listed and searched. Memories, profiles and instructions use it as it is."""

from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from omni_recall import validation
from omni_recall.backends.candidates import Probe
from omni_recall.backends.engine import Filter, Linkable, Read
from omni_recall.backends.statement import by_store
from omni_recall.errors import StorageError
from omni_recall.records import Hit, Record, State, Store
from omni_recall.search.corrections import RELATED, SPARE_HITS, marked, with_corrections
from omni_recall.search.finder import Request, find
from omni_recall.storage import links
from omni_recall.storage.backlog import ready_vectorizer
from omni_recall.storage.batch import Batch
from omni_recall.storage.kinds import settle_kinds
from omni_recall.storage.vectorizer import Vectorizer
from omni_recall.storage.workspace import Workspace
from omni_recall.text.duplicates import fingerprint, overlap
from omni_recall.text.terms import terms

_STANDING = (Store.PROFILES, Store.INSTRUCTIONS)
_PROBE_TERMS = 64
_LINKED_ON_DEMAND = 5  # of the best hits


@dataclass(frozen=True, slots=True)
class Query:
    text: str | None  # None lists, newest first
    limit: int | None = None
    threshold: float = 0.5
    deep: bool = False
    explain: bool = False
    other_texts: Sequence[str] = ()  # searched for too; a row counts for its best
    with_standing: bool = False  # profiles and instructions are searched along with memories
    unasked: bool = False  # it comes from a prompt, which mostly needs no memory at all
    left_out: Set[str] = frozenset()  # ids of notes and exchanges that must not compete


class Collection:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @cached_property
    def vectorizer(self) -> Vectorizer:
        return ready_vectorizer(self.workspace)

    def fetch(self, where: Filter, query: Query) -> list[Hit] | list[Record]:
        """Without a query, a listing. What a query finds counts as used."""
        if query.text is None:
            return self.newest(where, validation.limit(query.limit))
        hits = self.search(where, query)
        self.workspace.uses.add((hit.record.id for hit in hits), self.workspace.clock())
        return hits

    def newest(self, where: Filter, limit: int | None) -> list[Record]:
        listed = self.workspace.read(replace(where.listed(), states=(State.LIVE,)), limit)
        return marked(self._rows, where, listed)

    def search(
        self, where: Filter, query: Query, reorder: Callable[[list[Hit]], list[Hit]] = list
    ) -> list[Hit]:
        """`reorder` is applied before corrections take their places, so it cannot undo them."""
        settings, limit = self.workspace.settings, validation.limit(query.limit)
        text = validation.text(query.text or "", "The query", validation.LONGEST_QUERY)
        threshold = validation.fraction(query.threshold, "threshold")
        if limit == 0 or self._is_new(where):
            return []
        calibration = self.vectorizer.calibration()
        links.link_in_passing(self.workspace)  # what was embedded just now
        limit = limit or settings.max_recall_items
        vectors_only = settings.vectors_only and self.vectorizer.active
        request = Request(
            queries=(text, *query.other_texts),
            limit=limit + SPARE_HITS,
            threshold=min(threshold, RELATED),
            now=self.workspace.clock(),
            embed=self.vectorizer.query if calibration else None,
            calibration=calibration,
            vectors_only=vectors_only,
            deep=settings.embeddings.cache if query.deep else None,
            second_model=self.vectorizer.second_model()
            if calibration and not vectors_only
            else None,
            explain=query.explain,
            unasked=query.unasked,
            left_out=query.left_out,
        )
        stores = (where.store, *(_STANDING if query.with_standing else ()))
        found = find(self._rows, [replace(where, store=store) for store in stores], request)
        hits = self._linked(reorder(found), request)
        hits = with_corrections(self._rows, where, hits, text, limit, request.now, query.unasked)
        return [hit for hit in hits if hit.similarity >= threshold]

    def _linked(self, hits: list[Hit], request: Request) -> list[Hit]:
        """The best hits do not wait for the queue of links to reach them."""
        waiting = [hit.record for hit in hits[:_LINKED_ON_DEMAND] if hit.record.awaits_links]
        for store, records in by_store(waiting).items():
            with suppress(StorageError):  # a read-only store can still be searched
                where = Filter(store, ids=[record.id for record in records])
                links.link_stored(self._rows, where, request.calibration, request.now)
                (rows,) = self._rows.read(Read(replace(where, ids=[hit.record.id for hit in hits])))
                found = {row.id: row.links for row in rows}
                hits = [
                    replace(hit, record=replace(hit.record, links=found[hit.record.id]))
                    if hit.record.id in found
                    else hit
                    for hit in hits
                ]
        return hits

    def with_kind(self, record: Record) -> tuple[Record, list[Record]]:
        """Also returns the stored notes that it shows to be turns."""
        (settled,), promoted = settle_kinds(self._rows.read, [record])
        return settled, promoted

    def embedded(self, record: Record) -> Record:
        return replace(record, vectors=self.vectorizer.records([record])[0])

    def similar(self, record: Record, where: Filter, count: int) -> list[Hit]:
        """The rows most like an embedded record, and any with its very wording, likest first."""
        return self.surroundings(record, where, count)[0]

    def surroundings(
        self, record: Record, where: Filter, count: int, *more: Read
    ) -> tuple[list[Hit], list[list[Record]]]:
        """What `similar` gives, and the rows of other reads, in one round trip."""
        if record.vectors is None:
            wanted = tuple(dict.fromkeys(terms(record.text)))[:_PROBE_TERMS]
            probe = Probe(None, wanted, seeds=count)
        else:
            probe = Probe(record.vectors[0], (), seeds=count)
        same_wording = replace(where, fingerprint=fingerprint(record.content))
        found = self._rows.read(
            Read(where, vectors=True, near=probe), Read(same_wording, count, vectors=True), *more
        )
        others = {row.id: row for rows in found[:2] for row in rows if row.id != record.id}
        hits = [Hit(row, self.likeness(record, row)) for row in others.values()]
        return sorted(hits, key=lambda hit: (-hit.similarity, -hit.record.seq)), found[2:]

    def neighbours(self, record: Record) -> list[Record]:
        return self._rows.read(links.neighbourhood(record))[0]

    def link(self, batch: Batch, record: Record, neighbours: Sequence[Record]) -> None:
        """Links a record as the latest word on its subject, when the batch commits."""
        batch.unlink(record)
        others = {row.id: row for row in neighbours if row.id not in (record.id, *record.replaces)}
        batch.link(record, links.find_links(record, others.values(), self.vectorizer.calibration()))

    def likeness(self, first: Record, second: Record) -> float:
        if first.content == second.content:
            return 1.0
        calibration = self.vectorizer.calibration()
        if not calibration or first.vectors is None or second.vectors is None:
            return overlap(first.text, second.text)
        return calibration.likeness(float(first.vectors[0] @ second.vectors[0]))

    def batch(self) -> Batch:
        return Batch(self.workspace, self.vectorizer)

    def unless_written_meanwhile(self, record: Record, where: Filter) -> Filter:
        """What must still match nothing when `record` commits, for it not to be a duplicate."""
        return replace(where, fingerprint=fingerprint(record.content))

    @property
    def _rows(self) -> Linkable:
        return self.workspace.engine

    def _is_new(self, where: Filter) -> bool:
        """A search of a store that never held anything is no reason to download a model."""
        if self.workspace.settings.embeddings.provider == "none":
            return False
        return not self.workspace.engine.facts().space and not self.workspace.read(where, 1)
