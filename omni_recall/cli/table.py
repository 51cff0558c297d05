"""How a command is declared. Its handler's signature gives its arguments, so mypy checks them
against the API, and the parser, the help and the reference cannot disagree with it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from types import UnionType
from typing import Annotated, Any, Literal, Unpack, get_args, get_origin

from omni_recall.errors import UsageError
from omni_recall.validation import comma_separated


@dataclass(frozen=True, slots=True)
class Argument:
    """Annotates a handler's parameter, or a field of its `**options`. It is passed only when
    given, so the API's defaults hold."""

    help: str
    # required, optional and many are positional, and an optional one also has a flag.
    kind: Literal["required", "optional", "many", "option", "switch"] = "optional"
    stdin: bool = False  # `-` reads the value from stdin
    path: bool = False  # kept byte for byte, as a file's name must be
    literal: bool = False  # `none` is a value like any other
    # These two follow from the parameter.
    name: str = ""
    convert: Callable[[str], Any] = str

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"


@dataclass(frozen=True, slots=True)
class Reply:
    """`data` is the result under --json, and also without it when there is no `text`."""

    data: Any
    text: str | None = None
    status: int = 0


Handler = Callable[..., Reply | None]  # None: it wrote its own output


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    summary: str
    example: str
    arguments: tuple[Argument, ...]
    handler: Handler


def command(name: str, summary: str, example: str = "") -> Callable[[Handler], Command]:
    return lambda handler: Command(name, summary, example, tuple(_arguments(handler)), handler)


def _arguments(declaration: object) -> Iterator[Argument]:
    for name, hint in declaration.__annotations__.items():
        if get_origin(hint) is Unpack:
            yield from _arguments(*get_args(hint))
        elif get_origin(hint) is Annotated:
            kind, argument = get_args(hint)
            if isinstance(kind, UnionType) and argument.kind != "required":
                kind = get_args(kind)[0]  # its None stands for "not given"
            yield replace(argument, name=name, convert=_CONVERTERS[kind])


def number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise UsageError("must be a number")


def whole(text: str) -> int:
    if not (value := number(text)).is_integer():
        raise UsageError("must be a whole number")
    return int(value)


def truth(text: str) -> bool:
    if text.lower() not in ("true", "false", "yes", "no", "1", "0"):
        raise UsageError("must be true or false")
    return text.lower() in ("true", "yes", "1")


_CONVERTERS: dict[object, Callable[[str], Any]] = {
    str: str,
    str | None: lambda text: None if text.lower() == "none" else text,
    float: number,
    int: whole,
    bool: truth,
    list[str]: comma_separated,
}

JSON = Argument("print the result as JSON", "switch", name="json")
Content = Annotated[str, Argument("the text, or - to read it from stdin", "required", stdin=True)]
Id = Annotated[str, Argument("an id as printed", "required")]
Encoding = Annotated[str, Argument("the file's encoding, if not UTF-8 or marked", "option")]
WriteScope = Annotated[str, Argument("global (the default), project, or a name", "option")]
ReadScope = Annotated[str, Argument("all, global or a name (global and this project)", "option")]
OfKind = Annotated[str, Argument("only note, conversation or document (all three)", "option")]
DryRun = Annotated[bool, Argument("show what would happen, and change nothing", "switch")]
Deep = Annotated[
    bool, Argument("rerank with a cross-encoder: slower, and more often right", "switch")
]
KeepText = Annotated[bool, Argument("store as it is what only looks secret or private", "switch")]
