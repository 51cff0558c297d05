"""Answers a query in two calls to the engine: one for candidates, one for the winners' records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from omni_recall.backends.candidates import Probe
from omni_recall.backends.engine import Filter, Read, Searchable
from omni_recall.records import SUMMARY_SOURCE, Hit, Record
from omni_recall.search import corrections, rerank, scoring
from omni_recall.search.calibration import Calibration
from omni_recall.search.context import Column
from omni_recall.search.query import read_query
from omni_recall.search.scoring import Curve
from omni_recall.search.signals import DAYS_AFTER, Evidence, Signals
from omni_recall.vectors import Vectors

SEEDS, REACH = 24, 3
_TWIN_BEHIND = 6.0  # the furthest that a newer twin is looked for behind the older
_SPARE = 4  # rows read past the limit, in case one is the newer twin of a winner
_WITH_VECTORS = 6  # the best rows are also checked for twins in other words
_TWINS_AMONG = 40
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
    curve = Curve.of(scoring.total(parts))
    places = _shortlist(evidence, scoring.total(parts), curve, request)
    lead_ins = rerank.lead_ins(evidence, places) if request.deep else {}
    ids = [evidence.rows[place].id for place in places]
    records = _read(engine, where, ids, request, [id for some in lead_ins.values() for id in some])
    # A row may have been forgotten between the two calls.
    places = [place for place, id in zip(places, ids, strict=True) if id in records]
    winners = [records[id] for id in ids if id in records]
    hits = []
    if winners:
        parts = {name: part[places] for name, part in parts.items()}
        if request.deep:
            passages = [
                [records[id].text for id in (*lead_ins.get(row.id, ()), row.id) if id in records]
                for row in winners
            ]
            margins = scoring.total(parts)
            reranked = rerank.reranked(evidence.query.text, passages, margins, request.deep)
            parts["cross-encoder"] = reranked - margins
        hits = _ranked(evidence, places, winners, parts, curve, request)
    ranked = set(ids)
    hits += [Hit(record, 0.0) for id, record in records.items() if id not in ranked]
    return _truncated([hit for hit in hits if hit.similarity >= request.threshold], request.limit)


def _truncated(hits: list[Hit], limit: int) -> list[Hit]:
    """Where room is short, summaries give way first: the memories they stand for are searched."""
    summaries = [hit.record.id for hit in reversed(hits) if hit.record.source == SUMMARY_SOURCE]
    spare = summaries[: max(0, len(hits) - limit)]
    return [hit for hit in hits if hit.record.id not in spare][:limit]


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
        probe = Probe(vector, terms, tuple(query.doubtful), period, seeds, REACH)
    found = engine.candidates(where, probe)
    return Evidence(query, found, scale) if found.rows else None


def _shortlist(evidence: Evidence, margins: Column, curve: Curve, request: Request) -> list[int]:
    """The places of the rows worth reading, best first."""
    order = np.lexsort((-np.arange(len(margins)), -evidence.times, -margins))
    at_best = np.where(evidence.complete, np.maximum(margins, curve.verbatim), margins)
    if curve.similarity(at_best).max() < request.threshold:
        return []
    if not request.deep:
        order = order[curve.similarity(at_best + _TWIN_BEHIND)[order] >= request.threshold]
    count = max(request.limit + _SPARE, rerank.DEPTH if request.deep else 0)
    close = order[count:][margins[order[count:]] >= margins.max() - _TWIN_BEHIND]
    newest = close[np.lexsort((-close, -evidence.times[close]))[:_SPARE]]
    return [*order[:count].tolist(), *newest.tolist()]


def _read(
    engine: Searchable, where: Filter, ids: list[str], request: Request, context: Sequence[str] = ()
) -> dict[str, Record]:
    best, rest = ids[:_WITH_VECTORS], [*ids[_WITH_VECTORS:], *context]
    reads = [Read(replace(where, ids=some), vectors=some is best) for some in (rest, best) if some]
    # Keywords reach only the rows that share one, and a threshold of 0 asks for the rest as well.
    if request.threshold == 0 and len(ids) < request.limit:
        reads.insert(0, Read(where, request.limit))
    return {row.id: row for rows in engine.read(*reads) for row in rows} if reads else {}


def _ranked(
    evidence: Evidence,
    places: list[int],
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

    # Comparing every pair of a long list would cost more than its tail is worth.
    some = [n for n in range(len(records)) if not _TWINS_AMONG <= n < len(records) - _SPARE]
    newer = corrections.supersessions(
        evidence, [places[n] for n in some], [records[n] for n in some], request.calibration
    )
    margins = exact.copy()
    margins[some] = np.maximum(exact[some], np.where(newer, exact[some], -np.inf).max(axis=1))
    parts = parts | {"verbatim": exact - scored, "newer twin": margins - exact}

    order = sorted(range(len(records)), key=lambda n: (margins[n], corrections.written(records[n])))
    similarities = curve.similarity(margins).tolist()
    return [
        Hit(records[n], similarities[n], _explained(parts, n) if request.explain else None)
        for n in reversed(order)
    ]


def _explained(parts: Signals, place: int) -> dict[str, float]:
    added = {name: round(float(part[place]), 3) for name, part in parts.items()}
    return {name: value for name, value in added.items() if value}
