"""What tools return, kept small enough for any client."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict, cast

import orjson
from mcp.types import CallToolResult, TextContent

from omni_recall import showing
from omni_recall.feedback import Listener
from omni_recall.results import Item

# Claude Code takes 25,000 tokens, and no token is shorter than a byte.
LARGEST_RESULT = 24_000
_LONGEST_CONTENT = 3_000
_MOST_NOTICES, _LONGEST_NOTICE = 4, 300
_FOR_NOTICES = 2_000  # bytes


class Entry(TypedDict):
    id: str
    content: str
    time: str
    category: str
    kind: str
    similarity: NotRequired[float]
    scope: NotRequired[str]
    document: NotRequired[str]
    corrected_by: NotRequired[str]
    doubtful: NotRequired[bool]


class Reported(TypedDict):
    notices: NotRequired[list[str]]
    omitted: NotRequired[int]


class Found(Reported):
    results: Sequence[Entry]


class Opening(Reported):
    ai_instructions: Sequence[Entry]
    profiles: Sequence[Entry]
    agent_instructions: NotRequired[Sequence[Entry]]
    recent_memories: Sequence[Entry]
    documents: NotRequired[str]


class Stored(Reported):
    status: Literal["stored", "duplicate", "held"]
    id: str | None
    similar: Sequence[Entry]


class Forgotten(Reported):
    ids: list[str]


class Synced(Reported):
    status: str
    documents: int
    added: int
    unchanged: int
    removed: int


class Secret(Reported):
    keys: NotRequired[list[str]]
    value: NotRequired[str]


class ToolListener(Listener):
    def __init__(self) -> None:
        self.cancelled = False
        self._messages: list[str] = []

    def notice(self, message: str) -> None:
        self._messages.append(message[:_LONGEST_NOTICE])

    def checkpoint(self) -> None:
        if self.cancelled:
            raise KeyboardInterrupt

    def first_notices(self) -> list[str]:
        more = len(self._messages) - _MOST_NOTICES
        return self._messages[:_MOST_NOTICES] + ([f"And {more} more notices."] if more > 0 else [])


def tool_result(
    fields: Mapping[str, Any], listener: ToolListener, query: str | None = None
) -> CallToolResult:
    """Lists hold items or names, most wanted first; those that do not fit are counted.
    A tuple has been made to fit already."""
    lists = {name: value for name, value in fields.items() if isinstance(value, list)}
    data: dict[str, Any] = {**fields, **{name: [] for name in lists}}
    if messages := listener.first_notices():
        data["notices"] = messages
    room = LARGEST_RESULT - len(orjson.dumps(data))
    for name, members in lists.items():
        for member in members:
            if room >= 0:
                member = _entry(cast(Item, member), query) if isinstance(member, dict) else member
                room -= len(orjson.dumps(member)) + 1
            if room >= 0:
                data[name].append(member)
            else:
                data["omitted"] = data.get("omitted", 0) + 1
    text = TextContent(type="text", text=orjson.dumps(data).decode())
    return CallToolResult(content=[text], structured_content=data)


def centred(items: list[Item], id: str) -> Found:
    """The item with this id, as whole as fits, and an unbroken run of those on each side of it."""
    place = [item["id"] for item in items].index(id)
    room = LARGEST_RESULT - _FOR_NOTICES
    longest, share = len(items[place]["content"]), room if len(items) == 1 else room // 2
    while (size := _size(entry := _entry(items[place], None, longest))) > share and longest > 100:
        longest = min(longest - 1, longest * share // size)
    entries, room = {place: entry}, room - size
    for near in sorted(range(len(items)), key=lambda n: abs(n - place))[1:]:
        room -= _size(entry := _entry(items[near], None))
        if room < 0:
            break
        entries[near] = entry
    found = Found(results=tuple(cast(Entry, entries[n]) for n in sorted(entries)))
    if len(entries) < len(items):
        found["omitted"] = len(items) - len(entries)
    return found


def _size(entry: dict[str, Any]) -> int:
    return len(orjson.dumps(entry)) + 1


def shortened(item: Item, query: str | None, longest: int) -> Item:
    """Takes an item that is already redacted, if it is to be."""
    if len(item["content"]) <= longest:
        return item
    body = showing.body(item)
    heading = item["content"].removesuffix(body)
    part = heading + showing.matching_part(item, body, query, longest)
    more = len(item["content"]) - len(part)
    return {**item, "content": f"{part} ({more} more characters: `omni-recall get {item['id']}`)"}


def _entry(item: Item, query: str | None, longest: int = _LONGEST_CONTENT) -> dict[str, Any]:
    fields = shortened(item, query, longest).items()
    return {name: value for name, value in fields if name in Entry.__annotations__}
