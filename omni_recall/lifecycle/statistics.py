"""Counts, strength, growth and size. A sealed capsule is counted, and nothing more."""

from collections import Counter
from collections.abc import Sequence

from omni_recall.backends.engine import Filter
from omni_recall.lifecycle.hygiene import FADED
from omni_recall.lifecycle.strength import strength
from omni_recall.records import State, Store
from omni_recall.results import Statistics
from omni_recall.storage.workspace import Workspace


def statistics(workspace: Workspace, scopes: Sequence[str] | None) -> Statistics:
    workspace.uses.flush()
    now = workspace.clock()
    live, hidden, types, months = (Counter[str]() for _ in range(4))
    strengths = {"strong": 0, "fading": 0, "faded": 0}
    documents = set()
    for store in Store:
        for record in workspace.scan(Filter(store, None, scopes)):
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
    return Statistics(
        memories=live[Store.MEMORIES],
        profiles=live[Store.PROFILES],
        instructions=live[Store.INSTRUCTIONS],
        sensitive_memories=live[Store.SENSITIVE],
        vault=live[Store.VAULT],
        documents=len(documents),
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
