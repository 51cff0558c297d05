"""sync and fetch, for each store."""

from typing import Annotated, TypedDict, Unpack

from omni_recall.cli.output import counted, one_line, written
from omni_recall.cli.table import (
    Argument,
    Content,
    Deep,
    Encoding,
    KeepText,
    OfKind,
    ReadScope,
    Reply,
    WriteScope,
    command,
)
from omni_recall.resident.call import Call
from omni_recall.results import Item

Query = Annotated[
    str | None, Argument("what to look for; none lists, newest first", "required", stdin=True)
]
Days = Annotated[float, Argument("only the last so many days")]
Limit = Annotated[int, Argument("at most so many (max_recall_items for a query)")]
Category = Annotated[str, Argument("a label to filter by later (general)")]
RequiredCategory = Annotated[str, Argument("such as role, preference, tone or rule", "required")]
InCategory = Annotated[str, Argument("only this category")]
Importance = Annotated[float, Argument("from 0 to 1 (0.5)")]
Relevance = Annotated[float, Argument("the least similarity to the query (0.5)")]
Likeness = Annotated[float, Argument("how alike a duplicate or twin must be (0.9)")]
Replaces = Annotated[str, Argument("the id of an outdated entry to retire", "option")]


class SyncOptions(TypedDict, total=False):
    source: Annotated[str, Argument("where it came from")]
    threshold: Likeness
    category: Category
    importance: Importance
    replaces: Replaces
    scope: WriteScope


class SyncMemoryOptions(SyncOptions, total=False):
    keep_text: KeepText


class FetchOptions(TypedDict, total=False):
    days: Days
    limit: Limit
    category: InCategory
    threshold: Relevance
    deep: Deep
    explain: Annotated[bool, Argument("show what each signal added", "switch")]
    scope: ReadScope


class FetchMemoryOptions(FetchOptions, total=False):
    kind: OfKind


class SyncEntryOptions(TypedDict, total=False):
    threshold: Likeness
    replaces: Replaces
    scope: WriteScope
    keep_text: KeepText


class FetchEntryOptions(TypedDict, total=False):
    category: InCategory
    threshold: Relevance
    limit: Limit
    scope: ReadScope


@command("sync", "Store a memory", '"The staging port is 8081" deploy-notes')
def sync(call: Call, content: Content, **options: Unpack[SyncMemoryOptions]) -> Reply:
    return written(call.memory.sync(content, **options), "memory")


@command("fetch", "Find memories, best first", '"staging port" none 10')
def fetch(call: Call, query: Query, **options: Unpack[FetchMemoryOptions]) -> Reply:
    return Reply(call.memory.fetch(query, **options))


@command("sync-profile", "Store a fact about the user", 'role "Backend engineer"')
def sync_profile(
    call: Call, category: RequiredCategory, content: Content, **options: Unpack[SyncEntryOptions]
) -> Reply:
    return written(call.memory.sync_profile(category, content, **options), "profile")


@command("fetch-profile", "Find facts about the user", '"what is my job"')
def fetch_profile(call: Call, query: Query, **options: Unpack[FetchEntryOptions]) -> Reply:
    return Reply(call.memory.fetch_profile(query, **options))


@command("sync-instruction", "Store a rule for the agent", 'tone "Be brief"')
def sync_instruction(
    call: Call, category: RequiredCategory, content: Content, **options: Unpack[SyncEntryOptions]
) -> Reply:
    return written(call.memory.sync_instruction(category, content, **options), "instruction")


@command("fetch-instruction", "Find rules for the agent", "none tone")
def fetch_instruction(call: Call, query: Query, **options: Unpack[FetchEntryOptions]) -> Reply:
    return Reply(call.memory.fetch_instruction(query, **options))


@command("sync-nsfw", "Store an encrypted memory", '"I take insulin twice a day"')
def sync_nsfw(call: Call, content: Content, **options: Unpack[SyncOptions]) -> Reply:
    return written(call.memory.sync_nsfw(content, **options), "sensitive memory")


