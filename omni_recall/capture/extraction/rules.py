"""Extraction without a chat model: keeps the speaker's own sentences, chosen by a classifier."""

from collections.abc import Iterator
from itertools import compress

from omni_recall.capture.extraction.answers import accepted, answered
from omni_recall.capture.extraction.claims import Claim, claims, parts
from omni_recall.capture.extraction.classifier import Classifier
from omni_recall.capture.extraction.cues import cues_for
from omni_recall.capture.extraction.findings import IMPORTANCE, Category, Finding
from omni_recall.capture.extraction.prose import sentences
from omni_recall.capture.transcripts import Turn
from omni_recall.text.dates.anchoring import anchored
from omni_recall.text.folding import simplified

_EMPHASIS = 0.1
_CLAUSE_MARGIN = 1.0  # the rest of its sentence spoke against it

_Found = tuple[str, Category, bool]  # the last says that the user asked to have it remembered


def find_by_rules(turn: Turn, previous: Turn | None, classifier: Classifier) -> list[Finding]:
    offer = previous.text if previous and previous.role == "assistant" else ""
    found = _root_cause(turn) if turn.role == "assistant" else _from_user(turn, offer, classifier)
    return [
        Finding(
            anchored(content, turn.time, cues_for(content).said_on),
            category,
            turn,
            round(IMPORTANCE[category] + (_EMPHASIS if emphasised else 0), 2),
        )
        for content, category, emphasised in dict.fromkeys(found)
    ]


def _root_cause(turn: Turn) -> Iterator[_Found]:
    """The rest of what an assistant says is narration, general knowledge or unaccepted advice."""
    if turn.mid_work:  # a cause named on the way is a guess
        return
    for sentence in sentences(turn.text):
        cues = cues_for(sentence)
        if cues.diagnosis.search(simplified(sentence)) and not sentence.endswith(("?", "？", ":")):
            yield cues.diagnosed.format(sentence), "fact", False
            return


def _from_user(turn: Turn, offer: str, classifier: Classifier) -> Iterator[_Found]:
    if turn.question:
        decision = answered(turn.question, turn.text, classifier)
    else:
        decision = accepted(offer, turn.text, classifier)
    if decision:
        yield decision, "decision", False
        return
    for claim in _worth_keeping(list(claims(turn.text)), classifier):
        category = classifier.category(claim)
        if claim.one_off and category != "fact":  # its rules are the role's or the task's
            continue
        if content := _standing_alone(claim, turn.question or offer):
            category = "correction" if claim.denies and category == "fact" else category
            yield cues_for(claim.text).said.format(content), category, claim.emphasised


def _worth_keeping(whole: list[Claim], classifier: Classifier) -> Iterator[Claim]:
    for claim, margin in zip(whole, classifier.margins(whole), strict=True):
        if margin > 0:
            yield claim
            continue
        clauses = parts(claim)
        margins = classifier.margins(clauses)
        yield from compress(clauses, (each > _CLAUSE_MARGIN for each in margins))


def _standing_alone(claim: Claim, offer: str) -> str | None:
    """Adds what an "it" or "that" points at. None if that is not to be had."""
    cues = cues_for(claim.text)
    if not cues.dangling.search(claim.core):
        return claim.text
    if claim.before:
        return f"{claim.before} {claim.text}"
    closing = sentences(offer)[-2:]
    return cues.replying.format(claim.text, " ".join(closing)) if closing else None
