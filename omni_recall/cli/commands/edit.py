"""Commands that take an id, from any store."""

from typing import Annotated, TypedDict, Unpack

from omni_recall.cli.output import brief, counted, done, one_line
from omni_recall.cli.table import Argument, Id, KeepText, ReadScope, Reply, command
from omni_recall.resident.call import Call
from omni_recall.results import Conversation, Item

Ids = Annotated[
    list[str],
    Argument("ids as printed, vault keys, synced paths and URLs, or conversations", "many"),
]
WholeDocument = Annotated[bool, Argument("take the whole document that a chunk is in", "switch")]
WholeConversation = Annotated[
    bool, Argument("take the whole conversation of an exchange or a note", "switch")
]
_EXAMPLE = "m-3f2a9c41d07be655"
_LISTED = 20


@command("get", "Show one row, an exchange or a whole document", _EXAMPLE)
def get(
    call: Call,
    id: Id,
    around: Annotated[
        int | None, Argument("add so many exchanges, turns or chunks on each side", "option")
    ] = None,
) -> Reply:
    return Reply(call.memory.get(id) if around is None else call.memory.get(id, around))


class ConversationsOptions(TypedDict, total=False):
    days: Annotated[float, Argument("only those of the last so many days")]
    limit: Annotated[int, Argument("at most so many (20)")]
    scope: ReadScope


@command("conversations", "List captured conversations, latest first", "7")
def conversations(call: Call, **options: Unpack[ConversationsOptions]) -> Reply:
    limit = options.get("limit", _LISTED)
    more = "limit" not in options  # one more tells whether the default cut the list short
    found = call.memory.conversations(options.get("days"), limit + more, scope=options.get("scope"))
    if len(found) > limit:
        call.notice(f"These are the latest {limit}. --limit lists more.")
    elif limit and not found:
        call.notice("No conversation was found. `--scope all` looks in every project.")
    return Reply(found[:limit], "\n".join(map(_conversation_line, found[:limit])))


def _conversation_line(conversation: Conversation) -> str:
    dates = " to ".join(dict.fromkeys((conversation["started"][:10], conversation["ended"][:10])))
    size = counted(conversation["exchanges"], "exchange")
    if conversation["archived"]:
        size += f", {conversation['archived']:,} archived"
    facts = f"{conversation['scope']}; {dates}; {size}"
    return one_line(f"{conversation['name']} ({facts}) {brief(conversation['opening'], 80)}")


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


@command("forget", "Hide rows, documents or conversations, or erase them for good", _EXAMPLE)
def forget(
    call: Call,
    ids: Ids,
    purge: Annotated[bool, Argument("erase, with history and index entries", "switch")] = False,
    document: WholeDocument = False,
    conversation: WholeConversation = False,
) -> Reply:
    gone = call.memory.forget(*ids, purge=purge, document=document, conversation=conversation)
    if not gone:
        return Reply({"status": "unchanged", "ids": []}, f"SKIP: already hidden: {', '.join(ids)}")
    return done("purged" if purge else "forgot", gone)


class ListingOptions(TypedDict, total=False):
    limit: Annotated[int, Argument("list at most so many", "option")]
    scope: ReadScope


@command("recover", "Bring rows back, or list those that can be", _EXAMPLE)
def recover(
    call: Call,
    ids: Ids,
    document: WholeDocument = False,
    conversation: WholeConversation = False,
    **listing: Unpack[ListingOptions],
) -> Reply:
    if not ids:
        items = call.memory.recoverable(**listing)
        if not items:
            call.notice("There is nothing to recover.")
        return Reply(items, "\n".join(map(_recoverable_line, items)))
    if back := call.memory.recover(*ids, document=document, conversation=conversation):
        return done("recovered", back)
    return Reply({"status": "unchanged", "ids": ids}, f"SKIP: already live: {', '.join(ids)}")


def _recoverable_line(item: Item) -> str:
    text = f"{item['document']}: {item['content']}" if "document" in item else item["content"]
    return f"{item['id']} ({item['state']}; {item['time'][:10]}) {brief(text)}"