@command("fetch-nsfw", "Find encrypted memories", '"my medication"')
def fetch_nsfw(call: Call, query: Query, **options: Unpack[FetchOptions]) -> Reply:
    items = call.memory.fetch_nsfw(query, **options)
    return Reply(items, "\n".join(map(_sensitive_line, items)))


def _sensitive_line(item: Item) -> str:
    similarity = f" [similarity: {item['similarity']:.3f}]" if "similarity" in item else ""
    labels = f"({item['source']}) [{item['category']}] ({item['importance']})"
    return one_line(f"[{item['time']}] {labels}{similarity} {item['content']}")


@command("sync-vault", "Store or replace an encrypted value", "GITHUB_TOKEN example-value")
def sync_vault(
    call: Call, key: Annotated[str, Argument("the value's name", "required")], value: Content
) -> Reply:
    return written(call.memory.sync_vault(key, value), "value")


@command("fetch-vault", "Read an encrypted value, or list the names", "GITHUB_TOKEN --raw")
def fetch_vault(
    call: Call,
    key: Annotated[str | None, Argument("the value's name", literal=True)] = None,
    raw: Annotated[bool, Argument("print the bare value", "switch")] = False,
    all: Annotated[bool, Argument("without a key, print the values too", "switch")] = False,
) -> Reply:
    if key and key.lower() == "none" and (all or key not in call.memory.vault_keys()):
        key = None  # it only skips the argument
    if key is not None:
        value = call.memory.fetch_vault(key)
        return Reply({"key": key, "value": value}, value if raw else f"[{key}]: {value}")
    if not all:
        keys = call.memory.vault_keys()
        return Reply(keys, "\n".join(keys))
    values = call.memory.vault_values()
    return Reply(values, "\n".join(f"[{name}]: {value}" for name, value in values.items()))


class ContextOptions(TypedDict, total=False):
    days: Days
    limit: Annotated[int, Argument("at most so many memories")]
    sensitive: Annotated[bool, Argument("true adds encrypted memories")]
    budget: Annotated[int, Argument("at most so many characters", "option")]
    scope: ReadScope


@command("fetch-full-context", "Instructions, profiles, then recent memories", "10 20")
def fetch_full_context(call: Call, **options: Unpack[ContextOptions]) -> Reply:
    context = call.memory.fetch_full_context(**options)
    if omitted := context.get("omitted"):
        call.notice(f"Left out {counted(omitted, 'item')} to fit the budget.")
    return Reply(context)


class DocumentOptions(TypedDict, total=False):
    tag: Annotated[str, Argument("the chunks' source (the file's name)")]
    threshold: Annotated[float, Argument("at 1, only exact repeats in a document go (0.9)")]
    cookie: Annotated[
        str, Argument("sent to the URL's host only; vault:KEY reads it there", stdin=True)
    ]
    category: Category
    importance: Importance
    encoding: Encoding
    within: Annotated[str, Argument("refuse any path outside this folder", "option", path=True)]
    scope: WriteScope
    keep_text: KeepText


@command("batch-sync-doc", "Store a file, a folder or a web page", "docs handbook")
def batch_sync_doc(
    call: Call,
    target: Annotated[str, Argument("a path or a URL", "required", path=True)],
    **options: Unpack[DocumentOptions],
) -> Reply:
    report = call.memory.batch_sync_doc(target, **options)
    counts = (
        f"{counted(report['documents'], 'document')}: {counted(report['added'], 'chunk')} added, "
        f"{report['unchanged']:,} unchanged, {report['removed']:,} removed"
    )
    word = "SUCCESS" if report["status"] == "stored" else "SKIP"
    first = f" (first chunk {report['id']})" if report["id"] else ""
    return Reply(report, f"{word}: {counts}{first}")
