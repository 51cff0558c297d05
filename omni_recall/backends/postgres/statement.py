"""Postgres's forms of parameters, vectors and terms."""

from collections.abc import Sequence

import numpy as np
import orjson

from omni_recall.backends.engine import Filter
from omni_recall.backends.statement import Statement
from omni_recall.records import SEARCHABLE_STORES
from omni_recall.vectors import Vectors


class PostgresStatement(Statement):
    text_bytes = "octet_length(t.content)"
    json_array = "json_build_array"
    as_time = "::timestamptz"
    no_vectors = "t.embedding is null"
    listed = "t.kind is distinct from 'captured'"

    def _placeholder(self, name: str) -> str:
        return f"%({name})s"

    def metadata_field(self, name: str) -> str:
        return f"t.metadata ->> {self.bind(name)}::text"

    def conditions(self, where: Filter) -> str:
        found = super().conditions(where)
        if where.source is None:
            return found
        # A source may be too long for an index, so its digest is indexed.
        return f"{found} and md5(t.source) = md5({self.bind(where.source)})"

    def among(self, column: str, values: Sequence[str] | Sequence[int]) -> str:
        if len(values) == 1:  # only a plain comparison lets an index give the order too
            return f"{column} = {self.bind(values[0])}"
        return f"{column} = any ({self.bind(list(values))}::text[])"

    def among_selected(self, column: str, query: str) -> str:
        return f"{column} = any (array({query}))"  # a lookup of each, and never a join


def in_any_store(condition: str) -> str:
    return " or ".join(f"exists (select from {s} t where {condition})" for s in SEARCHABLE_STORES)


def vector_text(vector: Vectors) -> str:
    return orjson.dumps(np.ascontiguousarray(vector), option=orjson.OPT_SERIALIZE_NUMPY).decode()
