"""Conversations with a coding agent and the prompts of later days, model-written and
model-labelled. Nothing is tuned on the unseen half."""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpora import DATA, Memory
from benchmarks.hooks.coding_set import Exchange, Half


class LaterPrompt(NamedTuple):
    text: str
    kind: str
    evidence: list[str]  # any one of these exchanges answers it
    answer: str = ""  # what the reader must see of it
    outdated: Sequence[str] = ()  # exchanges that the evidence changed


class Work(NamedTuple):
    name: str
    conversations: list[dict[str, Exchange]]  # by label
    prompts: list[LaterPrompt]


def works(half: Half) -> list[Work]:
    return [
        Work(
            project["name"],
            [
                {each["id"]: Exchange(each["user"], each["assistant"]) for each in conversation}
                for conversation in project["conversations"]
            ],
            [LaterPrompt(**prompt) for prompt in project["prompts"]],
        )
        for project in json.loads((DATA / f"coding-conversations-{half}.json").read_text("utf-8"))
    ]


def as_exchanges(
    turns: Sequence[Memory],
) -> tuple[list[tuple[str, dict[str, Exchange]]], dict[str, str]]:
    """Takes `User: ` and `Assistant: ` turns. Returns each conversation with its time, and the
    label of each turn's exchange."""
    conversations, exchange_of = [], {}
    for _, group in groupby(turns, lambda turn: turn.source):
        exchanges: dict[str, Exchange] = {}
        label = ""
        for turn in (said := list(group)):
            speaker, text = turn.content.split(": ", 1)
            if speaker == "User" or not label or exchanges[label].assistant:
                exchanges[label := turn.id] = Exchange("", "")
            exchanges[label] = exchanges[label]._replace(**{speaker.lower(): text})
            exchange_of[turn.id] = label
        conversations.append((said[0].created_at, exchanges))
    return conversations, exchange_of


def real_prompts(path: Path) -> list[str]:
    """JSON Lines with a `text` each, as benchmarks.extraction reads."""
    return [json.loads(line)["text"] for line in path.read_text("utf-8").splitlines()]
