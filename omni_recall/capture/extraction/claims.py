"""Cuts a user's turn into the statements that might be notes."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from omni_recall.capture.extraction.cues import HAN, Cues, cues_for
from omni_recall.capture.extraction.prose import QUOTED, sentences
from omni_recall.text.folding import simplified

_CLAUSE_END = re.compile(r"(?<=[,;] )|(?<=[，；])|(?<= )(?=(?:can|could) you )")
_HEADING = re.compile(r"^(?:#{1,4} \S|\*\*[^*\n]+\*\*:?$|[^\n.]{1,40}[:：] *$)", re.MULTILINE)
_POLITE = re.compile(r"(?:can|could|would|will) you ", re.IGNORECASE)  # "can you stop …?"
_VALUE = re.compile(r"(?:\b(?:is|it'?s) |是 ?)\S*\d\S*$", re.IGNORECASE)
_SHORT_TURN = 4  # sentences
_FEWEST_WORDS = _LONGEST_NAME = 2
_MOST_SENTENCES = 60  # more were not typed


@dataclass(frozen=True, slots=True)
class Claim:
    text: str  # as it was typed
    core: str  # what is judged: in simplified characters, without "No," or "Remember that"
    before: str  # the sentence before, which an "it" may point at
    denies: bool
    emphasised: bool
    one_off: bool  # its turn sets a role, a game or the rules of one task
    setting: dict[str, float]  # what the classifier knows from the rest of its turn


def claims(text: str) -> Iterator[Claim]:
    said = sentences(text)
    folded = [simplified(sentence) for sentence in said]
    one_off = any(cues_for(each).one_off.search(each) for each in folded)
    turn = {
        "<sentences>": math.log(max(1, len(said) / _SHORT_TURN)),
        "<headings>": math.log1p(len(_HEADING.findall(text))),
        "<one-off>": float(one_off),
    }
    before, denied = "", False
    for sentence, plain in zip(said[:_MOST_SENTENCES], folded, strict=False):
        cues = cues_for(plain)
        if cues.material.search(plain):
            return
        start, end = _statement(plain, cues)
        denial = cues.denial.match(plain[start:end])
        core = plain[start + (denial.end() if denial else 0) : end]
        emphasis = cues.emphasis.match(core)
        core = core[emphasis.end() :] if emphasis else core
        if word_count(core) >= _FEWEST_WORDS and not core.endswith((":", "：")):
            denies = denied or bool(denial)
            setting = turn | {"<new value>": float(denies and bool(_VALUE.search(core)))}
            core = QUOTED.sub(_if_a_name, core)
            yield Claim(sentence[start:end], core, before, denies, bool(emphasis), one_off, setting)
        # A bare "No." makes the next sentence a correction, and is no context for it.
        denied = bool(denial) and not core
        before = before if denied else sentence


def word_count(text: str) -> float:
    return len(text.split()) + len(HAN.findall(text)) / 2


def _if_a_name(quotation: re.Match[str]) -> str:
    """What a longer quotation says is not the speaker's claim."""
    return quotation[0] if word_count(quotation[0]) <= _LONGEST_NAME else '"…"'


def _statement(sentence: str, cues: Cues) -> tuple[int, int]:
    """Where a sentence tells something: before it asks, or failing that, afterwards."""
    filler = cues.filler.match(sentence)
    start = filler.end() if filler else 0
    masked = QUOTED.sub(lambda quotation: "x" * len(quotation[0]), sentence)
    clauses = _CLAUSE_END.split(masked[start:])
    asks = [bool(cues.question.search(each) or cues.request.search(each)) for each in clauses]
    if not any(asks) and sentence.endswith(("?", "？")) and not _POLITE.match(clauses[-1]):
        asks[-1] = True  # without a cue, a question mark takes only the last clause
    first = 0
    if asks[0]:
        telling = (n for n, each in enumerate(clauses) if not asks[n] and cues.speaker.match(each))
        first = next(telling, len(clauses))
    last = next((n for n in range(first, len(clauses)) if asks[n]), len(clauses))
    start += len("".join(clauses[:first]))
    return start, start + len("".join(clauses[first:last]).rstrip(",;，； "))
