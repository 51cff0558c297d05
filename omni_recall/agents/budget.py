"""Fits the opening context into what a client takes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from omni_recall.agents.hooks.frame import LONGEST_MEMORY, arranged, line
from omni_recall.results import Context, Item

CLIENT_LIMIT = 10_000
_KEPT_FOR_NOTES = CLIENT_LIMIT // 4
_CUTS = (3000, 2000, 1500, 1000, LONGEST_MEMORY)
_MOST_MISSES = 10


class Fitted(NamedTuple):
    text: str
    items: list[Item]
    omitted: int  # at least so many


def fitted(
    context: Context, size: Callable[[str], int] = len, closing: Sequence[str] = ()
) -> Fitted:
    """Takes items in the order given. One that is too long gives way to shorter ones after it."""
    standing = (
        context["ai_instructions"] + context["profiles"] + context.get("agent_instructions", [])
    )
    memories, closing = context["recent_memories"], [context.get("documents", ""), *closing]
    room = CLIENT_LIMIT - size(arranged([], {}, 1, closing))
    wanted_by_notes = sum(size(item["content"][:LONGEST_MEMORY]) + 100 for item in memories[:30])
    lines = _standing_lines(standing, room - min(_KEPT_FOR_NOTES, wanted_by_notes), size)
    shown: dict[str, Item] = {}
    misses = 0
    for item in standing + memories:
        is_turn = item["kind"] == "conversation"
        if misses and is_turn:
            continue
        if "corrected_by" in item and item["corrected_by"] not in shown:
            continue
        if item["id"] not in lines:
            if misses >= _MOST_MISSES and room < LONGEST_MEMORY:
                break
            lines[item["id"]] = line(item)
        if (cost := size(lines[item["id"]]) + 1) <= room:
            shown[item["id"]] = item
            room -= cost
        else:
            misses += 1
    items = list(shown.values())
    while True:  # headings and marks take room too
        omitted = len(standing) + len(memories) - len(items) + context.get("omitted", 0)
        text = arranged(items, lines, omitted, closing)
        if (excess := size(text) - CLIENT_LIMIT) <= 0:
            return Fitted(text, items, omitted)
        while excess > 0 and items:
            excess -= size(lines[items.pop()["id"]]) + 1


def _standing_lines(items: list[Item], room: int, size: Callable[[str], int]) -> dict[str, str]:
    """Cuts the longest instructions and profile entries until all of them fit."""
    lines = {item["id"]: line(item) for item in items}
    for longest in _CUTS:
        if size("\n".join(lines.values())) <= room:
            break
        lines |= {i["id"]: line(i, longest=longest) for i in items if len(i["content"]) > longest}
    return lines
