"""Finds the bullets in a file's text, and changes some while leaving every other byte alone."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from omni_recall.records import digest

# A record's comment: its id, then its other fields.
COMMENT = re.compile(r"<!-- ([mpis]-[0-9a-f]{16}|vault:[^\s<>]+) ([^<>]*)-->")
_BULLET = re.compile(r"[ \t]*[-*+][ \t]")
_RULE = re.compile(r"[-* \t]+")
_FENCE = re.compile(r"`{3,}(?=[^`]*\Z)|~{3,}")
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)


class Block(NamedTuple):
    """One bullet, with the lines indented under it."""

    start: int
    end: int
    text: str  # with plain line feeds, and none at the end
    outdated: bool = False  # in the common ancestor's part of a merge conflict

    @property
    def key(self) -> str:
        return key_of(self.text + "\n" * self.outdated)


class Edit(NamedTuple):
    old: str | None  # the key of the bullet to take out
    new: str | None  # the bullet to put there, or else at the end


def key_of(bullet: str) -> str:
    return digest(bullet)[:20]


def has_conflict(text: str) -> bool:
    return bool(_CONFLICT.search(text))


def is_in_conflict(text: str, block: Block) -> bool:
    return text.rfind("<<<<<<< ", 0, block.start) > text.rfind(">>>>>>> ", 0, block.start)


def find_blocks(text: str) -> list[Block]:
    """In code, comments and front matter, only bullets that carry an id count."""
    lines = _lines(text)
    blocks: list[Block] = []
    closer: str | None = None  # what ends the code, comment or front matter that we are in
    ancestor: int | None = None
    at = offset = 0
    while at < len(lines):
        line, after = lines[at].strip(), at + 1
        if _has_comment(lines[at]) or (
            not closer and _BULLET.match(lines[at]) and not _RULE.fullmatch(line)
        ):
            after = _end_of_bullet(lines, at)
            own = lines[at:after]
            bullet = "\n".join(part.rstrip("\r\n") for part in own)
            blocks.append(Block(offset, offset + sum(map(len, own)), bullet))
        elif closer:
            if line.endswith(closer) if closer == "-->" else _closes(line, closer):
                closer = None
        elif line.startswith("|||||||"):
            ancestor = len(blocks)
        elif line == "=======" and ancestor is not None:
            blocks[ancestor:] = [block._replace(outdated=True) for block in blocks[ancestor:]]
            ancestor = None
        else:
            closer = _closer_of(line, first=at == 0)
        offset += sum(map(len, lines[at:after]))
        at = after
    return blocks


def edited(text: str, edits: Sequence[Edit], again: bool = False) -> str:
    """`again` is for edits that may have been made already. A bullet that was changed by hand
    meanwhile no longer has its key, and stays beside the new one."""
    ending = re.search(r"\r\n|\r|\n", text)
    newline = ending[0] if ending else "\n"
    pending = {edit.old: edit.new for edit in edits if edit.old}
    blocks = find_blocks(text) if pending or again else []
    outgoing, parts, at = set(pending), [], 0
    for block in blocks:
        if (key := block.key) in outgoing:
            parts.append(text[at : block.start])
            if new := pending.pop(key, None):
                parts.append(f"{new}\n".replace("\n", newline))
            at = block.end
    text = "".join(parts) + text[at:]
    present = {block.text for block in blocks}
    added = [
        new for old, new in edits if new and new not in present and (not old or old in pending)
    ]
    if added and text and not text.endswith(("\r", "\n")):
        text += newline
    return text + "".join(f"{new}\n" for new in added).replace("\n", newline)


def margin_of(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(4))


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _has_comment(line: str) -> bool:
    return bool(_BULLET.match(line) and COMMENT.search(line))


def _end_of_bullet(lines: list[str], first: int) -> int:
    margin, last = margin_of(lines[first]), first
    for at in _non_blank(lines, first + 1):
        if margin_of(lines[at]) <= margin or _has_comment(lines[at]):
            break
        last = at
    return last + 1


def _non_blank(lines: list[str], start: int) -> Iterator[int]:
    return (at for at in range(start, len(lines)) if not lines[at].isspace())


def _closer_of(line: str, first: bool) -> str | None:
    if fence := _FENCE.match(line):
        return fence[0]
    if line.startswith("<!--") and "-->" not in line:
        return "-->"
    return line if first and line == "---" else None


def _closes(line: str, fence: str) -> bool:
    return line.startswith(fence) and not line.strip(fence[0])
