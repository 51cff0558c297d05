"""Chooses the few memories to show an agent at a prompt, unasked."""

from collections.abc import Container, Set
from dataclasses import replace
from functools import partial

from omni_recall.backends.engine import Filter
from omni_recall.records import Hit, Kind
from omni_recall.stores.collection import Collection, Query
from omni_recall.text.prompts import queries_for
from omni_recall.text.redaction import redact

_MOST_FOUND, _MOST_SHOWN = 3, 6  # the rest are their corrections
_CONSIDERED = 12
_EXTRACTED_MARGIN = 0.06  # in similarity


def for_prompt(
    collection: Collection,
    where: Filter,
    prompt: str,
    before: str,
    shown: Container[str],
    said: Set[str],
) -> list[Hit]:
    # Redacted, since the queries may go to an embedding service.
    if not (queries := queries_for(redact(prompt), redact(before))):
        return []
    query = Query(queries[0], _CONSIDERED, collection.workspace.settings.recall_threshold)
    query = replace(query, other_texts=queries[1:], with_standing=True, unasked=True, left_out=said)
    # Nobody chose to write an extracted note, and its exchange can be found for itself.
    least = query.threshold + _EXTRACTED_MARGIN * collection.workspace.captures_conversations
    hits = collection.search(where, query, partial(_best_few, shown, least))
    # An outdated row comes only with its correction, even one that was shown before.
    needed: set[str | None] = set()
    kept = []
    for hit in reversed(hits):
        if hit.record.id not in shown or hit.record.id in needed:
            kept.append(hit)
            needed |= {hit.record.corrected_by, *hit.record.links}
    return kept[::-1][:_MOST_SHOWN]


def _best_few(shown: Container[str], least_if_extracted: float, hits: list[Hit]) -> list[Hit]:
    """Rows that were shown before stay in, for their corrections."""
    hits = [
        hit
        for hit in hits
        if hit.similarity >= least_if_extracted or "exchange" not in hit.record.metadata
    ]
    # An agent can read a manual for itself, but not what was said or decided.
    hits = sorted(hits, key=lambda hit: hit.record.kind is Kind.DOCUMENT)
    # A note says nothing that its exchange does not, unless it was reworded or corrected.
    near_the_top = {hit.record.id for hit in hits[: _MOST_FOUND + 1]}
    hits = [
        hit
        for hit in hits
        if str(hit.record.metadata.get("exchange")) not in near_the_top
        or hit.record.history
        or hit.record.links
    ]
    new = [place for place, hit in enumerate(hits) if hit.record.id not in shown]
    return hits[: new[_MOST_FOUND]] if len(new) > _MOST_FOUND else hits
