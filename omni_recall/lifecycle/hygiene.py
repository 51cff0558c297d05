"""Folds duplicates, compacts old clusters and archives what has faded. It erases nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import NamedTuple

import orjson

from omni_recall.backends.engine import Changes, Filter
from omni_recall.config.settings import Hygiene
from omni_recall.errors import ConflictError
from omni_recall.feedback import checkpoint
from omni_recall.lifecycle.archiving import archive_exchanges
from omni_recall.lifecycle.strength import strength
from omni_recall.lifecycle.summaries import SMALLEST_CLUSTER, Summariser, clusters
from omni_recall.records import SUMMARY_SOURCE, Record, State, Store, digest, storable
from omni_recall.results import Group, HygieneReport
from omni_recall.services.chat import configured_chat
from omni_recall.storage.backlog import embed_waiting
from omni_recall.storage.batch import Batch
from omni_recall.storage.revisions import supersede
from omni_recall.storage.vectorizer import known_calibration
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.text.duplicates import fingerprint

IMPORTANT = 0.8
OLD = 0.25  # two half-lives
FADED = 0.1
DAILY = timedelta(hours=23)
_WINDOW = 200  # clusters are sought among this many neighbours in time, which keeps work linear
_BATCH = 500
_LIVE = Filter(Store.MEMORIES, (State.LIVE,), only="notes").listed()


class _Note(NamedTuple):
    """Enough of a memory to plan with, so that a large store need not be held whole."""

    created_at: datetime
    seq: int
    id: str
    version: int
    scope: str
    strength: float
    wording: str  # equal for copies: the same text, scope and labels
    summary: bool

    @staticmethod
    def of(record: Record, now: datetime) -> _Note:
        labels = [record.scope, record.category, record.metadata, record.keywords]
        as_json = orjson.dumps(labels, option=orjson.OPT_SORT_KEYS).decode()
        return _Note(
            created_at=record.created_at,
            seq=record.seq,
            id=record.id,
            version=record.version,
            scope=record.scope,
            strength=strength(record, now),
            wording=digest(fingerprint(record.content) + as_json),
            summary=record.source == SUMMARY_SOURCE,
        )


def hygiene(
    workspace: Workspace, rules: Hygiene, dry_run: bool, fold_within: timedelta = timedelta.max
) -> HygieneReport:
    workspace.uses.flush()
    run = _Run(workspace, dry_run)
    folded = run.fold(fold_within)
    compacted = run.compact() if rules.compact else []
    archived = run.archive(rules.max_memories, compacted) if rules.archive else []
    report = HygieneReport(dry_run=dry_run, folded=folded, compacted=compacted, archived=archived)
    if exchanges := archive_exchanges(workspace, rules.max_exchanges, dry_run):
        report["archived_exchanges"] = exchanges
    return report


def daily_upkeep(workspace: Workspace) -> bool:
    """Runs at most once a day among all who share the store. Returns whether it ran."""
    engine, now = workspace.engine, workspace.clock()
    last = engine.meta("hygiene")
    if last and now - datetime.fromisoformat(last) < DAILY:
        return False
    try:
        engine.commit(Changes(meta={"hygiene": now.isoformat()}, assumes={"hygiene": last}))
    except ConflictError:
        return False
    # The same words on another day may be another event, so only `hygiene` itself folds those.
    hygiene(workspace, workspace.settings.hygiene, dry_run=False, fold_within=timedelta(hours=12))
    if workspace.settings.embeddings.provider != "none":
        embed_waiting(workspace)
    return True


@dataclass
class _Run:
    workspace: Workspace
    dry_run: bool
    _notes: dict[str, _Note] = field(default_factory=dict)  # those still live, oldest first
    _exempt: int = 0

    def __post_init__(self) -> None:
        now, notes = self.workspace.clock(), []
        for record in self.workspace.scan(_LIVE):
            if record.importance >= IMPORTANT or record.unlock_at:
                self._exempt += 1
            else:
                notes.append(_Note.of(record, now))
        self._notes = {note.id: note for note in sorted(notes)}

    def fold(self, within: timedelta) -> list[Group]:
        """The newest copy stays, so a value that changed back is still the latest."""
        done = []
        for part in _parts(self._copies(within), _BATCH // 2):
            records = self._load([note for copies in part for note in copies])
            unchanged = [copies for copies in part if all(note.id in records for note in copies)]
            batch, groups = Batch(self.workspace), []
            for copies in unchanged:
                kept, *others = (records[note.id] for note in copies)
                kept = replace(kept, importance=max(r.importance for r in (kept, *others)))
                batch.amend(supersede(batch, others, kept))
                groups.append(Group(into=kept.id, ids=[record.id for record in others]))
            if not self._commit(batch, _members(groups)):
                continue
            done += groups
            for copies in unchanged:  # the one that stays is as fresh as the freshest
                newest = copies[0]
                self._notes[newest.id] = newest._replace(
                    version=newest.version if self.dry_run else newest.version + 1,
                    strength=max(copy.strength for copy in copies),
                )
        return done

    def _copies(self, within: timedelta) -> list[list[_Note]]:
        """Sets of two or more, each newest first and spanning no more than `within`."""
        by_wording: dict[str, list[list[_Note]]] = defaultdict(list)
        for note in reversed(self._notes.values()):
            sets = by_wording[note.wording]
            if not sets or sets[-1][0].created_at - note.created_at > within:
                sets.append([])
            sets[-1].append(note)
        return [copies for sets in by_wording.values() for copies in sets if len(copies) > 1]

    def compact(self) -> list[Group]:
        old: dict[str, list[_Note]] = defaultdict(list)
        for note in self._notes.values():
            if note.strength < OLD and not note.summary:
                old[note.scope].append(note)
        calibration = known_calibration(self.workspace)
        summariser = Summariser(None if self.dry_run else configured_chat(self.workspace.settings))
        done = []
        for window in (part for notes in old.values() for part in _parts(notes, _WINDOW)):
            records = sorted(self._load(window, vectors=True).values(), key=lambda r: r.seq)
            # One that an earlier summary quotes stays out of a second.
            records = [record for record in records if not record.replaced_by]
            if len(records) < SMALLEST_CLUSTER:
                continue
            batch, groups = Batch(self.workspace), []
            for cluster in clusters(records, calibration):
                summary = self._summary(cluster, summariser)
                batch.write(summary)
                for record in cluster:
                    batch.amend(replace(record, state=State.ARCHIVED, replaced_by=summary.id))
                into = None if self.dry_run else summary.id
                groups.append(Group(into=into, ids=[*summary.replaces]))
            if self._commit(batch, _members(groups)):
                done += groups
        return done

    def archive(self, cap: int | None, summaries: Sequence[Group]) -> list[str]:
        weakest = sorted(self._notes.values(), key=lambda note: note.strength)
        live = len(weakest) + self._exempt + len(summaries)
        excess = live - cap if cap else 0
        chosen = [note for n, note in enumerate(weakest) if n < excess or note.strength < FADED]
        done: list[str] = []
        for part in _parts(chosen, _BATCH):
            records, batch = self._load(part), Batch(self.workspace)
            batch.amend(*(replace(record, state=State.ARCHIVED) for record in records.values()))
            if self._commit(batch, list(records)):
                done += records
        return done

    def _summary(self, cluster: list[Record], summariser: Summariser) -> Record:
        return Record(
            id=Store.MEMORIES.new_id(),
            content=storable(summariser.summarise(cluster)),
            created_at=max(record.created_at for record in cluster),
            source=SUMMARY_SOURCE,
            category=cluster[0].category,
            importance=min(record.importance for record in cluster),
            scope=cluster[0].scope,
            replaces=tuple(record.id for record in cluster),
            arrived_at=self.workspace.clock(),
        )

    def _load(self, notes: Sequence[_Note], vectors: bool = False) -> dict[str, Record]:
        """Leaves out whatever someone has changed since the plan was made."""
        checkpoint()
        versions = {note.id: note.version for note in notes}
        rows = retrying(
            lambda: self.workspace.read(replace(_LIVE, ids=[*versions]), vectors=vectors)
        )
        return {row.id: row for row in rows if row.version == versions[row.id]}

    def _commit(self, batch: Batch, leaving: Sequence[str]) -> bool:
        try:
            if not self.dry_run:
                batch.commit()
        except ConflictError:  # the next run will see the change
            return False
        for record_id in leaving:
            del self._notes[record_id]
        return True


def _members(groups: Sequence[Group]) -> list[str]:
    return [record_id for group in groups for record_id in group["ids"]]


def _parts[Item](items: list[Item], size: int) -> Iterator[list[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))
