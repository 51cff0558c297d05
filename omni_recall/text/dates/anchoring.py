"""Ties "tomorrow" and "next week" to the day they were said."""

from datetime import date, datetime, timedelta

from omni_recall.text.dates.vocabulary import CHINESE_WEEKDAY, DAYS_AHEAD, MONTH, UNIT, WEEKDAY
from omni_recall.text.folding import simplified
from omni_recall.text.patterns import any_of

_NAMED_DAY = any_of(
    *(rf"\b{day}\b(?!'s)" if day.isascii() else rf"(?<![之以然目]){day}" for day in DAYS_AHEAD)
)
# People disagree on which day "next Friday" is, so these get the day of speaking instead.
_VAGUE = any_of(
    r"\b(?:next|last|this|end of(?: the)?) (?:week|weekend|month|year|quarter|sprint)\b",
    rf"(?<!every )\b{WEEKDAY}\b|\bthe \d\d?(?:st|nd|rd|th)\b",
    rf"\bin \w+ {UNIT}s\b|\bago\b|\b(?:today|tomorrow|yesterday)'s",
    rf"\b(?:by|until|in|before) {MONTH}\b(?! \d{{4}})",
    rf"[上下本这]个?(?:周|星期|月|季度)|(?<!每){CHINESE_WEEKDAY}|[今明去]年|[月年]底",
    r"[天周月年][之以]?[前后]",
)


def local_day(time: datetime) -> date:
    # Agents log in UTC, but the speaker meant the day on this machine's clock.
    return (time if time.utcoffset() else time.astimezone()).date()


def anchored(text: str, time: datetime | None, said_on: str) -> str:
    """`said_on` is a template for the text and its day, for a time too vague to work out."""
    if time is None:
        return text
    today = local_day(time)
    folded = simplified(text)  # one for one, so its places are the text's
    dated = text
    for day in reversed(list(_NAMED_DAY.finditer(folded))):
        dated = dated[: day.end()] + _date_of(day[0], today) + dated[day.end() :]
    return said_on.format(dated, today) if _VAGUE.search(folded) else dated


def _date_of(day: str, today: date) -> str:
    meant = today + timedelta(days=DAYS_AHEAD[day.lower()])
    return f" ({meant})" if day.isascii() else f"（{meant}）"
