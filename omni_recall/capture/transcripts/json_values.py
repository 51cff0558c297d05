"""JSON as transcripts hold it."""

import json


def parse_json(text: str | bytes) -> object:
    """The value, or None if it is not JSON or is nested past Python's recursion limit."""
    try:
        # Not orjson, which refuses the lone surrogates that JavaScript leaves in cut-off text.
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
