"""The conversations in ChatGPT's and Claude.ai's exports."""

from omni_recall.capture.transcripts.dialogue import Dialogue, blocks_of
from omni_recall.capture.transcripts.turns import Turn, as_object, conversation_id, texts_of
from omni_recall.records import Json, digest

EXPORT_FIELDS = {"mapping", "chat_messages"}  # a conversation has one of these


def export_turns(conversation: Json) -> list[Turn]:
    return _chatgpt(conversation) if "mapping" in conversation else _claude_ai(conversation)


def _chatgpt(conversation: Json) -> list[Turn]:
    started = conversation.get("create_time")
    identifier = conversation.get("conversation_id") or conversation.get("id")
    name = conversation_id("chatgpt", identifier, digest(f"{started} {conversation.get('title')}"))
    nodes = as_object(conversation.get("mapping"))
    dialogue = Dialogue()
    for node in _branch(nodes, conversation.get("current_node"), "parent"):
        message = as_object(as_object(nodes[node]).get("message"))
        if message.get("recipient") not in ("all", None):
            dialogue.call_tool()
        elif not as_object(message.get("metadata")).get("is_visually_hidden_from_conversation"):
            role = as_object(message.get("author")).get("role")
            parts = as_object(message.get("content")).get("parts")
            dialogue.add_message(role, parts, message.get("create_time") or started, name, node)
    return dialogue.turns


def _claude_ai(conversation: Json) -> list[Turn]:
    started = conversation.get("created_at")
    unnamed = digest(f"{started} {conversation.get('name')}")
    name = conversation_id("claude-ai", conversation.get("uuid"), unnamed)
    listed = blocks_of(conversation.get("chat_messages"))
    messages = {str(message.get("uuid", place)): message for place, message in enumerate(listed)}
    shown = list(messages)
    # Older exports do not say which message follows which.
    if any(str(message.get("parent_message_uuid")) in messages for message in listed):
        last = conversation.get("current_leaf_message_uuid")
        shown = _branch(messages, last, "parent_message_uuid")
    dialogue = Dialogue()
    for place in shown:
        message = messages[place]
        role = "user" if message.get("sender") == "human" else message.get("sender")
        time = message.get("created_at") or started
        for content in _around_last_call(message):
            dialogue.add_message(role, content, time, name, place)
    return dialogue.turns


def _around_last_call(message: Json) -> list[object]:
    """One message holds a whole reply. Its `text` has the thinking too, so blocks come first."""
    blocks = blocks_of(message.get("content"))
    if not any(texts_of(blocks)) and not any(block.get("type") != "text" for block in blocks):
        return [message.get("text")]
    calls = [place for place, block in enumerate(blocks, 1) if block.get("type") == "tool_use"]
    cut = max(calls, default=0)
    return [blocks[:cut], blocks[cut:]]


def _branch(nodes: Json, last: object, parent: str) -> list[str]:
    """A conversation is a tree of edits, of which the branch that ends in `last` is current."""
    branch: dict[str, None] = {}
    node = last or next(reversed(nodes), None)
    while isinstance(node, str) and node in nodes and node not in branch:
        branch[node] = None
        node = as_object(nodes[node]).get(parent)
    return list(reversed(branch))
