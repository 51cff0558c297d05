"""The times that a text names, in English or Chinese: "last week", "May 2023", "3月5日"."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from omni_recall.text.dates import vocabulary
from omni_recall.text.dates.years import is_year
from omni_recall.text.folding import simplified


class Period(NamedTuple):
    start: date
    end: date  # the first day after it
    yearly: bool = False  # no year was named: this is the latest that has begun, but any may do

    @property
    def days(self) -> int:
        return (self.end - self.start).days


class Mention(NamedTuple):
    period: Period
    span: tuple[int, int]


def mentions(text: str, today: date) -> list[Mention]:
    """In the order written. Where two readings overlap, the earlier rule wins."""
    text = simplified(text)
    if not _HINT.search(text):
        return []
    found: list[Mention] = []
    taken = bytearray(len(text))
    for pattern, read in _RULES:
        for match in pattern.finditer(text):
            start, end = match.span()
            if not any(taken[start:end]):
                with suppress(ValueError, OverflowError):  # "February 30" is no date
                    found.append(Mention(read(match, today), (start, end)))
                    taken[start:end] = b"\1" * (end - start)
    return sorted(found, key=lambda mention: mention.span)


def asked_period(query: str, today: date) -> tuple[Period | None, str]:
    """The period that a query is about, and the query without the words that name it."""
    query = unicodedata.normalize("NFKC", query)
    found = mentions(query, today)
    if not found:
        return None, query
    periods = [mention.period for mention in found]
    # In "between May 3 and May 9, 2023" the year is written once.
    if dated := [period for period in periods if not period.yearly]:
        periods = [_in_year(p, dated[-1].start.year) if p.yearly else p for p in periods]
    edges = [0, *(edge for mention in found for edge in mention.span), len(query)]
    rest = " ".join(query[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return Period(min(p.start for p in periods), max(p.end for p in periods), not dated), rest


def date_terms(period: Period) -> Iterator[str]:
    """Index terms for a period, finest first: its days if they are few, its months, its year."""
    if period.days <= _FEW_DAYS:
        yield from (f"@{period.start + timedelta(n):%m-%d}" for n in range(period.days))
    if period.days <= _FEW_MONTHS:
        starts = range(0, period.days, 7)
        yield from dict.fromkeys(f"@{period.start + timedelta(n):%m}" for n in starts)
    if not period.yearly:
        yield f"@{period.start.year}"


def finest_date_terms(period: Period) -> list[str]:
    found = list(date_terms(period))
    return [term for term in found if len(term) == len(found[0])]


_FEW_DAYS = 11
_FEW_MONTHS = 93
_VAGUE_COUNTS = {"couple": 2, "few": 3, "几": 3}
_COUNTS = vocabulary.COUNTS | _VAGUE_COUNTS
_UNITS = vocabulary.CHINESE_UNITS | {"周末": "weekend", "季度": "quarter"}
_STEPS = {"last": -1, "previous": -1, "past": -1, "this": 0, "next": 1}
_STEPS |= {"上上": -2, "上": -1, "这": 0, "本": 0, "下": 1, "下下": 2}
_STEPS |= {"大前": -3, "前": -2, "昨": -1, "去": -1, "今": 0, "明": 1, "后": 2, "大后": 3}
_DAYS_AHEAD = vocabulary.DAYS_AHEAD | {"last night": -1}
_PARTS = {"early": 0, "beginning": 0, "start": 0, "初": 0, "上旬": 0, "mid": 1, "middle": 1}
_PARTS |= {"中旬": 1, "late": 2, "end": 2, "底": 2, "末": 2, "下旬": 2}

Match = re.Match[str]


def _number(word: str) -> int:
    if word.isdecimal():
        return int(word)
    if word in _COUNTS:
        return _COUNTS[word]
    tens, _, ones = word.partition("十")
    return 10 * _COUNTS.get(tens, 1) + _COUNTS.get(ones, 0)


def _field(match: Match, name: str) -> str:
    return (match.groupdict().get(name) or "").lower()


def _in_year(period: Period, year: int) -> Period:
    start = period.start + relativedelta(year=year)
    return Period(start, start + timedelta(period.days))


def _span(start: date, *, days: int = 0, months: int = 0) -> Period:
    return Period(start, start + relativedelta(days=days, months=months))


def _unit_at(unit: str, steps: int, today: date) -> Period:
    """The calendar day, week, month and so on that lies `steps` from today's."""
    monday = today + timedelta(7 * steps - today.weekday())
    if unit == "day":
        return _span(today + timedelta(steps), days=1)
    if unit == "week":
        return _span(monday, days=7)
    if unit == "weekend":
        return _span(monday + timedelta(5), days=2)
    months = {"month": 1, "quarter": 3, "year": 12}[unit]
    first = date(today.year, today.month - (today.month - 1) % months, 1)
    return _span(first + relativedelta(months=steps * months), months=months)


