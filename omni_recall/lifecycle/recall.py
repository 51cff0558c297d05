"""Recall as a person has it: the strong memory first among equals, and others by association."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from omni_recall import validation
from omni_recall.backends.candidates import Probe
from omni_recall.backends.engine import Filter, Read
from omni_recall.lifecycle.merging import SAME_SUBJECT
from omni_recall.lifecycle.strength import strength
from omni_recall.records import Hit, Record
from omni_recall.search.corrections import marked
from omni_recall.stores.collection import Collection, Query
from omni_recall.text.terms import terms

# Strength can make up this much similarity, and no more, so it never hides a better answer.
COMPARABLE = 0.02
SAME_SITTING = timedelta(hours=1)
_LINKS_TRIED = 10


def recall(collection: Collection, where: Filter, query: Query, expand: bool) -> list[Hit]:
    workspace, limit = collection.workspace, validation.limit(query.limit) or 0
    now = workspace.clock()

    def by_strength(found: list[Hit]) -> list[Hit]:
        hits = [replace(hit, record=workspace.uses.current(hit.record)) for hit in found]
        return sorted(hits, key=lambda h: -h.similarity - COMPARABLE * strength(h.record, now))

    hits = collection.search(where, replace(query, limit=limit), by_strength)
    workspace.uses.add((hit.record.id for hit in hits), now)
    if not expand:
        return hits
    associations = _associations(collection, where, hits)[:limit]
    records = marked(workspace.engine, where, [hit.record for hit in associations])
    return hits + [replace(h, record=r) for h, r in zip(associations, records, strict=True)]


def _associations(collection: Collection, where: Filter, hits: list[Hit]) -> list[Hit]:
    """One hop from each hit. An association's similarity is its hit's, weakened by the link."""
    # Every exchange is like its neighbours and close to them in time, so none is an association.
    where = replace(where, categories=None).listed()
    best: dict[str, Hit] = {}
    recalled = {hit.record.id for hit in hits}
    for hit in hits[:_LINKS_TRIED]:
        for record, weight, link in _links(collection, where, hit.record):
            linked = Hit(record, hit.similarity * weight, link=link)
            known = best.get(record.id)
            if record.id not in recalled and (not known or known.similarity < linked.similarity):
                best[record.id] = linked
    return sorted(best.values(), key=lambda hit: -hit.similarity)


def _links(
    collection: Collection, where: Filter, origin: Record
) -> Iterator[tuple[Record, float, str]]:
    moment, notes = origin.created_at, replace(where, only="notes")
    keywords = {word.casefold() for word in origin.keywords}
    by_keyword = Probe(None, tuple(dict.fromkeys(terms(" ".join(origin.keywords)))))
    sharing, before, after = collection.workspace.engine.read(
        Read(where, near=by_keyword),
        Read(replace(notes, since=moment - SAME_SITTING, until=moment), 2),
        Read(replace(notes, since=moment, until=moment + SAME_SITTING), 3, "oldest"),
    )
    for record in sharing:
        if shared := [word for word in record.keywords if word.casefold() in keywords]:
            weight = min(0.9, 0.7 + 0.05 * len(shared))
            yield record, weight, f"shares the keyword {', '.join(shared)} with {origin.id}"
    for hit in collection.similar(collection.embedded(origin), where, _LINKS_TRIED):
        if hit.similarity >= SAME_SUBJECT:
            yield hit.record, 0.75 * hit.similarity, f"is similar to {origin.id}"
    for record in before + after:
        weight = 0.5 - 0.2 * (abs(record.created_at - moment) / SAME_SITTING)
        yield record, weight, f"is close in time to {origin.id}"
