"""Embeds the rows that lack a vector, and moves a store to another model."""

import time
from dataclasses import replace
from functools import partial

from omni_recall.backends.engine import Filter, Read
from omni_recall.embeddings.providers import make_embedder
from omni_recall.errors import ModelError, ReadOnlyError, SettingsError
from omni_recall.feedback import notice, progress
from omni_recall.records import SEARCHABLE_STORES, Record, Store
from omni_recall.storage.batch import Batch
from omni_recall.storage.vectorizer import Vectorizer, adopt_space, measure_space
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.vectors import VectorSpace

EMBEDDING_BATCH = 192
_IN_PASSING_BATCH = 32
_IN_PASSING_SECONDS = 2.0  # what a search or a write spends on rows that were waiting
_CAPTURED = Filter(Store.MEMORIES, None, only="unembedded captured")


def ready_vectorizer(workspace: Workspace) -> Vectorizer:
    """For a call that needs the model anyway, and so can embed some of what is waiting."""
    vectorizer, deadline = Vectorizer(workspace), time.monotonic() + _IN_PASSING_SECONDS
    facts = workspace.engine.facts()
    more = facts.unembedded or (facts.unembedded_captured and vectorizer.takes_captured)
    more = more and vectorizer.active and _writable(workspace)
    while more and vectorizer.active:
        if time.monotonic() > deadline:
            workspace.backlog.set()
            notice("Some rows await embedding and are found by keywords. `reembed` finishes them.")
            break
        reads = (Read(where, _IN_PASSING_BATCH, "last stored") for where in _queues(vectorizer))
        rows = [row for rows in workspace.engine.read(*reads) for row in rows]
        more = bool(_embed(workspace, vectorizer, rows)) and len(rows) >= _IN_PASSING_BATCH
    return vectorizer


def count_waiting(workspace: Workspace) -> int:
    return sum(map(workspace.count, _queues(Vectorizer(workspace))))


def count_withheld(workspace: Workspace) -> int:
    """The captured turns that have no vectors because the store's model is a service."""
    return 0 if Vectorizer(workspace).takes_captured else workspace.count(_CAPTURED)


def embed_waiting(workspace: Workspace) -> int:
    """Each batch is committed by itself, so an interrupted run resumes where it stopped."""

    def step(where: Filter) -> tuple[list[Record], int]:
        (rows,) = workspace.engine.read(Read(where, EMBEDDING_BATCH, "stored"))
        vectorizer = Vectorizer(workspace)
        embedded = _embed(workspace, vectorizer, rows)
        if vectorizer.failure:
            raise ModelError(f"Embedding stopped: {vectorizer.failure}. Run `reembed` to resume.")
        return rows, embedded

    total, done = count_waiting(workspace), 0
    for where in _queues(Vectorizer(workspace)) if total else ():
        while (result := retrying(partial(step, where)))[0]:
            done += result[1]
            progress("Embedding", done, max(done, total))
            where = replace(where, after_seq=result[0][-1].seq)
    return done


def reembed(workspace: Workspace) -> tuple[VectorSpace, int]:
    """Moves the store to the configured model, or finishes a move that was interrupted."""
    if workspace.settings.embeddings.provider == "none":
        raise SettingsError("The provider is `none`. Choose one in [memory.embeddings] first.")
    try:
        embedder = make_embedder(workspace.settings.embeddings)
        space = measure_space(embedder)
        workspace.engine.versions(Store.VAULT)  # any read confirms that the facts are current
        if (facts := workspace.engine.facts()).vector_space != space:
            adopt_space(workspace, embedder, space, replacing=facts.space)
    except ModelError as error:
        raise ModelError(
            f"The configured model is out of reach: {error}. Nothing changed."
        ) from None
    done = embed_waiting(workspace)
    workspace.engine.optimize()
    return space, done


def _embed(workspace: Workspace, vectorizer: Vectorizer, rows: list[Record]) -> int:
    made = zip(rows, vectorizer.records(rows), strict=True)
    embedded = [replace(row, vectors=vectors) for row, vectors in made if vectors is not None]
    batch = Batch(workspace, vectorizer)
    batch.write(*embedded)
    batch.commit()
    return len(embedded)


def _writable(workspace: Workspace) -> bool:
    try:
        workspace.engine.require_writable(vectors_only=True)
    except ReadOnlyError:
        return False
    return True


def _queues(vectorizer: Vectorizer) -> list[Filter]:
    queues = [Filter(store, only="unembedded") for store in SEARCHABLE_STORES]
    return [*queues, _CAPTURED] if vectorizer.takes_captured else queues
