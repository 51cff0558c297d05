"""sync and fetch, for each store."""

from dataclasses import replace
from typing import Any

from omni_recall.cli.call import Call
from omni_recall.cli.output import counted, one_line, written
from omni_recall.cli.table import (
    CATEGORY,
    CONTENT,
    DEEP,
    ENCODING,
    IMPORTANCE,
    READ_SCOPE,
    WRITE_SCOPE,
    Argument,
    Reply,
    command,
    number,
    truth,
    whole,
)
from omni_recall.results import Item


def _query(text: str) -> str | None:
    return None if text.lower() == "none" else text


_QUERY = Argument("query", "what to look for; none lists, newest first", "required", _query, True)
_DAYS = Argument("days", "only the last so many days", convert=number)
_LIMIT = Argument("limit", "at most so many (max_recall_items for a query)", convert=whole)
_IN_CATEGORY = Argument("category", "only this category")
_RELEVANCE = Argument("threshold", "the least similarity to the query (0.5)", convert=number)
_LIKENESS = Argument("threshold", "how alike a duplicate or twin must be (0.9)", convert=number)
_REPLACES = Argument("replaces", "the id of an outdated entry to retire", "option")
_EXPLAIN = Argument("explain", "show what each signal added", "switch")

_SYNC = (
    CONTENT,
    Argument("source", "where it came from"),
    *(_LIKENESS, CATEGORY, IMPORTANCE, _REPLACES, WRITE_SCOPE),
)
_FETCH = (_QUERY, _DAYS, _LIMIT, _IN_CATEGORY, _RELEVANCE, DEEP, _EXPLAIN, READ_SCOPE)
_SYNC_STANDING = (
    Argument("category", "such as role, preference, tone or rule", "required"),
    *(CONTENT, _LIKENESS, _REPLACES, WRITE_SCOPE),
)
_FETCH_STANDING = (_QUERY, _IN_CATEGORY, _RELEVANCE, _LIMIT, READ_SCOPE)


@command("sync", "Store a memory", '"The staging port is 8081" deploy-notes', *_SYNC)
def sync(call: Call, **given: Any) -> Reply:
    return written(call.memory.sync(**given), "memory")


@command("fetch", "Find memories, best first", '"staging port" none 10', *_FETCH)
def fetch(call: Call, **given: Any) -> Reply:
    return Reply(call.memory.fetch(**given))


@command("sync-profile", "Store a fact about the user", 'role "Backend engineer"', *_SYNC_STANDING)
def sync_profile(call: Call, **given: Any) -> Reply:
    return written(call.memory.sync_profile(**given), "profile")


@command("fetch-profile", "Find facts about the user", '"what is my job"', *_FETCH_STANDING)
def fetch_profile(call: Call, **given: Any) -> Reply:
    return Reply(call.memory.fetch_profile(**given))


@command("sync-instruction", "Store a rule for the agent", 'tone "Be brief"', *_SYNC_STANDING)
def sync_instruction(call: Call, **given: Any) -> Reply:
    return written(call.memory.sync_instruction(**given), "instruction")


@command("fetch-instruction", "Find rules for the agent", "none tone", *_FETCH_STANDING)
def fetch_instruction(call: Call, **given: Any) -> Reply:
    return Reply(call.memory.fetch_instruction(**given))


@command("sync-nsfw", "Store an encrypted memory", '"I take insulin twice a day"', *_SYNC)
def sync_nsfw(call: Call, **given: Any) -> Reply:
    return written(call.memory.sync_nsfw(**given), "sensitive memory")


@command("fetch-nsfw", "Find encrypted memories", '"my medication"', *_FETCH)
def fetch_nsfw(call: Call, **given: Any) -> Reply:
    items = call.memory.fetch_nsfw(**given)
    return Reply(items, "\n".join(map(_sensitive_line, items)))


def _sensitive_line(item: Item) -> str:
    similarity = f" [similarity: {item['similarity']:.3f}]" if "similarity" in item else ""
    labels = f"({item['source']}) [{item['category']}] ({item['importance']})"
    return one_line(f"[{item['time']}] {labels}{similarity} {item['content']}")


@command(
    "sync-vault",
    "Store or replace an encrypted value",
    "GITHUB_TOKEN example-value",
    Argument("key", "the value's name", "required"),
    replace(CONTENT, name="value"),
)
def sync_vault(call: Call, key: str, value: str) -> Reply:
    return written(call.memory.sync_vault(key, value), "value")


@command(
    "fetch-vault",
    "Read an encrypted value, or list the names",
    "GITHUB_TOKEN --raw",
    Argument("key", "the value's name"),
    Argument("raw", "print the bare value", "switch"),
    Argument("all", "without a key, print the values too", "switch"),
)
def fetch_vault(call: Call, key: str | None = None, raw: bool = False, all: bool = False) -> Reply:
    if key is not None:
        value = call.memory.fetch_vault(key)
        return Reply({"key": key, "value": value}, value if raw else f"[{key}]: {value}")
    if not all:
        keys = call.memory.vault_keys()
        return Reply(keys, "\n".join(keys))
    values = call.memory.vault_values()
    return Reply(values, "\n".join(f"[{name}]: {value}" for name, value in values.items()))


@command(
    "fetch-full-context",
    "Instructions, profiles, then recent memories",
    "10 20",
    _DAYS,
    replace(_LIMIT, help="at most so many memories"),
    Argument("sensitive", "true adds encrypted memories", convert=truth),
    Argument("budget", "at most so many characters", "option", whole),
    READ_SCOPE,
)
def fetch_full_context(call: Call, **given: Any) -> Reply:
    context = call.memory.fetch_full_context(**given)
    if omitted := context.get("omitted"):
        call.notice(f"Left out {counted(omitted, 'item')} to fit the budget.")
    return Reply(context)


@command(
    "batch-sync-doc",
    "Store a file, a folder or a web page",
    "docs handbook",
    Argument("target", "a path or a URL", "required", path=True),
    Argument("tag", "the chunks' source (the file's name)"),
    replace(_LIKENESS, help="at 1, only exact repeats in a document are left out (0.9)"),
    Argument("cookie", "sent to the URL's host only; vault:KEY reads it there", stdin=True),
    CATEGORY,
    IMPORTANCE,
    ENCODING,
    Argument("within", "refuse any path outside this folder", "option", path=True),
    WRITE_SCOPE,
)
def batch_sync_doc(call: Call, **given: Any) -> Reply:
    report = call.memory.batch_sync_doc(**given)
    counts = (
        f"{counted(report['documents'], 'document')}: {counted(report['added'], 'chunk')} added, "
        f"{report['unchanged']:,} unchanged, {report['removed']:,} removed"
    )
    first = f" (first chunk {report['id']})" if report["id"] else ""
    return Reply(
        report, f"{'SUCCESS' if report['status'] == 'stored' else 'SKIP'}: {counts}{first}"
    )
