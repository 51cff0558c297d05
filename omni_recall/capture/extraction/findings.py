"""What extraction yields."""

from dataclasses import dataclass
from typing import Literal

from omni_recall.capture.transcripts import Turn

type Category = Literal["decision", "preference", "fact", "task", "correction"]

IMPORTANCE: dict[Category, float] = {
    "decision": 0.7,
    "preference": 0.7,
    "fact": 0.5,
    "task": 0.5,
    "correction": 0.7,
}


@dataclass(frozen=True, slots=True)
class Finding:
    content: str
    category: Category
    turn: Turn  # with its secrets redacted
    importance: float
