"""What is worked out from a record when it is written."""

from collections import Counter

from omni_recall.backends.candidates import IndexEntry
from omni_recall.records import Kind, Record, digest, split_label
from omni_recall.text.dates.periods import date_terms, mentions
from omni_recall.text.duplicates import fingerprint
from omni_recall.text.terms import terms
from omni_recall.text.traits import traits_of

_OPENING = 4000  # characters read for dates and traits


def index_entry(record: Record) -> IndexEntry:
    found = terms(record.text)
    counts = Counter(found)
    said, speaker = record.content[:_OPENING], None
    if record.is_turn and (name := record.named_speaker):
        speaker = name.casefold()
        label, rest = split_label(said)
        if label.casefold() == speaker:
            said = rest
    for mention in mentions(said, record.created_at.astimezone().date()):
        counts.update(dict.fromkeys(date_terms(mention.period), 1))
    return IndexEntry(
        terms=counts,
        length=len(found),
        thread=_thread(record),
        speaker=speaker,
        traits=int(traits_of(said)),
        fingerprint=fingerprint(record.content),
    )


def _thread(record: Record) -> str | None:
    """Chunks of a document and turns of a conversation have one. Notes that merely share a source
    are not each other's context."""
    if record.kind is Kind.NOTE:
        return None
    return digest(f"{record.kind}\n{record.scope}\n{record.document or record.source}")[:16]
