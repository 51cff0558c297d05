"""An item as a reader sees it, in hooks, MCP and the shell: where it is from, and what it says."""

from collections.abc import Sequence
from typing import Literal

from omni_recall.exchanges import halves
from omni_recall.records import Kind, Origin, Store, split_label
from omni_recall.results import Item
from omni_recall.text.excerpts import GAP, excerpt
from omni_recall.text.redaction import redact

_LONGEST_PATH, _LONGEST_HEADING, _LONGEST_NAME = 160, 160, 40

Section = Literal["ai_instructions", "profiles", "agent_instructions", "recent_memories"]


def section(item: Item) -> Section:
    """The part of a `Context` that it belongs in."""
    store = Store.of(item["id"])
    if store is Store.INSTRUCTIONS:
        return "agent_instructions" if item.get("origin") == Origin.MCP else "ai_instructions"
    return "profiles" if store is Store.PROFILES else "recent_memories"


def heading(item: Item) -> str:
    """The headings that a chunk stands under, as "Guide > Install"."""
    headings = item["metadata"].get("headings") if "document" in item else None
    return " > ".join(map(str, headings)) if isinstance(headings, list) else ""


def place(item: Item) -> str:
    """A chunk's file and heading. Empty for any other item."""
    parts = ((item.get("document", ""), _LONGEST_PATH), (heading(item), _LONGEST_HEADING))
    return " > ".join(_ending(redact(text), longest) for text, longest in parts if text)


def body(item: Item) -> str:
    """The content, without the first line of a chunk, which `place` tells."""
    title = heading(item)
    return item["content"].removeprefix(f"{title}\n") if title else item["content"]


def matching_part(item: Item, text: str, query: str | None, longest: int) -> str:
    """An excerpt of `text`, the item's redacted words. A turn keeps the name of who spoke."""
    prompt, reply = halves(text) if item.get("captured") else ("", "")
    if not (prompt and reply):
        return _turn_or_text(item, text, query, longest)
    prompt = _turn_or_text(item, prompt, query, max(longest // 2, longest - len(reply) - 1))
    return f"{prompt}\n{_turn_or_text(item, reply, query, longest - len(prompt) - 1)}"


def _turn_or_text(item: Item, text: str, query: str | None, longest: int) -> str:
    said = split_label(text)[1] if item["kind"] == Kind.CONVERSATION else text
    lead = text[: len(text) - len(said)]
    return lead + excerpt(said, query, longest - len(lead))


def unnamed_speaker(item: Item) -> str:
    """Who said a turn, where only its metadata tells."""
    if item["kind"] != Kind.CONVERSATION or split_label(item["content"])[0]:
        return ""
    name = item["metadata"].get("speaker") or item["metadata"].get("role")
    return _ending(redact(name), _LONGEST_NAME) if isinstance(name, str) else ""


def corrections_first(items: Sequence[Item]) -> list[Item]:
    """Each correction takes the best place of those it ends, and they follow it."""
    by_id = {item["id"]: item for item in items}
    ended: dict[str, list[Item]] = {}
    for item in by_id.values():
        ended.setdefault(item.get("corrected_by", ""), []).append(item)
    ordered: dict[str, Item] = {}
    for item in by_id.values():
        passed = {item["id"]}
        while (newer := by_id.get(item.get("corrected_by", ""))) and newer["id"] not in passed:
            passed.add(newer["id"])
            item = newer
        waiting = [item]
        while waiting:
            if (following := waiting.pop())["id"] not in ordered:
                ordered[following["id"]] = following
                waiting += reversed(ended.get(following["id"], []))
    return list(ordered.values())


def _ending(text: str, longest: int) -> str:
    return text if len(text) <= longest else GAP + text[1 - longest :]
