"""What a conversation is shown at its start."""

from omni_recall.agents.budget import fitted
from omni_recall.agents.hooks.frame import LONGEST_MEMORY
from omni_recall.agents.hooks.payload import Payload
from omni_recall.agents.hooks.recalling import Recalled
from omni_recall.api.memory import Memory


def opening(memory: Memory, payload: Payload) -> Recalled:
    text, items, _ = fitted(memory.opening_context(), payload.size)
    # A prompt may still bring the part of a long row that was cut here.
    whole = [
        item["id"]
        for item in items
        if len(item["content"]) <= LONGEST_MEMORY or " ".join(item["content"].split()) in text
    ]
    return Recalled(text, whole)
