"""Commands that take an id, from any store."""

from typing import Annotated, TypedDict, Unpack

from omni_recall.cli.output import brief, done
from omni_recall.cli.table import Argument, Id, KeepText, ReadScope, Reply, command
from omni_recall.resident.call import Call
from omni_recall.results import Item

Ids = Annotated[list[str], Argument("ids as printed, vault keys, or synced paths and URLs", "many")]
WholeDocument = Annotated[bool, Argument("take the whole document that a chunk is in", "switch")]
_EXAMPLE = "m-3f2a9c41d07be655"


@command("get", "Show one row, or a whole document", _EXAMPLE)
def get(call: Call, id: Id) -> Reply:
    return Reply(call.memory.get(id))


class UpdateOptions(TypedDict, total=False):
    content: Annotated[str, Argument("the text, or - for stdin", stdin=True, literal=True)]
    title: Annotated[str, Argument("a new title", "option")]
    keywords: Annotated[list[str], Argument('new ones, separated by commas; "" for none', "option")]
    keep_text: KeepText


@command("update", "Reword a row, keeping its history", f'{_EXAMPLE} "The port is 8082"')
def update(call: Call, id: Id, **options: Unpack[UpdateOptions]) -> Reply:
    outcome = call.memory.update(id, **options)
    return Reply(outcome, f"SUCCESS: updated {outcome['id']}")


@command("history", "Show a row's earlier wordings and what it replaced", _EXAMPLE)
def history(call: Call, id: Id) -> Reply:
    return Reply(call.memory.history(id))


@command("forget", "Hide rows or documents, or erase them for good", _EXAMPLE)
def forget(
    call: Call,
    ids: Ids,
    purge: Annotated[bool, Argument("erase, with history and index entries", "switch")] = False,
    document: WholeDocument = False,
) -> Reply:
    gone = call.memory.forget(*ids, purge=purge, document=document)
    return done("purged" if purge else "forgot", gone)


class ListingOptions(TypedDict, total=False):
    limit: Annotated[int, Argument("list at most so many", "option")]
    scope: ReadScope


@command("recover", "Bring rows back, or list those that can be", _EXAMPLE)
def recover(
    call: Call, ids: Ids, document: WholeDocument = False, **listing: Unpack[ListingOptions]
) -> Reply:
    if not ids:
        items = call.memory.recoverable(**listing)
        if not items:
            call.notice("There is nothing to recover.")
        return Reply(items, "\n".join(map(_recoverable_line, items)))
    if back := call.memory.recover(*ids, document=document):
        return done("recovered", back)
    return Reply({"status": "unchanged", "ids": ids}, f"SKIP: already live: {', '.join(ids)}")


def _recoverable_line(item: Item) -> str:
    text = f"{item['document']}: {item['content']}" if "document" in item else item["content"]
    return f"{item['id']} ({item['state']}; {item['time'][:10]}) {brief(text)}"
