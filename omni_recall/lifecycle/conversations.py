"""The listing of captured conversations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from omni_recall import validation
from omni_recall.backends.engine import Filter, Read, Tally
from omni_recall.exchanges import USER
from omni_recall.records import Kind, State, Store
from omni_recall.results import Conversation, local_time
from omni_recall.storage.workspace import Workspace

CAPTURED = Filter(Store.MEMORIES, None, only="captured")
_OPENING = 200  # characters
_READS_AT_ONCE = 50


def listing(
    workspace: Workspace, scopes: Sequence[str] | None, days: float | None, limit: int | None
) -> list[Conversation]:
    """Latest first. `days` chooses the conversations, and each is then counted whole."""
    since, limit = validation.days_before(workspace.clock(), days), validation.limit(limit)
    kept = replace(CAPTURED, states=(State.LIVE, State.ARCHIVED), scopes=scopes)
    groups: dict[tuple[str, str], list[Tally]] = defaultdict(list)
    for tally in workspace.engine.tallies(kept):
        groups[tally.source, tally.scope].append(tally)
    latest = sorted(((max(t.last for t in group), key) for key, group in groups.items()))
    chosen = [key for last, key in reversed(latest) if not since or last >= since][:limit]
    listed: list[Conversation] = []
    for start in range(0, len(chosen), _READS_AT_ONCE):
        part = chosen[start : start + _READS_AT_ONCE]
        wheres = (
            Filter(Store.MEMORIES, scopes=(scope,), source=source, kinds=(Kind.CAPTURED,))
            for source, scope in part
        )
        firsts = workspace.engine.read(*(Read(where, 1, "oldest") for where in wheres))
        for key, rows in zip(part, firsts, strict=True):
            listed += (_described(groups[key], first.id, first.content) for first in rows)
    return listed


def _described(tallies: list[Tally], first_id: str, first_turn: str) -> Conversation:
    opening = " ".join(first_turn.removeprefix(USER).split())
    return Conversation(
        name=tallies[0].source,
        scope=tallies[0].scope or "global",
        started=local_time(min(tally.first for tally in tallies)),
        ended=local_time(max(tally.last for tally in tallies)),
        exchanges=sum(tally.exchanges for tally in tallies),
        archived=sum(tally.exchanges for tally in tallies if tally.state is State.ARCHIVED),
        id=first_id,
        opening=opening if len(opening) <= _OPENING else f"{opening[:_OPENING]}…",
    )
