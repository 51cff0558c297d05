"""An exchange is what the user said and the assistant's reply. It is stored as two captured turns,
so that a short prompt is not drowned by a long reply in search, and is shown and changed as one.

The two ids differ in their last bit. The user's turn has the even one, which names the exchange.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from omni_recall.records import Kind, Record

USER, ASSISTANT = "User: ", "Assistant: "
PASTED = "[pasted, not the user's words: "  # follows what they typed, and ends with "]"
_LABEL_AT_LINE_START = re.compile(rf"(?<=\n)(?={USER}|{ASSISTANT})")


def turn_ids(either_id: str) -> tuple[str, str]:
    """Of the user's turn and of the reply."""
    stem, last = either_id[:-1], int(either_id[-1], 16)
    return f"{stem}{last & ~1:x}", f"{stem}{last | 1:x}"


def both_turn_ids(records: Iterable[Record]) -> list[str]:
    """Of the exchanges that any of these rows belong to."""
    captured = (record for record in records if record.kind is Kind.CAPTURED)
    return list(dict.fromkeys(id for record in captured for id in turn_ids(record.id)))


def labelled(label: str, text: str) -> str:
    """A line of the text that opens like a turn is indented, so that it cannot pose as one."""
    return label + _LABEL_AT_LINE_START.sub(" ", text)


def whole(record: Record, at_hand: Mapping[str, Record]) -> Record:
    """For a captured turn, its exchange as one record, which is for reading only."""
    if record.kind is not Kind.CAPTURED:
        return record
    known = (record if id == record.id else at_hand.get(id) for id in turn_ids(record.id))
    turns = [turn for turn in known if turn]
    return replace(turns[0], content="\n".join(turn.content for turn in turns))


def exchange_ids(records: Iterable[Record]) -> list[str]:
    """The ids that callers know these rows by: one for an exchange, and any other row's own."""
    return [min(row.id for row in rows) for rows in by_exchange(records)]


def by_exchange(records: Iterable[Record]) -> list[list[Record]]:
    """The turns of each exchange together and in order, and any other row by itself."""
    groups: dict[str, dict[str, Record]] = {}
    for record in records:
        key = turn_ids(record.id)[0] if record.kind is Kind.CAPTURED else record.id
        groups.setdefault(key, {})[record.id] = record
    return [[group[id] for id in sorted(group)] for group in groups.values()]


def joined(records: Iterable[Record]) -> list[Record]:
    """The same rows, with each exchange as one record."""
    return [whole(rows[0], {row.id: row for row in rows}) for rows in by_exchange(records)]


def halves(content: str) -> tuple[str, str]:
    """The contents of the user's turn and of the reply, in a whole exchange. One may be empty."""
    said, label, reply = f"\n{content}".partition(f"\n{ASSISTANT}")
    return said[1:], label[1:] + reply
