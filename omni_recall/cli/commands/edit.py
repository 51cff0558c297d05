"""Commands that take an id, from any store."""

from typing import Any

from omni_recall.cli.call import Call
from omni_recall.cli.output import brief, done
from omni_recall.cli.table import CONTENT, ID, READ_SCOPE, Argument, Reply, command, whole

_IDS = Argument("ids", "ids as printed, or vault keys", "many")
_DOCUMENT = Argument("document", "take the whole document that a chunk belongs to", "switch")
_EXAMPLE = "m-3f2a9c41d07be655"


@command("get", "Show one row", _EXAMPLE, ID)
def get(call: Call, id: str) -> Reply:
    return Reply(call.memory.get(id))


@command(
    "update", "Reword a row, keeping its history", f'{_EXAMPLE} "The port is 8082"', ID, CONTENT
)
def update(call: Call, id: str, content: str) -> Reply:
    outcome = call.memory.update(id, content)
    return Reply(outcome, f"SUCCESS: updated {outcome['id']}")


@command("history", "Show a row's earlier wordings and what it replaced", _EXAMPLE, ID)
def history(call: Call, id: str) -> Reply:
    return Reply(call.memory.history(id))


@command(
    "forget",
    "Hide rows, or erase them for good",
    _EXAMPLE,
    _IDS,
    Argument("purge", "erase, with history and index entries", "switch"),
    _DOCUMENT,
)
def forget(call: Call, ids: list[str], purge: bool = False, document: bool = False) -> Reply:
    gone = call.memory.forget(*ids, purge=purge, document=document)
    return done("purged" if purge else "forgot", gone)


@command(
    "recover",
    "Bring rows back, or list those that can be",
    _EXAMPLE,
    _IDS,
    _DOCUMENT,
    Argument("limit", "list at most so many", "option", whole),
    READ_SCOPE,
)
def recover(call: Call, ids: list[str], document: bool = False, **listing: Any) -> Reply:
    if not ids:
        items = call.memory.recoverable(**listing)
        if not items:
            call.notice("There is nothing to recover.")
        lines = (f"{i['id']} ({i['state']}; {i['time'][:10]}) {brief(i['content'])}" for i in items)
        return Reply(items, "\n".join(lines))
    if back := call.memory.recover(*ids, document=document):
        return done("recovered", back)
    return Reply({"status": "unchanged", "ids": ids}, f"SKIP: already live: {', '.join(ids)}")
