"""The coding projects, model-written and model-labelled. Nothing is tuned on the unseen half."""

import json
from dataclasses import dataclass
from typing import Literal, NamedTuple

from benchmarks.corpora import DATA

Half = Literal["tuning", "unseen"]


class Note(NamedTuple):
    id: str
    content: str
    type: str  # one that `store` takes, or profile or instruction
    created_at: str
    corrects: str | None = None


class Exchange(NamedTuple):
    user: str
    assistant: str


class Prompt(NamedTuple):
    text: str
    kind: str
    evidence: list[str]  # empty when nothing should be shown
    before: Exchange | None = None


class Pair(NamedTuple):
    old: str  # a note's id
    new: str  # a text to store
    relation: str  # correction, same-topic or unrelated


@dataclass(frozen=True)
class Project:
    name: str
    manual: str
    notes: list[Note]
    prompts: list[Prompt]
    pairs: list[Pair]

    def note(self, id: str) -> Note:
        return next(note for note in self.notes if note.id == id)

    def ended_by(self, id: str) -> list[str]:
        """The note that this one corrects, the one that that corrected, and so on."""
        earlier = self.note(id).corrects
        return [earlier, *self.ended_by(earlier)] if earlier else []


def projects(half: Half) -> list[Project]:
    return [
        Project(
            project["name"],
            project["manual"],
            [Note(**note) for note in project["notes"]],
            [
                Prompt(
                    p["text"], p["kind"], p["evidence"], (b := p.get("before")) and Exchange(**b)
                )
                for p in project["prompts"]
            ],
            [Pair(**pair) for pair in project["pairs"]],
        )
        for project in json.loads((DATA / f"coding-projects-{half}.json").read_text("utf-8"))
    ]
