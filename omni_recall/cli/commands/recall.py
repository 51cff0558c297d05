"""Judged storing, recall, merging, time capsules and views."""

import shlex
from typing import Annotated, TypedDict, Unpack

from omni_recall.cli.output import brief, counted, in_full, one_line, recalled
from omni_recall.cli.table import (
    Argument,
    Content,
    Deep,
    Id,
    KeepText,
    OfKind,
    ReadScope,
    Reply,
    WriteScope,
    command,
)
from omni_recall.errors import UsageError
from omni_recall.records import MEMORY_TYPES
from omni_recall.resident.call import Call
from omni_recall.results import Item
from omni_recall.text.redaction import find_secrets

HELD = 3
_FROM_STDIN = "- < FILE_WITH_THE_TEXT"
_NO_IDS = "ID,ID"
_TYPES = ", ".join(MEMORY_TYPES)


class StoreOptions(TypedDict, total=False):
    keywords: Annotated[list[str], Argument("separated by commas", "option")]
    emotion: Annotated[float, Argument("how strongly it was felt, from 0 to 1", "option")]
    title: Annotated[str, Argument("in place of the automatic one", "option")]
    merge_ids: Annotated[list[str], Argument('the memories this replaces; "" for none', "option")]
    importance: Annotated[float, Argument("from 0 to 1 (0.5)", "option")]
    scope: WriteScope
    keep_text: KeepText


@command(
    "store",
    "Store a memory, unless similar ones need judging first",
    '--type decision --keywords "db,postgres" "We chose Postgres for its row security"',
)
def store(
    call: Call,
    content: Content,
    type: Annotated[str | None, Argument(_TYPES, "option")] = None,
    **options: Unpack[StoreOptions],
) -> Reply:
    if type is None:
        raise UsageError(f"--type is missing. The types are {_TYPES}.")
    type = type.lower()
    outcome = call.memory.store(content, type, **options)
    if outcome["status"] == "stored":
        merged = options.get("merge_ids")
        merging = f", merging {', '.join(merged)}" if merged else ""
        return Reply(outcome, f"SUCCESS: stored {type} {outcome['id']}{merging}")
    flags = " ".join(_flag(*pair) for pair in {"type": type, **options}.items())
    ids = ",".join(item["id"] for item in outcome["similar"] if "doubtful" not in item)
    text = _retyped(content, options.get("keep_text", False))
    text = f"-- {text}" if content.startswith("-") and text != _FROM_STDIN else text
    advice = (
        "To replace them, reword the text to cover them, drop any id that should stay, and run:"
    )
    if any("doubtful" in item for item in outcome["similar"]):
        advice = "Some may only share its topic. Give the ids of those that it replaces, and run:"
    lines = [
        "HELD: nothing was stored, because similar memories exist.",
        *map(in_full, outcome["similar"]),
        advice,
        f'  omni-recall store {flags} --merge-ids "{ids or _NO_IDS}" {text}',
        "To keep them and store this beside them, run:",
        f'  omni-recall store {flags} --merge-ids "" {text}',
    ]
    return Reply(outcome, "\n".join(lines), HELD)


def _flag(name: str, value: object) -> str:
    flag = f"--{name.replace('_', '-')}"
    if value is True:
        return flag
    return f"{flag} {shlex.quote(','.join(value) if isinstance(value, list) else str(value))}"


def _retyped(content: str, keep_text: bool) -> str:
    """The text, for a command that is printed. One with a secret in it is not repeated."""
    return _FROM_STDIN if not keep_text and find_secrets(content) else shlex.quote(content)


class RecallOptions(TypedDict, total=False):
    limit: Annotated[int, Argument("at most so many (3)")]
    type: Annotated[str, Argument("only this type", "option")]
    expand: Annotated[bool, Argument("add memories that emerge by association", "switch")]
    deep: Deep
    kind: OfKind
    scope: ReadScope


@command("recall", "Recall the best few memories", '"why did we choose Postgres" --judge')
def recall(
    call: Call,
    query: Annotated[str, Argument("what to recall", "required", stdin=True)],
    judge: Annotated[
        bool, Argument("show the full text, similarity, type and date", "switch")
    ] = False,
    **options: Unpack[RecallOptions],
) -> Reply:
    def line(place: int, item: Item) -> str:
        text = in_full(item) if judge else recalled(item, query)
        return f"~ Association, {item['link']}: {text}" if "link" in item else f"{place}. {text}"

    items = call.memory.recall(query, **options)
    return Reply(
        items, "\n".join(line(*pair) for pair in enumerate(items, 1)) or "Nothing comes to mind."
    )


