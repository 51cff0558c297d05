"""Changes a JSON file's value while its comments, order and layout stay. Python's JSON libraries
drop those, and some clients allow comments and trailing commas."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

_GAP = re.compile(r"(?:\s++|//[^\n]*+|/\*.*?\*/)*+", re.DOTALL)
_DECODER = json.JSONDecoder()
_CLOSERS = {"{": "}", "[": "]"}
_STEP = "  "


@dataclass(slots=True)
class _Node:
    value: Any
    start: int
    end: int = 0
    members: list[_Member] = field(default_factory=list)
    tail: str = ""  # the space and comments before the closing bracket
    trailing_comma: bool = False


@dataclass(slots=True)
class _Member:
    lead: str  # the space and comments before it
    label: str  # an object's key and colon, as written
    key: str | None
    node: _Node
    trail: str  # those between it and its comma


def loads(text: str) -> Any:
    """Raises json.JSONDecodeError."""
    return _document(text).value


def rewrite(text: str, value: Any) -> str:
    root = _document(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    return text[: root.start] + _render(text, root, value, newline) + text[root.end :]


def _document(text: str) -> _Node:
    root = _parse(text, _skip(text, 0))
    if (end := _skip(text, root.end)) < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return root


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _parse(text: str, start: int) -> _Node:
    if not (closer := _CLOSERS.get(text[start : start + 1])):
        value, end = _DECODER.raw_decode(text, start)
        return _Node(value, start, end)
    node, at = _Node(None, start), start + 1
    while not text.startswith(closer, first := _skip(text, at)):
        if node.members and not node.trailing_comma:
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, first)
        key, value_start = _key(text, first) if closer == "}" else (None, first)
        child = _parse(text, value_start)
        after = _skip(text, child.end)
        node.trailing_comma = comma = text.startswith(",", after)
        trail = text[child.end : after] if comma else ""
        node.members.append(_Member(text[at:first], text[first:value_start], key, child, trail))
        at = after + 1 if comma else child.end
    node.tail, node.end = text[at:first], first + 1
    pairs = [(member.key, member.node.value) for member in node.members]
    node.value = dict(pairs) if closer == "}" else [value for _, value in pairs]
    return node


def _key(text: str, start: int) -> tuple[str, int]:
    key, end = _DECODER.raw_decode(text, start)
    if not isinstance(key, str) or not text.startswith(":", colon := _skip(text, end)):
        raise json.JSONDecodeError("Expecting a key and ':'", text, start)
    return key, _skip(text, colon + 1)


def _render(text: str, node: _Node, value: Any, margin: str) -> str:
    """`margin` is a line break and the indent of the node's own line."""
    if node.value == value:
        return text[node.start : node.end]
    if not isinstance(value, dict | list) or type(value) is not type(node.value):
        return _dumps(value, margin)
    leads = (member.lead for member in node.members if "\n" in member.lead)
    indent = next((lead.rpartition("\n")[2] for lead in leads), "")
    inner = margin.rstrip(" \t") + indent if indent.isspace() else margin + _STEP
    kept, added = _matched(node, value)
    parts, comments = [], ""  # those of removed members move on to the next
    for place, member in enumerate(node.members):
        if place in kept:
            body = member.label + _render(text, member.node, kept[place], inner)
            parts.append(_joined(comments, member.lead, inner) + body + member.trail)
            comments = ""
        else:
            comments = _joined(comments, (member.lead + member.trail).rstrip(), inner)
    tail = _joined(comments, node.tail, margin)
    if added:
        new = [inner + label + _dumps(each, inner) for label, each in added]
        parts += [tail.rstrip() + new[0], *new[1:]]
        tail = margin
    inside = ",".join(parts) + ("," if parts and node.trailing_comma else "") + tail
    return text[node.start] + (inside if inside.strip() else "") + text[node.end - 1]


def _joined(comments: str, gap: str, margin: str) -> str:
    """A line comment must not swallow what follows it."""
    broken = gap.lstrip(" \t").startswith(("\n", "\r\n"))
    return comments + (gap if broken or not comments else margin + gap.lstrip())


def _matched(node: _Node, value: Any) -> tuple[dict[int, Any], list[tuple[str, Any]]]:
    """The new value of each member that stays, by its place, and the labelled values to append."""
    if isinstance(value, dict):
        kept = {n: value[m.key] for n, m in enumerate(node.members) if m.key in value}
        new = (key for key in value if key not in node.value)
        return kept, [(f"{_dumps(key, '')}: ", value[key]) for key in new]
    kept, wanted = {}, list(value)
    for place, old in enumerate(node.value):
        if wanted and (old == wanted[0] or wanted[0] not in node.value[place:]):
            kept[place] = wanted.pop(0)
    return kept, [("", each) for each in wanted]


def _dumps(value: Any, margin: str) -> str:
    return json.dumps(value, ensure_ascii=False, indent=_STEP).replace("\n", margin)
