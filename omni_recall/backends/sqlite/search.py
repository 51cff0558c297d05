"""Candidates from SQLite.

`cross join` is a plain join that SQLite may not reorder. Each one here starts from the few rows
already found, which the planner cannot tell without statistics.
"""

import math
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from omni_recall.backends.candidates import (
    MATCH_BUDGET,
    PAIR_BUDGET,
    PAIRS,
    Candidate,
    Candidates,
    Probe,
)
from omni_recall.backends.engine import Filter
from omni_recall.backends.sqlite import vocabulary
from omni_recall.backends.sqlite.mirror import NO_COSINES, Cosines, VectorMirror, merged
from omni_recall.backends.sqlite.schema import SqliteStatement
from omni_recall.backends.statement import LENGTH_PENALTY
from omni_recall.records import Store

_UNIX_EPOCH_JULIAN_DAY = 2440587.5
_MOST_TERMS = 400  # SQLite allows 500 selects in a union


_Products = dict[tuple[int, bytes], Cosines]  # by partition and query vector


def find_candidates(
    db: sqlite3.Connection,
    mirrors: Mapping[Store, VectorMirror],
    searches: Sequence[tuple[Filter, Probe]],
) -> list[Candidates]:
    products: _Products = {}
    return [
        Search(db, mirrors[where.store], where, probe, products).candidates()
        for where, probe in searches
    ]


