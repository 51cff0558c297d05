"""Ties "tomorrow" and "next week" to the day they were said."""

import re
from datetime import date, datetime, timedelta

from omni_recall.text.patterns import any_of

_DAYS_AHEAD = {
    "day before yesterday": -2,
    "yesterday": -1,
    "today": 0,
    "tonight": 0,
    "tomorrow": 1,
    "day after tomorrow": 2,
    "大前天": -3,
    "前天": -2,
    "昨天": -1,
    "昨晚": -1,
    "今天": 0,
    "今晚": 0,
    "明天": 1,
    "明早": 1,
    "明晚": 1,
    "后天": 2,
    "大后天": 3,
}
_NAMED_DAY = any_of(
    *(rf"\b{day}\b(?!'s)" if day.isascii() else rf"(?<![之以然目]){day}" for day in _DAYS_AHEAD)
)
# People disagree on which day "next Friday" is, so these get the day of speaking instead.
_VAGUE = any_of(
    r"\b(?:next|last|this|end of(?: the)?) (?:week|weekend|month|year|quarter|sprint)\b",
    r"(?<!every )\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b|\bthe \d\d?(?:st|nd|rd|th)\b",
    r"\bin \w+ (?:days|weeks|months|years)\b|\bago\b|\b(?:today|tomorrow|yesterday)'s",
    r"\b(?:by|until|in|before) (?:january|february|march|april|may|june|july|august|september"
    r"|october|november|december)\b(?! \d{4})",
    r"[上下本这]个?(?:周|星期|月|季度)|(?<!每)(?:周|星期)[一二三四五六日天末]|[今明去]年|[月年]底",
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
    dated = _NAMED_DAY.sub(lambda day: _with_date(day, today), text)
    return said_on.format(dated, today) if _VAGUE.search(text) else dated


def _with_date(day: re.Match[str], today: date) -> str:
    meant = today + timedelta(days=_DAYS_AHEAD[day[0].lower()])
    return f"{day[0]} ({meant})" if day[0].isascii() else f"{day[0]}（{meant}）"
