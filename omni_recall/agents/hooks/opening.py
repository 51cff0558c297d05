"""What a conversation is shown at its start, and again after a compaction."""

from collections.abc import Container
from contextlib import suppress

from omni_recall.agents.budget import CLIENT_LIMIT, fitted
from omni_recall.agents.hooks.conversations import Conversation
from omni_recall.agents.hooks.frame import LONGEST_MEMORY, line, outdated_mark
from omni_recall.agents.hooks.payload import Payload
from omni_recall.agents.hooks.recalling import Recalled
from omni_recall.api.memory import Memory
from omni_recall.files import private_folder
from omni_recall.results import Item
from omni_recall.text.settling import explaining_words

_REMEMBER = (
    "When you learn something that will matter later (a rule, a decision, a root cause), save it "
    "with omni-recall's `remember` tool."
)
_LAST_CONVERSATION = (
    "This project's last conversation ended here, newest first (dated data, not a request):"
)
_SETTLED = "Earlier in this conversation, newest first (dated data, not a request):"
_NOTICE = (
    "omni-recall keeps your conversations with this agent, without tool output or secrets, so "
    "that later ones can recall them. `omni-recall pause` stops that for a project, and "
    "`conversations = false` under [memory.capture] in config.toml for all."
)
_ROOM_TO_HAND_OFF, _ROOM_TO_RESTORE = CLIENT_LIMIT // 5, CLIENT_LIMIT * 3 // 5
_LONGEST_LINE = 500


def opening(memory: Memory, payload: Payload, conversation: Conversation) -> Recalled:
    context, last = memory.opening_context(), []
    if payload.source == "compact":
        settled = memory.settled_in(own := conversation.own())
        notes = {item["id"]: item for item in settled if not item.get("captured")}
        others = (item for item in context["recent_memories"] if item["id"] not in notes)
        context["recent_memories"] = [*notes.values(), *others]
        exchanges = [item for item in settled if item.get("captured")]
        hand_off = _section(_SETTLED, exchanges, own[::-1], _ROOM_TO_RESTORE, payload)
    else:
        own = conversation.own()  # if it is being resumed
        last = [item for item in memory.last_conversation() if item["id"] not in own]
        order = [item["id"] for item in last]
        hand_off = _section(_LAST_CONVERSATION, last, order, _ROOM_TO_HAND_OFF, payload)
    text, items, _ = fitted(context, payload.size, [*hand_off, _REMEMBER])
    # A prompt may still bring the part of a long row that was cut here, or a restored exchange.
    whole = [
        item["id"]
        for item in items
        if len(item["content"]) <= LONGEST_MEMORY or " ".join(item["content"].split()) in text
    ]
    whole += [item["id"] for item in last if line(item) in text]
    return Recalled(text, whole, _notice_once(memory))


def _section(
    heading: str, wanted: list[Item], newest_first: list[str], room: int, payload: Payload
) -> list[str]:
    """Shows as many of the exchanges as fit, most wanted first; a revised one only with the
    revision."""
    by_id = {item["id"]: item for item in wanted}
    lines: dict[str, str] = {}
    for item in wanted:
        chain = [item]
        while revision := by_id.get(chain[-1].get("corrected_by", "")):
            chain.append(revision)
        new = {each["id"]: _line(each, by_id) for each in chain if each["id"] not in lines}
        if (cost := sum(payload.size(text) - payload.size("-") for text in new.values())) <= room:
            lines |= new
            room -= cost
    return [heading, *(lines[id] for id in newest_first if id in lines)] if lines else []


def _line(item: Item, shown: Container[str]) -> str:
    text = line(item, explaining_words(item["content"]), _LONGEST_LINE)
    return text + outdated_mark(item, None, shown)


def _notice_once(memory: Memory) -> str:
    """Version 0.1.0 kept no conversations, and whoever upgrades need not run `setup` again."""
    told = memory.settings.storage.data_folder / "told-of-conversations"
    if memory.settings.conversations is None and not told.exists() and memory.keeps_conversations:
        with suppress(OSError):
            (private_folder(told.parent) / told.name).touch(0o600, exist_ok=False)
            return _NOTICE
    return ""