@command("merge", "Preview the cluster around a memory, or replace it", "--id m-3f2a9c41d07be655")
def merge(
    call: Call,
    id: Annotated[str | None, Argument("the anchor", "option")] = None,
    threshold: Annotated[float, Argument("how alike the others must be (0.68)", "option")] = 0.68,
    content: Annotated[
        str | None, Argument("the text, or - for stdin", "option", stdin=True)
    ] = None,
    apply: Annotated[bool, Argument("replace the cluster with the content", "switch")] = False,
    only: Annotated[list[str] | None, Argument("replace only these of its ids", "option")] = None,
    keep_text: KeepText = False,
) -> Reply:
    if id is None or (apply and content is None):
        raise UsageError("merge needs --id, and --apply needs --content.")
    if apply and content is not None:
        outcome = call.memory.merge(id, content, threshold, only=only, keep_text=keep_text)
        ids = ", ".join(item["id"] for item in outcome["similar"])
        return Reply(outcome, f"SUCCESS: stored {outcome['id']}, merging {ids}")
    items = call.memory.cluster(id, threshold)
    again = (
        f"omni-recall merge --id {id} --threshold {threshold} "
        f"--only {','.join(item['id'] for item in items)} "
        f"--content {_retyped(content or 'MERGED TEXT', keep_text)} --apply"
        f"{' --keep-text' if keep_text else ''}"
    )
    heading = f"The cluster has {counted(len(items), 'memory', 'memories')}. Nothing was changed."
    return Reply(
        items, "\n".join([heading, *map(in_full, items), f"To replace it, run:\n  {again}"])
    )


class LockOptions(TypedDict, total=False):
    content: Annotated[str, Argument("the text, or - to read it from stdin", stdin=True)]
    until: Annotated[str, Argument("a date, or a span such as 90d (30 days)", "option")]
    id: Annotated[str, Argument("seal this memory, in place of a new text", "option")]
    scope: WriteScope
    keep_text: KeepText


@command(
    "capsule lock",
    "Seal a text or a memory until a date",
    '"Did the rewrite pay off?" --until "in 6 months"',
)
def capsule_lock(call: Call, **options: Unpack[LockOptions]) -> Reply:
    item = call.memory.lock_capsule(**options)
    data = {"status": "stored", "id": item["id"], "similar": [], "unlock_at": item["unlock_at"]}
    return Reply(data, f"SUCCESS: sealed {item['id']} until {item['unlock_at']}")


@command("capsule list", "List time capsules")
def capsule_list(call: Call, scope: ReadScope = "project") -> Reply:
    def line(item: Item) -> str:
        if item.get("state"):
            return f"{item['id']} sealed until {item['unlock_at']}"
        return f"{item['id']} open since {item['unlock_at']}: {brief(item['content'])}"

    items = call.memory.capsules(scope=scope)
    return Reply(items, "\n".join(map(line, items)) or "There are no time capsules.")


@command("capsule unseal", "Open a time capsule", "m-3f2a9c41d07be655 --force")
def capsule_unseal(
    call: Call,
    id: Id,
    force: Annotated[bool, Argument("open it before its date", "switch")] = False,
) -> Reply:
    item = call.memory.unseal_capsule(id, force=force)
    data = {"status": "stored", "similar": [], **item}
    return Reply(data, f"SUCCESS: unsealed {item['id']}: {one_line(item['content'])}")


@command("stats", "Count what is stored")
def stats(
    call: Call, scope: Annotated[str, Argument("project, global or a name (all)", "option")] = "all"
) -> Reply:
    def shown(value: object) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{name} {count:,}" for name, count in value.items()) or "none"
        return f"{value:,}" if isinstance(value, int) else str(value or "none")

    figures = call.memory.stats(scope=scope)
    lines = (
        f"{name.replace('_', ' ').capitalize():20}{shown(value)}" for name, value in figures.items()
    )
    return Reply(figures, "\n".join(lines))


class ViewOptions(TypedDict, total=False):
    view: Annotated[str, Argument("panorama (the default), mindmap or portrait")]
    output: Annotated[str, Argument("the file (VIEW.html in the data folder)", "option", path=True)]
    scope: ReadScope


@command("viz", "Draw the store as one offline HTML page", "mindmap --output mindmap.html")
def viz(call: Call, **options: Unpack[ViewOptions]) -> Reply:
    path = call.memory.viz(**options)
    return Reply({"path": str(path)}, f"SUCCESS: wrote {path}")
