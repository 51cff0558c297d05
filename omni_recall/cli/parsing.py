"""Positional parsing in which only a command's own flags are flags."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

from omni_recall.cli.table import JSON, Argument, Command, truth
from omni_recall.errors import InputError, UsageError
from omni_recall.files import decode

_HELP = ("--help", "-h")
_FLAG_LIKE = re.compile(r"--[a-z][a-z-]*(=\S*)?")


class HelpWanted(Exception):
    pass


def parse(command: Command, words: list[str], read_stdin: Callable[[], str]) -> dict[str, Any]:
    required = [argument for argument in command.arguments if argument.kind == "required"]
    given, loose = _split(command, words, spaced_values=True)
    if len(loose) < len(required):  # then "--limit=5 is too low" was the text itself
        given, loose = _split(command, words, spaced_values=False)
    values: dict[str, Any] = {}
    for argument in command.arguments:
        if argument.kind == "many":
            values[argument.name] = [_text(word) for word, _ in loose]
            loose = []
        elif argument.kind in ("required", "optional") and loose:
            (word, literal), *loose = loose
            if argument.kind == "optional":
                if not literal and not argument.stdin:
                    _refuse_unknown_flag(command, word)
                if word.lower() == "none" and not argument.literal:
                    continue
            if argument in given:
                raise UsageError(
                    f"{argument.name} is given twice: by position and as {argument.flag}."
                )
            given[argument] = word
        elif argument.kind == "required":
            raise UsageError(f"{argument.name.upper()} is missing.")
    if loose:
        _refuse_unknown_flag(command, loose[0][0])
        raise UsageError("There are too many arguments. Put quotes around text that has spaces.")
    for argument, word in given.items():
        values[argument.name] = _value(argument, word, read_stdin)
    return values


def suggestion(word: str, choices: Iterable[str]) -> str:
    close = get_close_matches(word.lower(), list(choices), n=1)
    return f" Did you mean {close[0]}?" if close else ""


def _split(
    command: Command, words: list[str], spaced_values: bool
) -> tuple[dict[Argument, str], list[tuple[str, bool]]]:
    """The flags' values, and the other words, each with whether it came after `--`."""
    flags = _flags(command)
    given: dict[Argument, str] = {}
    loose: list[tuple[str, bool]] = []
    remaining = deque(words)
    while remaining:
        word = remaining.popleft()
        name, equals, value = word.partition("=")
        argument = flags.get(name)
        if word == "--":
            return given, loose + [(rest, True) for rest in remaining]
        if word in _HELP:
            raise HelpWanted
        if argument and argument.kind == "switch" and not equals:
            given[argument] = ""
        elif argument and argument.kind != "switch" and (spaced_values or " " not in word):
            if not equals and argument.convert is truth:
                value = remaining.popleft() if remaining and remaining[0].isalpha() else "true"
            elif not equals and not remaining:
                raise UsageError(f"{name} needs a value.")
            elif not equals:
                value = remaining.popleft()
            if value.lower() != "none" or argument.stdin or argument.literal:
                given[argument] = value
        else:
            loose.append((word, False))
    return given, loose


def _flags(command: Command) -> dict[str, Argument]:
    flagged = (a for a in (*command.arguments, JSON) if a.kind not in ("required", "many"))
    return {argument.flag: argument for argument in flagged}


def _refuse_unknown_flag(command: Command, word: str) -> None:
    """A mistyped flag must not quietly become a source or a category."""
    if _FLAG_LIKE.fullmatch(word):
        name = word.partition("=")[0]
        raise UsageError(f"{command.name} has no flag {name}.{suggestion(name, _flags(command))}")


def _value(argument: Argument, word: str, read_stdin: Callable[[], str]) -> Any:
    if argument.kind == "switch":
        return True
    if argument.stdin and word == "-":
        return read_stdin()
    word = word if argument.path else _text(word)
    try:
        return argument.convert(word)
    except UsageError as error:
        raise UsageError(f"{argument.name} {error}, not {word[:40]!r}.") from None


def _text(word: str) -> str:
    """Arguments are UTF-8 whatever the locale took them for."""
    try:
        raw = word.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raw = word.encode(errors="surrogatepass")
    try:
        return decode(raw, "An argument", "utf-8", fix="Set the terminal to UTF-8.")
    except InputError as error:
        raise UsageError(str(error)) from None
