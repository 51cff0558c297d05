"""Checks on what callers pass, the same through every interface."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from omni_recall.errors import InputError, UsageError
from omni_recall.records import SHOWN_KINDS, Json, Kind, Origin, Record, storable

LONGEST_TEXT = 200_000
LONGEST_QUERY = 20_000
LONGEST_LABEL = 500
LONGEST_SOURCE = 4_000
DEEPEST_METADATA = 50
MOST_RESULTS = 2**31


def text(value: str, name: str = "The content", longest: int = LONGEST_TEXT) -> str:
    if len(value) > longest:
        advice = "Use batch-sync-doc for a document" if longest == LONGEST_TEXT else "Shorten it"
        raise InputError(
            f"{name} has {len(value):,} characters; the limit is {longest:,}. {advice}."
        )
    if not (value := storable(value)).strip():
        raise UsageError(f"{name} is empty.")
    return value


def label(value: str, name: str) -> str:
    return text(value, f"The {name}", LONGEST_LABEL).strip()


def keywords(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(label(word, "keyword") for word in words))


def comma_separated(value: str) -> list[str]:
    return [part.strip() for part in re.split("[,，、]", value) if part.strip()]


def kinds(value: str) -> tuple[Kind, ...]:
    if value.lower() not in SHOWN_KINDS:
        raise UsageError(f"{value!r} is not a kind. The kinds are {', '.join(SHOWN_KINDS)}.")
    return SHOWN_KINDS[Kind(value.lower())]


def fraction(value: float, name: str) -> float:
    if not 0 <= value <= 1:
        raise UsageError(f"{name} must be from 0 to 1, not {value}.")
    return round(float(value), 6)  # what a Postgres `real` holds


def limit(value: int | None) -> int | None:
    if value is not None and value < 0:
        raise UsageError(f"limit must be 0 or more, not {value}.")
    return value and min(value, MOST_RESULTS)


def days_before(now: datetime, days: float | None) -> datetime | None:
    if days is None:
        return None
    if not days >= 0:
        raise UsageError(f"days must be 0 or more, not {days}.")
    return now.astimezone(UTC) - timedelta(days=min(days, 700_000))


def moment(value: datetime | str, name: str) -> datetime:
    """A time without a zone is local."""
    try:
        time = value if isinstance(value, datetime) else datetime.fromisoformat(value)
        return time if time.tzinfo else time.astimezone()
    except ValueError, TypeError, OverflowError:
        raise UsageError(f"`{name}` must be a date, such as 2026-03-01.") from None


def metadata(value: Any, depth: int = 0) -> Any:
    """The same JSON, as every back end can hold it."""
    if depth > DEEPEST_METADATA:
        raise InputError(f"The metadata is nested more than {DEEPEST_METADATA} deep. Flatten it.")
    if isinstance(value, dict):
        return {storable(str(key)): metadata(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [metadata(item, depth + 1) for item in value]
    if isinstance(value, str):
        return storable(value)
    if value is None or (isinstance(value, int) and -(2**63) <= value < 2**64):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    shown = value if isinstance(value, float) else f"this {type(value).__name__}"
    raise InputError(f"JSON cannot hold {shown}. Make that value text.")


@dataclass(slots=True)
class Labels:
    source: str | None
    category: str
    importance: float
    metadata: Json | None
    scope: str
    origin: Origin

    def __post_init__(self) -> None:
        if self.source is not None:
            self.source = text(self.source, "The source", LONGEST_SOURCE)
        self.category = label(self.category, "category")
        self.importance = fraction(self.importance, "importance")
        self.metadata = metadata(self.metadata)

    def record(self, record_id: str, content: str, now: datetime) -> Record:
        return Record(
            id=record_id,
            content=text(content),
            created_at=now,
            source=self.source,
            category=self.category,
            importance=self.importance,
            metadata=self.metadata or {},
            scope=self.scope,
            origin=self.origin,
        )