class Search:
    """One probe of the partitions that one filter names, inside a read transaction."""

    def __init__(
        self,
        db: sqlite3.Connection,
        mirror: VectorMirror,
        where: Filter,
        probe: Probe,
        products: _Products | None = None,
    ) -> None:
        self._db, self._store, self._probe = db, where.store, probe
        totals = self._totals(where := where.for_search())
        self._where = replace(where, kinds=None, scopes=None)  # the partitions stand for those
        self._partitions = [partition for partition, _, _ in totals]
        self._size = sum(size for _, size, _ in totals)
        self._total_length = sum(length for _, _, length in totals)
        self._holders: vocabulary.Frequencies = {}
        self._lookalikes: dict[str, list[str]] = {}
        if totals and probe.terms:
            self._look_up_terms()
        self._frequencies = {term: sum(held.values()) for term, held in self._holders.items()}
        self._vector_ids, self._cosines = self._multiply(
            mirror, {} if products is None else products
        )

    def seeds(self) -> list[int]:
        if not self._partitions:
            return []
        found = {*self._nearest(self._where), *self._matching()}
        if period := self._probe.period:
            dated = self._where.during(period)
            found.update(
                self._earliest(dated) if self._probe.vector is None else self._nearest(dated)
            )
        return list(found)

    def candidates(self) -> Candidates:
        sql, store, reach = SqliteStatement(), self._store, self._probe.reach
        if not (seeds := self.seeds()):
            return self._with_statistics([])
        rows = self._db.execute(
            f"""with chosen (seq) as (
                  select seq from {store} where {sql.among("seq", seeds)}
                  union
                  select n.seq from {store} s cross join {store} n on n.thread = s.thread
                    and n.position between s.position - {reach:d} and s.position + {reach:d}
                  where {sql.among("s.seq", seeds)})
                select t.uid, t.thread, t.position,
                  coalesce((julianday(t.created_at) - {_UNIX_EPOCH_JULIAN_DAY}) * 86400, 0),
                  coalesce(t.importance, 0.5), t.length, t.speaker, t.traits, t.terms, t.passages,
                  (select min(id) from {store}_vectors v where v.seq = t.seq)
                from chosen cross join {store} t using (seq)
                where {self._in_partitions(sql)} and {sql.conditions(self._where)}
                order by t.seq""",
            sql.parameters,
        ).fetchall()
        # A row's passages have consecutive vector ids.
        first_vector_ids = [row[-1] or 0 for row in rows]
        places = np.searchsorted(self._vector_ids, first_vector_ids).tolist()
        wanted = frozenset(self._frequencies)
        found = []
        for row, place in zip(rows, places, strict=True):
            stored_terms, passages = row[8:10]
            cosines = self._cosines[place : place + passages].tolist()
            terms = (stored_terms or "").split()
            counts = {term: terms.count(term) for term in wanted.intersection(terms)}
            found.append(Candidate._make((*row[:8], max(cosines) if cosines else None, counts)))
        return self._with_statistics(found)

    def _with_statistics(self, rows: list[Candidate]) -> Candidates:
        return Candidates(rows, self._frequencies, self._lookalikes, self._size, self._total_length)

    def _totals(self, where: Filter) -> list[tuple[int, int, int]]:
        sql = SqliteStatement()
        named = Filter(where.store, None, scopes=where.scopes, kinds=where.kinds)
        query = (
            "select partition_id, size, length from omni_totals t "
            f"where store = {sql.bind(where.store)} and {sql.conditions(named)}"
        )
        return self._db.execute(query, sql.parameters).fetchall()

    def _in_partitions(self, sql: SqliteStatement) -> str:
        return sql.among("t.partition_id", self._partitions)

    def _look_up_terms(self) -> None:
        within = (self._db, self._store, self._partitions)
        self._holders = vocabulary.frequencies(*within, self._probe.terms)
        for term in self._probe.doubtful:
            if term not in self._holders and (alike := vocabulary.lookalikes(*within, term)):
                self._lookalikes[term] = alike
        if others := [term for alike in self._lookalikes.values() for term in alike]:
            self._holders |= vocabulary.frequencies(*within, others)

    def _multiply(self, mirror: VectorMirror, products: _Products) -> Cosines:
        if (vector := self._probe.vector) is None:
            return NO_COSINES
        key = vector.tobytes()
        for partition in self._partitions:
            if (partition, key) not in products:
                products[partition, key] = mirror.cosines(self._db, partition, vector)
        return merged([products[partition, key] for partition in self._partitions])

    def _nearest(self, where: Filter) -> list[int]:
        """Tries the best few vectors against the filter, then more; a filter so narrow that
        those run out is applied first instead."""
        count, total = self._probe.seeds, len(self._cosines)
        for tried in (count * 3 // 2, count * 20):
            if not total:
                return []
            best = np.argpartition(self._cosines, max(0, total - tried))[-tried:]
            found = self._passing(where, self._vector_ids[best].tolist())
            if len(found) == count or tried >= total:
                return found
        return self._passing(where, None)

    def _earliest(self, where: Filter) -> list[int]:
        sql = SqliteStatement()
        query = (
            f"select t.seq from {self._store} t where {sql.conditions(where)} "
            f"and {self._in_partitions(sql)} "
            f"order by t.created_at, t.seq limit {self._probe.seeds:d}"
        )
        return [seq for (seq,) in self._db.execute(query, sql.parameters)]

    def _passing(self, where: Filter, vector_ids: list[int] | None) -> list[int]:
        sql, store = SqliteStatement(), self._store
        source = (
            f"{store} t cross join {store}_vectors v using (seq) "
            f"where {self._in_partitions(sql)} and"
            if vector_ids is None
            else f"{store}_vectors v cross join {store} t using (seq) "
            f"where {sql.among('v.id', vector_ids)} and"
        )
        query = f"select v.id, v.seq from {source} {sql.conditions(where)}"
        rows = self._db.execute(query, sql.parameters).fetchall()
        ids, seqs = np.array(rows, np.int64).reshape(-1, 2).T
        cosines = self._cosines[np.searchsorted(self._vector_ids, ids)]
        best_first = seqs[np.lexsort((-seqs, -cosines))]
        return list(dict.fromkeys(best_first.tolist()))[: self._probe.seeds]

    def _matching(self) -> list[int]:
        rarest = sorted(self._frequencies, key=lambda term: (self._frequencies[term], term))
        if not rarest:
            return []
        sql, store = SqliteStatement(), self._store
        conditions = sql.conditions(self._where)
        penalty = LENGTH_PENALTY.format(
            average=sql.bind(self._total_length / max(1, self._size) + 1)
        )

        def matches(terms: list[str], limit: int) -> str:
            """The rows with all of the terms, credited for the last."""
            each = (vocabulary.in_any(self._holders[term], term) for term in terms)
            query = sql.bind(" AND ".join(each))
            weight = sql.bind(math.log1p(self._size / self._frequencies[terms[-1]]))
            return (
                f"select * from (select t.seq, {weight} / {penalty} as score from {store}_text f "
                f"cross join {store} t on t.seq = f.rowid where {store}_text match {query} "
                f"and {conditions} order by f.rowid desc limit {limit:d})"
            )

        matches_so_far = accumulate(self._frequencies[term] for term in rarest[:_MOST_TERMS])
        rare = max(1, sum(count <= MATCH_BUDGET for count in matches_so_far))
        parts = [matches([term], MATCH_BUDGET) for term in rarest[:rare]]
        parts += [matches([rarest[0], term], PAIR_BUDGET) for term in rarest[rare : rare + PAIRS]]
        query = (
            f"select seq from ({' union all '.join(parts)}) "
            f"group by seq order by sum(score) desc, seq desc limit {self._probe.seeds:d}"
        )
        return [seq for (seq,) in self._db.execute(query, sql.parameters)]