def _part(period: Period, match: Match) -> Period:
    if not (part := _field(match, "part")):
        return period
    third = period.days // 3
    start = period.start + timedelta(_PARTS[part] * third)
    return Period(start, min(period.end, start + timedelta(third + 1)), period.yearly)


def _calendar(match: Match, today: date) -> Period:
    """A day, month, season or year, from whichever of those fields the rule has."""
    year, step, name, day, season = (
        _field(match, field) for field in ("year", "step", "month", "day", "season")
    )
    if season:
        month, months = vocabulary.SEASON_STARTS[season], 3
    elif not name:
        month, months = 1, 12
    elif name[:3] in vocabulary.SHORT_MONTHS:
        month, months = vocabulary.SHORT_MONTHS.index(name[:3]) + 1, 1
    else:
        month, months = _number(name), 1

    def in_year(number: int) -> Period:
        if day:
            return _span(date(number, month, _number(day)), days=1)
        return _span(date(number, month, 1), months=months)

    if year:
        return _part(in_year(int(year)), match)
    period = in_year(today.year)
    if step == "last":  # the latest that is over, where 去年 is the year before
        period = next(p for back in range(3) if (p := in_year(today.year - back)).end <= today)
    elif step:
        period = in_year(today.year + _STEPS[step])
    else:
        latest_begun = period if period.start <= today else in_year(today.year - 1)
        period = latest_begun._replace(yearly=True)
    return _part(period, match)


def _year_alone(match: Match, today: date) -> Period:
    if not is_year(match.string, *match.span("year"), today):
        raise ValueError("an amount")
    return _calendar(match, today)


def _numeric_date(match: Match, today: date) -> Period:
    if _VERSION_LEAD.search(match.string, max(0, match.start() - 12), match.start()):
        raise ValueError("a version")
    return _calendar(match, today)


def _from_named_day(match: Match, today: date) -> Period:
    days = _number(_field(match, "count")) * (7 if _field(match, "unit") == "week" else 1)
    days *= -1 if _field(match, "side") == "before" else 1
    return _unit_at("day", _DAYS_AHEAD[_field(match, "named")] + days, today)


def _relative(match: Match, today: date) -> Period:
    unit = _field(match, "unit") or "day"
    period = _unit_at(_UNITS.get(unit, unit), _STEPS[_field(match, "step")], today)
    if day := _field(match, "day"):
        return _span(period.start.replace(day=_number(day)), days=1)
    return _part(period, match)


def _named_day(match: Match, today: date) -> Period:
    return _unit_at("day", _DAYS_AHEAD.get(match[0].lower(), 0), today)


def _weekday(match: Match, today: date) -> Period:
    name, step = _field(match, "weekday"), _field(match, "step")
    if name.isascii():
        behind = (today.weekday() - vocabulary.WEEKDAYS.index(name)) % 7
        offset = {"last": -(behind or 7), "next": 7 - behind}.get(step, -behind)
        return _unit_at("day", offset, today)
    monday = _unit_at("week", _STEPS[step], today).start
    return _unit_at("day", min(vocabulary.CHINESE_WEEKDAYS.index(name), 6), monday)


def _ago(match: Match, today: date) -> Period:
    unit, count = _field(match, "unit"), _field(match, "count")
    unit = _UNITS.get(unit, unit)
    vague = count in _VAGUE_COUNTS
    earliest, latest = (5, 2) if vague else (_number(count), _number(count))
    return Period(_unit_at(unit, -earliest, today).start, _unit_at(unit, -latest, today).end)


def _trailing(match: Match, today: date) -> Period:
    unit, count = _field(match, "unit"), _number(_field(match, "count") or "1")
    days = {"day": 1, "week": 7, "month": 31, "year": 365}[_UNITS.get(unit, unit)]
    return Period(today - timedelta(count * days), today + timedelta(1))


_MONTH_NAMES = "|".join(f"{month[:3]}(?:{month[3:]})?" for month in vocabulary.MONTHS)
_MONTH = rf"(?P<month>{_MONTH_NAMES}|sept)\b"
_YEAR = f"(?P<year>{vocabulary.YEAR})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_PART = r"(?:(?P<part>early|mid|late|beginning|start|middle|end)(?: of |[- ]))?"
_COUNT = rf"(?P<count>\d{{1,3}}|an?|{'|'.join(vocabulary.NUMBER_WORDS)}|couple|few)"
_UNIT = f"(?P<unit>weekend|{vocabulary.UNIT})s?"
_NAMED_DAY = r"(?:day before )?yesterday|last night|today|tonight|(?:day after )?tomorrow"
_FROM_NAMED_DAY = r"(?P<side>after|from|before) (?P<named>yesterday|today|tomorrow)"
_VERSION_LEAD = re.compile(r"(?:\b(?:version|ver|v|build)[:.]? |[=>~]= ?|@)$", re.IGNORECASE)
_SEASON = r"(?P<season>spring|summer|fall|autumn|winter)"
_ZH_DIGIT = f"[{vocabulary.CHINESE_NUMERALS[:9]}]"
_ZH_NUMBER = rf"(?:\d\d?|[一二三]?十{_ZH_DIGIT}?|{_ZH_DIGIT})"
_ZH_WEEKDAY = f"(?P<weekday>[{vocabulary.CHINESE_WEEKDAYS}])"
_ZH_YEAR = rf"(?:{_YEAR} ?|(?P<step>[前去今明]))年"
_ZH_DAY = rf"(?P<day>{_ZH_NUMBER}) ?[日号]"
_ZH_PART = r"(?P<part>[初底末]|[上中下]旬)"
_ZH_STEP = r"(?<![早晚马以一])(?P<step>上上|下下|[上这本下])个?"
_ZH_COUNT = rf"(?P<count>\d{{3}}|{_ZH_NUMBER}|[两几]) ?个?(?P<unit>天|周|星期|礼拜|月|年)"

