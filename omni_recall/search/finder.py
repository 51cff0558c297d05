"""Answers queries in two calls to the engine: one for candidates, one for the winners' records.

Notes, turns, exchanges and chunks are scored apart, each against its own chance level, and merged.
"""

from collections.abc import Callable, Container, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import chain, groupby, islice
from pathlib import Path

import numpy as np

from omni_recall.backends.candidates import Candidates, Probe
from omni_recall.backends.engine import Filter, Read, Searchable
from omni_recall.embeddings.second_model import SecondModel
from omni_recall.exchanges import turn_ids, whole
from omni_recall.records import GLOBAL_SCOPE, Hit, Kind, Record, Store
from omni_recall.search import rerank, scoring
from omni_recall.search.calibration import Calibration, Scale
from omni_recall.search.corrections import RELATED
from omni_recall.search.exchange_signals import ExchangeEvidence
from omni_recall.search.query import Query, read_query
from omni_recall.search.revisions import Reviser, Sequels
from omni_recall.search.scoring import Curve
from omni_recall.search.signals import DAYS_AFTER, Evidence, Signals
from omni_recall.vectors import Vectors

SEEDS, REACH = 24, 3
# So that they cannot crowd notes out.
_MOST_UNASKED = {Kind.CONVERSATION: 3, Kind.CAPTURED: 3, Kind.DOCUMENT: 2}
_REVISED, _RIVALS = 6, 12  # exchanges
_VERBATIM = 0.9
_REREADING_MOVES = 0.1  # a row's similarity, by moving that of the best row
_CLOSING = " \t\r\n.!?。！？"


@dataclass(frozen=True, slots=True)
class Request:
    queries: Sequence[str]  # a row counts for its best
    limit: int
    threshold: float
    now: datetime  # in the caller's time zone
    # Embeds a query text; None, or a result of None, leaves keywords alone.
    embed: Callable[[str], Vectors | None] | None
    calibration: Calibration | None
    vectors_only: bool = False
    second_model: SecondModel | None = None
    deep: Path | None = None  # the model cache, to rerank with a cross-encoder
    explain: bool = False
    unasked: bool = False  # the queries come from a prompt
    left_out: Set[str] = frozenset()  # ids that must not compete

    def mode(self, kind: Kind) -> scoring.Mode:
        """Exchanges need their words too, since many are kept without vectors."""
        return "vectors" if self.vectors_only and kind is not Kind.CAPTURED else "hybrid"


@dataclass(slots=True)
class _Scored:
    """One row of some evidence."""

    evidence: Evidence
    index: int
    parts: Signals
    curve: Curve
    margin: float
    similarity: float
    later: dict[str, float]  # what its text added, once read

    @property
    def id(self) -> str:
        return self.evidence.rows[self.index].id

    def raise_to(self, margin: float, similarity: float, reason: str) -> None:
        self.later[reason] = margin - self.margin
        self.margin, self.similarity = margin, similarity


def find(engine: Searchable, filters: Sequence[Filter], request: Request) -> list[Hit]:
    """Best first. Takes a filter for each store."""
    found = gather(engine, filters, request)
    rereading = [
        each.worth_rereading(request.unasked) if request.second_model else [] for each in found
    ]
    lowest = request.threshold - (_REREADING_MOVES if any(rereading) else 0)
    shortlist = _shortlist(found, replace(request, threshold=lowest))
    ids = [id for row in shortlist for id in row.evidence.ids_of(row.index)]
    for each, some in zip(found, rereading, strict=True):
        ids += (id for index in some for id in each.ids_of(index))
    sequels = _sequels(shortlist, request)
    ids += (turn for each in sequels.values() for id in chain(*each) for turn in turn_ids(id))
    if request.deep:
        ids += (id for row in shortlist for id in rerank.preceding_turns(row.evidence, row.index))
    # A row may have been forgotten between the two calls, and so be missing here.
    records = _read(engine, filters, list(dict.fromkeys(ids)), request)
    if request.second_model and any(rereading):
        for each, some in zip(found, rereading, strict=True):
            read = {n: records[id].text for n in some if (id := each.rows[n].id) in records}
            each.reread(request.second_model, read)
        shortlist = _shortlist(found, request, among=records)
    shortlist = [row for row in shortlist if row.id in records]
    if request.deep and shortlist:
        passages = [
            [
                records[id].text
                for id in (*rerank.preceding_turns(row.evidence, row.index), row.id)
                if id in records
            ]
            for row in shortlist
        ]
        _rerank(shortlist, request.queries[0], passages, request.deep)
    asked = _bare(request.queries[0])
    for row in shortlist:
        if row.similarity < _VERBATIM and _bare(records[row.id].content) == asked:
            row.raise_to(row.curve.verbatim, _VERBATIM, "verbatim")
    shortlist.sort(key=lambda row: (row.similarity, _written(records[row.id])), reverse=True)
    hits: dict[str, Hit] = {}
    reviser = Reviser(records)
    for row in shortlist:
        record = records[row.id]
        if row.id in sequels:
            record = reviser.linked(record, row.evidence.query.text, sequels[row.id])
        hits[record.id] = Hit(record, row.similarity, _explained(row) if request.explain else None)
    for record in records.values() if request.threshold == 0 else ():
        hits.setdefault(record.id, Hit(record, 0.0))
    return [hit for hit in hits.values() if hit.similarity >= request.threshold][: request.limit]


