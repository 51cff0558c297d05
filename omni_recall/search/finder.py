"""Answers a query in two calls to the engine: one for candidates, one for the winners' records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path

import numpy as np

from omni_recall.backends.candidates import Probe
from omni_recall.backends.engine import Filter, Read, Searchable
from omni_recall.records import Hit, Record
from omni_recall.search import rerank, scoring
from omni_recall.search.calibration import Calibration
from omni_recall.search.context import Column
from omni_recall.search.query import read_query
from omni_recall.search.scoring import Curve
from omni_recall.search.signals import DAYS_AFTER, Evidence, Signals
from omni_recall.vectors import Vectors

SEEDS, REACH = 24, 3
_CORRECTION_BEHIND = 6.0  # the furthest that a correction is looked for behind what it corrects
_SPARE = 4  # rows read past the limit, in case one corrects a winner
_WITH_VECTORS = 6  # the best rows are also checked for corrections in other words
_CLOSING = " \t\r\n.!?。！？"


@dataclass(frozen=True, slots=True)
class Request:
    query: str
    limit: int
    threshold: float
    now: datetime  # in the caller's time zone
    # Embeds a query text; None, or a result of None, leaves keywords alone.
    embed: Callable[[str], Vectors | None] | None
    calibration: Calibration | None
    vectors_only: bool = False
    deep: Path | None = None  # the model cache, to rerank with a cross-encoder
    explain: bool = False


def find(engine: Searchable, where: Filter, request: Request) -> list[Hit]:
    evidence = gather(engine, where, request)
    if evidence is None:
        return [Hit(record, 0.0) for record in _read(engine, where, [], request).values()]
    parts = scoring.contributions(evidence, "vectors" if request.vectors_only else "hybrid")
    margins = scoring.total(parts)
    curve = Curve.of(margins)
    indexes = _shortlist(evidence, margins, curve, request)
    preceding = rerank.preceding_turns(evidence, indexes) if request.deep else {}
    ids = [evidence.rows[index].id for index in indexes]
    records = _read(engine, where, ids, request, context=[*chain(*preceding.values())])
    # A row may have been forgotten between the two calls.
    indexes = [index for index, id in zip(indexes, ids, strict=True) if id in records]
    winners = [records[id] for id in ids if id in records]
    hits = []
    if winners:
        parts = {name: part[indexes] for name, part in parts.items()}
        if request.deep:
            passages = [
                [records[id].text for id in (*preceding.get(row.id, ()), row.id) if id in records]
                for row in winners
            ]
            margins = scoring.total(parts)
            reranked = rerank.reranked(evidence.query.text, passages, margins, request.deep)
            parts["cross-encoder"] = reranked - margins
        hits = _ranked(evidence, indexes, winners, parts, curve, request)
    ranked = set(ids)
    hits += [Hit(record, 0.0) for id, record in records.items() if id not in ranked]
    return [hit for hit in hits if hit.similarity >= request.threshold][: request.limit]


def gather(engine: Searchable, where: Filter, request: Request) -> Evidence | None:
    query, calibration = read_query(request.query, request.now), request.calibration
    vector = request.embed(request.query) if request.embed and calibration else None
    scale = None
    if calibration and vector is not None:
        if query.about_self:
            vector = calibration.between_persons(vector, query.chinese)
        scale = calibration.scale(vector)
    seeds = max(SEEDS, request.limit)
    if request.vectors_only and vector is not None:
        probe = Probe(vector, (), seeds=seeds, reach=0)
    else:
        period = query.bounds and (query.bounds[0], query.bounds[1] + timedelta(DAYS_AFTER))
        terms = (*query.terms, *query.date_terms)
        probe = Probe(vector, terms, tuple(query.possible_typos), period, seeds, REACH)
    (found,) = engine.candidates([(where, probe)])
    return Evidence(query, found, scale) if found.rows else None


def _shortlist(evidence: Evidence, margins: Column, curve: Curve, request: Request) -> list[int]:
    """The indexes of the rows worth reading, best first."""
    order = np.lexsort((-np.arange(len(margins)), -evidence.times, -margins))
    # A row with every term may turn out to equal the query.
    at_best = np.where(evidence.has_every_term, np.maximum(margins, curve.verbatim), margins)
    if curve.similarity(at_best).max() < request.threshold:
        return []
    count = request.limit + _SPARE
    if request.deep:
        count = max(count, rerank.DEPTH)
    else:
        may_pass = curve.similarity(at_best + _CORRECTION_BEHIND) >= request.threshold
        order = order[may_pass[order]]
    best, rest = order[:count], order[count:]
    close_behind = rest[margins[rest] >= margins.max() - _CORRECTION_BEHIND]
    newest_first = close_behind[np.lexsort((-close_behind, -evidence.times[close_behind]))]
    return [*best.tolist(), *newest_first[:_SPARE].tolist()]


def _read(
    engine: Searchable, where: Filter, ids: list[str], request: Request, context: Sequence[str] = ()
) -> dict[str, Record]:
    best, rest = ids[:_WITH_VECTORS], [*ids[_WITH_VECTORS:], *context]
    reads = []
    # Keywords reach only the rows that share one, and a threshold of 0 asks for the rest as well.
    if request.threshold == 0 and len(ids) < request.limit:
        reads.append(Read(where, request.limit))
    if rest:
        reads.append(Read(replace(where, ids=rest)))
    if best:
        reads.append(Read(replace(where, ids=best), vectors=True))
    return {row.id: row for rows in engine.read(*reads) for row in rows} if reads else {}


def _ranked(
    evidence: Evidence,
    indexes: list[int],
    records: list[Record],
    parts: Signals,
    curve: Curve,
    request: Request,
) -> list[Hit]:
    """Adds what only the texts can show."""
    scored = scoring.total(parts)
    asked = request.query.strip(_CLOSING).casefold()
    verbatim = [record.content.strip(_CLOSING).casefold() == asked for record in records]
    exact = np.where(verbatim, np.maximum(scored, curve.verbatim), scored)

    margins, parts = exact, parts | {"verbatim": exact - scored}

    order = sorted(
        range(len(records)),
        key=lambda n: (margins[n], records[n].updated_at or records[n].created_at, records[n].seq),
    )
    similarities = curve.similarity(margins).tolist()
    return [
        Hit(records[n], similarities[n], _explained(parts, n) if request.explain else None)
        for n in reversed(order)
    ]


def _explained(parts: Signals, index: int) -> dict[str, float]:
    added = {name: round(float(part[index]), 3) for name, part in parts.items()}
    return {name: value for name, value in added.items() if value}
