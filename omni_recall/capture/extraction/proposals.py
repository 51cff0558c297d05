"""Finds the proposal that a short "yes, do that" or "option 2" accepts."""

import re

from omni_recall.capture.extraction.languages import cues_for, word_count
from omni_recall.capture.extraction.prose import LONGEST_SENTENCE, sentences

_LONGEST_REPLY = 60
_CLOSING_SENTENCES = 4  # a bare "yes" answers the end of a message
_ORDINALS = ("1 a first 一", "2 b second 二", "3 c third 三", "4 d fourth 四")
_NUMBER_OF = {word: number for number, words in enumerate(_ORDINALS) for word in words.split()}
_OPTION = re.compile(r"^[#* -]{0,6}(?:option |方案 ?)?([1-4a-d一二三四])[.):：、](.+)", re.I | re.M)


def accepted_proposal(reply: str, offer: str) -> str | None:
    if len(reply) > _LONGEST_REPLY:
        return None
    cues = cues_for(reply)
    if choice := cues.choice.match(reply):
        return _option(choice[1], offer)
    if not cues.acceptance.match(reply) or reply.lower().strip(" .!") in ("thanks", "great"):
        return None
    closing = sentences(offer)[-_CLOSING_SENTENCES:]
    for place, sentence in reversed(list(enumerate(closing))):
        cues = cues_for(sentence)
        if cues.proposal.search(sentence) and not cues.routine.search(sentence):
            start = max(0, place - bool(cues.dangling.search(sentence)))
            return " ".join(closing[start : place + 1])
    return None


def _option(ordinal: str, offer: str) -> str | None:
    options = {_NUMBER_OF.get(label.lower()): text for label, text in _OPTION.findall(offer)}
    options.pop(None, None)
    chosen = options.get(_NUMBER_OF.get(ordinal.lower()), "").replace("**", "").strip()
    return chosen[:LONGEST_SENTENCE] if len(options) > 1 and word_count(chosen) else None
