"""Cuts a user's turn into the statements that might be notes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import log

from omni_recall.capture.extraction.cues import HAN, Cues, cues_for
from omni_recall.capture.extraction.features import Features, heading_features
from omni_recall.capture.extraction.prose import QUOTED, sentences
from omni_recall.text.folding import simplified

_CLAUSE_END = re.compile(r"(?<=[,;] )|(?<=[，；])|(?<= )(?=(?:can|could) you )")
# Where one statement runs on into another. A condition or an exception stays with its clause.
_RUN_ON = re.compile(
    r"(?:[,;] (?:so |and |but )?| (?:so|but|because|-|—) | and (?=(?:i|we|the|it|my|now|please)\b)"
    r"|[，；])"
    r"(?!(?:so |and |but )?(?:if|when|unless|until|except|only|not|just|for)\b|除非|如果|不是)",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\b(?:if|when|once|suppose|say|said|e\.g)\b|如果|假如|比如|要是|说", re.I)
_POLITE = re.compile(r"(?:can|could|would|will) you ", re.IGNORECASE)  # "can you stop …?"
_VALUE = re.compile(r"(?:\b(?:is|it'?s) |是 ?)\S*\d\S*$", re.IGNORECASE)
_MARKDOWN_HEADING = re.compile(r"\A# \w|^#{2,4} \w", re.MULTILINE)  # not a comment in code
_COLON = re.compile(r":(?: |$)|：")
_ASIDE = re.compile(r"\([^()]*\)|（[^（）]*）")
SHORT_TURN = 4  # sentences
_FEWEST_WORDS = _LONGEST_NAME = 2
_MOST_CLAUSES = 6
_MOST_SENTENCES = 60  # more were not typed


@dataclass(frozen=True, slots=True)
class Claim:
    text: str  # as it was typed
    core: str  # what is judged: in simplified characters, without "No," or "Remember that"
    before: str  # the sentence before, which an "it" may point at
    denies: bool
    emphasised: bool
    one_off: bool  # its turn sets a role, a game or the rules of one task
    turn_length: int  # in sentences
    setting: Features  # what the classifier knows from the rest of its turn


def claims(text: str) -> Iterator[Claim]:
    said = sentences(text)
    folded = [simplified(sentence) for sentence in said]
    one_off = any(cues_for(each).one_off.search(each) for each in folded)
    is_document = bool(_MARKDOWN_HEADING.search(text))
    before = heading = ""
    denied = commissioned = quoting = False
    for sentence, plain in zip(said[:_MOST_SENTENCES], folded, strict=False):
        cues = cues_for(plain)
        if cues.material.search(plain):
            return
        reports = bool(cues.report.search(_masked(plain)))
        quoting = quoting or (reports and bool(_COLON.search(plain)))  # to the end of the turn
        start, end = _statement(plain, cues)
        denial = cues.denial.match(plain[start:end])
        core = plain[start + (denial.end() if denial else 0) : end]
        emphasis = cues.emphasis.match(core)
        core = core[emphasis.end() :] if emphasis else core
        if word_count(core) >= _FEWEST_WORDS and not core.endswith((":", "：")):
            denies = denied or bool(denial)
            new_value = denies and bool(_VALUE.search(core))
            yield Claim(
                text=sentence[start:end],
                core=QUOTED.sub(_if_a_name, core),
                before=before,
                denies=denies,
                emphasised=bool(emphasis),
                one_off=one_off,
                turn_length=len(said),
                setting={
                    "<new value>": float(new_value),
                    "<specifies>": float(commissioned and not cues.speaker.match(core)),
                    "<long turn>": log(max(1, len(said) / SHORT_TURN)),
                    "<reported>": float(reports or quoting),
                    "<commission>": float(bool(cues.commission.match(core))),
                    "<document>": float(is_document),
                    **heading_features(heading),
                },
            )
        heading = plain if plain.endswith((":", "：")) else heading
        commissioned = commissioned or bool(cues.commission.match(plain[start:]))
        # A bare "No." makes the next sentence a correction, and is no context for it.
        denied = bool(denial) and not core
        before = before if denied else sentence


def parts(claim: Claim) -> list[Claim]:
    """Its clauses, if it runs on: "I'm on Windows" in "I'm on Windows and it crashes"."""
    breaks = list(_RUN_ON.finditer(_masked(claim.text)))
    starts = [0, *(each.end() for each in breaks)]
    ends = [*(each.start() for each in breaks), len(claim.text)]
    found = []
    for start, end in zip(starts[:_MOST_CLAUSES], ends, strict=False) if breaks else ():
        text = claim.text[start:end]
        core = QUOTED.sub(_if_a_name, simplified(text))
        if _CONDITION.search(core):  # what follows holds only then
            break
        if word_count(core) > _FEWEST_WORDS:
            before = claim.text[:start].rstrip() or claim.before
            setting = claim.setting | {"<clause>": 1.0}
            found.append(replace(claim, text=text, core=core, before=before, setting=setting))
    return found


def word_count(text: str) -> float:
    return len(text.split()) + len(HAN.findall(text)) / 2


def _if_a_name(quotation: re.Match[str]) -> str:
    """What a longer quotation says is not the speaker's claim."""
    return quotation[0] if word_count(quotation[0]) <= _LONGEST_NAME else '"…"'


def _masked(text: str) -> str:
    """No clause ends inside a quotation or brackets."""
    for enclosed in (QUOTED, _ASIDE):
        text = enclosed.sub(lambda found: "x" * len(found[0]), text)
    return text


def _statement(sentence: str, cues: Cues) -> tuple[int, int]:
    """Where a sentence tells something: before it asks, or failing that, afterwards."""
    filler = cues.filler.match(sentence)
    start = filler.end() if filler else 0
    clauses = _CLAUSE_END.split(_masked(sentence)[start:])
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
