"""What a document's rows become when it has new text. Nothing here reads or writes a store."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from omni_recall.documents.chunks import Document
from omni_recall.records import SEARCHABLE_STATES, Cause, Record, Revision, State, digest
from omni_recall.stores.documents.likeness import share_of_lines, share_of_words, telling_lines
from omni_recall.stores.documents.stored import (
    StoredDocument,
    checksum,
    in_state,
    is_edited,
    sync_of,
    text_as_read,
    with_sync,
)
from omni_recall.stores.secrets import redacted
from omni_recall.text.redaction import redact


def digest_of(document: Document) -> str:
    return digest_of_texts(chunk.text for chunk in document.chunks)


def digest_of_texts(texts: Iterable[str]) -> str:
    return digest("\0".join(texts))[:16]


def has_edits(stored: StoredDocument) -> bool:
    return sync_of(stored.entry).edited or any(map(is_edited, stored.body))


def is_unchanged(stored: StoredDocument, document: Document, chunks: Sequence[Record]) -> bool:
    """Whether the file's own text is what it was at the last sync."""
    if known := sync_of(stored.entry).digest:
        return known in (digest_of(document), digest_of_texts(c.content for c in chunks))
    rows = (row for row in stored.rows if sync_of(row).cause is not Cause.SUPERSEDED)
    return {redact(text_as_read(row)) for row in rows} == {redact(c.content) for c in chunks}


def revised(stored: StoredDocument, chunks: Sequence[Record], keep_old_text: bool) -> list[Record]:
    """The rows for these chunks, then those that stay hidden. A chunk with known text keeps its
    row. With `keep_old_text`, the whole earlier text joins the entry's history."""
    body = stored.body
    shown, apart = _without_hidden(stored, chunks)
    entry, rest = (body[0], body[1:]) if body else (None, [])
    # An edited chunk is kept, so that its history is, and the entry's history leads to it.
    edited = [row for row in rest if row.history or is_edited(row)]
    by_text = {row.content: row for row in rest}
    rows = [
        _taking(old, chunk) if (old := by_text.get(chunk.content)) else chunk
        for chunk in shown[1 if entry else 0 :]
    ]
    if entry is None:
        return rows + apart

    used = {row.id for row in rows}
    overruled = [
        replace(in_state(row, State.REPLACED, Cause.SUPERSEDED), replaced_by=entry.id)
        for row in edited
        if row.id not in used
    ]
    if keep_old_text or is_edited(entry):
        earlier = Revision(stored.text, entry.updated_at or entry.created_at, origin=entry.origin)
        entry = replace(entry, history=(*entry.history, earlier))
    entry = replace(entry, replaces=(*entry.replaces, *(row.id for row in overruled)))
    if shown:
        rows.insert(0, _taking(entry, shown[0]))
    elif entry.history or entry.replaces:
        rows.append(in_state(entry, State.RETIRED, Cause.SKIPPED))
    return rows + apart + overruled


def cleaned(row: Record) -> Record:
    """Without the secrets that an earlier sync stored."""
    clean = redacted(row)
    history = tuple(replace(old, content=redact(old.content)) for old in row.history)
    if clean is row and history == row.history:
        return row
    if sync_of(row).checksum and not is_edited(row):
        clean = with_sync(clean, checksum=checksum(clean.content))
    return replace(clean, history=history)


def marks_of(chunk: Record) -> list[str]:
    """Hashes by which a purged chunk is known again, even with a few lines changed."""
    own = (sync_of(chunk).checksum, checksum(redact(chunk.content)))
    return [*filter(None, own), *map(checksum, sorted(telling_lines(redact(_body(chunk)))))]


def _taking(old: Record, chunk: Record) -> Record:
    """The old row with the chunk's text and labels."""
    row = replace(
        old,
        source=chunk.source,
        category=chunk.category,
        importance=chunk.importance,
        metadata=chunk.metadata,
        sync=chunk.sync,
    )
    if old.content == chunk.content:
        return row if old.state in SEARCHABLE_STATES else replace(row, state=State.LIVE)
    return replace(
        row,
        content=chunk.content,
        state=State.LIVE,
        created_at=chunk.created_at,
        updated_at=chunk.created_at if old.history else None,
        origin=chunk.origin,
    )


def _without_hidden(
    stored: StoredDocument, chunks: Sequence[Record]
) -> tuple[list[Record], list[Record]]:
    """The chunks that were neither forgotten nor purged, and the rows that stay hidden."""
    purged = set(sync_of(stored.entry).purged)
    superseded = [row for row in stored.apart if sync_of(row).cause is Cause.SUPERSEDED]
    hidden = [row for row in stored.apart if sync_of(row).cause is not Cause.SUPERSEDED]
    if not hidden and not purged:
        return list(chunks), superseded

    present = {checksum(chunk.content) for chunk in chunks}
    exact = [row for row in hidden if not present.isdisjoint(_checksums(row))]
    changed = [row for row in hidden if present.isdisjoint(_checksums(row))]
    barred = purged.union(*map(_checksums, exact))
    known = {row.content for row in stored.body}
    shown: list[Record] = []
    successors: dict[str, Record] = {}
    for chunk in chunks:
        if checksum(chunk.content) in barred:
            continue
        if chunk.content in known:
            shown.append(chunk)
        elif old := next((row for row in changed if _became(row, chunk, stored)), None):
            # The forgotten text may have been cut in two.
            row = chunk if old.id in successors else _taking(old, chunk)
            successors[row.id] = replace(row, state=old.state)
        elif not _mostly_purged(chunk, purged):
            shown.append(chunk)
    current = [with_sync(row, cause=Cause.CHUNK) for row in (*exact, *successors.values())]
    outdated = [with_sync(row, cause=Cause.OUTDATED) for row in changed if row.id not in successors]
    return shown, [*current, *outdated, *superseded]


def _checksums(row: Record) -> set[str]:
    return {checksum(row.content), sync_of(row).checksum or checksum(text_as_read(row))}


def _became(old: Record, chunk: Record, stored: StoredDocument) -> bool:
    before, after = _body(old), _body(chunk)
    if max(share_of_lines(before, after), share_of_lines(after, before)) >= 0.5:
        return True
    headings = old.metadata.get("headings")
    if headings != chunk.metadata.get("headings"):
        return before == after
    was_whole_section = headings and all(
        row.metadata.get("headings") != headings for row in stored.body
    )
    return bool(was_whole_section) or share_of_words(before, after) >= 0.8


def _mostly_purged(chunk: Record, purged: set[str]) -> bool:
    lines = telling_lines(_body(chunk))
    found = sum(checksum(line) in purged for line in lines)
    return found > 0 and 2 * found >= len(lines)


def _body(chunk: Record) -> str:
    headings = chunk.metadata.get("headings") or ()
    return chunk.content.removeprefix(" > ".join(map(str, headings)) + "\n")
