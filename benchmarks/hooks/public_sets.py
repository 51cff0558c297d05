"""The sets of the data folder, each dealt alternately into a tuning and an unseen half."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpora import OFF_TOPIC, Memory
from benchmarks.hooks.coding_set import Half

_BACKGROUND_CONVERSATIONS = 20


class Request(NamedTuple):
    text: str
    evidence: list[str]
    kind: str
    reply: str = ""  # iKAT: what the assistant answered
    sessions: Sequence[str] = ()  # LongMemEval: the conversations that hold the evidence


@dataclass(frozen=True)
class History:
    """What one store holds, and what is asked of it."""

    name: str
    memories: list[Memory]
    requests: list[Request]
    asked_at: str


def preferences(folder: Path, half: Half) -> list[History]:
    return _dealt(_load(folder, "preferences"), half)


def ikat(folder: Path, half: Half) -> list[History]:
    """Conversations on one topic stay in one half."""
    histories = _load(folder, "ikat")
    topic = {each.name: each.name.rpartition("-")[0] for each in histories}
    kept = _dealt(list(dict.fromkeys(topic.values())), half)
    return [each for each in histories if topic[each.name] in kept]


def longmemeval(folder: Path, half: Half) -> list[History]:
    return _dealt(_load(folder, "longmemeval"), half)


def locomo(folder: Path, half: Half) -> list[History]:
    return _dealt(_load(folder, "locomo"), half)


def cmrc(folder: Path, half: Half) -> list[History]:
    """There is one corpus, so its questions are dealt, by the passage that answers them."""
    (whole,) = _load(folder, "cmrc")
    kept = {passage.id for passage in _dealt(whole.memories, half)}
    return [replace(whole, requests=[r for r in whole.requests if r.evidence[0] in kept])]


def off_topic(half: Half) -> list[str]:
    return [question.text for question in _dealt(OFF_TOPIC, half)]


def background_turns(folder: Path, half: Half) -> list[Memory]:
    """Chats with an assistant that have nothing to do with any project."""
    turns = longmemeval(folder, half)[0].memories
    kept = list(dict.fromkeys(turn.source for turn in turns))[:_BACKGROUND_CONVERSATIONS]
    return [turn for turn in turns if turn.source in kept]


def _dealt[Value](values: Sequence[Value], half: Half) -> list[Value]:
    return list(values[0 if half == "tuning" else 1 :: 2])


def _load(folder: Path, name: str) -> list[History]:
    return [
        History(
            corpus["name"],
            [Memory(**memory) for memory in corpus["memories"]],
            [Request(**question) for question in corpus["questions"]]
            + [Request(text, [], "off-topic") for text in corpus.get("off_topic", ())],
            corpus.get("asked_at") or max(memory["created_at"] for memory in corpus["memories"]),
        )
        for corpus in json.loads((folder / f"{name}-tuning.json").read_text("utf-8"))
    ]
