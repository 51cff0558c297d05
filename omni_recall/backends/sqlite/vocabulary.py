"""A store's terms: how many rows hold each, and which are spelt alike."""

import sqlite3
from collections import Counter
from collections.abc import Sequence

import orjson

from omni_recall.backends.candidates import LOOKALIKES
from omni_recall.records import Store

_LISTED = "in (select value from json_each(?))"
_LEAST_SHARED = 0.25  # of trigrams, as in the Postgres engine


def count_terms(db: sqlite3.Connection, store: Store, changes: Counter[str]) -> None:
    """A term that no row holds any more is removed, so purged text leaves no word behind."""
    (newest,) = db.execute(f"select coalesce(max(id), 0) from {store}_terms").fetchone()
    db.executemany(
        f"insert into {store}_terms (term, frequency) values (?, ?) "
        "on conflict (term) do update set frequency = frequency + excluded.frequency",
        [change for change in changes.items() if change[1]],
    )
    added = db.execute(f"select id, term from {store}_terms where id > ?", (newest,)).fetchall()
    db.executemany(f"insert into {store}_spellings (rowid, term) values (?, ?)", _padded(added))
    if rarer := [term for term, change in changes.items() if change < 0]:
        gone = db.execute(
            f"select id, term from {store}_terms where term {_LISTED} and frequency <= 0",
            (orjson.dumps(rarer).decode(),),
        ).fetchall()
        db.executemany(f"delete from {store}_terms where id = ?", (row[:1] for row in gone))
        db.executemany(
            f"insert into {store}_spellings ({store}_spellings, rowid, term) "
            "values ('delete', ?, ?)",
            _padded(gone),
        )


def frequencies(db: sqlite3.Connection, store: Store, terms: Sequence[str]) -> dict[str, int]:
    listed = orjson.dumps(terms).decode()
    return dict(
        db.execute(f"select term, frequency from {store}_terms where term {_LISTED}", [listed])
    )


def lookalikes(db: sqlite3.Connection, store: Store, term: str) -> list[str]:
    trigrams = _trigrams(term)
    each = " union all ".join(
        [f"select rowid from {store}_spellings where {store}_spellings match ?"] * len(trigrams)
    )
    sharing = db.execute(
        f"select term from (select rowid as id, count(*) as shared from ({each}) "
        f"group by rowid having shared > 1 order by shared desc limit 100) "
        f"cross join {store}_terms using (id)",
        [quoted(trigram) for trigram in trigrams],
    )
    scored = []
    for (other,) in sharing:
        others = _trigrams(other)
        share = len(trigrams & others) / len(trigrams | others)
        if share >= _LEAST_SHARED or term in other:
            scored.append((-share, other))
    return [other for _, other in sorted(scored)[:LOOKALIKES]]


def quoted(term: str) -> str:
    """Plain text to FTS5's query syntax."""
    return '"' + term.replace('"', '""') + '"'


def _pad(term: str) -> str:
    return f"  {term} "  # as pg_trgm does, so that a word's start counts for most


def _trigrams(term: str) -> set[str]:
    padded = _pad(term)
    return {padded[start : start + 3] for start in range(len(padded) - 2)}


def _padded(rows: list[tuple[int, str]]) -> list[tuple[int, str]]:
    return [(n, _pad(term)) for n, term in rows if len(term) > 2 and term.isalpha()]
