from datetime import date, timedelta
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni_recall.text.dates.periods import (
    Mention,
    Period,
    asked_period,
    date_terms,
    finest_date_terms,
    mentions,
)

TODAY = date(2025, 6, 18)  # a Wednesday


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        ("what broke yesterday", "2025-06-17", "2025-06-17"),
        ("the day before yesterday", "2025-06-16", "2025-06-16"),
        ("notes from last week", "2025-06-09", "2025-06-15"),
        ("last weekend", "2025-06-14", "2025-06-15"),
        ("last Friday", "2025-06-13", "2025-06-13"),
        ("last month", "2025-05-01", "2025-05-31"),
        ("last quarter", "2025-01-01", "2025-03-31"),
        ("last summer", "2024-06-01", "2024-08-31"),
        ("two weeks ago", "2025-06-02", "2025-06-08"),
        ("in the past 3 days", "2025-06-15", "2025-06-18"),
        ("in May 2023", "2023-05-01", "2023-05-31"),
        ("the last week of August 2023", "2023-08-01", "2023-08-31"),
        ("early March 2024", "2024-03-01", "2024-03-11"),
        ("on 16 June, 2023", "2023-06-16", "2023-06-16"),
        ("on May 3rd, 2023", "2023-05-03", "2023-05-03"),
        ("between May 3 and May 9, 2023", "2023-05-03", "2023-05-09"),
        ("2024-02-29", "2024-02-29", "2024-02-29"),
        ("on 29.12.2023", "2023-12-29", "2023-12-29"),
        ("on 12/29/2023", "2023-12-29", "2023-12-29"),
        ("in 2022", "2022-01-01", "2022-12-31"),
        ("in 2019 we moved", "2019-01-01", "2019-12-31"),
        ("In 2019 prices rose", "2019-01-01", "2019-12-31"),
        ("what I did in 2019 was wrong", "2019-01-01", "2019-12-31"),
        ("born in 2000 in Paris", "2000-01-01", "2000-12-31"),
        ("the best film of 2021", "2021-01-01", "2021-12-31"),
        ("the first half of 2000", "2000-01-01", "2000-12-31"),
        ("the summer of 2023", "2023-06-01", "2023-08-31"),
        ("the day after tomorrow", "2025-06-20", "2025-06-20"),
        ("a week from tomorrow", "2025-06-26", "2025-06-26"),
        ("two days before yesterday", "2025-06-15", "2025-06-15"),
        ("大后天", "2025-06-21", "2025-06-21"),
        ("上個禮拜", "2025-06-09", "2025-06-15"),
        ("in October", "2024-10-01", "2024-10-31"),
        ("昨天吃了什么", "2025-06-17", "2025-06-17"),
        ("前天", "2025-06-16", "2025-06-16"),
        ("上个月买了什么", "2025-05-01", "2025-05-31"),
        ("上个月15号", "2025-05-15", "2025-05-15"),
        ("上周三的会", "2025-06-11", "2025-06-11"),
        ("上上周", "2025-06-02", "2025-06-08"),
        ("上周一共跑了多远", "2025-06-09", "2025-06-15"),
        ("三天前", "2025-06-15", "2025-06-15"),
        ("两个月前", "2025-04-01", "2025-04-30"),
        ("最近一周", "2025-06-11", "2025-06-18"),
        ("3月5日", "2025-03-05", "2025-03-05"),
        ("３月５日", "2025-03-05", "2025-03-05"),
        ("十二月二十五号", "2024-12-25", "2024-12-25"),
        ("2023年5月", "2023-05-01", "2023-05-31"),
        ("去年夏天", "2024-06-01", "2024-08-31"),
        ("去年3月", "2024-03-01", "2024-03-31"),
        ("今年5月底", "2025-05-21", "2025-05-31"),
        ("在2024-03-05那天", "2024-03-05", "2024-03-05"),
    ],
)
def test_a_query_names_a_period(query, first, last):
    period, _ = asked_period(query, TODAY)
    assert (str(period.start), str(period.end - timedelta(1))) == (first, last)


@pytest.mark.parametrize(
    "query",
    [
        "may I deploy",
        "ask April about it",
        "DEC-0054",
        "CVE-2024-3094",
        "port 2023",
        "timeout of 2000 ms",
        "the timeout of 2000",
        "a backlog of 2015",
        "the batch size of 2010",
        "in 2048 bytes",
        "In 2000 rows it failed",
        "done in 1987 ms",
        "done in 1987.5s",
        "in 2000-3000 ms",
        "in 2016-byte blocks",
        "since 2000 rows",
        "found in 2013 files",
        "in 2000 small files",
        "out of 2019",
        "a window of 1920 x 1080",
        "version 2024",
        "version 2024.1.5",
        "certifi==2024.8.30",
        "beans in Spring Boot",
        "February 30",
        "version 1.2.3",
        "晚上周末",
        "三个月的试用期",
        "以前天天跑步",
        "然后天气变了",
    ],
)
def test_other_words_are_not_dates(query):
    assert asked_period(query, TODAY) == (None, query)


def test_the_date_is_taken_out_of_the_query():
    assert asked_period("dinner on May 3, 2023?", TODAY)[1].split() == ["dinner", "on", "?"]


def test_only_a_date_without_a_year_recurs():
    assert asked_period("3月5日", TODAY)[0].yearly
    assert not asked_period("今年3月5日", TODAY)[0].yearly


def test_a_text_and_a_query_meet_in_their_date_terms():
    (said,) = mentions("we went yesterday", date(2023, 5, 4))
    for query in ("May 3, 2023", "2023年5月", "in 2023"):
        assert set(finest_date_terms(asked_period(query, TODAY)[0])) <= set(date_terms(said.period))


@settings(derandomize=True, max_examples=100)
@given(st.dates(date(1950, 1, 1), date(2090, 1, 1)))
def test_a_written_day_reads_back(day):
    for text in (
        f"{day}",
        f"{day:%B} {day.day}, {day.year}",
        f"{day.year}年{day.month}月{day.day}日",
    ):
        period, _ = asked_period(text, TODAY)
        assert (period.start, period.days) == (day, 1)


PIECES = "last|past|in|of|Feb|May|29|31|0|999|2024|ago|years|week|end|ſ|İ| |-|/"
PIECES += "|年|月|日|十|上|前|几|底|周|末"


NOISE = st.builds(
    str.join, st.sampled_from(["", " "]), st.lists(st.sampled_from(PIECES.split("|")))
)


@settings(derandomize=True, max_examples=400)
@given(NOISE, NOISE, st.dates())
def test_a_date_is_found_among_any_fragments_of_others(before, after, today):
    text, day = f"{before}; 2024-02-29 party; {after}", date(2024, 2, 29)
    found = mentions(text, today)
    start = len(before) + 2
    assert Mention(Period(day, day + timedelta(1)), (start, start + 10)) in found
    assert all(one.span[1] <= other.span[0] for one, other in pairwise(found))
    assert all(each.period.days > 0 and finest_date_terms(each.period) for each in found)

    period, rest = asked_period(text, today)
    assert period.start <= day < period.end
    assert "party" in rest and "-02-" not in rest
