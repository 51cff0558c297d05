"""What the rules need to know about a language."""

import re
from dataclasses import dataclass

from omni_recall.capture.extraction.findings import Category

Pattern = re.Pattern[str]


@dataclass(frozen=True, slots=True)
class Cues:
    # About a whole turn.
    material: Pattern  # its text is to be translated, edited or acted out, not believed
    acceptance: Pattern
    choice: Pattern  # picks an option; its one matched group is the ordinal
    # About a sentence or a clause.
    filler: Pattern  # opening words that carry nothing
    question: Pattern
    request: Pattern
    unsure: Pattern  # hypothetical, hedged or undecided
    momentary: Pattern  # true only of the work in hand
    emphasis: Pattern  # asks outright to be remembered
    denial: Pattern  # opens a correction
    dangling: Pattern  # points at something said before
    categories: tuple[tuple[Category, Pattern], ...]  # the first to match wins
    statement: Pattern  # a general claim, kept as a fact unless momentary
    # About the assistant's sentences.
    proposal: Pattern
    routine: Pattern  # a proposal that is only the next step
    diagnosis: Pattern
    # How findings are worded.
    said: str
    accepted: str
    diagnosed: str
    replying: str
    said_on: str
