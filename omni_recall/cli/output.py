"""Results as text."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from omni_recall import showing
from omni_recall.cli.table import Reply
from omni_recall.results import Item, Outcome
from omni_recall.text.plurals import counted as counted
from omni_recall.text.redaction import redact

_LINE_BREAK = re.compile(r"\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def written(outcome: Outcome, noun: str) -> Reply:
    if outcome["status"] == "duplicate":
        return Reply(outcome, f"SKIP: {outcome['id']} is a {noun} that already says this")
    twins = ", ".join(item["id"] for item in outcome["similar"])
    note = f" (near twin kept: {twins})" if twins else ""
    return Reply(outcome, f"SUCCESS: stored {noun} {outcome['id']}{note}")


def done(verb: str, ids: Sequence[str]) -> Reply:
    shown = ", ".join(ids[:10]) + (f" and {len(ids) - 10} more" if len(ids) > 10 else "")
    return Reply({"status": verb, "ids": ids}, f"SUCCESS: {verb} {shown}")


def one_line(text: str) -> str:
    return _LINE_BREAK.sub(r"\\n", text)


def brief(text: str, length: int = 200) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[:length]}…"


def recalled(item: Item, query: str, longest: int = 400) -> str:
    """One line: a chunk's file and heading or a note's title, the part that matched, and the id."""
    text, title = showing.body(item), item.get("title", "")
    lead = showing.place(item) or showing.unnamed_speaker(item)
    lead = lead or ("" if text.startswith(title) else title)
    if len(text) > longest:
        text = showing.matching_part(item, redact(text), query, longest)
    return " ".join(f"{f'{lead}: ' if lead else ''}{text} ({item['id']})".split())


def in_full(item: Item) -> str:
    """What an agent needs to judge a memory: id, similarity, type, date and the whole text."""
    facts = [f"type {item['category']}", item["time"][:10]]
    if "similarity" in item:
        facts.insert(0, f"similarity {item['similarity']:.3f}")
    if "document" in item:
        facts.append(f"in {one_line(showing.place(item))}")
    if "strength" in item:
        facts.append(f"strength {item['strength']:.2f}")
    if "keywords" in item:
        facts.append(f"keywords {', '.join(item['keywords'])}")
    text = "\n".join(f"    {line}" for line in item["content"].splitlines())
    return f"{item['id']} ({'; '.join(facts)})\n{text}"


def left_out(report: Mapping[str, Any], command: str) -> str:
    """The end of the reply of a command that kept captured turns on this machine."""
    if not (count := report.get("left_out")):
        return ""
    return (
        f". Left out {counted(count, 'captured turn')}, since conversations stay on this machine. "
        "To include them, set `conversations = true` under [memory.capture] in config.toml and "
        f"run `{command}` again"
    )
