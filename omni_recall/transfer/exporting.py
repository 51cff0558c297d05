"""JSON Lines with everything, and two readable forms with nothing hidden, encrypted or
captured."""

from collections.abc import Iterator
from itertools import groupby

import orjson

from omni_recall.backends.engine import Filter
from omni_recall.errors import UsageError
from omni_recall.records import SEARCHABLE_STORES, Record, State, Store
from omni_recall.storage.encrypted_rows import encrypt_plain_rows
from omni_recall.storage.workspace import Workspace
from omni_recall.transfer.lines import to_line

FORMATS = ("jsonl", "md", "timeline")


def export(workspace: Workspace, form: str) -> Iterator[str]:
    if form not in FORMATS:
        raise UsageError(f"{form!r} is not a format. The formats are {', '.join(FORMATS)}.")
    workspace.uses.flush()
    if form == "jsonl":
        encrypt_plain_rows(workspace)
        with workspace.engine.snapshot():
            rows = (row for store in Store for row in workspace.scan(Filter(store, None)))
            return iter([f"{orjson.dumps(to_line(row)).decode()}\n" for row in rows])
    with workspace.engine.snapshot():
        visible = [
            row for store in SEARCHABLE_STORES for row in workspace.scan(Filter(store).listed())
        ]
    visible.sort(key=lambda record: record.created_at)
    return _markdown(visible) if form == "md" else _timeline(visible)


def _markdown(records: list[Record]) -> Iterator[str]:
    def section(record: Record) -> tuple[str, str]:
        if record.location:
            return "Documents", record.location
        return record.store.value.capitalize(), record.category

    yield "# omni-recall\n"
    records = sorted(records, key=lambda r: (section(r), r.position if r.document else 0))
    for store, members in groupby(records, key=lambda record: section(record)[0]):
        yield f"\n## {store}\n"
        for heading, group in groupby(members, key=lambda record: section(record)[1]):
            yield f"\n### {' '.join(heading.split())}\n\n"
            for record in group:
                yield _bullet(record, "", f"{record.created_at.astimezone():%Y-%m-%d}")


def _timeline(records: list[Record]) -> Iterator[str]:
    yield "# Timeline\n"
    entries = (record for record in records if not (record.document and record.position))
    for day, group in groupby(entries, key=lambda record: record.created_at.astimezone().date()):
        yield f"\n## {day}\n\n"
        for record in group:
            yield _bullet(record, f"{record.created_at.astimezone():%H:%M} ", record.category)


def _bullet(record: Record, lead: str, first_note: str) -> str:
    archived = "archived" if record.state is State.ARCHIVED else None
    agent = "saved by an agent" if record.is_agents_instruction else None
    notes = filter(None, (first_note, *record.keywords, record.scope, archived, agent, record.id))
    titled = record.title and not record.content.startswith(record.title)
    text = f"{lead}{f'**{record.title}** ' if titled else ''}{record.content} ({', '.join(notes)})"
    return "- " + "\n  ".join(text.splitlines()) + "\n"
