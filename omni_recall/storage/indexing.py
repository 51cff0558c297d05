"""Gives terms to rows that have none, and works out every row's terms again."""

from dataclasses import replace
from functools import partial

from omni_recall.backends.engine import Changes, Filter, Read
from omni_recall.records import SEARCHABLE_STORES, Record
from omni_recall.storage.batch import Batch
from omni_recall.storage.encrypted_rows import encrypt_plain_rows
from omni_recall.storage.kinds import settle_kinds
from omni_recall.storage.vectorizer import Vectorizer
from omni_recall.storage.workspace import PAGE, Workspace, retrying

_REINDEX_PAGE = 500  # small, since one change by another writer sends a page back


def initialize(workspace: Workspace) -> tuple[int, int]:
    """Applies the schema and takes in existing rows, all or nothing. Returns how many rows were
    indexed and how many encrypted."""
    with workspace.engine.upgrading():
        encrypted = encrypt_plain_rows(workspace)
        indexed = index_new_rows(workspace)
    if not workspace.engine.facts().space:
        retrying(lambda: Vectorizer(workspace).calibration())
    workspace.engine.optimize()
    return indexed, encrypted


def index_new_rows(workspace: Workspace) -> int:
    """Indexes the rows without terms. Those that never had any start to fade now."""
    done = 0
    for store in SEARCHABLE_STORES:
        unindexed = Read(Filter(store, None, only="unindexed"), PAGE, "stored")
        new = Read(Filter(store, None, only="new"), PAGE, "stored")
        while True:
            # The new ones are read second, so none that the first read saw can be missed.
            rows, new_rows = workspace.engine.read(unindexed, new)
            if not rows:
                break
            arriving, now = {row.id for row in new_rows if not row.arrived_at}, workspace.clock()
            rows, promoted = settle_kinds(workspace.engine.read, rows)
            batch = Batch(workspace)
            batch.amend(*promoted)
            batch.amend(*(replace(r, arrived_at=now) if r.id in arriving else r for r in rows))
            batch.unlink(*rows)
            batch.commit()
            done += len(rows)
    if workspace.engine.facts().unindexed:  # plain SQL deleted rows, and any commit recounts
        workspace.engine.commit(Changes())
    return done


def reindex(workspace: Workspace) -> int:
    """Works out the terms of every searchable row again, and returns how many there were.

    Each page is a transaction that leaves the store whole, so it can be stopped at any point.
    """

    def rewrite_page(where: Filter) -> list[Record]:
        (rows,) = workspace.engine.read(Read(where, _REINDEX_PAGE, "stored"))
        batch = Batch(workspace)
        batch.amend(*rows)
        batch.commit()
        return rows

    retrying(partial(index_new_rows, workspace))
    done = 0
    for store in SEARCHABLE_STORES:
        where = Filter(store)
        while rows := retrying(partial(rewrite_page, where)):
            done += len(rows)
            where = where.added_since(rows)
    retrying(partial(workspace.engine.commit, Changes(recount=True, scrub=True)))
    workspace.engine.optimize()
    return done
