"""Reads JSON Lines, a JSON array or a yishi export. Every line is checked before any is stored."""

import json
import re
from collections.abc import Container, Iterator, Sequence
from functools import partial
from typing import Any

from omni_recall.backends.engine import Filter, Read
from omni_recall.backends.statement import by_store
from omni_recall.errors import EncryptionError, InputError, UsageError
from omni_recall.feedback import checkpoint, notice, progress
from omni_recall.files import with_line_feeds
from omni_recall.records import Kind, Origin, Record
from omni_recall.results import ImportReport
from omni_recall.storage.batch import Batch
from omni_recall.storage.encryption import decrypt, keyring
from omni_recall.storage.kinds import settle_kinds
from omni_recall.storage.vectorizer import Vectorizer
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.stores.secrets import PRIVATE_NOTICE, SecretGuard, holds_secret, public_record
from omni_recall.transfer.lines import LineReader

LARGEST_IMPORT = 1 << 30
_BATCH = 384


def import_text(
    workspace: Workspace, text: str, name: str, reader: LineReader, keep_text: bool
) -> ImportReport:
    records: dict[str, Record] = {}
    for place, line, yishi in _objects(text, name):
        try:
            record = reader.read(line, yishi)
        except (InputError, UsageError) as error:
            raise InputError(f"{name}, {place}: {error} Nothing was imported.") from None
        if records.setdefault(record.id, record) != record:
            raise InputError(
                f"{name}, {place}: the id {record.id} is used twice. Nothing was imported."
            )
    left_out = 0 if workspace.may_hold_conversations else _remove_captured(records)
    secret = [record for record in records.values() if record.store.encrypted]
    public = [record for record in records.values() if not record.store.encrypted]
    if not keep_text:
        public = _without_private(public, reader.foreign)
    if reader.foreign:
        public.sort(key=lambda record: record.created_at)  # neighbours in time are context
    public, _ = retrying(partial(settle_kinds, workspace.engine.read, public))
    checked = (record for record in public if record.id in reader.foreign and not keep_text)
    if with_secrets := [record for record in checked if holds_secret(record)]:
        retrying(partial(_require_vault, workspace, with_secrets))
    added = retrying(partial(_add_encrypted, workspace, secret)) if secret else 0
    added += add_records(workspace, public, "Importing", {record.id for record in with_secrets})
    kept = {record.id for record in secret + public}
    report = ImportReport(
        status="stored" if added else "duplicate",
        id=next((each for each in records if each in kept), None),
        similar=[],
        imported=added,
        skipped=len(records) - added,
    )
    if left_out:
        report["left_out"] = left_out
    return report


def _remove_captured(records: dict[str, Record]) -> int:
    captured = [record.id for record in records.values() if record.kind is Kind.CAPTURED]
    for record_id in captured:
        del records[record_id]
    return len(captured)


def _without_private(records: list[Record], foreign: Container[str]) -> list[Record]:
    public = [public_record(record) if record.id in foreign else record for record in records]
    if public != records:
        notice(PRIVATE_NOTICE)
    return [record for record in public if record.id not in foreign or record.content.strip()]


def _require_vault(workspace: Workspace, records: Sequence[Record]) -> None:
    if missing(workspace, records):
        SecretGuard(workspace, Origin.IMPORT).require_vault()


def add_records(
    workspace: Workspace, records: Sequence[Record], task: str, with_secrets: Container[str] = ()
) -> int:
    """Stores those whose ids are new. Cut short, it leaves whole batches and can be run again."""
    failure: str | None = None

    def add(part: Sequence[Record]) -> int:
        nonlocal failure
        new = missing(workspace, part)
        vectorizer = Vectorizer(workspace)
        vectorizer.failure = failure  # a service that is down is not waited for at every batch
        batch = Batch(workspace, vectorizer)
        guard = SecretGuard(workspace, Origin.IMPORT)
        batch.write(*(guard.protect_record(r) if r.id in with_secrets else r for r in new))
        guard.commit(batch)
        failure = vectorizer.failure
        return len(new)

    added = 0
    for start in range(0, len(records), _BATCH):
        added += retrying(partial(add, records[start : start + _BATCH]))
        if len(records) > _BATCH:
            progress(task, min(start + _BATCH, len(records)), len(records))
    if added >= _BATCH:
        workspace.engine.optimize()
    return added


def missing(workspace: Workspace, records: Sequence[Record]) -> list[Record]:
    reads = (
        Read(Filter(store, None, ids=[record.id for record in group]))
        for store, group in by_store(records).items()
    )
    stored = {row.id: row for rows in workspace.engine.read(*reads) for row in rows}
    if any(r.id in stored and stored[r.id].updated_at != r.updated_at for r in records):
        notice("Some lines name rows that are stored in another version. The stored one is kept.")
    return [record for record in records if record.id not in stored]


def _add_encrypted(workspace: Workspace, records: list[Record]) -> int:
    from omni_recall.crypto import key_name

    new, keys = missing(workspace, records), keyring(workspace)
    stored_key, batch = workspace.engine.facts().key, Batch(workspace)
    for record in new:
        if not (name := key_name(record.content)):
            raise EncryptionError(
                f"{record.id} is not encrypted as in an export. Nothing was imported."
            )
        cipher = keys.cipher(name, foreign=True)
        opened = decrypt(record, cipher)
        if record is new[0]:
            # A store with no key takes the export's, provided that later calls will hold it.
            own = (
                keys.cipher(stored_key)
                if stored_key
                else keys.adoptable(cipher, workspace.engine.remote)
            )
            batch.use_key(own, stored_key)
        if own.name == name:
            batch.write_encrypted(record)
        else:
            batch.write(opened)
    batch.commit()
    return len(new)


def _objects(text: str, name: str) -> Iterator[tuple[str, Any, bool]]:
    """Each object, with its place in the file and whether it is in yishi's layout."""
    text = with_line_feeds(text)
    first, _, rest = text.lstrip().partition("\n")
    one_document = re.match(r'\[|\{\s*$|\{\s*"(version|export_date|total|memories)"', first)
    whole = not rest.strip() or (one_document and not first.rstrip().endswith("}"))
    if not whole:
        # Not `splitlines`, which also breaks at separators that JSON allows inside a string.
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                if not number % 5000:
                    checkpoint()
                yield f"line {number}", _parse(line, name, number), False
    elif first:
        parsed = _parse(text, name, None)
        yishi = isinstance(parsed, dict) and isinstance(parsed.get("memories"), list)
        if yishi or isinstance(parsed, list):
            for number, entry in enumerate(parsed["memories"] if yishi else parsed, 1):
                yield f"entry {number}", entry, yishi
        else:
            yield f"line {text.count(chr(10), 0, text.index(first)) + 1}", parsed, False


def _parse(text: str, name: str, line: int | None) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place, cause = f", line {line or error.lineno}", f"not valid JSON ({error.msg})"
    except RecursionError, ValueError:
        place, cause = f", line {line or 1}", "nested too deeply, or a number is too long"
    raise InputError(f"{name}{place}: {cause}. Nothing was imported.")
