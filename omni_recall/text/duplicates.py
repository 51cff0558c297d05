"""When a text says nothing new. Models call "port 5432" and "port 6543" the same, so this is
decided on the wording, and only differences that cannot carry a fact are overlooked."""

import re
import unicodedata
from difflib import SequenceMatcher

from omni_recall.records import digest
from omni_recall.text.terms import CJK, words

_TYPOGRAPHY = str.maketrans(
    {chr(wide): chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)}
    | dict(zip("‘’“”。\u3000\xa0", "''\"\".  ", strict=True))
)
_INNER_SPACE = re.compile(r"(?<=\S)[ \t]+")
_SPACE_BY_CHINESE = re.compile(rf" (?=[{CJK}])|(?<=[{CJK}]) ")
_CLOSING_MARK = re.compile(r"(?<=[\w)\"'%])(?:\.|(?<!\d)!+)$")
_OPENING_CAPITAL = re.compile(r"(?:^|(?<=[.!?] ))[A-Z](?=[a-z']*,? )")
_DEFINITE_ARTICLE = re.compile(r"(?<!\S)the (?=\w)")


def fingerprint(text: str) -> str:
    """Equal for texts that differ only in spacing, typography, "the", the capital that opens a
    sentence and the mark that closes the last. Indentation and line breaks count."""
    lines = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY).strip().splitlines()
    text = _INNER_SPACE.sub(" ", "\n".join(line.rstrip() for line in lines))
    text = _OPENING_CAPITAL.sub(lambda capital: capital[0].lower(), _CLOSING_MARK.sub("", text))
    return digest(_SPACE_BY_CHINESE.sub("", _DEFINITE_ARTICLE.sub("", text)))


def overlap(first: str, second: str) -> float:
    """Likeness by wording, for texts without vectors, on the scale of the calibrated cosine:
    one word changed in five is nearly the same statement, and half of them the same subject."""
    one, other = words(first)[:300], words(second)[:300]
    if not one or not other:
        return float(first == second)
    return float(SequenceMatcher(None, one, other, autojunk=False).quick_ratio() ** 0.45)
