"""Candidates from Postgres, in one statement.

`offset 0` keeps Postgres from merging a subquery into the query around it. Each one below fixes
which index is used, where the planner would otherwise choose by guessing at a filter's reach.
Rows pass between the steps as ctids, which are fetched with no index at all.
"""

import re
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
from omni_recall.backends.statement import LENGTH_PENALTY

_COUNTED_TERM = re.compile(r"'([^']+)':(\S+)")
# The condition of the trigram index: words, and no identifiers or Chinese pairs.
_SPELLINGS = "select * from omni_terms where term ~ '^[^0-9_./:@+#-]{3,}$'"
_COLUMNS = (
    *("t.uid", "t.thread", "t.position", "coalesce(date_part('epoch', t.created_at), 0)"),
    *("coalesce(t.importance, 0.5)", "t.length", "t.speaker", "t.traits"),
)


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


class Search:
    """Builds the common table expressions that end in `seeds (place)`, the rows' ctids."""

    def __init__(self, sql: PostgresStatement, where: Filter, probe: Probe, trigrams: bool) -> None:
        self._sql, self._where, self._probe = sql, where, probe
        self._store = where.store
        self._conditions = sql.conditions(where)
        self._tables: list[str] = []
        self._seeds = ["select null::tid where false"]  # so that the union is never empty
        self._fuzzy = trigrams and bool(probe.doubtful)
        if probe.vector is not None:
            self._by_vector(vector_text(probe.vector), len(probe.vector))
        elif dated := self._in_period():
            self._seeds.append(
                f"""(select t.ctid from {self._store} t where {dated} and t.terms is not null
                     order by t.created_at, t.seq limit {probe.seeds:d})"""
            )
        if probe.terms:
            self._by_terms()
        self._tables.append(f"seeds (place) as ({' union '.join(self._seeds)})")

    def seeds(self) -> str:
        """A condition on `t` that holds for the seeds."""
        return f"t.ctid = any (array(with {', '.join(self._tables)} select place from seeds))"

    def candidates(self) -> str:
        store, probe = self._store, self._probe
        cosine = counts = frequencies = lookalikes = "null::text"
        if probe.vector is not None:
            # Vectors have unit length, so the inner product is the cosine.
            cosine = """(-least(t.embedding <#> (select v from query), case when t.passages > 1
                then (select min(p.embedding <#> (select v from query)) from omni_passages p
                      where p.uid = t.uid) end))::real"""
        if probe.terms:
            # Cuts each row's terms down to the probe's: marks those, then keeps the marked.
            counts = (
                "ts_filter(setweight(t.terms, 'A', array(select term from known)), '{a}')::text"
            )
            frequencies = "(select json_object_agg(term, frequency) from known)"
            if self._fuzzy:
                lookalikes = "(select json_agg(array[doubt, term]) from alike)"
        # A list for each column costs half of what an array for each row does.
        columns = (*_COLUMNS, cosine, counts, "t.seq")
        aggregates = ", ".join(f"array_agg({column})" for column in columns)
        # The first `offset 0` makes one probe of the thread index for each seed. The second
        # fetches the chosen rows before filtering, so the filter's own index is not scanned.
        return f"""
            with {", ".join(self._tables)},
            chosen (place) as (
              select place from seeds
              union
              select n.ctid from {store} s, lateral (
                select ctid from {store} where thread = s.thread and position
                  between s.position - {probe.reach:d} and s.position + {probe.reach:d} offset 0) n
              where s.ctid = any (array(select place from seeds)))
            select
              (select json_build_array({aggregates})
               from (select * from {store} where ctid = any (array(select place from chosen))
                     offset 0) t
               where {self._conditions}),
              {frequencies}, {lookalikes}, size, length
            from omni_totals where store = '{store}'"""

    def _in_period(self) -> str | None:
        period = self._probe.period
        return self._sql.conditions(self._where.during(period)) if period else None

    def _by_vector(self, vector: str, dimensions: int) -> None:
        # Materialized, so that the vector is sent and parsed once.
        self._tables.append(f"query (v) as materialized (select {self._sql.bind(vector)}::vector)")
        # Only this form of the distance, ascending and limited, uses the HNSW index.
        cast = f"::halfvec({dimensions})" if 2000 < dimensions <= 4000 else ""
        distance = f"embedding{cast} <=> (select v{cast} from query)"
        self._nearest("near", self._conditions, distance)
        if dated := self._in_period():
            self._nearest("dated", dated, distance)
        # `offset 0`: walk the passages nearest first, and look up the row of each.
        self._seeds.append(
            f"""(select t.ctid from omni_passages p, lateral (
                   select t.ctid from {self._store} t
                   where t.uid = p.uid and t.passages > 1 and {self._conditions} offset 0) t
                 order by p.{distance} limit {self._probe.seeds:d})"""
        )

    def _nearest(self, name: str, conditions: str, distance: str) -> None:
        rows = f"select t.ctid from {self._store} t where t.embedding is not null and {conditions}"
        count = self._probe.seeds
        self._tables.append(
            f"{name} as materialized ({rows} order by t.{distance} limit {count:d})"
        )
        # The index gives up on a narrow filter before the limit is filled; an exact scan does not.
        self._seeds += [
            f"select * from {name}",
            f"""({rows} and (select count(*) from {name}) < {count:d}
                 order by t.embedding <#> (select v from query) limit {count:d})""",
        ]

    def _by_terms(self) -> None:
        sql, store, probe = self._sql, self._store, self._probe
        vocabulary = f"select term, frequency from omni_terms where store = '{store}'"
        known = "select * from asked"
        self._tables.append(f"asked as ({vocabulary} and {sql.among('term', probe.terms)})")
        if self._fuzzy:
            known += " union select term, frequency from alike"
            # The first `offset 0` drops known words before any is looked up. The second keeps
            # `store` outside, or the primary key would be scanned in place of the trigram index.
            self._tables.append(
                f"""alike as (
                  select doubt, term, frequency from (
                    select doubt from unnest({sql.bind(list(probe.doubtful))}) doubt
                    where doubt not in (select term from asked) offset 0) d, lateral (
                    select term, frequency from (
                      {_SPELLINGS} and term %% doubt
                      union {_SPELLINGS} and term like '%%' || doubt || '%%' offset 0) spelt
                    where store = '{store}'
                    order by similarity(term, doubt) desc, term limit {LOOKALIKES}) a)"""
            )
        totals = f"from omni_totals where store = '{store}'"
        average = f"(select length::float / greatest(size, 1) + 1 {totals})"
        # The rarest terms are looked up alone while the budget lasts, and the next few together
        # with the rarest.
        self._tables.append(
            f"""known as ({known}),
            ranked as (
              select quote_literal(term) as quoted, frequency,
                ln(1 + (select size::float {totals}) / frequency) as weight,
                row_number() over rarest as rank, sum(frequency) over rarest as read
              from known window rarest as (order by frequency, term)),
            lookups (query, weight, most) as (
              select quoted::tsquery, weight, {MATCH_BUDGET} from ranked
              where read <= {MATCH_BUDGET} or rank = 1
              union all (
                select ((select quoted from ranked where rank = 1) || ' & ' || quoted)::tsquery,
                  weight, {PAIR_BUDGET}
                from ranked where read > {MATCH_BUDGET} and rank > 1 limit {PAIRS}))"""
        )
        # `offset 0`: use the term index, though the limit makes a scan of the filter look cheap.
        self._seeds.append(
            f"""(select t.ctid from lookups, lateral (
                   select t.ctid, t.seq, t.length from (
                     select ctid, * from {store} where terms @@ lookups.query offset 0) t
                   where {self._conditions} limit lookups.most) t
                 group by t.ctid, t.seq
                 order by sum(weight / {LENGTH_PENALTY.format(average=average)}) desc, t.seq desc
                 limit {probe.seeds:d})"""
        )


def to_candidates(result: tuple[Any, ...]) -> Candidates:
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
