"""A record as a bullet, and back.

    - The text <!-- ID TIME #NUMBER CHECKSUM {"other":"fields"} -->
      and its further lines

The number is the order of storing. The checksum tells a text that was edited by hand. The field
`rev` counts how often the bullet has been rewritten, which tells it from an old copy.
"""

import re
import sys
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import quote, unquote

import orjson

from omni_recall.backends.markdown.blocks import COMMENT, margin_of
from omni_recall.backends.markdown.layout import Place
from omni_recall.backends.rows import from_details, from_kind, parse_time, time_text, to_details
from omni_recall.records import (
    DEFAULT_CATEGORY,
    DEFAULT_IMPORTANCE,
    DEFAULT_SOURCE,
    GLOBAL_SCOPE,
    Json,
    Kind,
    Record,
    State,
    Store,
    digest,
    split_label,
    storable,
)

# Numeric character references, which Markdown viewers show as the character itself.
_SPECIAL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\x85\u2028\u2029]|<(?=!--)|&(?=#[0-9]{1,7};)")
_REFERENCE = re.compile(r"&#([0-9]{1,7});")
_FIELDS = re.compile(r"(\S+) #([0-9]{1,15}) ([0-9a-f]{4})(?: (\{.*\}))?", re.DOTALL)
_WITH_KINDS = (Store.MEMORIES, Store.SENSITIVE)
_TYPES: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(("category", "scope", "document", "title", "opening", "replaced_by"), str),
    **dict.fromkeys(("importance", "emotion"), (int, float)),
    **dict.fromkeys(("keywords", "replaces", "history"), list),
    "source": (str, type(None)),
    **dict.fromkeys(("position", "rev"), int),
    "metadata": dict,
}


class Bullet(NamedTuple):
    record: Record
    number: int | None  # None without a usable comment
    altered: bool = False  # reworded or moved by hand
    damaged: bool = False  # its comment gave the id and nothing else
    reworded: bool = False  # by hand
    revision: int = 0
    written_state: State = State.LIVE  # as its comment has it, wherever it is now


def to_bullet(record: Record, number: int, revision: int = 0) -> str:
    first, *rest = _escaped(record.content).split("\n")
    parts = [
        quote(record.id, safe=":/@"),
        _short_time(record.created_at),
        f"#{number}",
        _checksum(record.content),
    ]
    if fields := _fields(record) | ({"rev": revision} if revision else {}):
        parts.append(orjson.dumps(fields).decode().replace("<", r"\u003c").replace(">", r"\u003e"))
    return "\n".join([f"- {first} <!-- {' '.join(parts)} -->", *(r and f"  {r}" for r in rest)])


def from_bullet(text: str, place: Place, saved_at: datetime) -> Bullet | None:
    """None if it holds no text. A bullet without a comment dates from `saved_at`."""
    if comment := COMMENT.search(text):
        text = text[: comment.start()].rstrip(" \t") + text[comment.end() :]
    if not (content := _content(text)):
        return None
    labelled = bool(split_label(content)[0])
    if not comment:
        store = place.store or Store.MEMORIES
        record = place.applied_to(
            Record(store.prefix, content, saved_at, _usual_source(store), kind_pending=labelled)
        )
        return Bullet(replace(record, id=store.id_for(f"{record.scope}\n{content}")), None)
    plain = Record(storable(unquote(comment[1])), content, saved_at, kind_pending=labelled)
    try:
        written = _with_fields(plain, comment[2].strip())
    except ValueError, KeyError, TypeError, OverflowError:
        return Bullet(_moved(plain, place), None, altered=True, damaged=True)
    record = _moved(written.record, place)
    return written._replace(record=record, altered=written.reworded or record is not written.record)


def _moved(record: Record, place: Place) -> Record:
    # An encrypted row is bound to its id, and only a memory can be a capsule.
    keeps_id = record.store.encrypted or record.state is State.SEALED
    if place.store and place.store is not record.store and not keeps_id:
        record = replace(record, id=place.store.prefix + record.id[-16:])
    moved = place.applied_to(record)
    if moved.scope != record.scope and not moved.document:
        return replace(moved, position=None)  # it joins the end of another thread
    return moved


