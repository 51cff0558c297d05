"""Takes secrets out of an outline before it is split, so that no cut can divide one."""

from collections import deque
from dataclasses import replace

from omni_recall.documents.outline import Block, Outline, Part
from omni_recall.text.redaction import MARK, find_secrets, redact

_BETWEEN = "\n\n"


def redact_outline(outline: Outline) -> tuple[Outline, bool]:
    """Also says whether it held any. Parts are searched as one text: a key can span several."""
    parts = list(outline.parts)
    secrets = deque(find_secrets(_BETWEEN.join(part.text for part in parts)))
    title = redact(outline.title)
    if not secrets:
        return Outline(parts, title), title != outline.title
    cleaned: list[Part] = []
    start = 0
    for part in parts:
        end, position, pieces = start + len(part.text), 0, []
        while secrets and secrets[0].start < end:
            secret = secrets[0]
            if secret.start >= start:
                pieces += [part.text[position : secret.start - start], MARK]
            position = max(0, secret.end - start)
            if secret.end > end:
                break
            secrets.popleft()
        text = "".join(pieces) + part.text[position:]
        if text == part.text:
            cleaned.append(part)
        elif text.strip() and isinstance(part, Block):
            cleaned.append(replace(part, text=text, opener=redact(part.opener)))
        elif text.strip():
            cleaned.append(replace(part, text=text))
        start = end + len(_BETWEEN)
    return Outline(cleaned, title), True
