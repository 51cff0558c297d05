"""A conversation in a ChatGPT export: a tree of edits, of which one branch is current."""

from omni_recall.capture.transcripts.turns import Turn, as_object, conversation_id, turns_of
from omni_recall.records import Json, digest


def conversation_turns(conversation: Json) -> list[Turn]:
    started = conversation.get("create_time")
    identifier = conversation.get("conversation_id") or conversation.get("id")
    name = conversation_id("chatgpt", identifier, digest(f"{started} {conversation.get('title')}"))
    turns = []
    for node, message in _current_branch(conversation):
        hidden = as_object(message.get("metadata")).get("is_visually_hidden_from_conversation")
        if not hidden and message.get("recipient") in ("all", None):
            role = as_object(message.get("author")).get("role")
            parts = as_object(message.get("content")).get("parts")
            turns += turns_of(role, parts, message.get("create_time") or started, name, node)
    return turns


def _current_branch(conversation: Json) -> list[tuple[str, Json]]:
    nodes = as_object(conversation.get("mapping"))
    branch: dict[str, Json] = {}
    node = conversation.get("current_node") or next(reversed(nodes), None)
    while isinstance(node, str) and node in nodes and node not in branch:
        fields = as_object(nodes[node])
        branch[node] = as_object(fields.get("message"))
        node = fields.get("parent")
    return list(reversed(branch.items()))
