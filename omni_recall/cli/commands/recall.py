"""Memory that behaves like a person's: judged storing, recall, merging, capsules and pictures."""

import shlex
from dataclasses import replace
from typing import Any

from omni_recall.cli.call import Call
from omni_recall.cli.output import brief, counted, in_full, one_line
from omni_recall.cli.table import (
    CONTENT,
    DEEP,
    ID,
    IMPORTANCE,
    READ_SCOPE,
    WRITE_SCOPE,
    Argument,
    Reply,
    command,
    listed,
    number,
    whole,
)
from omni_recall.errors import UsageError
from omni_recall.records import MEMORY_TYPES
from omni_recall.results import Item

HELD = 3
_TYPE = Argument("type", ", ".join(MEMORY_TYPES), "option", str.lower)


@command(
    "store",
    "Store a memory, unless similar ones need judging first",
    '--type decision --keywords "db,postgres" "We chose Postgres for its row security"',
    CONTENT,
    _TYPE,
    Argument("keywords", "separated by commas", "option", listed),
    Argument("emotion", "how strongly it was felt, from 0 to 1", "option", number),
    Argument("title", "in place of the automatic one", "option"),
    Argument("merge_ids", 'the memories this one replaces; "" for none', "option", listed),
    replace(IMPORTANCE, kind="option"),
    WRITE_SCOPE,
)
def store(call: Call, content: str, **given: Any) -> Reply:
    if "type" not in given:
        raise UsageError(f"--type is missing. The types are {', '.join(MEMORY_TYPES)}.")
    outcome = call.memory.store(content, **given)
    if outcome["status"] == "stored":
        merged = f", merging {', '.join(ids)}" if (ids := given.get("merge_ids")) else ""
        return Reply(outcome, f"SUCCESS: stored {given['type']} {outcome['id']}{merged}")
    flags = " ".join(
        f"--{name} {shlex.quote(','.join(value) if isinstance(value, list) else str(value))}"
        for name, value in given.items()
    )
    ids = ",".join(item["id"] for item in outcome["similar"])
    text = shlex.quote(content)
    text = f"-- {text}" if content.startswith("-") else text
    lines = [
        "HELD: nothing was stored, because similar memories exist.",
        *map(in_full, outcome["similar"]),
        "To replace them, reword the text to cover them, drop any id that should stay, and run:",
        f'  omni-recall store {flags} --merge-ids "{ids}" {text}',
        "To keep them and store this beside them, run:",
        f'  omni-recall store {flags} --merge-ids "" {text}',
    ]
    return Reply(outcome, "\n".join(lines), HELD)


@command(
    "recall",
    "Recall the best few memories",
    '"why did we choose Postgres" --judge',
    Argument("query", "what to recall", "required", stdin=True),
    Argument("limit", "at most so many (3)", convert=whole),
    replace(_TYPE, help="only this type", convert=str),
    Argument("judge", "show the full text, similarity, type and date", "switch"),
    Argument("expand", "add memories that emerge by association", "switch"),
    DEEP,
    READ_SCOPE,
)
def recall(call: Call, judge: bool = False, **given: Any) -> Reply:
    def line(place: int, item: Item) -> str:
        title = item.get("title", "")
        lead = "" if item["content"].startswith(title) else f"{title}: "
        text = in_full(item) if judge else f"{lead}{brief(item['content'], 400)} ({item['id']})"
        return f"~ Association, {item['link']}: {text}" if "link" in item else f"{place}. {text}"

    items = call.memory.recall(**given)
    return Reply(
        items, "\n".join(line(*pair) for pair in enumerate(items, 1)) or "Nothing comes to mind."
    )


