"""Extraction without a model: keeps the speaker's own sentences, chosen by cues."""

import re
from collections.abc import Iterator

from omni_recall.capture.extraction.cues import Cues
from omni_recall.capture.extraction.findings import IMPORTANCE, Category, Finding
from omni_recall.capture.extraction.languages import cues_for, word_count
from omni_recall.capture.extraction.proposals import accepted_proposal
from omni_recall.capture.extraction.prose import sentences
from omni_recall.capture.transcripts import Turn
from omni_recall.text.dates.anchoring import anchored

_EMPHASIS = 0.1
_FEWEST_WORDS = 3
_CLAUSE_END = re.compile(r"(?<=[,;] )|(?<=[，；])")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」|`[^`]*`')
_CLAIM = re.compile(r"(?i)\b(?:is|are|was|it's|i'm|we're|we use|i moved)\b|是|在")


def find_by_rules(turn: Turn, previous: Turn | None) -> list[Finding]:
    offer = previous.text if previous and previous.role == "assistant" else ""
    found = _diagnoses(turn.text) if turn.role == "assistant" else _statements(turn.text, offer)
    return [
        Finding(
            anchored(content, turn.time, cues_for(content).said_on),
            category,
            turn,
            round(IMPORTANCE[category] + _EMPHASIS * emphasised, 2),
        )
        for content, category, emphasised in dict.fromkeys(found)
    ]


def _diagnoses(text: str) -> Iterator[tuple[str, Category, bool]]:
    """The rest of what an assistant says is narration, general knowledge or unaccepted advice."""
    for sentence in sentences(text):
        cues = cues_for(sentence)
        if cues.diagnosis.search(sentence) and not cues.unsure.search(sentence):
            yield cues.diagnosed.format(sentence), "fact", False


def _statements(text: str, offer: str) -> Iterator[tuple[str, Category, bool]]:
    if proposal := accepted_proposal(text, offer):
        yield cues_for(proposal).accepted.format(proposal), "decision", False
        return
    before, denied = "", False
    for sentence in sentences(text):
        cues = cues_for(sentence)
        if cues.material.search(sentence):
            return
        claim = _without_questions(cues.filler.sub("", sentence), cues)
        denial = cues.denial.match(claim)
        core = claim[denial.end() :] if denial else claim
        emphasis = cues.emphasis.match(core)
        core = core[emphasis.end() :] if emphasis else core
        category = _category(core, cues, denied or bool(denial), bool(emphasis))
        if category and (content := _standing_alone(claim, core, before, offer, cues)):
            yield cues.said.format(content), category, bool(emphasis)
        # A bare "No." makes the next sentence a correction, and is no context for it.
        denied = bool(denial) and not core
        before = before if denied else sentence


def _without_questions(sentence: str, cues: Cues) -> str:
    """The clauses before the first that asks for something."""
    clauses = _CLAUSE_END.split(sentence)
    asking = (
        place
        for place, clause in enumerate(clauses)
        if cues.question.search(clause) or cues.request.search(clause)
    )
    end = next(asking, len(clauses) - sentence.endswith(("?", "？")))
    return "".join(clauses[:end]).rstrip(",;，； ")


def _category(core: str, cues: Cues, denied: bool, emphasised: bool) -> Category | None:
    own_words = _QUOTED.sub("X", core)
    if word_count(core) < _FEWEST_WORDS - denied or cues.unsure.search(own_words):
        return None
    category = next((name for name, cue in cues.categories if cue.search(own_words)), None)
    if category is None and not cues.momentary.search(own_words):
        claimed = denied and _CLAIM.search(own_words)
        category = "fact" if claimed or cues.statement.search(own_words) else None
    if category == "fact" and denied:
        return "correction"
    return category or ("fact" if emphasised else None)


def _standing_alone(claim: str, core: str, before: str, offer: str, cues: Cues) -> str | None:
    """Adds what an "it" or "that" points at. None if that is not to be had."""
    if not cues.dangling.search(core):
        return claim
    if before:
        return f"{before} {claim}"
    answered = sentences(offer)[-2:]
    return cues.replying.format(claim, " ".join(answered)) if answered else None
