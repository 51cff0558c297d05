"""Role/content messages, as chat APIs take them."""

from omni_recall.capture.transcripts.turns import Turn, as_object, turns_of


def message_turns(messages: list[object], origin: str, start: int = 0) -> list[Turn]:
    turns = []
    for place, message in enumerate(map(as_object, messages), start):
        role = str(message.get("role")).lower()
        time = message.get("timestamp") or message.get("created_at")
        turns += turns_of(role, message.get("content"), time, f"messages:{origin}", place)
    return turns
