"""What kind of text a row is, as bits that are worked out once, when it is written."""

import re
from enum import IntFlag

from omni_recall.text.dates.vocabulary import CHINESE_NUMERALS, NUMBER_WORDS, UNIT, WEEKDAY, YEAR
from omni_recall.text.terms import CJK_CHARACTER


class Trait(IntFlag):
    """Stored with each row, so the values are fixed."""

    CHINESE = 1
    ASKS = 2  # holds a question
    MOSTLY_ASKS = 4  # and little else
    FIRST_PERSON = 8
    TIME = 16  # says when or for how long
    NAME = 32  # holds a proper name or a title
    NUMBER = 64
    USER = 128  # is about the user: "I …", "The user …"
    CODE = 256  # quotes code, or names a file or a variable


FIRST_PERSON = re.compile(r"\b(?:i|im|ive|my|me|we|our)\b|我", re.IGNORECASE | re.ASCII)
_OTHER_LETTER = re.compile(r"[^\W\d_A-Za-z]")
_LATIN_WORD = re.compile(r"[A-Za-z]+")
_SENTENCE = re.compile(r"[^.!?。！？\n]+[.!?。！？]*")
# Messages often leave out the question mark.
_QUESTION = re.compile(
    r"[?？]|[吗呢]$|^\s*(?:(?:what|how|where|when|why|who|which)(?:'?s| \w+)? )?"
    r"(?:do|did|are|were|have|can|will|would) (?:you|u)\b[^.!]*$",
    re.IGNORECASE,
)
_MARKS = {
    Trait.FIRST_PERSON: FIRST_PERSON,
    Trait.USER: re.compile(
        r"^\W*(?:(?:I|My|The user|User)\b|我(?!们)|用户)", re.ASCII | re.IGNORECASE
    ),
    Trait.TIME: re.compile(
        r"\b(?:ago|recently|last|next|since|yesterday|today|tonight|tomorrow|weekend"
        rf"|{WEEKDAY}|{UNIT}s?|{YEAR})\b"
        r"|[昨今明前后][天晚年]|周[一二三四五六日末]|星期|[上下]周|个月|最近|\d[年月日号点]",
        re.IGNORECASE | re.ASCII,
    ),
    Trait.CODE: re.compile(
        r"`|[A-Za-z]_[A-Za-z]|[a-z]\(\)| --[a-z]|[a-z]/[\w-]{1,40}\.[a-z]{1,4}\b"
        r"|[a-z]\.(?:py|tsx?|jsx|go|rs|rb|java|sql|sh|json|ya?ml|toml)\b"
    ),
    Trait.NAME: re.compile(r"[a-z] [\"“]?[A-Z]\w|《"),
    Trait.NUMBER: re.compile(
        # Not "one", 一 or 二, which are more often parts of other words and phrases than amounts.
        rf"\d|\b(?:once|twice|{'|'.join(NUMBER_WORDS[1:])})\b|[两{CHINESE_NUMERALS[2:]}百千]"
    ),
}


def has_chinese(text: str) -> bool:
    return bool(CJK_CHARACTER.search(text))


def is_plain_latin(text: str) -> bool:
    """As English is, give or take a "café"."""
    return text.isascii() or len(_OTHER_LETTER.findall(text)) <= 1 + len(text) // 100


def is_chinese(text: str) -> bool:
    return len(CJK_CHARACTER.findall(text)) > len(_LATIN_WORD.findall(text))


def traits_of(text: str) -> Trait:
    found = Trait.CHINESE if is_chinese(text) else Trait(0)
    for trait, pattern in _MARKS.items():
        if pattern.search(text):
            found |= trait
    if asking := sum(len(part) for part in _SENTENCE.findall(text) if _QUESTION.search(part)):
        found |= Trait.ASKS
        if asking > 0.4 * len(text):
            found |= Trait.MOSTLY_ASKS
    return found
