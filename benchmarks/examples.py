"""A corpus's questions as the ranker sees them: candidates, their signals, and which are right."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import numpy as np

from benchmarks.corpora import Corpus, Question
from benchmarks.models import MODELS
from omni_recall.backends.engine import Changes, Filter, Put, Read
from omni_recall.backends.sqlite.engine import SqliteEngine
from omni_recall.embeddings.embedder import embed_passages, embed_query
from omni_recall.embeddings.local import LocalEmbedder
from omni_recall.embeddings.second_model import second_model
from omni_recall.exchanges import whole
from omni_recall.records import Kind, Record, Store
from omni_recall.search.calibration import calibrate
from omni_recall.search.context import Column
from omni_recall.search.finder import Request, gather
from omni_recall.search.indexing import index_entry
from omni_recall.search.scoring import Mode
from omni_recall.search.signals import Evidence, Signals
from omni_recall.text.prompts import queries_for


@dataclass(frozen=True)
class Search:
    """One query's candidates."""

    size: int
    ids: list[str]
    signals: Signals
    chance_features: dict[str, float]
    credit: Column  # each row's share of the question's evidence


@dataclass(frozen=True)
class Example:
    group: str
    origin: str
    kind: Kind
    prompt: bool
    off_topic: bool
    searches: list[Search]  # one for a question; for a prompt, one for each of its queries


def examples(stores: Sequence[Corpus], modes: Sequence[Mode]) -> dict[Mode, list[Example]]:
    embedder = LocalEmbedder(MODELS)
    found: dict[Mode, list[Example]] = {mode: [] for mode in modes}
    for corpus in stores:
        engine = SqliteEngine(None)
        engine.commit(Changes(puts=[Put(r, index_entry(r)) for r in _records(corpus, embedder)]))
        for question in corpus.questions:
            for mode in modes:
                if mode == "vectors" and corpus.kind is Kind.CAPTURED:
                    continue  # they are never ranked so
                if searches := list(_searches(engine, embedder, corpus, question, mode)):
                    about = corpus.group, corpus.origin, corpus.kind, corpus.prompts
                    found[mode].append(Example(*about, not question.evidence, searches))
        engine.close()
    return found


def _records(corpus: Corpus, embedder: LocalEmbedder) -> Iterator[Record]:
    vectors = embed_passages(embedder, [memory.content for memory in corpus.memories])
    for (id, content, source, time), own in zip(corpus.memories, vectors, strict=True):
        # A passage with no page is a document by itself.
        document = (source if "#" in id else id) if corpus.kind is Kind.DOCUMENT else None
        created = datetime.fromisoformat(time)
        yield Record(
            f"m-{id}", content, created, source, kind=corpus.kind, document=document, vectors=own
        )


def _searches(
    engine: SqliteEngine, embedder: LocalEmbedder, corpus: Corpus, question: Question, mode: Mode
) -> Iterator[Search]:
    queries = queries_for(question.text, question.before) if corpus.prompts else [question.text]
    now = datetime.fromisoformat(corpus.asked_at) if corpus.asked_at else datetime.now(UTC)
    embed = None if mode == "keywords" else partial(embed_query, embedder)
    request = Request(queries, 10, 0, now, embed, calibrate(embedder), mode == "vectors")
    where = Filter(Store.MEMORIES, kinds=(corpus.kind,))
    for evidence in gather(engine, [where], request):
        if mode == "hybrid" and (model := second_model(MODELS, may_download=True)):
            some = {
                evidence.rows[index].id: index for index in evidence.worth_rereading(corpus.prompts)
            }
            ids = [id for index in some.values() for id in evidence.ids_of(index)]
            rows = {row.id: row for row in engine.read(Read(Filter(Store.MEMORIES, ids=ids)))[0]}
            evidence.reread(model, {n: whole(rows[id], rows).text for id, n in some.items()})
        yield _search(evidence, question, mode)


def _search(evidence: Evidence, question: Question, mode: Mode) -> Search:
    signals = evidence.signals(by_meaning=mode != "keywords")
    if mode == "vectors":
        signals = {name: signals[name] for name in ("meaning", "importance")}
    ids, wanted = [row.id.removeprefix("m-") for row in evidence.rows], set(question.evidence)
    credit = np.array([id in wanted for id in ids]) / max(1, len(wanted))
    return Search(evidence.candidates.size, ids, signals, evidence.chance_features(), credit)
