"""Chooses what a conversation is shown, at its start and at each prompt."""

from typing import NamedTuple

from omni_recall.agents.budget import CLIENT_LIMIT
from omni_recall.agents.hooks.frame import frame, line
from omni_recall.agents.hooks.payload import Payload
from omni_recall.api.memory import Memory
from omni_recall.capture.transcripts.injected import without_injected
from omni_recall.text.redaction import redact

_CONSIDERED, _FEW = 10, 3
_QUERY_END = 600  # characters from each end of a long prompt, where its question tends to be


class Recalled(NamedTuple):
    text: str
    ids: list[str]


def relevant(memory: Memory, payload: Payload, shown: set[str]) -> Recalled:
    query = without_injected(payload.prompt)
    if len(query) > 2 * _QUERY_END:
        query = f"{query[:_QUERY_END]}\n{query[-_QUERY_END:]}"
    if not query.strip():
        return Recalled("", [])
    # Redacted, since the query may go to an embedding service.
    found = memory.fetch(
        redact(query), limit=_CONSIDERED, threshold=memory.settings.recall_threshold
    )
    new = [item for item in found if item["id"] not in shown][:_FEW]
    while payload.size(text := frame([line(item) for item in new])) > CLIENT_LIMIT:
        new.pop()
    return Recalled(text, [item["id"] for item in new])


def warm_up(memory: Memory) -> None:
    """Loads the model, or downloads it, while the user is still typing."""
    memory.fetch("warm up", limit=1, threshold=1)
