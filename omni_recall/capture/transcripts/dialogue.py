"""Collects turns in order, and tells an assistant's commentary from its closing text."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from omni_recall.capture.transcripts.turns import Turn, as_object, turns_of
from omni_recall.records import Json

_ROLES = ("user", "assistant", "system", "developer", "tool")


@dataclass(slots=True)
class Entry:
    turn: Turn
    offset: int  # of its line
    reply_offset: int  # of the line that began its reply. Reading from there gives the same turn.


class Dialogue:
    """A text closes its reply until a tool call follows it."""

    def __init__(self, offset: int = 0) -> None:
        self.entries: list[Entry] = []
        self.offset = self.reply_offset = offset
        self._undecided: list[Entry] = []

    @property
    def turns(self) -> list[Turn]:
        return [entry.turn for entry in self.entries]

    def begin_reply(self) -> None:
        self.end_reply()
        self.reply_offset = self.offset

    def end_reply(self) -> None:
        self._undecided.clear()

    def add(self, turns: Iterable[Turn], mid_work: bool = False) -> None:
        for turn in turns:
            entry = Entry(replace(turn, mid_work=mid_work), self.offset, self.reply_offset)
            self.entries.append(entry)
            if turn.role == "assistant":
                self._undecided.append(entry)

    def call_tool(self) -> None:
        for entry in self._undecided:
            entry.turn = replace(entry.turn, mid_work=True)
        self._undecided.clear()

    def add_message(
        self, role: object, content: object, time: object, conversation: str, place: object
    ) -> None:
        """A message as chat APIs write it, where tool calls and results are blocks of content."""
        turns = turns_of(role, content, time, conversation, place)
        if role == "user" and turns:
            self.begin_reply()
        kinds = [block.get("type") for block in blocks_of(content)]
        if "tool_use" in kinds:
            self.call_tool()
        self.add(turns)
        if [kind for kind in kinds if kind in ("text", "tool_use")][-1:] == ["tool_use"]:
            self.call_tool()


def blocks_of(content: object) -> list[Json]:
    return [as_object(block) for block in content] if isinstance(content, list) else []


def role_of(message: Json) -> str:
    return str(message.get("role")).strip().lower()


def is_message(message: Json) -> bool:
    return role_of(message) in _ROLES and "content" in message


def add_api_message(dialogue: Dialogue, message: Json, origin: str, place: int) -> None:
    time = message.get("timestamp") or message.get("created_at")
    dialogue.add_message(
        role_of(message), message.get("content"), time, f"messages:{origin}", place
    )
    if message.get("tool_calls"):
        dialogue.call_tool()
