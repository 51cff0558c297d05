import inspect
import shlex
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni_recall.cli import help
from omni_recall.cli.commands import COMMANDS
from omni_recall.cli.parsing import HelpWanted, parse
from omni_recall.errors import InputError, UsageError
from omni_recall.text.dates.parsing import parse_future, parse_moment

FLAGS = sorted({argument.flag for command in COMMANDS.values() for argument in command.arguments})
WORDS = st.text() | st.sampled_from(
    [*FLAGS, "--", "-", "none", "5", "0.5", "nan", "1e999", "--limit=2"]
)
NOW = datetime(2030, 6, 15, 12, tzinfo=UTC)


def parsed(line):
    name, *words = shlex.split(line)
    return parse(COMMANDS[name], words, lambda: "stdin")


def test_positions_flags_and_none_agree():
    expected = {"query": "q", "limit": 5, "threshold": 0.7}
    assert parsed("fetch q none 5 None .7") == expected
    assert parsed("fetch --limit=5 q --threshold 0.7 --days none") == expected
    assert parsed("fetch-profile q none 0.7 5") == expected
    for line in ("9 none true", "--sensitive 9", "9 --sensitive true", "--sensitive --days 9"):
        assert parsed(f"fetch-full-context {line}") == {"days": 9, "sensitive": True}
    assert parsed('store x --merge-ids ""')["merge_ids"] == []


@pytest.mark.parametrize(
    "line", ["fetch q 1 2 --limit 3", "fetch q --limit", "get a b", "fetch q 1 2.5"]
)
def test_wrong_usage(line):
    with pytest.raises(UsageError):
        parsed(line)


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_each_commands_help_has_an_example_that_parses(command):
    assert f"Example:\n  omni-recall {command.name}" in help.details(command)
    parse(command, shlex.split(command.example.partition(" < ")[0]), lambda: "")


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_handler_needs_just_the_arguments_that_the_parser_requires(command):
    _, *parameters = inspect.signature(command.handler).parameters.values()
    needed = [p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    assert needed == [a.name for a in command.arguments if a.kind in ("required", "many")]


@settings(derandomize=True, max_examples=500)
@given(st.sampled_from(sorted(COMMANDS)), st.lists(WORDS, max_size=7))
def test_any_words_parse_to_known_names_or_are_wrong_usage(name, words):
    with suppress(UsageError, HelpWanted):
        values = parse(COMMANDS[name], words, lambda: "stdin")
        assert set(values) <= {"json", *(argument.name for argument in COMMANDS[name].arguments)}


@settings(derandomize=True)
@given(WORDS.filter(lambda word: word != "-" and not word.startswith("\ufeff")))
def test_any_text_after_the_double_dash_is_the_content(text):
    assert parse(COMMANDS["sync"], ["--", text], lambda: "") == {"content": text}


@pytest.mark.parametrize(
    ("typed", "date"),
    [
        ("2031-05-17", "2031-05-17"),
        ("2031/5/7", "2031-05-07"),
        ("17 May 2031", "2031-05-17"),
        ("25/12/2030", "2030-12-25"),
        ("March 5", "2031-03-05"),
        ("2031年5月17日", "2031-05-17"),
        ("12月1号", "2030-12-01"),
        ("tomorrow", "2030-06-16"),
        ("后天", "2030-06-17"),
        ("30d", "2030-07-15"),
        ("30", "2030-07-15"),
        ("in 2 Weeks", "2030-06-29"),
        ("next friday", "2030-06-21"),
        ("next year", "2031-06-15"),
        ("三个月后", "2030-09-15"),
    ],
)
def test_dates_as_people_type_them(typed, date):
    assert parse_future(typed, NOW).date().isoformat() == date


@pytest.mark.parametrize(
    "typed",
    [
        "2023-05-08T13:56:00Z",
        "2023-05-08 21:56+08:00",
        "Mon, 08 May 2023 13:56:00 GMT",
        1683554160,
        1683554160000,
    ],
)
def test_spellings_of_one_moment(typed):
    assert parse_moment(typed) == datetime(2023, 5, 8, 13, 56, tzinfo=UTC)


@pytest.mark.parametrize(
    "typed", ["01/02/2024", "May 8", "2023-05-08 10:00 CST", "soon", "0001-01-01"]
)
def test_an_ambiguous_moment_is_refused(typed):
    with pytest.raises(InputError):
        parse_moment(typed)


@settings(derandomize=True, max_examples=300)
@given(st.text("0123456789-/:. +TZdmy年月日后", max_size=24))
def test_any_date_text_is_read_or_refused(typed):
    with suppress(InputError):
        assert parse_future(typed, NOW).tzinfo
