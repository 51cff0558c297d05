"""Tells a year from an amount that looks like one: "in 2019", but not "in 2048 bytes".

A year that is missed still matches as a word, so doubt goes to the amount.
"""

import re
from datetime import date

from omni_recall.text.dates import vocabulary
from omni_recall.text.terms import STOP_WORDS

_REACH = 40  # characters read on each side
_YEARS_AHEAD = 15
_NEXT_WORD = re.compile(r"[ -]([a-z]+)\b")
# What only an amount is followed by: a fraction, a rate, a unit, or a range of other numbers.
_MEASURED = re.compile(
    rf"[.,]\d|/[a-z]| ?[%×*€$£°]| x \d|(?:[-–]| to )(?!{vocabulary.YEAR}\b)\d{{3}}"
    r"|[ -](?:[mnuµμ]?s|m?sec|min|hr?|[kmgt]i?b(?:ps)?|[kmg]?hz|[kcm]?m|[km]?g|ml|k?cal|px|dpi"
    r"|[rqtf]p[sm]|ft|feet|usd|eur|gbp|rmb|yen|yuan|people|per)\b(?!['’.]\w)"
    r"|[ -](?-i:bit|byte|char|token|line|row|word|pixel)\b| ?(?:毫秒|秒|字|[个条行次元])",
    re.IGNORECASE,
)
# Words that end as plurals do.
_NOT_PLURAL = re.compile(r"\w*(?:ss|us|is|wards)|always|besides|perhaps|sometimes|thanks")
_CALENDAR_LEAD = re.compile(
    r"\b(?:year|early|mid|late|(?:as|beginning|start|middle|end|half|quarter|[qh]\d|rest|class"
    r"|days?|weeks?|months?) of)[ -]?$",
    re.IGNORECASE,
)
# "A limit of" and "the size of" lead to a value, where "the crash of" leads to a year.
_VALUE_LEAD = re.compile(
    r"\b(?:an?(?: [\w-]+){1,2}|out|instead|\d+|\w*(?:size|limit|length|count|timeout)s?"
    r"|total|max(?:imum)?|min(?:imum)?|default|value|width|height|delay|port|version) of $",
    re.IGNORECASE,
)
_OPENS_SENTENCE = re.compile(r"(?:^|[.!?:] |\n)(?:in|since|during) $", re.IGNORECASE)


def is_year(text: str, start: int, end: int, today: date) -> bool:
    """Whether the four digits there, which follow a word such as "in" or "of", name a year."""
    number = int(text[start:end])
    before, after = text[max(0, start - _REACH) : start], text[end : end + _REACH]
    if _MEASURED.match(after):
        return False
    if _CALENDAR_LEAD.search(before):
        return True
    if number > today.year + _YEARS_AHEAD or _VALUE_LEAD.search(before):
        return False
    following = _NEXT_WORD.match(after)
    word = following[1] if following and following[1] not in STOP_WORDS else ""
    if number % 50 == 0 or number % 128 == 0:  # as settings are: 2000, 1920, 2048
        return not word and not before.lower().endswith("of ")
    counts_something = word.endswith("s") and not _NOT_PLURAL.fullmatch(word)
    return not counts_something or bool(_OPENS_SENTENCE.search(before))
