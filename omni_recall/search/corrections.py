"""Whatever finds a fact brings its correction: "the port is 8081" above "the port is 8080"."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from omni_recall.backends.engine import Filter, Read, Searchable
from omni_recall.exchanges import turn_ids, whole
from omni_recall.records import (
    SEARCHABLE_STATES,
    SUMMARY_SOURCE,
    Hit,
    Kind,
    Record,
)
from omni_recall.search.subjects import CERTAIN, LIKELY, POSSIBLE, PROBABLE, Wording
from omni_recall.text.dates.periods import asked_period
from omni_recall.text.terms import CJK_CHARACTER, identifiers, terms, words

SPARE_HITS = 5  # to ask for past the limit, in case one restates a turn above it
RELATED = 0.5  # the similarity from which a correction answers the query in its own right
_LONGEST_CHAIN = 8
_MOST_BROUGHT = 2  # chains for one hit
_CLOSE_BEHIND = 0.03  # in similarity: a doubtful correction must answer nearly as well to lead
_COMPARED_TURNS = 20
_SEARCHED_CHARACTERS = 4000


class _Correction(NamedTuple):
    record: Record
    confidence: float


def is_statement(record: Record) -> bool:
    """Only these are linked. People talk of one subject again and again, and so do documents,
    without the later correcting the earlier."""
    return record.kind is Kind.NOTE and record.source != SUMMARY_SOURCE


def is_later(first: Record, second: Record, now: datetime) -> bool:
    """By their dates, unless the order of storing is better evidence."""
    pair = (first, second)
    in_the_future = any(
        _worded_at(each) > (each.arrived_at or now) for each in pair if not each.history
    )
    written_here = all(each.origin and not each.arrived_at and not each.history for each in pair)
    if in_the_future or written_here:
        return first.seq > second.seq
    return (_worded_at(first), first.seq) > (_worded_at(second), second.seq)


def _worded_at(record: Record) -> datetime:
    """A new title or keyword does not make a text newer."""
    if record.updated_at is None:
        return record.created_at
    moment = record.updated_at
    for revision in reversed(record.history):
        if revision.content != record.content:
            break
        moment = revision.time
    return moment


def marked(engine: Searchable, where: Filter, records: Sequence[Record]) -> list[Record]:
    """The records, with `corrected_by` where this reader may see a correction."""
    visible = _with_successors(engine, where, records)
    return [_marked(record, visible) for record in records]


def with_corrections(
    engine: Searchable,
    where: Filter,
    hits: Sequence[Hit],
    query: str,
    limit: int,
    now: datetime,
    unasked: bool = False,
) -> list[Hit]:
    """Cuts hits, best first, to the limit, with each correction beside what it corrects.

    At a prompt the few rows are read together, so a wrong link costs a line and no first place.
    """
    by_id = {hit.record.id: hit for hit in _with_restated_turns(hits, now)}
    best = _best(list(by_id.values()), limit)
    spare = {id: hit.record for id, hit in by_id.items()}
    visible = _with_successors(engine, where, [hit.record for hit in best], spare)
    placed: dict[str, Hit] = {}
    for rank, hit in enumerate(best):
        if hit.record.id in placed:
            continue
        # Only the best hit's doubtful correction takes a place that it did not earn.
        has_room = limit > 1 and rank == 0
        before: list[Hit] = []
        after: list[Hit] = []
        for correction, confidence in _corrections(hit.record, visible, unasked and rank == 0):
            if not _passes(correction, where):
                continue
            found = by_id.get(correction.id)
            moved = _beside(hit, found or Hit(correction, 0))
            close = found and found in best and hit.similarity - found.similarity <= _CLOSE_BEHIND
            answers = found and found.similarity >= RELATED and confidence >= PROBABLE
            leads = confidence >= LIKELY or answers or close
            if unasked:
                before.insert(0, moved)  # the likeliest next to it
            elif leads and not _singled_out(hit.record, correction, confidence, query, now):
                before.append(moved)
            elif confidence >= LIKELY or (has_room and found not in best):
                after.append(moved)
        for each in (*before, hit, *after):
            placed.setdefault(each.record.id, each)
    shown = list(placed.values())[:limit]
    return [replace(hit, record=_marked(hit.record, visible)) for hit in shown]


def _best(hits: list[Hit], limit: int) -> list[Hit]:
    """Where room is short, summaries give way first: the memories they stand for are searched."""
    summaries = [hit.record.id for hit in reversed(hits) if hit.record.source == SUMMARY_SOURCE]
    spare = summaries[: max(0, len(hits) - limit)]
    return [hit for hit in hits if hit.record.id not in spare][:limit]


def _with_restated_turns(hits: Sequence[Hit], now: datetime) -> Iterator[Hit]:
    """Turns have no stored links. Among those found, one may repeat another with a change."""
    turns = [
        (hit.record, Wording(hit.record.content))
        for hit in hits[:_COMPARED_TURNS]
        if hit.record.kind is Kind.CONVERSATION
    ]
    links: dict[str, dict[str, float]] = {}
    for older, was in turns:
        for newer, says in turns:
            if says.restates(was) and is_later(newer, older, now) and older.id not in newer.links:
                links.setdefault(older.id, dict(older.links))[newer.id] = 1.0
    for hit in hits:
        if hit.record.id in links:
            hit = replace(hit, record=replace(hit.record, links=links[hit.record.id]))
        yield hit


def _with_successors(
    engine: Searchable,
    where: Filter,
    records: Sequence[Record],
    at_hand: Mapping[str, Record] | None = None,
) -> dict[str, Record]:
    """The records, and every row that their links lead to and that the reader may see."""
    visible = {record.id: record for record in records} | dict(at_hand or {})
    followed = {record.id for record in records}
    wanted = {later for record in records for later in record.links} - followed
    for _ in range(_LONGEST_CHAIN):
        followed |= wanted
        if unread := sorted(wanted - visible.keys()):
            if any(record.kind is Kind.CAPTURED for record in records):
                unread = [turn for id in unread for turn in turn_ids(id)]
            reads = (
                Read(Filter(store, SEARCHABLE_STATES, where.scopes, ids=unread))
                for store in {record.store for record in records if record.links}
            )
            read = {row.id: row for rows in engine.read(*reads) for row in rows}
            visible = {id: whole(row, read) for id, row in read.items()} | visible
        reached = [visible[id] for id in wanted if id in visible]
        wanted = {id for row in reached for id, each in row.links.items() if each >= LIKELY}
        wanted -= followed
    return visible


def _corrections(
    record: Record, visible: Mapping[str, Record], faint_too: bool = False
) -> list[_Correction]:
    """For each of its best links, the end of that chain and then the row that was linked."""
    found: dict[str, _Correction] = {}
    for linked, confidence in _linked(record, visible)[:_MOST_BROUGHT]:
        least = LIKELY if found else POSSIBLE
        if confidence < least and not (faint_too and _is_doubtful(found.values())):
            break
        for each in (_end_of_chain(record, linked, visible), linked):
            found.setdefault(each.id, _Correction(each, confidence))
    return list(found.values())


def _is_doubtful(corrections: Iterable[_Correction]) -> bool:
    return all(each.confidence < LIKELY for each in corrections)


def _end_of_chain(start: Record, record: Record, visible: Mapping[str, Record]) -> Record:
    """It goes on only through likely links, or it would drift to another subject."""
    seen = {start.id, record.id}
    while onward := [each for each in _linked(record, visible) if each.record.id not in seen]:
        if onward[0].confidence < LIKELY:
            break
        record = onward[0].record
        seen.add(record.id)
    return record


def _linked(record: Record, visible: Mapping[str, Record]) -> list[_Correction]:
    """The likeliest first, and of equals the last stored."""
    found = [_Correction(visible[id], each) for id, each in record.links.items() if id in visible]
    return sorted(found, key=lambda each: (each.confidence, each.record.seq), reverse=True)


def _marked(record: Record, visible: Mapping[str, Record]) -> Record:
    corrections = _corrections(record, visible)
    return replace(record, corrected_by=corrections[0].record.id) if corrections else record


def _passes(record: Record, where: Filter) -> bool:
    """A caller who asks for one category gets no other, though `corrected_by` may name one."""
    return where.categories is None or record.category in where.categories


def _beside(hit: Hit, correction: Hit) -> Hit:
    """The correction, with the score of the hit that brings it."""
    signals = None
    if hit.signals is not None:
        own = correction.signals or {}
        signals = own | {"newer twin": sum(hit.signals.values()) - sum(own.values())}
    return replace(correction, similarity=hit.similarity, signals=signals)


def _singled_out(
    older: Record, newer: Record, confidence: float, query: str, now: datetime
) -> bool:
    """Whether the query asks for the older row in particular, which then keeps its place."""
    if query.casefold() == older.content.casefold() and confidence < CERTAIN:
        return True
    period, query = asked_period(query, now.date())
    if period:
        days = [each.created_at.astimezone(now.tzinfo).date() for each in (older, newer)]
        if period.start <= days[0] < period.end <= days[1]:
            return True
    if older.kind is Kind.CAPTURED:  # "no, make it 500" repeats none of the words that find it
        return False
    was, says = (set(terms(each.text[:_SEARCHED_CHARACTERS])) for each in (older, newer))
    # Not pairs of Chinese characters: a 不 put between two of them breaks the pair.
    asked = {term for term in terms(query) if len(term) == 1 or not CJK_CHARACTER.match(term)}
    only_in_older = asked & was - says
    looked_up = len(words(query)) == 1
    if confidence < (LIKELY if looked_up or not asked & says else PROBABLE):
        return bool(only_in_older) and not asked & says - was
    if only_in_older.intersection(identifiers(query)) and (looked_up or confidence < CERTAIN):
        return True
    # A question is often worded like the fact that it remembers, so words alone do not count.
    return bool(only_in_older) and Wording(older.content).is_worded_like(Wording(newer.content))