_ENGLISH: list[tuple[str, Callable[[Match, date], Period]]] = [
    (rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:T\d\d)?", _numeric_date),
    (r"(?P<month>0?[1-9]|1[012])/(?P<day>\d\d?)/" + _YEAR, _calendar),
    (r"(?P<day>\d\d?)[/.](?P<month>\d\d?)[/.]" + _YEAR, _calendar),
    (rf"{_YEAR}-(?P<month>0\d|1[012])(?!-)", _numeric_date),
    (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _calendar),
    (rf"{_MONTH}\.? (?:the )?{_DAY}(?:,? ?{_YEAR})?", _calendar),
    (rf"{_PART}{_MONTH},? (?:of )?{_YEAR}", _calendar),
    (rf"{_SEASON},? (?:of )?{_YEAR}", _calendar),
    (rf"(?P<step>last|this|next) {_SEASON}", _calendar),
    # "May" and "March" are also verbs and names, so a month alone needs a word that leads to it.
    (rf"(?:(?P<step>last)|in|during|of|since|from|(?=early|mid|late)) ?{_PART}{_MONTH}", _calendar),
    (rf"(?:in|during|over) (?:the )?{_SEASON}(?! boot)", _calendar),
    (rf"(?:in|during|of|since|year|(?=early|mid|late)) ?{_PART}{_YEAR}", _year_alone),
    (rf"{_COUNT} (?P<unit>day|week)s? {_FROM_NAMED_DAY}", _from_named_day),
    (rf"(?:last|past) {_COUNT} (?:of )?(?P<unit>{vocabulary.UNIT})s", _trailing),
    (r"(?:past|the last) (?P<unit>week|month|year)(?! of)", _trailing),
    (rf"{_COUNT} (?:of )?{_UNIT} (?:ago|back)", _ago),
    (r"(?P<step>last|this|next) (?P<unit>weekend|week|month|quarter|year)(?! of)", _relative),
    (f"(?P<step>last|next) (?P<weekday>{vocabulary.WEEKDAY})", _weekday),
    (rf"{_NAMED_DAY}|this (?:morning|afternoon|evening)", _named_day),
]
_CHINESE: list[tuple[str, Callable[[Match, date], Period]]] = [
    (rf"(?:最近|过去|近|这) ?{_ZH_COUNT}", _trailing),
    (rf"(?<!\d){_ZH_COUNT}[之以]?前(?<!\d月前)", _ago),
    (r"前(?P<count>[两几])个?(?P<unit>天|周|月)", _trailing),
    (rf"{_ZH_STEP}(?:周|星期|礼拜){_ZH_WEEKDAY}(?![起共些直])", _weekday),
    (rf"{_ZH_STEP}(?P<unit>月)(?:{_ZH_DAY}|{_ZH_PART})?", _relative),
    (rf"{_ZH_STEP}(?P<unit>周末|周|星期|礼拜|季度)", _relative),
    (rf"(?:{_ZH_YEAR})? ?(?P<month>{_ZH_NUMBER}) ?月份? ?(?:{_ZH_DAY}|{_ZH_PART})?", _calendar),
    (rf"{_ZH_YEAR}(?:的?(?P<season>[春夏秋冬])[天季]|(?P<part>[初底末]))?", _calendar),
    (
        r"(?<![以之然最目提说证])(?P<step>大[前后]|[前昨今明后])(?:天|(?<=[昨今明])[日晚早])",
        _relative,
    ),
]
_RULES = [
    # Chinese may touch a date, so these edges stand in for \b.
    *((re.compile(rf"(?<![\w./-])(?:{rule})(?!\w)", re.I | re.A), read) for rule, read in _ENGLISH),
    *((re.compile(rule), read) for rule, read in _CHINESE),
]
# Most texts name no time, and one pass says so.
_HINT = re.compile(
    rf"{vocabulary.YEAR}|[天日晚早周期拜月年季]|\b(?:{'|'.join(vocabulary.SHORT_MONTHS)}"
    r"|last|past|this|next|ago|back|yester|to[dnm]|spring|summer|fall|autumn|winter)",
    re.IGNORECASE | re.ASCII,
)