def _escaped(content: str) -> str:
    """Editors trim the white space at the ends of lines, so none is left there."""
    content = _SPECIAL.sub(lambda found: _references(found[0]), content)
    if content[:1].isspace():
        content = _references(content[0]) + content[1:]
    if content.endswith("\n"):
        content = content[:-1] + _references("\n")
    return "\n".join(
        line[:-1] + _references(line[-1]) if line[-1:].isspace() else line
        for line in content.split("\n")
    )


def _references(characters: str) -> str:
    return "".join(f"&#{ord(character)};" for character in characters)


def _content(text: str) -> str:
    first, *rest = text.split("\n")
    width = margin_of(first) + 2
    lines = [first.lstrip(" \t")[1:], *(_dedented(line, width) for line in rest)]
    joined = "\n".join(line.rstrip() for line in lines).strip()
    return storable(_REFERENCE.sub(lambda found: chr(min(int(found[1]), sys.maxunicode)), joined))


def _dedented(line: str, width: int) -> str:
    if line.startswith(" " * width):
        return line[width:]
    return " " * max(0, margin_of(line) - width - 2) + line.lstrip(" \t")


def _checksum(content: str) -> str:
    return digest(content)[:4]


def _short_time(moment: datetime) -> str:
    return time_text(moment).removesuffix("+00:00").removesuffix(".000000") + "Z"


def _usual_source(store: Store) -> str | None:
    return DEFAULT_SOURCE if store is Store.MEMORIES else None


def _defaults(store: Store) -> Json:
    return {
        "category": DEFAULT_CATEGORY,
        "scope": GLOBAL_SCOPE,
        "state": State.LIVE,
        "source": _usual_source(store),
        "importance": DEFAULT_IMPORTANCE,
        "document": None,
        "position": None,
        "metadata": {},
    }


def _fields(record: Record) -> Json:
    fields = {
        name: value
        for name, default in _defaults(record.store).items()
        if (value := getattr(record, name)) != default
    }
    for name in ("unlock_at", "updated_at"):
        if moment := getattr(record, name):
            fields[name] = _short_time(moment)
    # Left out where the rest of the bullet allows only one.
    doubtful = record.kind is not Kind.NOTE or record.named_speaker
    if doubtful and record.store in _WITH_KINDS and not (record.kind_pending or record.document):
        fields["kind"] = record.kind.value
    fields |= to_details(record)
    # A title that only quotes the text must not outlive a correction to that text.
    if record.title and record.title in " ".join(record.content.split()):
        fields["opening"] = fields.pop("title")
    return fields


def _with_fields(plain: Record, comment: str) -> Bullet:
    if not (found := _FIELDS.fullmatch(comment)):
        raise ValueError(comment)
    fields, edited = orjson.loads(found[4] or "{}"), found[3] != _checksum(plain.content)
    if not all(isinstance(value, _TYPES.get(name, object)) for name, value in fields.items()):
        raise TypeError(comment)
    if "opening" in fields and not edited:
        fields["title"] = fields["opening"]
    values = {name: fields.get(name, default) for name, default in _defaults(plain.store).items()}
    values |= from_kind(fields.get("kind"))
    values |= from_details(fields) | {
        "state": State(values["state"]),
        "importance": float(values["importance"]),
        "created_at": parse_time(found[1]),
        "unlock_at": parse_time(fields.get("unlock_at")),
        "updated_at": parse_time(fields.get("updated_at")),
    }
    record = Record(plain.id, plain.content, **values)
    if not record.named_speaker:
        record = replace(record, kind_pending=False)
    _require_storable(record)
    revision = min(max(0, fields.get("rev", 0)), 2**62)
    return Bullet(
        record, int(found[2]), reworded=edited, revision=revision, written_state=record.state
    )


def _require_storable(record: Record) -> None:
    """One mistyped comment must not stop the index from taking in the rest."""
    texts = (*record.keywords, *record.replaces, *(old.content for old in record.history))
    if not all(isinstance(text, str) for text in texts) or abs(record.position or 0) >= 2**62:
        raise TypeError(record.id)
    times = (record.created_at, record.updated_at, record.unlock_at, record.arrived_at)
    for moment in filter(None, (*times, *(old.time for old in record.history))):
        moment.astimezone(UTC)
    orjson.dumps(record.metadata)
