"""What the ranker asks of an engine, and what it gets back."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from omni_recall.records import Record, digest
from omni_recall.vectors import Vectors


def partition_id(record: Record) -> int:
    """A partition is the searchable rows of one store, kind and scope. Each has its own term
    statistics and postings, and a search reads only those that its filter names."""
    return int(digest(f"{record.store}\n{record.kind}\n{record.scope}")[:12], 16)


class IndexEntry(NamedTuple):
    """What is worked out from a record's text when it is written, so that no query has to."""

    terms: dict[str, int]  # each term and its count
    length: int  # in terms
    thread: str | None  # rows of one thread are each other's context
    speaker: str | None
    traits: int  # bit flags, opaque to engines
    fingerprint: str  # equal for texts that differ only in spacing and the like


@dataclass(frozen=True, slots=True)
class Probe:
    """A request for candidates. Seeds are found three ways; their neighbours come with them."""

    vector: Vectors | None
    terms: tuple[str, ...]
    doubtful: tuple[str, ...] = ()  # terms to find look-alikes for, if no row holds them
    # Also seed with the nearest rows in it, or without a vector, the earliest.
    period: tuple[datetime, datetime] | None = None
    seeds: int = 40  # for each way
    reach: int = 2  # neighbours on each side of a seed


class Candidate(NamedTuple):
    id: str
    thread: str | None
    position: int | None  # consecutive within a thread
    time: float  # seconds since the epoch
    importance: float
    length: int
    speaker: str | None
    traits: int
    cosine: float | None  # of its best passage; None without a vector
    counts: dict[str, int]  # of the probe's terms and their look-alikes


@dataclass(frozen=True, slots=True)
class Candidates:
    """The counts are over the partitions searched, whatever else the filter leaves out."""

    rows: list[Candidate]
    frequencies: dict[str, int]  # rows that hold each term; absent if none
    lookalikes: dict[str, list[str]]  # by shared trigrams, unverified
    size: int  # searchable rows
    total_length: int


# Seeding by terms reads at most this many matches, rarest terms first, so that a query's cost
# does not grow with the store. The next few terms are looked up together with the rarest, and
# all of them count in the score of every candidate.
MATCH_BUDGET = 1000
PAIRS, PAIR_BUDGET = 3, 300
LOOKALIKES = 4
MOST_REPEATS = 16  # BM25 has all but levelled off by then
