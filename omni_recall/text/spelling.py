"""Tolerance for typos and word fragments. It applies only to words that the store lacks."""

import re

from rapidfuzz.distance import OSA

from omni_recall.text.folding import without_accents
from omni_recall.text.terms import terms

_MOST_TYPOS = 12
# Letters only, and not part of an identifier: DEC-0054 must never find DEC-0045.
_PLAIN_WORD = re.compile(r"(?<![\w./:@#+-])[A-Za-z][a-z]{3,30}(?![\w/@#+]|[.:-]\w)", re.ASCII)
# A typo can keep the stemmer from removing an ending that it removed from the stored word.
_ENDINGS = ("", "e", "s", "es", "ed", "er", "ing", "ion", "ation", "ment", "ence", "ance", "ity")


def possible_typos(text: str) -> list[tuple[str, str]]:
    """Each plain word's term, and the word."""
    plain = dict.fromkeys(word.lower() for word in _PLAIN_WORD.findall(without_accents(text)))
    return [(term, word) for word in plain for term in terms(word) if len(term) > 3][:_MOST_TYPOS]


def corrections_of(term: str, word: str, lookalikes: list[str]) -> list[str]:
    """Those stored terms that the word may be a misspelling or a fragment of."""
    return [
        stored
        for stored in lookalikes
        if _is_fragment(word, stored)
        or _is_typo(term, stored)
        or (len(word) > 6 and any(_is_typo(word, stored + ending) for ending in _ENDINGS))
    ]


def _is_fragment(word: str, stored: str) -> bool:
    return stored.startswith(word) or (len(word) > 4 and word in stored)


def _is_typo(typed: str, stored: str) -> bool:
    longest = max(len(typed), len(stored))
    if longest < 6 and len(typed) == len(stored) and sorted(typed) != sorted(stored):
        return False  # one letter changed in a short word makes another word: horse, house
    return typed[0] == stored[0] and OSA.distance(typed, stored) <= (1 if longest < 9 else 2)