@command(
    "merge",
    "Preview the cluster around a memory, or replace it",
    "--id m-3f2a9c41d07be655",
    replace(ID, kind="option", help="the anchor"),
    Argument("threshold", "how alike the others must be (0.68)", "option", number),
    replace(CONTENT, kind="option"),
    Argument("apply", "replace the cluster with the content, recoverably", "switch"),
    Argument("only", "replace only these ids of the cluster", "option", listed),
)
def merge(
    call: Call,
    id: str | None = None,
    threshold: float = 0.68,
    content: str | None = None,
    apply: bool = False,
    only: list[str] | None = None,
) -> Reply:
    if id is None or (apply and content is None):
        raise UsageError("merge needs --id, and --apply needs --content.")
    if apply and content is not None:
        outcome = call.memory.merge(id, content, threshold, only=only)
        ids = ", ".join(item["id"] for item in outcome["similar"])
        return Reply(outcome, f"SUCCESS: stored {outcome['id']}, merging {ids}")
    items = call.memory.cluster(id, threshold)
    again = (
        f"omni-recall merge --id {id} --threshold {threshold} "
        f"--only {','.join(item['id'] for item in items)} "
        f"--content {shlex.quote(content or 'MERGED TEXT')} --apply"
    )
    heading = f"The cluster has {counted(len(items), 'memory', 'memories')}. Nothing was changed."
    return Reply(
        items, "\n".join([heading, *map(in_full, items), f"To replace it, run:\n  {again}"])
    )


@command(
    "capsule lock",
    "Seal a text or a memory until a date",
    '"Did the rewrite pay off?" --until "in 6 months"',
    replace(CONTENT, kind="optional"),
    Argument("until", "a date, or a span such as 90d (30 days)", "option"),
    replace(ID, kind="option", help="seal this memory, in place of a new text"),
    WRITE_SCOPE,
)
def capsule_lock(call: Call, **given: Any) -> Reply:
    item = call.memory.lock_capsule(**given)
    data = {"status": "stored", "id": item["id"], "similar": [], "unlock_at": item["unlock_at"]}
    return Reply(data, f"SUCCESS: sealed {item['id']} until {item['unlock_at']}")


@command("capsule list", "List time capsules", "", READ_SCOPE)
def capsule_list(call: Call, **given: Any) -> Reply:
    def line(item: Item) -> str:
        if item.get("state"):
            return f"{item['id']} sealed until {item['unlock_at']}"
        return f"{item['id']} open since {item['unlock_at']}: {brief(item['content'])}"

    items = call.memory.capsules(**given)
    return Reply(items, "\n".join(map(line, items)) or "There are no time capsules.")


@command(
    "capsule unseal",
    "Open a time capsule",
    "m-3f2a9c41d07be655 --force",
    ID,
    Argument("force", "open it before its date", "switch"),
)
def capsule_unseal(call: Call, id: str, force: bool = False) -> Reply:
    item = call.memory.unseal_capsule(id, force=force)
    data = {"status": "stored", "similar": [], **item}
    return Reply(data, f"SUCCESS: unsealed {item['id']}: {one_line(item['content'])}")


@command(
    "stats", "Count what is stored", "", replace(READ_SCOPE, help="project, global or a name (all)")
)
def stats(call: Call, **given: Any) -> Reply:
    def shown(value: object) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{name} {count:,}" for name, count in value.items()) or "none"
        return f"{value:,}" if isinstance(value, int) else str(value or "none")

    figures = call.memory.stats(**given)
    lines = (
        f"{name.replace('_', ' ').capitalize():20}{shown(value)}" for name, value in figures.items()
    )
    return Reply(figures, "\n".join(lines))


@command(
    "viz",
    "Draw the store as one offline HTML page",
    "mindmap --output mindmap.html",
    Argument("view", "panorama (the default), mindmap or portrait"),
    Argument("output", "the file to write (VIEW.html in the data folder)", "option", path=True),
    READ_SCOPE,
)
def viz(call: Call, **given: Any) -> Reply:
    path = call.memory.viz(**given)
    return Reply({"path": str(path)}, f"SUCCESS: wrote {path}")
