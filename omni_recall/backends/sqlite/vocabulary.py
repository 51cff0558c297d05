"""Each partition's terms: how many rows hold each, and which are spelt alike.

Every token in the two full-text indexes starts with its partition's id, so that a lookup never
reads another partition's postings.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence

import orjson

from omni_recall.backends.candidates import LOOKALIKES
from omni_recall.records import Store

Frequencies = dict[str, dict[int, int]]  # for each term, the rows that hold it in each partition

_LISTED = "in (select value from json_each(?))"
_LEAST_SHARED = 0.25  # of trigrams, as in the Postgres engine


def tokens(partition: int, terms: Iterable[str]) -> str:
    """The text for FTS5 to index."""
    tag = f"{partition:x}:"
    return " ".join(tag + term for term in dict.fromkeys(terms))


def in_any(partitions: Iterable[int], term: str) -> str:
    """The FTS5 query for a term. No term holds a quote."""
    return "(" + " OR ".join(f'"{partition:x}:{term}"' for partition in partitions) + ")"


def count_terms(
    db: sqlite3.Connection, store: Store, partition: int, changes: Counter[str]
) -> None:
    """A term that no row holds any more is removed, so purged text leaves no word behind."""
    (newest,) = db.execute(f"select coalesce(max(id), 0) from {store}_terms").fetchone()
    db.executemany(
        f"insert into {store}_terms (partition_id, term, frequency) values (?, ?, ?) "
        "on conflict (partition_id, term) do update set frequency = frequency + excluded.frequency",
        [(partition, term, change) for term, change in changes.items() if change],
    )
    added = db.execute(f"select id, term from {store}_terms where id > ?", (newest,)).fetchall()
    db.executemany(
        f"insert into {store}_spellings (rowid, trigrams) values (?, ?)", _spelt(partition, added)
    )
    if rarer := [term for term, change in changes.items() if change < 0]:
        gone = db.execute(
            f"select id, term from {store}_terms "
            f"where partition_id = ? and term {_LISTED} and frequency <= 0",
            (partition, _json(rarer)),
        ).fetchall()
        db.executemany(f"delete from {store}_terms where id = ?", (row[:1] for row in gone))
        db.executemany(
            f"insert into {store}_spellings ({store}_spellings, rowid, trigrams) "
            "values ('delete', ?, ?)",
            _spelt(partition, gone),
        )


def frequencies(
    db: sqlite3.Connection, store: Store, partitions: Sequence[int], terms: Sequence[str]
) -> Frequencies:
    found: Frequencies = {}
    for term, partition, frequency in db.execute(
        f"select term, partition_id, frequency from {store}_terms "
        f"where partition_id {_LISTED} and term {_LISTED}",
        (_json(partitions), _json(terms)),
    ):
        found.setdefault(term, {})[partition] = frequency
    return found


def lookalikes(
    db: sqlite3.Connection, store: Store, partitions: Sequence[int], term: str
) -> list[str]:
    if not term.isalpha():
        return []
    trigrams = _trigrams(term)
    each = " union all ".join(
        [f"select rowid from {store}_spellings where {store}_spellings match ?"] * len(trigrams)
    )
    sharing = db.execute(
        f"select distinct term from (select rowid as id, count(*) as shared from ({each}) "
        f"group by rowid having shared > 1 order by shared desc, id limit 100) "
        f"cross join {store}_terms using (id)",
        [in_any(partitions, trigram) for trigram in trigrams],
    )
    scored = []
    for (other,) in sharing:
        others = _trigrams(other)
        share = len(trigrams & others) / len(trigrams | others)
        if share >= _LEAST_SHARED or term in other:
            scored.append((-share, other))
    return [other for _, other in sorted(scored)[:LOOKALIKES]]


def _json(values: Sequence[str] | Sequence[int]) -> str:
    return orjson.dumps(values).decode()


def _trigrams(term: str) -> set[str]:
    padded = f"__{term}_"  # as pg_trgm pads, so that a word's start counts for most
    return {padded[start : start + 3] for start in range(len(padded) - 2)}


def _spelt(partition: int, rows: list[tuple[int, str]]) -> list[tuple[int, str]]:
    words = ((term_id, term) for term_id, term in rows if len(term) > 2 and term.isalpha())
    return [(term_id, tokens(partition, _trigrams(term))) for term_id, term in words]
