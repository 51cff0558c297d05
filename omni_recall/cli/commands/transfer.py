"""Memories in bulk: import, export and extraction."""

from itertools import islice
from typing import Any

from omni_recall.cli.call import Call
from omni_recall.cli.output import brief, counted
from omni_recall.cli.table import DRY_RUN, ENCODING, WRITE_SCOPE, Argument, Reply, command


@command(
    "import",
    "Add memories from JSON Lines, a JSON array or a yishi export",
    "backup.jsonl",
    Argument("file", "a path, or - for stdin", "required", path=True),
    ENCODING,
    WRITE_SCOPE,
)
def import_file(call: Call, file: str, **given: Any) -> Reply:
    from omni_recall.transfer.importing import LARGEST_IMPORT

    source = call.read_bytes(LARGEST_IMPORT) if file == "-" else file
    report = call.memory.import_file(source, **given)
    counts = f"imported {report['imported']:,}; {report['skipped']:,} already stored"
    return Reply(report, f"{'SUCCESS' if report['imported'] else 'SKIP'}: {counts}")


@command(
    "export",
    "Write everything as JSON Lines, or what is readable as Markdown",
    "backup.jsonl",
    Argument("file", "a path (stdout)", path=True),
    Argument("format", "jsonl (the default), md or timeline", "option"),
)
def export(call: Call, file: str = "-", format: str = "jsonl") -> Reply | None:
    if file != "-":
        path = call.memory.export_file(file, format)
        return Reply({"path": str(path)}, f"SUCCESS: wrote {path}")
    pieces = call.memory.export(format)
    while text := "".join(islice(pieces, 500)):
        call.print(text)
    return None


@command(
    "extract",
    "Store what is worth keeping from a conversation",
    "transcript.jsonl --dry-run",
    Argument("file", "a transcript, or - for stdin (the default)", path=True),
    Argument("verbatim", "keep every turn instead", "switch"),
    DRY_RUN,
    ENCODING,
    WRITE_SCOPE,
)
def extract(call: Call, file: str = "-", **given: Any) -> Reply:
    from omni_recall.capture.transcripts import MAX_BYTES

    report = call.memory.extract(call.read_bytes(MAX_BYTES) if file == "-" else file, **given)
    items = report["memories"]
    counts = (
        f"{counted(len(items), 'memory', 'memories')} from {counted(report['turns'], 'new turn')}"
    )
    if report["dry_run"]:
        lines = (f"[{i['category']}] {i['time'][:10]} {brief(i['content'], 600)}" for i in items)
        return Reply(report, "\n".join([f"Would store {counts}.", *lines]))
    ids = ", ".join(item["id"] for item in items[:10])
    return Reply(report, f"SUCCESS: stored {counts}: {ids}" if items else f"SKIP: {counts}")
