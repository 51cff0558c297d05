"""Instructions, profiles and the newest memories, as `fetch-full-context` lists them."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Final

import orjson

from omni_recall import validation
from omni_recall.backends.engine import Filter, Read
from omni_recall.errors import UsageError
from omni_recall.records import Record, State, Store
from omni_recall.results import Context, to_item
from omni_recall.search.corrections import marked
from omni_recall.storage.workspace import Workspace
from omni_recall.stores.sensitive import SensitiveCollection
from omni_recall.text.redaction import redact

CAPSULE_SURFACES_FOR = timedelta(days=7)  # from when a call first finds it due
_EXCERPT = 160
_BY_PRIORITY: Final = (
    "ai_instructions",
    "profiles",
    "agent_instructions",
    "recent_memories",
    "sensitive_memories",
)


def full_context(
    workspace: Workspace,
    days: float | None,
    limit: int | None,
    sensitive: bool,
    scopes: Sequence[str] | None,
) -> Context:
    now, limit = workspace.clock(), validation.limit(limit)
    live = Filter(Store.MEMORIES, (State.LIVE,), scopes)
    recent = replace(live.listed(), since=validation.days_before(now, days))
    instructions, profiles, capsules, notes, newest = workspace.engine.read(
        Read(replace(live, store=Store.INSTRUCTIONS)),
        Read(replace(live, store=Store.PROFILES)),
        Read(replace(live.listed(), only="capsules")),
        Read(replace(recent, only="notes"), limit),
        # Without a limit, the notes among the entries would only be read twice.
        Read(replace(recent, only="documents" if limit is None else "entries"), limit),
    )
    due = due_capsules(capsules, now)
    documents = [record for record in newest if record.document]  # in the room that notes leave
    kept = list({record.id: record for record in due + notes + documents}.values())[:limit]
    entries = kept[: len(due)] + sorted(
        kept[len(due) :], key=lambda record: (record.created_at, record.seq), reverse=True
    )
    instructions, profiles, entries = (
        marked(workspace.engine, live, records) for records in (instructions, profiles, entries)
    )
    context = Context(
        ai_instructions=[to_item(rule) for rule in instructions if rule.is_users_instruction],
        profiles=list(map(to_item, profiles)),
        recent_memories=[to_item(_as_entry(record)) for record in entries],
    )
    if by_agents := [to_item(rule) for rule in instructions if rule.is_agents_instruction]:
        context["agent_instructions"] = by_agents
    if sensitive:
        hidden = SensitiveCollection(workspace).newest(
            replace(recent, store=Store.SENSITIVE), limit
        )
        context["sensitive_memories"] = list(map(to_item, hidden))
    return context


def due_capsules(capsules: Sequence[Record], now: datetime) -> list[Record]:
    return [c for c in capsules if c.arrived_at and now - c.arrived_at < CAPSULE_SURFACES_FOR]


def within_budget(context: Context, budget: int) -> Context:
    """Drops documents, then items from the lowest priority up, until the compact JSON with its
    line end fits."""

    def size(fitted: Context) -> int:
        return len(orjson.dumps(fitted).decode()) + 1

    if size(context) <= budget:
        return context
    sections = [name for name in _BY_PRIORITY if name in context]
    items = [item for name in sections for item in context[name]]
    ids = [item["id"] for item in sorted(items, key=lambda item: "document" in item)]
    total = len(ids)

    def first(count: int) -> Context:
        fitted, kept = context.copy(), set(ids[:count])
        for name in sections:
            fitted[name] = [item for item in context[name] if item["id"] in kept]
        fitted["omitted"] = total - count
        return fitted

    fitting = bisect_right(range(min(total, budget)), budget, key=lambda count: size(first(count)))
    if not fitting:
        raise UsageError(f"A budget of {budget} characters is too small. Give at least 200.")
    return first(fitting - 1)


def _as_entry(record: Record) -> Record:
    if not record.document:
        return record
    opening = " ".join(redact(record.content).split())  # before the cut, which could split a secret
    excerpt = opening if len(opening) <= _EXCERPT else f"{opening[:_EXCERPT]}…"
    return replace(record, content=f"Document: {excerpt}")
