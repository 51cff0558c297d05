"""Whether two texts are one text, before and after an edit."""

from omni_recall.text.terms import words

_SHORTEST_TELLING_LINE = 20
_MOST_CHARACTERS = 50_000


def telling_lines(text: str) -> set[str]:
    """Those too long to recur by chance."""
    lines = map(str.strip, text.splitlines())
    return {line for line in lines if len(line.encode()) >= _SHORTEST_TELLING_LINE}


def share_of_lines(old: str, new: str) -> float:
    """How much of the old text is in the new, line for line."""
    lines = telling_lines(old)
    kept = lines & telling_lines(new)
    return sum(map(len, kept)) / sum(map(len, lines)) if kept else 0.0


def share_of_words(old: str, new: str) -> float:
    """How much of the old text's wording is in the new."""
    known = set(words(old[:_MOST_CHARACTERS]))
    return len(known.intersection(words(new[:_MOST_CHARACTERS]))) / len(known) if known else 0.0
