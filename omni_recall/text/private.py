"""`<private>…</private>`, except where code only mentions the tag."""

import re

from omni_recall.errors import UsageError

_CODE = re.compile(r"```.*?```|~~~.*?~~~|`[^`\n]*`", re.DOTALL)
_TAG = re.compile(r"<(/?)private(?:\s[^<>]{0,100})?>", re.IGNORECASE)


def blanked(pattern: re.Pattern[str], text: str) -> str:
    """Keeps every offset."""
    return pattern.sub(lambda match: "_" * len(match[0]), text)


def without_code(text: str) -> str:
    return blanked(_CODE, text)


def without_private(text: str, only_closed: bool = False) -> str:
    """Tags nest, and one that is never closed runs to the end, unless `only_closed`."""
    if not _TAG.search(text):
        return text
    prose = without_code(text)
    last_closing = max((tag.start() for tag in _TAG.finditer(text) if tag[1]), default=-1)
    kept, position, depth = [], 0, 0
    for tag in _TAG.finditer(text):
        if tag[1] and depth:
            depth, position = depth - 1, tag.end()
        elif not tag[1] and prose[tag.start()] == "<":
            is_type = tag[0] == "<Private>"  # as in Key<Private>
            if tag.start() < last_closing or not (is_type or only_closed):
                kept += [] if depth else [text[position : tag.start()]]
                depth += 1
    return "".join(kept) + ("" if depth and not only_closed else text[position:])


def public_part(text: str) -> str:
    """Refuses a text that has none."""
    if (outside := without_private(text)) != text and not outside.strip():
        raise UsageError(
            "All of the text is inside <private>, so it was not used. "
            "`omni-recall sync-nsfw` stores a private fact encrypted."
        )
    return outside
