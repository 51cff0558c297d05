"""Memories in bulk: import, export and extraction."""

from itertools import islice
from typing import Annotated, TypedDict, Unpack

from omni_recall.cli.output import brief, counted, left_out
from omni_recall.cli.table import Argument, DryRun, Encoding, KeepText, Reply, WriteScope, command
from omni_recall.errors import UsageError
from omni_recall.resident.call import FAILED, Call


class ImportOptions(TypedDict, total=False):
    encoding: Encoding
    scope: WriteScope
    keep_text: KeepText


@command("import", "Add memories from JSON Lines, a JSON array or a yishi export", "backup.jsonl")
def import_file(
    call: Call,
    file: Annotated[str, Argument("a path, or - for stdin", "required", path=True)],
    **options: Unpack[ImportOptions],
) -> Reply:
    from omni_recall.transfer.importing import LARGEST_IMPORT

    source = call.read_bytes(LARGEST_IMPORT) if file == "-" else file
    report = call.memory.import_file(source, **options)
    counts = f"imported {report['imported']:,}; {report['skipped']:,} already stored"
    return Reply(
        report,
        f"{'SUCCESS' if report['imported'] else 'SKIP'}: {counts}{left_out(report, 'import')}",
    )


@command(
    "export", "Write everything as JSON Lines, or what is readable as Markdown", "backup.jsonl"
)
def export(
    call: Call,
    file: Annotated[str, Argument("a path (stdout)", path=True)] = "-",
    format: Annotated[str, Argument("jsonl (the default), md or timeline", "option")] = "jsonl",
) -> Reply | None:
    if file != "-":
        path = call.memory.export_file(file, format)
        return Reply({"path": str(path)}, f"SUCCESS: wrote {path}")
    pieces = call.memory.export(format)
    while text := "".join(islice(pieces, 500)):
        call.print(text)
    return None


@command("backup", "Copy the whole store to one file, while it is in use", "memory-backup.db")
def backup(
    call: Call,
    file: Annotated[
        str | None, Argument("a path (a dated file in the data folder's backups/)", path=True)
    ] = None,
) -> Reply:
    if file == "-":
        raise UsageError("A backup is a file. Give a path, or use `export` for stdout.")
    report = call.memory.backup(file)
    return Reply(report, f"SUCCESS: wrote {counted(report['rows'], 'row')} to {report['path']}")


@command(
    "restore", "Replace the whole store with a backup, keeping what it held", "memory-backup.db"
)
def restore(
    call: Call,
    file: Annotated[str, Argument("a backup, or a copy of memory.db", "required", path=True)],
) -> Reply:
    report = call.memory.restore(file)
    text = f"SUCCESS: restored {counted(report['rows'], 'row')} to {report['location']}"
    if report["kept"]:
        held = (
            "a damaged file" if report["replaced"] is None else counted(report["replaced"], "row")
        )
        text += f"; replaced {held}, kept in {report['kept']}"
    return Reply(report, text + left_out(report, "restore"))


class BackfillOptions(TypedDict, total=False):
    since: Annotated[str, Argument("only what was said from this date on", "option")]
    dry_run: DryRun
    scope: Annotated[
        str, Argument("for exports (global), and conversations whose folder is gone", "option")
    ]


@command("backfill", "Capture past conversations, each into its project", "--since 2026-03-01")
def backfill(
    call: Call,
    source: Annotated[
        str | None,
        Argument("claude-code or codex (both), or a transcript, export or folder", path=True),
    ] = None,
    **options: Unpack[BackfillOptions],
) -> Reply:
    from omni_recall.cli.backfill_report import describe, failures

    report = call.memory.backfill(source, **options)
    for line in failures(report):
        call.notice(line)
    read_none = bool(report["failed"]) and not (report["files"] or report["unchanged"])
    return Reply(report, describe(report, call.memory.settings), FAILED if read_none else 0)


class ExtractOptions(TypedDict, total=False):
    verbatim: Annotated[bool, Argument("keep every turn instead", "switch")]
    dry_run: DryRun
    encoding: Encoding
    scope: WriteScope


@command("extract", "Store what is worth keeping from a conversation", "transcript.jsonl --dry-run")
def extract(
    call: Call,
    file: Annotated[str, Argument("a transcript, or - for stdin (the default)", path=True)] = "-",
    **options: Unpack[ExtractOptions],
) -> Reply:
    from omni_recall.capture.transcripts import MAX_BYTES

    report = call.memory.extract(call.read_bytes(MAX_BYTES) if file == "-" else file, **options)
    items = report["memories"]
    counts = (
        f"{counted(len(items), 'memory', 'memories')} from {counted(report['turns'], 'new turn')}"
    )
    if report["dry_run"]:
        lines = (f"[{i['category']}] {i['time'][:10]} {brief(i['content'], 600)}" for i in items)
        return Reply(report, "\n".join([f"Would store {counts}.", *lines]))
    ids = ", ".join(item["id"] for item in items[:10])
    return Reply(report, f"SUCCESS: stored {counts}: {ids}" if items else f"SKIP: {counts}")
