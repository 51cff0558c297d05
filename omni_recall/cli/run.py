"""Runs one command line, in this process or the resident one, with the same output and status."""

import orjson

from omni_recall.api.connections import Connections
from omni_recall.cli import help
from omni_recall.cli.commands import COMMANDS
from omni_recall.cli.parsing import HelpWanted, parse, suggestion
from omni_recall.cli.table import Command, Reply
from omni_recall.errors import UsageError
from omni_recall.records import Origin
from omni_recall.resident.call import Call
from omni_recall.resident.console import Console


def run_alone(arguments: list[str], console: Console) -> int:
    connections = Connections()
    try:
        return run(arguments, console, connections)
    finally:
        connections.close()


def run(arguments: list[str], console: Console, connections: Connections) -> int:
    call = Call(console, connections, Origin.SHELL)
    return call.run(lambda: _print(_dispatch(arguments, call), call))


def _print(reply: Reply | None, call: Call) -> int:
    call.end_progress()
    if reply is None:
        return 0
    text = reply.text
    if call.json or text is None:
        indent = orjson.OPT_INDENT_2 if call.console.interactive_output else None
        text = orjson.dumps(reply.data, option=indent).decode()
    if text:
        call.print(f"{text}\n")
    return reply.status


def _dispatch(arguments: list[str], call: Call) -> Reply | None:
    if arguments[:1] == ["--version"]:
        from importlib.metadata import version

        return Reply(None, f"omni-recall {version('omni-recall')}")
    if not arguments or arguments[0] in ("help", "--help", "-h"):
        topic = _find(arguments[1:])[0] if arguments[1:] else None
        return Reply(None, help.details(topic) if topic else help.overview(COMMANDS.values()))
    if arguments[0] == "capsule" and arguments[1:] in (["--help"], ["-h"]):
        return Reply(None, "\n\n".join(help.details(COMMANDS[n]) for n in _members("capsule")))
    command, words = _find(arguments)
    try:
        values = parse(command, words, call.read_text)
    except HelpWanted:
        return Reply(None, help.details(command))
    except UsageError as error:
        raise UsageError(f"{error}\nUsage: {help.usage(command)}") from None
    call.json = values.pop("json", False)
    return command.handler(call, **values)


def _find(arguments: list[str]) -> tuple[Command, list[str]]:
    for length in (1, 2):
        if command := COMMANDS.get(" ".join(arguments[:length])):
            return command, arguments[length:]
    name = arguments[0][:40]
    if members := _members(name):
        raise UsageError(f"Use one of: {', '.join(members)}.")
    close = suggestion(name, {known.split()[0] for known in COMMANDS})
    raise UsageError(f"{name!r} is not a command.{close} `omni-recall --help` lists them.")


def _members(group: str) -> list[str]:
    return [name for name in COMMANDS if name.startswith(f"{group} ")]