def gather(engine: Searchable, filters: Sequence[Filter], request: Request) -> list[Evidence]:
    """For each query, the evidence from each pool of rows that has any."""
    pools = [(kind, pool) for kind in Kind for pool in _pools(filters, kind)]
    queries = [read_query(text, request.now) for text in request.queries]
    scales = [_scale(query, request) for query in queries]
    searches = [
        (where, _probe(query, scale, request, kind))
        for query, scale in zip(queries, scales, strict=True)
        for kind, pool in pools
        for where in pool
    ]
    answers = iter(engine.candidates(searches))
    found: list[Evidence] = []
    for query, scale in zip(queries, scales, strict=True):
        for kind, pool in pools:
            candidates = _pooled([next(answers) for _ in pool])
            if request.left_out:
                candidates = _without(candidates, kind, request.left_out)
            if candidates.rows and kind is Kind.CAPTURED:
                found.append(ExchangeEvidence(query, candidates, scale))
            elif candidates.rows:
                found.append(Evidence(query, kind, candidates, scale))
    return found


def _pools(filters: Sequence[Filter], kind: Kind) -> list[list[Filter]]:
    """The filters whose rows of this kind are scored together."""
    # Only memories are of every kind. Profiles and instructions are notes.
    pool = [
        replace(where, kinds=(kind,))
        for where in filters
        if kind in (where.kinds or Kind) and (kind is Kind.NOTE or where.store is Store.MEMORIES)
    ]
    if kind is not Kind.CAPTURED or not pool or not (scopes := pool[0].scopes):
        return [pool]
    # Years of exported chats, which are global, must not drown a project's own conversations.
    apart = groupby(sorted(scopes), GLOBAL_SCOPE.__eq__)
    return [[replace(pool[0], scopes=list(some))] for _, some in apart]


def _without(candidates: Candidates, kind: Kind, ids: Set[str]) -> Candidates:
    if kind is Kind.CAPTURED:
        ids = {turn for id in ids for turn in turn_ids(id)}
    return replace(candidates, rows=[row for row in candidates.rows if row.id not in ids])


def _scale(query: Query, request: Request) -> Scale | None:
    if request.embed and request.calibration and (vector := request.embed(query.text)) is not None:
        return request.calibration.scale(vector, query.chinese, query.about_self)
    return None


def _probe(query: Query, scale: Scale | None, request: Request, kind: Kind) -> Probe:
    seeds = max(SEEDS, request.limit)
    if kind is Kind.CAPTURED:  # those that are left out are often the nearest
        seeds += min(SEEDS, len(request.left_out))
    if request.mode(kind) == "vectors" and scale:
        return Probe(scale.vector, (), seeds=seeds, reach=0)
    period = query.bounds and (query.bounds[0], query.bounds[1] + timedelta(DAYS_AFTER))
    terms, typos = (*query.terms, *query.date_terms), tuple(query.possible_typos)
    return Probe(scale and scale.vector, terms, typos, period, seeds, REACH)


