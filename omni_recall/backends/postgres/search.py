"""Candidates from Postgres. The work is done by the `omni_search_…` functions of schema.sql, which
keep their plans on the server's connection."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from omni_recall.backends.candidates import (
    LOOKALIKES,
    MATCH_BUDGET,
    PAIR_BUDGET,
    PAIRS,
    Candidate,
    Candidates,
    Probe,
)
from omni_recall.backends.engine import Filter
from omni_recall.backends.postgres.statement import PostgresStatement, vector_text
from omni_recall.backends.rows import time_text

# Up to so many rows are always scanned exactly. HNSW wades through the rest of the store, so rows
# that are less than half of it are scanned exactly up to ten times as many.
EXACT_ROWS = 2000
_COUNTED_TERM = re.compile(r"'([^']+)':(\S+)")


def search_settings(seeds: int, size: int, iterative: bool) -> str:
    # A large graph needs a wider search to find the same share of the nearest rows.
    width = (4 if size < 30_000 else 8) * seeds
    breadth = f"set local hnsw.ef_search = {min(1000, max(40, width))};"
    if not iterative:
        return breadth
    return (
        f"{breadth} set local hnsw.iterative_scan = relaxed_order; "
        "set local hnsw.max_scan_tuples = 4000;"
    )


def candidates_query(
    sql: PostgresStatement, searches: Sequence[tuple[Filter, Probe]], trigrams: bool
) -> str:
    """Selects one value for each search, for `to_candidates`."""
    names: dict[bytes, str] = {}
    vectors, calls = [], []
    for where, probe in searches:
        name = "null"
        if probe.vector is not None:
            key = probe.vector.tobytes()
            if key not in names:
                names[key] = f"vector_{len(names)}"
                vectors.append(f"{_vector(sql, probe)} as {names[key]}")
            name = names[key]
        doubtful = probe.doubtful if trigrams else ()
        calls.append(f"({_call(sql, where, probe, name, doubtful, probe.reach)}).candidates")
    # Materialized, so that each vector is sent and parsed once.
    return (
        f"with vectors as materialized (select {', '.join(vectors)}) "
        f"select {', '.join(calls)} from vectors"
    )


def among_seeds(sql: PostgresStatement, where: Filter, probe: Probe) -> str:
    """A condition on `t`."""
    call = _call(sql, where, probe, _vector(sql, probe))
    return f"t.ctid = any (array(select unnest(({call}).places)))"


def to_candidates(result: list[Any] | None) -> Candidates:
    if result is None:
        return Candidates([], {}, {}, 0, 0)
    columns, frequencies, pairs, size, total_length = result
    *fields, matched, seqs = (column or [] for column in columns)
    # A tsvector prints as 'term':1,2 with one position for each occurrence.
    counted = {
        text: {term: places.count(",") + 1 for term, places in _COUNTED_TERM.findall(text or "")}
        for text in set(matched)
    }
    rows = list(map(Candidate._make, zip(*fields, map(counted.get, matched), strict=True)))
    stored_order = sorted(range(len(rows)), key=seqs.__getitem__)
    rows = [rows[place] for place in stored_order]
    lookalikes: dict[str, list[str]] = {}
    for doubt, term in pairs or ():
        lookalikes.setdefault(doubt, []).append(term)
    return Candidates(rows, frequencies or {}, lookalikes, size, total_length)


def _vector(sql: PostgresStatement, probe: Probe) -> str:
    return "null" if probe.vector is None else f"{sql.bind(vector_text(probe.vector))}::vector"


def _call(
    sql: PostgresStatement,
    where: Filter,
    probe: Probe,
    vector: str,
    doubtful: Sequence[str] = (),
    reach: int | None = None,
) -> str:
    def texts(values: Sequence[str] | None) -> str:
        return "null" if values is None else sql.bind(_array_text(values))

    def time(moment: datetime | None) -> str:
        return sql.bind(moment and time_text(moment))

    where = where.for_search()
    start, end = probe.period or (None, None)
    arguments = (
        *map(texts, (where.kinds, where.scopes, where.states, where.categories)),
        *map(time, (where.since, where.until)),
        _allowed(sql, where),
        vector,
        *map(texts, (probe.terms, doubtful)),
        *map(time, (start, end)),
        *map(sql.bind, (probe.seeds, reach)),
        *map(str, (MATCH_BUDGET, PAIRS, PAIR_BUDGET, LOOKALIKES, EXACT_ROWS)),
    )
    return f"omni_search_{where.store}({', '.join(arguments)})"


def _allowed(sql: PostgresStatement, where: Filter) -> str:
    """The rows that pass, where the filter has a test for which the function has no argument."""
    untested = replace(
        where, kinds=None, scopes=None, states=None, categories=None, since=None, until=None
    )
    if untested == Filter(where.store, states=None):
        return "null"
    return f"array(select t.ctid from {where.store} t where {sql.conditions(where)})"


def _array_text(values: Sequence[str]) -> str:
    """One literal costs the server less than an expression for each value."""
    escaped = (value.replace("\\", "\\\\").replace('"', '\\"') for value in values)
    return "{" + ",".join(f'"{value}"' for value in escaped) + "}"
