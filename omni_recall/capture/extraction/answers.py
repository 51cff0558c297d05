"""What a short answer decides, in words that can be read without the question."""

import re

from omni_recall.capture.extraction.claims import word_count
from omni_recall.capture.extraction.classifier import Classifier
from omni_recall.capture.extraction.cues import cues_for
from omni_recall.capture.extraction.prose import LONGEST_SENTENCE, sentences
from omni_recall.text.folding import simplified
from omni_recall.text.redaction import MARK

_LONGEST_REPLY = 60
_CLOSING_SENTENCES = 4  # a bare "yes" answers the end of a message
_ORDINALS = ("1 a first 一", "2 b second 二", "3 c third 三", "4 d fourth 四")
_NUMBER_OF = {word: number for number, words in enumerate(_ORDINALS) for word in words.split()}
_OPTION = re.compile(r"^[#* -]{0,6}(?:option |方案 ?)?([1-4a-d一二三四])[.):：、](.+)", re.I | re.M)
_RECOMMENDED = re.compile(r" ?\(recommended\)", re.IGNORECASE)  # the agent's part of a label


def answered(question: str, answer: str, classifier: Classifier) -> str | None:
    """For a question that the agent asked with a tool."""
    asked = " ".join(sentences(question)[-2:])
    answer = _RECOMMENDED.sub("", " ".join(sentences(answer)))
    if not (asked and 0 < len(answer) <= LONGEST_SENTENCE) or answer == MARK:
        return None
    if answer.endswith(("?", "？")) or not classifier.settles(simplified(f"{asked} {answer}")):
        return None
    cues = cues_for(f"{asked} {answer}")
    return cues.said.format(cues.replying.format(answer, asked))


def accepted(offer: str, reply: str, classifier: Classifier) -> str | None:
    """The proposal that "yes, do that" accepts, or the option that "the second" picks."""
    if len(reply) > _LONGEST_REPLY:
        return None
    reply = simplified(reply.strip()).replace("’", "'")
    cues = cues_for(reply)
    if choice := cues.choice.match(reply):
        chosen = _option(choice[1], offer)
        proposal = chosen if chosen and classifier.settles(simplified(chosen)) else None
    else:
        proposal = _proposal(offer, classifier) if cues.acceptance.match(reply) else None
    return proposal and cues_for(proposal).accepted.format(proposal)


def _proposal(offer: str, classifier: Classifier) -> str | None:
    closing = sentences(offer)[-_CLOSING_SENTENCES:]
    for place, sentence in reversed(list(enumerate(closing))):
        cues, plain = cues_for(sentence), simplified(sentence)
        if cues.proposal.search(plain) and classifier.settles(plain):
            if place and cues.dangling.search(plain):
                return f"{closing[place - 1]} {sentence}"
            return sentence
    return None


def _option(ordinal: str, offer: str) -> str | None:
    options = {_NUMBER_OF.get(label.lower()): text for label, text in _OPTION.findall(offer)}
    options.pop(None, None)
    chosen = " ".join(options.get(_NUMBER_OF.get(ordinal.lower()), "").replace("**", "").split())
    return chosen[:LONGEST_SENTENCE] if len(options) > 1 and word_count(chosen) else None
