"""Tells turns from notes, for writers that do not say. "Ana: hello" and "Redis: we use db 2" look
alike, so the other rows of their source decide."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from omni_recall.backends.engine import Filter, Read
from omni_recall.records import (
    CAPSULE_SOURCE,
    DEFAULT_SOURCE,
    EXTRACT_SOURCE,
    SENSITIVE_SOURCE,
    SUMMARY_SOURCE,
    Kind,
    Origin,
    Record,
    split_label,
)
from omni_recall.text.traits import Trait, traits_of

_EARLIER_ROWS = 16  # of a source, read as evidence
_SOURCES_PER_READ = 100
_OPENING = 1000  # characters read for signs of talk
_LEAST_TALK = 0.25  # the share of a conversation's rows that ask, or say "I" or "you"
_LONG_EXCHANGE = 6  # so many rows of two speakers in strict turns need no sign of talk
_UNNAMED_SOURCES = (None, DEFAULT_SOURCE, SENSITIVE_SOURCE)
_ROLES = frozenset(("user", "assistant", "human", "ai", "用户", "助手"))
# Not "we", which is how a team's notes speak.
_PERSONAL = re.compile(r"\b(?:i|im|my|me|you|your|u)\b(?![/.]\w)|我(?!们)|[你您]", re.I | re.ASCII)


def settle_kinds(
    read: Callable[..., list[list[Record]]], records: Sequence[Record]
) -> tuple[list[Record], list[Record]]:
    """The records with their kinds decided, and the stored notes that they show to be turns."""
    sources = {
        (record.store, record.scope, record.source)
        for record in records
        if record.kind_pending and _may_be_turn(record)
    }
    reads = [
        Read(
            Filter(store, scopes=(scope,), source=source, kinds=(Kind.NOTE, Kind.CONVERSATION)),
            _EARLIER_ROWS,
        )
        for store, scope, source in sources
        if source is not None
    ]
    given = {record.id for record in records}
    earlier = [
        row
        for start in range(0, len(reads), _SOURCES_PER_READ)
        for rows in read(*reads[start : start + _SOURCES_PER_READ])
        for row in reversed(rows)
        if row.id not in given
    ]
    turns = _turn_ids([*earlier, *records])
    promoted = [
        replace(row, kind=Kind.CONVERSATION)
        for row in earlier
        if row.id in turns and row.kind is Kind.NOTE
    ]
    return [_settled(record, turns) for record in records], promoted


def with_kinds(records: Sequence[Record]) -> list[Record]:
    """Decides on the evidence of these records alone."""
    turns = _turn_ids(records)
    return [_settled(record, turns) for record in records]


def _settled(record: Record, turns: set[str]) -> Record:
    if not record.kind_pending:
        return record
    kind = Kind.CONVERSATION if record.id in turns else Kind.NOTE
    return replace(record, kind=kind, kind_pending=False)


def _may_be_turn(record: Record) -> bool:
    if record.kind is not Kind.NOTE:
        return record.kind is Kind.CONVERSATION and record.named_speaker is not None
    if record.source in (EXTRACT_SOURCE, SUMMARY_SOURCE, CAPSULE_SOURCE) or record.unlock_at:
        return False
    if record.source == DEFAULT_SOURCE and record.title:  # from `store` or `merge`
        return False
    if not record.kind_pending:
        # Only `sync` decides before a source's later rows can be seen.
        synced = record.origin in (Origin.SHELL, Origin.PYTHON, None)
        if not synced or record.metadata_speaker:
            return False
    return record.named_speaker is not None


def _turn_ids(records: Iterable[Record]) -> set[str]:
    by_source: dict[tuple[object, ...], list[Record]] = defaultdict(list)
    for record in filter(_may_be_turn, records):
        by_source[record.store, record.scope, record.source].append(record)
    return {turn.id for rows in by_source.values() for turn in _turns(rows)}


def _turns(rows: list[Record]) -> list[Record]:
    """Takes the rows of one source that name a speaker or open with a heading, in order."""
    names = [(row.named_speaker or "").casefold() for row in rows]
    named_source = rows[0].source not in _UNNAMED_SOURCES
    speakers = {
        name
        for row, name in zip(rows, names, strict=True)
        if row.kind is Kind.CONVERSATION
        or row.metadata_speaker
        or (named_source and name in _ROLES)
    }
    counts = Counter(names)
    if speakers.issuperset(counts):
        return rows
    if speakers or _take_turns(rows, names) or (named_source and _opens_exchange(rows, names)):
        if named_source and len(counts) <= 2:
            return rows
        speakers.update(
            name
            for row, name in zip(rows, names, strict=True)
            if (counts[name] > 1 or named_source) and _is_talk(row)
        )
        # Someone who says little still answers: their rows recur, between other people's.
        stretches = Counter(name for name, _ in groupby(names))
        speakers.update(name for name, count in stretches.items() if count > 1)
    return [row for row, name in zip(rows, names, strict=True) if name in speakers]


def _take_turns(rows: list[Record], names: list[str]) -> bool:
    """People come back after others have spoken, and talk to each other. Headings do not."""
    stretches = [name for name, _ in groupby(names)]
    people = len(set(names))
    if people < 2 or len(stretches) < 2 * people - 1:
        return False
    if people == 2 and len(stretches) == len(names) >= _LONG_EXCHANGE:
        return True
    return sum(map(_is_talk, rows)) >= _LEAST_TALK * len(rows)


def _opens_exchange(rows: list[Record], names: list[str]) -> bool:
    """Before anyone has come back, only questions tell."""
    return len(set(names)) <= 2 and 2 * sum(map(_asks, rows)) >= len(rows)


def _is_talk(row: Record) -> bool:
    return bool(_PERSONAL.search(_said(row))) or _asks(row)


def _asks(row: Record) -> bool:
    return Trait.ASKS in traits_of(_said(row))


def _said(row: Record) -> str:
    return split_label(row.content[:_OPENING])[1]
