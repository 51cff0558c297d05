"""What is worked out from a record when it is written."""

import re
from collections import Counter

from omni_recall.backends.candidates import IndexEntry
from omni_recall.records import Record, Store, digest
from omni_recall.text.dates.periods import date_terms, mentions
from omni_recall.text.duplicates import fingerprint
from omni_recall.text.terms import terms
from omni_recall.text.traits import traits_of

_OPENING = 4000  # characters read for dates and traits
_SPEAKER = re.compile(
    r"(?:\[[^\]\n]{1,40}\] ?)?([^\W\d_][\w.'-]{0,23}(?: [^\W\d_a-z][\w.'-]{0,23}){0,2})(?:: |：)"
)
# Notes open with these as turns open with a name.
_LABEL = re.compile(
    r"(?:decision|todo|task|note|fact|error|warning|bug|fix|idea|preference|reminder|rule|tip|update"
    r"|correction|summary|context|lesson|goal|issue|meeting|important|status|plan|config)s?"
    r"|决定|决策|待办|任务|备注|笔记|注意|错误|报错|提醒|偏好|规则|更正|总结|结论|想法|计划|会议|日记"
)


def index_entry(record: Record) -> IndexEntry:
    found = terms(record.text)
    counts = Counter(found)
    speaker, said = _split_speaker(record)
    for mention in mentions(said, record.created_at.astimezone().date()):
        counts.update(dict.fromkeys(date_terms(mention.period), 1))
    return IndexEntry(
        terms=counts,
        length=len(found),
        thread=_thread(record, speaker),
        speaker=speaker,
        traits=int(traits_of(said)),
        fingerprint=fingerprint(record.content),
    )


def _split_speaker(record: Record) -> tuple[str | None, str]:
    opening = record.content[:_OPENING]
    if record.store is not Store.MEMORIES or record.document:
        return None, opening
    if (match := _SPEAKER.match(opening)) and not _LABEL.fullmatch(match[1].casefold()):
        return match[1].casefold(), opening[match.end() :]
    named = record.metadata.get("speaker") or record.metadata.get("role")
    return (named.casefold()[:80] if isinstance(named, str) else None), opening


def _thread(record: Record, speaker: str | None) -> str | None:
    """Chunks of a document and turns of a conversation have one. Notes that merely share a source
    are not each other's context."""
    if not (record.document or speaker):
        return None
    kind = "document" if record.document else "conversation"
    return digest(f"{kind}\n{record.scope}\n{record.document or record.source}")[:16]
