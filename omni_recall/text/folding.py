"""Spellings that search takes as the same: with and without accents, vowel marks and the like.

Only the scripts named here are touched. In Devanagari, Thai or kana a mark makes another letter.
Stored terms are made with these tables, so a change here needs a migration that re-indexes.
"""

import re
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

# Marks that writers add or leave out at will.
_OPTIONAL = re.compile(
    r"[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points and cantillation
    r"\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed"  # Arabic vowels
    r"\u0640\u00ad\u200d\u2060]"  # tatweel, soft hyphen and joiners
)
_ARABIC_VARIANTS = dict(zip("أإآٱىیئؤةۀک", "اااايييوههك", strict=True))
_ARABIC_VARIANT = re.compile(f"[{''.join(_ARABIC_VARIANTS)}]")

# Unicode's names reach the letters that have no decomposition: O WITH STROKE, DOTLESS I.
_ACCENTED = re.compile(r"((?:LATIN|GREEK) \w+ LETTER )(?:DOTLESS )?(\w+)(?: WITH .+)?")
_PLAIN_LETTERS = {"æ": "ae", "œ": "oe", "ð": "d", "þ": "th", "ŋ": "n", "ə": "e", "ё": "е"}
_PLAIN_LETTERS |= {letter.upper(): plain.upper() for letter, plain in _PLAIN_LETTERS.items()}
_HAN = re.compile(r"[\u3400-\u9fff\U00020000-\U0003134f]")


def without_vowel_marks(text: str) -> str:
    """Arabic and Hebrew as they are usually typed. Takes composed (NFC or NFKC) text."""
    return _ARABIC_VARIANT.sub(lambda found: _ARABIC_VARIANTS[found[0]], _OPTIONAL.sub("", text))


def without_accents(text: str) -> str:
    """Plain Latin and Greek letters, and ASCII digits. Takes composed text, and keeps its case."""
    return text if text.isascii() else "".join(map(_plain, text))


def simplified(text: str) -> str:
    """Traditional Chinese characters as simplified ones, one for one."""
    return text.translate(_simplified_table()) if _HAN.search(text) else text


@lru_cache(maxsize=1 << 12)
def _plain(character: str) -> str:
    if "\u0300" <= character <= "\u036f":  # an accent that composes with nothing, or a stress mark
        return ""
    if character.isdecimal():
        return str(int(character))
    if named := _ACCENTED.fullmatch(unicodedata.name(character, "")):
        try:
            character = unicodedata.lookup(named[1] + named[2])
        except KeyError:  # a letter with no plain form
            return character
    return _PLAIN_LETTERS.get(character, character)


@cache
def _simplified_table() -> dict[int, int]:
    table = files("omni_recall.text").joinpath("opencc/simplified.txt").read_text("utf-8")
    _credit, traditional, simple = table.splitlines()
    return str.maketrans(traditional, simple)
