"""Chooses what a conversation is shown, at its start and at each prompt."""

from typing import NamedTuple

from omni_recall.agents.hooks.frame import LONGEST_INSTRUCTION, frame, line
from omni_recall.agents.hooks.payload import Payload
from omni_recall.api.memory import Memory
from omni_recall.capture.transcripts.injected import without_injected
from omni_recall.lifecycle.full_context import within_budget
from omni_recall.results import Context, Item
from omni_recall.text.redaction import redact

CLIENT_LIMIT = 10_000
_RECENT = 50
_CONSIDERED, _FEW = 10, 3
_QUERY_END = 600  # characters from each end of a long prompt, where its question tends to be


class Recalled(NamedTuple):
    text: str
    ids: list[str]


def opening(memory: Memory, payload: Payload) -> Recalled:
    context = memory.fetch_full_context(limit=_RECENT)
    lasting = (
        context["ai_instructions"] + context["profiles"] + context.get("agent_instructions", [])
    )
    lines = {item["id"]: line(item, LONGEST_INSTRUCTION) for item in lasting}
    lines |= {item["id"]: line(item) for item in context["recent_memories"]}

    def of(items: list[Item]) -> list[str]:
        return [lines[item["id"]] for item in items]

    def framed(part: Context) -> str:
        return frame(
            memories=of(part["recent_memories"]),
            instructions=of(part["ai_instructions"]),
            profiles=of(part["profiles"]),
            agent_instructions=of(part.get("agent_instructions", [])),
            omitted=part.get("omitted", 0),
        )

    fitted = within_budget(context, CLIENT_LIMIT, lambda part: payload.size(framed(part)))
    # A document's entry is an excerpt, so its first chunk has not been shown.
    whole = [item["id"] for item in fitted["recent_memories"] if "document" not in item]
    return Recalled(framed(fitted), whole)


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
