"""Counts, strength, growth and size. A sealed capsule is counted, and nothing more."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from omni_recall.backends.engine import Filter
from omni_recall.lifecycle.conversations import CAPTURED
from omni_recall.lifecycle.hygiene import FADED
from omni_recall.lifecycle.strength import strength
from omni_recall.records import SEARCHABLE_STATES, State, Store
from omni_recall.results import Statistics
from omni_recall.storage.workspace import Workspace

_FLOAT_BYTES = 4


def statistics(workspace: Workspace, scopes: Sequence[str] | None) -> Statistics:
    workspace.uses.flush()
    now = workspace.clock()
    live, hidden, types, months = (Counter[str]() for _ in range(4))
    strengths = {"strong": 0, "fading": 0, "faded": 0}
    documents = set()
    for store in Store:
        where = Filter(store, None, scopes)
        for record in workspace.scan(where.listed() if store is Store.MEMORIES else where):
            if record.state is not State.LIVE:
                hidden[record.state.value] += 1
                continue
            live[store] += 1
            if store is Store.MEMORIES:
                types[record.category] += 1
                months[record.created_at.astimezone().isoformat()[:7]] += 1
                strengths[_band(strength(record, now))] += 1
                if record.document:
                    documents.add((record.scope, record.document))
    space = workspace.engine.facts().vector_space
    tallies = workspace.engine.tallies(replace(CAPTURED, scopes=scopes), sizes=True)
    kept = [tally for tally in tallies if tally.state in SEARCHABLE_STATES]
    for tally in tallies:
        if tally.state is not State.LIVE:
            hidden[tally.state.value] += tally.exchanges
    vector_bytes = _FLOAT_BYTES * space.dimensions if space else 0
    return Statistics(
        memories=live[Store.MEMORIES],
        profiles=live[Store.PROFILES],
        instructions=live[Store.INSTRUCTIONS],
        sensitive_memories=live[Store.SENSITIVE],
        vault=live[Store.VAULT],
        documents=len(documents),
        conversations=len({(tally.source, tally.scope) for tally in kept}),
        exchanges=sum(tally.exchanges for tally in kept),
        conversation_bytes=sum(t.text_bytes + t.vectors * vector_bytes for t in tallies),
        hidden=dict(sorted(hidden.items())),
        types=dict(types.most_common()),
        strength=strengths,
        growth=dict(sorted(months.items())),
        backend=workspace.settings.storage.backend,
        location=workspace.engine.location,
        model=str(space) if space else None,
        size_bytes=workspace.engine.size_in_bytes(),
    )


def _band(level: float) -> str:
    if level >= 0.5:
        return "strong"
    return "fading" if level >= FADED else "faded"
