"""Chooses the cues for a text."""

import re

from omni_recall.capture.extraction.chinese import CHINESE
from omni_recall.capture.extraction.cues import Cues
from omni_recall.capture.extraction.english import ENGLISH

_HAN = re.compile(r"[\u4e00-\u9fff]")
_WORD = re.compile(r"[A-Za-z]+")


def cues_for(text: str) -> Cues:
    # Chinese prose is full of English terms, and English prose may hold a Chinese name.
    return CHINESE if len(_HAN.findall(text)) > len(_WORD.findall(text)) / 2 else ENGLISH


def word_count(text: str) -> float:
    return len(text.split()) + len(_HAN.findall(text)) / 2