def _pooled(parts: Sequence[Candidates]) -> Candidates:
    """As if they came from one store."""
    if len(parts := [part for part in parts if part.size]) == 1:
        return parts[0]
    frequencies: dict[str, int] = {}
    lookalikes: dict[str, list[str]] = {}
    for part in parts:
        for term, frequency in part.frequencies.items():
            frequencies[term] = frequencies.get(term, 0) + frequency
        for term, alike in part.lookalikes.items():
            lookalikes[term] = [*lookalikes.get(term, ()), *alike]
    return Candidates(
        rows=[row for part in parts for row in part.rows],
        frequencies=frequencies,
        lookalikes={term: alike for term, alike in lookalikes.items() if term not in frequencies},
        size=sum(part.size for part in parts),
        total_length=sum(part.total_length for part in parts),
    )


def _shortlist(
    found: Sequence[Evidence], request: Request, among: Container[str] | None = None
) -> list[_Scored]:
    """The rows worth reading, best first."""
    count = max(request.limit, rerank.DEPTH if request.deep else 0)
    best: dict[str, _Scored] = {}
    for evidence in found:
        allowed = (row for row in _ranked(evidence, request) if among is None or row.id in among)
        for row in islice(allowed, count):
            if row.id not in best or best[row.id].similarity < row.similarity:
                best[row.id] = row
    room = dict.fromkeys(Kind, count) | (_MOST_UNASKED if request.unasked else {})
    rows: list[_Scored] = []
    for row in sorted(best.values(), key=lambda row: -row.similarity):
        room[row.evidence.kind] -= 1
        if room[row.evidence.kind] >= 0 and len(rows) < count:
            rows.append(row)
    # A row with every term may turn out to equal the query.
    passing = [
        row
        for row in rows
        if row.similarity >= request.threshold or row.evidence.has_every_term[row.index]
    ]
    return rows if passing and request.deep else passing


def _sequels(shortlist: Sequence[_Scored], request: Request) -> dict[str, Sequels]:
    """What may revise each of the best exchanges."""
    found: dict[str, Sequels] = {}
    rivals: dict[Evidence, dict[int, bool]] = {}
    for row in shortlist:
        if isinstance(evidence := row.evidence, ExchangeEvidence) and len(found) < _REVISED:
            if evidence not in rivals:
                best = islice(_ranked(evidence, request), _RIVALS)
                rivals[evidence] = {each.index: each.similarity >= RELATED for each in best}
            found[row.id] = evidence.sequels(row.index, rivals[evidence])
    return found


def _ranked(evidence: Evidence, request: Request) -> Iterator[_Scored]:
    parts = scoring.contributions(evidence, request.mode(evidence.kind), request.unasked)
    margins = scoring.total(parts)
    curve = Curve.of(margins, evidence.kind)
    similarities = curve.similarity(margins)
    order = np.lexsort((-np.arange(len(margins)), -evidence.times, -margins))
    for index in order.tolist():
        margin, similarity = float(margins[index]), float(similarities[index])
        yield _Scored(evidence, index, parts, curve, margin, similarity, {})


def _read(
    engine: Searchable, filters: Sequence[Filter], ids: list[str], request: Request
) -> dict[str, Record]:
    reads = []
    for where in filters:
        # Keywords reach only the rows that share one, and a threshold of 0 asks for the rest too.
        if request.threshold == 0 and len(ids) < request.limit:
            reads.append(Read(where, request.limit))
        if own := [id for id in ids if id.startswith(where.store.prefix)]:
            reads.append(Read(replace(where, ids=own)))
    found = {row.id: row for rows in engine.read(*reads) for row in rows} if reads else {}
    return {id: whole(row, found) for id, row in found.items()}


def _rerank(rows: list[_Scored], query: str, passages: list[list[str]], cache: Path) -> None:
    """The same similarities are dealt out in the new order, so that they keep their meaning."""
    margins, similarities = [row.margin for row in rows], [row.similarity for row in rows]
    for place, index in enumerate(rerank.order(query, passages, np.array(margins), cache)):
        rows[index].raise_to(margins[place], similarities[place], "cross-encoder")


def _bare(text: str) -> str:
    return text.strip(_CLOSING).casefold()


def _written(record: Record) -> tuple[datetime, int]:
    return record.updated_at or record.created_at, record.seq


def _explained(row: _Scored) -> dict[str, float]:
    added = {name: float(part[row.index]) for name, part in row.parts.items()} | row.later
    return {name: rounded for name, value in added.items() if (rounded := round(value, 3))}
