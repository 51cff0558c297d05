"""Gives terms to rows that have none: those from plain SQL, or from the original script."""

from dataclasses import replace

from omni_recall.backends.engine import Filter, Read
from omni_recall.records import SEARCHABLE_STORES
from omni_recall.storage.batch import Batch
from omni_recall.storage.encrypted_rows import encrypt_plain_rows
from omni_recall.storage.vectorizer import Vectorizer
from omni_recall.storage.workspace import PAGE, Workspace, retrying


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
    done = 0
    for store in SEARCHABLE_STORES:
        read = Read(Filter(store, None, only="unindexed"), PAGE, "stored")
        while rows := workspace.engine.read(read)[0]:
            batch, now = Batch(workspace), workspace.clock()
            batch.amend(*(replace(row, arrived_at=row.arrived_at or now) for row in rows))
            batch.commit()
            done += len(rows)
    return done
