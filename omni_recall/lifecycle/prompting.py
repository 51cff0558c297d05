"""Chooses the few memories to show an agent at a prompt, unasked."""

from collections.abc import Container, Sequence
from dataclasses import replace

from omni_recall.backends.engine import Filter
from omni_recall.records import Hit, Kind
from omni_recall.stores.collection import Collection, Query
from omni_recall.text.prompts import queries_for
from omni_recall.text.redaction import redact

MOST_SHOWN = 3
_CONSIDERED = 12


def for_prompt(
    collection: Collection, where: Filter, prompt: str, before: str, shown: Container[str]
) -> list[Hit]:
    # Redacted, since the queries may go to an embedding service.
    if not (queries := queries_for(redact(prompt), redact(before))):
        return []
    query = Query(queries[0], _CONSIDERED, collection.workspace.settings.recall_threshold)
    query = replace(query, other_texts=queries[1:], with_standing=True, unasked=True)
    return _choose(collection.search(where, query, _chunks_last), shown)


def _chunks_last(hits: list[Hit]) -> list[Hit]:
    """An agent can read a manual for itself, but not what was said or decided."""
    return sorted(hits, key=lambda hit: hit.record.kind is Kind.DOCUMENT)


def _choose(hits: Sequence[Hit], shown: Container[str]) -> list[Hit]:
    """An outdated row comes only with its correction, even one that was shown before."""
    by_id = {hit.record.id: hit for hit in hits}
    chosen: dict[str, Hit] = {}
    for hit in hits:
        if hit.record.id in shown or len(chosen) == MOST_SHOWN:
            continue
        needed = {}
        if later := hit.record.corrected_by:
            if later not in by_id:
                continue
            needed[later] = by_id[later]
        needed[hit.record.id] = hit
        if len(chosen | needed) <= MOST_SHOWN:
            chosen |= needed
    return list(chosen.values())
