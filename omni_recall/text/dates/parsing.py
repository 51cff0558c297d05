"""Dates as people type them. One without a zone is local."""

import re
from datetime import datetime, time, timedelta

from dateutil import parser
from dateutil.relativedelta import relativedelta

from omni_recall.errors import InputError
from omni_recall.text.dates.timestamps import from_epoch, local_if_zoneless
from omni_recall.text.dates.vocabulary import CHINESE_UNITS, COUNTS, WEEKDAY

_OTHER_SPELLINGS = {
    "minute": "min mins 分钟",
    "hour": "h hr hrs 小时 个小时",
    "day": "d",
    "week": "w wk 个星期",
    "month": "m mo 个月",
    "year": "y yr",
}
_UNIT_BY_WORD = CHINESE_UNITS | {
    word: unit
    for unit, others in _OTHER_SPELLINGS.items()
    for word in (unit, f"{unit}s", *others.split())
}
_COUNTS = COUNTS | {"next": 1, "下": 1, "明": 1, "后": 2}
_SPAN = re.compile(
    rf"(?:in |\+)?(\d{{1,5}}|{'|'.join(_COUNTS)}) ?({'|'.join(_UNIT_BY_WORD)})"
    r"(?: from now| later|[以之]?后)?"
)
_ALIASES = {"tomorrow": "1 day", "半年": "6个月", "半年后": "6个月"}
_CHINESE_DATE = re.compile(r"(?:(\d{4})\s*年\s*)?(\d{1,2})\s*月\s*(?:(\d{1,2})\s*[日号]?)?")
_EPOCH_DIGITS = re.compile(r"\d{9,13}(\.\d+)?")
_EXAMPLE = "Write it as 2031-05-17, or as 2031-05-17T09:30:00+08:00."


def parse_future(text: str, now: datetime) -> datetime:
    """A date, or a span such as "30d", "in 2 weeks", "next year" or "三个月后"."""
    typed = " ".join(text.lower().split())
    typed = f"{typed} days" if typed.isdecimal() and len(typed) < 4 else _ALIASES.get(typed, typed)
    try:
        if (span := _SPAN.fullmatch(typed)) and not re.fullmatch(r"\d{4}年|\d+月", typed):
            count = _COUNTS.get(span[1]) or int(span[1])
            unit = _UNIT_BY_WORD[span[2]]
            return now + relativedelta(**{f"{unit}s": count})  # type: ignore[arg-type]
    except ValueError, OverflowError:
        raise InputError(f"{text!r} is too far away. {_EXAMPLE}") from None
    today = datetime.combine(now.date(), time())
    if weekday := re.fullmatch(f"(?:next )?({WEEKDAY})", typed):
        return _parse(weekday[1], today + timedelta(days=1))
    moment = parse_moment(text, today.replace(month=1, day=1))
    # "March 5" is the next one.
    return moment if moment > now else parse_moment(text, datetime(now.year + 1, 1, 1))


def parse_moment(value: str | float, default: datetime | None = None) -> datetime:
    """`default` fills in what the text leaves out; without one, it must name its year."""
    text = str(value).strip()
    if _EPOCH_DIGITS.fullmatch(text):
        return from_epoch(float(text))
    try:
        return _usable(datetime.fromisoformat(text))
    except ValueError, OverflowError:
        moment = _parse(text, default or datetime(2000, 1, 1))
    if not default and moment != _parse(text, datetime(2004, 1, 1)):
        raise InputError(f"The date {text!r} has no year. {_EXAMPLE}")
    return moment


def _parse(text: str, default: datetime) -> datetime:
    def western(date: re.Match[str]) -> str:
        month = datetime(2000, int(date[2]), 1).strftime("%b")
        return f"{month} {date[3] or 1} {date[1] or ''} "

    try:
        plain = _CHINESE_DATE.sub(western, text[:100]).replace("年", "")
        moment = parser.parse(plain, default=default, tzinfos=_zone)
        if not re.match(r"\d{4}", plain) and moment != parser.parse(
            plain, default=default, dayfirst=True, tzinfos=_zone
        ):
            raise InputError(f"The date {text!r} could put the day or the month first. {_EXAMPLE}")
        return _usable(moment)
    except ValueError, OverflowError:
        raise InputError(f"{text[:100]!r} is not a date. {_EXAMPLE}") from None


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise InputError(f"The zone {name} means different things in different places. {_EXAMPLE}")
    return offset


def _usable(moment: datetime) -> datetime:
    if not 1000 <= moment.year < 9999:
        raise ValueError
    return local_if_zoneless(moment)
