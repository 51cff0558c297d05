"""Extraction without a model: keeps the speaker's own sentences, chosen by cues."""

import re
from collections.abc import Iterator

from omni_recall.capture.extraction.chinese import CHINESE
from omni_recall.capture.extraction.cues import Cues
from omni_recall.capture.extraction.english import ENGLISH
from omni_recall.capture.extraction.findings import IMPORTANCE, Category, Finding
from omni_recall.capture.extraction.prose import LONGEST_SENTENCE, sentences
from omni_recall.capture.transcripts import Turn
from omni_recall.text.dates.anchoring import anchored

_EMPHASIS = 0.1
_FEWEST_WORDS = 3
_CLAUSE_END = re.compile(r"(?<=[,;] )|(?<=[，；])")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」|`[^`]*`')
_CLAIM = re.compile(r"(?i)\b(?:is|are|was|it's|i'm|we're|we use|i moved)\b|是|在")
_LONGEST_REPLY = 60
_CLOSING_SENTENCES = 4  # a bare "yes" answers the end of a message
_ORDINALS = ("1 a first 一", "2 b second 二", "3 c third 三", "4 d fourth 四")
_NUMBER_OF = {word: number for number, words in enumerate(_ORDINALS) for word in words.split()}
_OPTION = re.compile(r"^[#* -]{0,6}(?:option |方案 ?)?([1-4a-d一二三四])[.):：、](.+)", re.I | re.M)
# Narrower than `CJK_CHARACTER`: the cues are Chinese, not Japanese or Korean.
_HAN = re.compile(r"[\u4e00-\u9fff]")
_WORD = re.compile(r"[A-Za-z]+")


def find_by_rules(turn: Turn, previous: Turn | None) -> list[Finding]:
    offer = previous.text if previous and previous.role == "assistant" else ""
    found = _diagnoses(turn.text) if turn.role == "assistant" else _statements(turn.text, offer)
    return [
        Finding(
            anchored(content, turn.time, _cues_for(content).said_on),
            category,
            turn,
            round(IMPORTANCE[category] + (_EMPHASIS if emphasised else 0), 2),
        )
        for content, category, emphasised in dict.fromkeys(found)
    ]


def _diagnoses(text: str) -> Iterator[tuple[str, Category, bool]]:
    """The rest of what an assistant says is narration, general knowledge or unaccepted advice."""
    for sentence in sentences(text):
        cues = _cues_for(sentence)
        if cues.diagnosis.search(sentence) and not cues.unsure.search(sentence):
            yield cues.diagnosed.format(sentence), "fact", False


def _statements(text: str, offer: str) -> Iterator[tuple[str, Category, bool]]:
    if proposal := _accepted_proposal(text, offer):
        yield _cues_for(proposal).accepted.format(proposal), "decision", False
        return
    before, denied = "", False
    for sentence in sentences(text):
        cues = _cues_for(sentence)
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
    # Without a cue, a question mark takes only the last clause.
    end = next(asking, -1 if sentence.endswith(("?", "？")) else None)
    return "".join(clauses[:end]).rstrip(",;，； ")


def _category(core: str, cues: Cues, denied: bool, emphasised: bool) -> Category | None:
    own_words = _QUOTED.sub("X", core)
    fewest_words = _FEWEST_WORDS - 1 if denied else _FEWEST_WORDS
    if _word_count(core) < fewest_words or cues.unsure.search(own_words):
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


def _accepted_proposal(reply: str, offer: str) -> str | None:
    """The proposal that a short "yes, do that" or "option 2" accepts."""
    if len(reply) > _LONGEST_REPLY:
        return None
    cues = _cues_for(reply)
    if choice := cues.choice.match(reply):
        return _option(choice[1], offer)
    if not cues.acceptance.match(reply) or reply.lower().strip(" .!") in ("thanks", "great"):
        return None
    closing = sentences(offer)[-_CLOSING_SENTENCES:]
    for place, sentence in reversed(list(enumerate(closing))):
        cues = _cues_for(sentence)
        if cues.proposal.search(sentence) and not cues.routine.search(sentence):
            if place and cues.dangling.search(sentence):
                return f"{closing[place - 1]} {sentence}"
            return sentence
    return None


def _option(ordinal: str, offer: str) -> str | None:
    options = {_NUMBER_OF.get(label.lower()): text for label, text in _OPTION.findall(offer)}
    options.pop(None, None)
    chosen = options.get(_NUMBER_OF.get(ordinal.lower()), "").replace("**", "").strip()
    return chosen[:LONGEST_SENTENCE] if len(options) > 1 and _word_count(chosen) else None


def _cues_for(text: str) -> Cues:
    # Chinese prose is full of English terms, and English prose may hold a Chinese name.
    return CHINESE if len(_HAN.findall(text)) > len(_WORD.findall(text)) / 2 else ENGLISH


def _word_count(text: str) -> float:
    return len(text.split()) + len(_HAN.findall(text)) / 2
