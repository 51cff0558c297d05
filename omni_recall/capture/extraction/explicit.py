"""Wordings that make a sentence a note whatever its subject."""

from omni_recall.text.patterns import any_of

_EXPLICIT = any_of(
    r"^(?:we|i|the team)(?:ve| have| has)?(?: \w+ly| all)? (?:decided|agreed|settled on|chose)\b",
    r"^were going with |^(?:final )?decision: ",
    r"^(?:from now on|going forward)\b|^i prefer |^remind me ",
    r"^(?:我们?|咱们)(?:已经|最终|最后)?决定|^(?:以后|今后|从现在[起开])",
)


def is_explicit(sentence: str) -> bool:
    """Takes simplified characters."""
    return bool(_EXPLICIT.search(sentence.lower().replace("'", "")))
