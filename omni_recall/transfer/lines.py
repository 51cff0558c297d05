"""A record as one JSON object, and back. Other programs' objects need only `content`."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

import orjson

from omni_recall import scopes, validation
from omni_recall.backends.migrations import Format, Migration, rewritten
from omni_recall.backends.rows import from_details, from_kind, time_text, to_details
from omni_recall.errors import InputError, UsageError
from omni_recall.records import (
    DEFAULT_CATEGORY,
    DEFAULT_IMPORTANCE,
    MEMORY_TYPES,
    SHOWN_KINDS,
    Json,
    Origin,
    Record,
    State,
    Store,
)
from omni_recall.storage.packing import open_capsule, seal_capsule
from omni_recall.text.dates.parsing import parse_moment

FORMAT = Format(Migration(), Migration())
_FORMAT_KEY = "omni_recall"
_EMOTION_WORDS = {"extreme": 1.0, "high": 0.8, "medium": 0.5, "low": 0.2}
_TIMES = ("unlock_at", "updated_at", "used_at")


def to_line(record: Record) -> Json:
    optional = {
        "scope": record.scope,
        "state": record.state is not State.LIVE and record.state.value,
        "document": record.document,
        "position": record.document and record.position,
        "uses": record.uses,
        **{name: (moment := getattr(record, name)) and time_text(moment) for name in _TIMES},
    }
    return {
        _FORMAT_KEY: FORMAT.version,
        "id": record.id,
        "store": record.store.value,
        "content": record.content,
        "source": record.source,
        "created_at": time_text(record.created_at),
        "category": record.category,
        "importance": record.importance,
        "metadata": record.metadata,
        "kind": record.kind.value,
        **{name: value for name, value in optional.items() if value},
        **to_details(replace(record, arrived_at=None)),
    }


class LineReader:
    """Reads the objects of one file, in order."""

    def __init__(self, now: datetime, scope: str, project: Sequence[str]) -> None:
        """`scope` is for the lines that name none."""
        self._now, self._scope, self._project = now, scope, project
        self._seen: Counter[str] = Counter()
        self.foreign: set[str] = set()  # the ids of the lines that are not from an export

    def read(self, line: Any, yishi: bool = False) -> Record:
        if not isinstance(line, dict):
            raise InputError('Expected an object, such as {"content": "..."}.')
        line = validation.metadata(line)
        if _FORMAT_KEY in line:
            record = _exported(line)
        else:
            record = self._foreign(line, yishi)
            self.foreign.add(record.id)
        return replace(record, arrived_at=self._now)

    def _foreign(self, line: Json, yishi: bool) -> Record:
        # The id follows from the line and how often it has occurred, so that every line is
        # stored once, however many times the file is imported.
        identity = Store.MEMORIES.id_for(orjson.dumps(line, option=orjson.OPT_SORT_KEYS).decode())
        self._seen[identity] += 1
        metadata = _field(line, "metadata", dict) or {}
        fields = metadata | line if yishi else line
        created = fields.get("created_at") or fields.get("created_date")
        type_ = fields.get("type") if fields.get("type") in (*MEMORY_TYPES, "imported") else None
        importance = _number(fields, "importance")
        time = _if_usable(_time, fields)
        record = Record(
            id=Store.MEMORIES.id_for(f"{identity} {self._seen[identity]} {self._scope}"),
            content=validation.text(_content(line)),
            created_at=parse_moment(created) if created else time or self._now,
            source=_label(fields, "source", validation.LONGEST_SOURCE),
            category=_label(fields, "category") or type_ or DEFAULT_CATEGORY,
            importance=DEFAULT_IMPORTANCE if importance is None else importance,
            metadata=metadata,
            scope=self._scope_of(line),
            origin=Origin.IMPORT,
            title=_if_usable(partial(_label, name="title"), fields),
            keywords=_keywords(fields.get("keywords") or ()),
            emotion=_if_usable(_emotion, fields),
            # Other programs use the word in other senses, which stay in the metadata.
            **from_kind(line["kind"] if line.get("kind") in list(SHOWN_KINDS) else None),
        )
        if type(uses := fields.get("recall_count")) is int and 0 < uses < 2**31:
            record = replace(record, uses=uses, used_at=record.created_at)
        record = replace(
            record, metadata=_with_rest(metadata, line, _fields_used(line, record, time))
        )
        if str(fields.get("is_capsule")).lower() == "true" and fields.get("capsule_unlock_at"):
            record = replace(record, unlock_at=parse_moment(fields["capsule_unlock_at"]))
            if record.unlock_at and record.unlock_at > self._now:
                record = replace(seal_capsule(record), state=State.SEALED)
        return record

    def _scope_of(self, line: Json) -> str:
        """Never wider than either the line or the command says."""
        named = _label(line, "scope")
        return scopes.to_write(named and named.strip(), self._project) or self._scope


def _fields_used(line: Json, record: Record, time: datetime | None) -> set[str]:
    """The fields whose values the record holds in a place of its own."""
    used = {"content", "metadata", "created_at", "source", "category", "importance", "scope"}
    held = {
        "text": "content" not in line,
        "keywords": True,
        "kind": not record.kind_pending,
        "created_date": not line.get("created_at"),
        "time": time == record.created_at,
        "type": line.get("type") == record.category,
        "title": record.title is not None,
        "emotion": record.emotion is not None,
        "emotion_weight": record.emotion is not None and "emotion" not in line,
        "recall_count": record.uses > 0,
    }
    return used | {name for name, is_held in held.items() if is_held}


def _with_rest(metadata: Json, line: Json, used: set[str]) -> Json:
    merged = dict(metadata)
    for name, value in line.items():
        if name not in used:
            while merged.setdefault(name, value) != value:  # the metadata has another of that name
                name = f"_{name}"
    return merged


def _keywords(given: Any) -> tuple[str, ...]:
    words = given if isinstance(given, list | tuple) else validation.comma_separated(str(given))
    return tuple(dict.fromkeys(filter(None, (str(word).strip() for word in words))))


def _exported(line: Json) -> Record:
    if type(version := line[_FORMAT_KEY]) is not int or version < 1:
        raise InputError(f'"{_FORMAT_KEY}" must be the number of an export format, such as 1.')
    pending = FORMAT.pending(version, "This export", InputError)
    try:
        if not Store.of(line["id"]):
            raise InputError(f"{line['id'][:40]!r} is not an omni-recall id.")
        document = _field(line, "document", str)
        record = Record(
            id=line["id"],
            content=_content(line),
            created_at=parse_moment(line["created_at"]),
            source=_field(line, "source", str),
            category=_label(line, "category") or DEFAULT_CATEGORY,
            importance=float(line["importance"]),
            metadata=_field(line, "metadata", dict) or {},
            scope=_label(line, "scope") or "",
            state=State(line.get("state", State.LIVE)),
            document=document,
            position=int(line.get("position", 0)) if document else None,
            uses=int(line.get("uses", 0)),
            **{name: parse_moment(line[name]) for name in _TIMES if line.get(name)},  # type: ignore[arg-type]
            **from_details(line),
            **from_kind(line.get("kind")),
        )
    except KeyError as error:
        raise InputError(f"The field {error} is missing.") from None
    except TypeError, ValueError:
        raise InputError("A field has another type than an export gives it.") from None
    if record.state is State.SEALED:
        open_capsule(record)  # a damaged one is refused now, and not found out on its date
    return rewritten(record, pending)


def _if_usable[Value](read: Callable[[Json], Value | None], fields: Json) -> Value | None:
    """For a field that other programs may use in another sense, such as "emotion": "happy"."""
    try:
        return read(fields)
    except InputError, UsageError:
        return None


def _time(fields: Json) -> datetime | None:
    return parse_moment(fields["time"]) if fields.get("time") else None


def _content(line: Json) -> str:
    content = _field(line, "content" if "content" in line else "text", str)
    if content is None:
        raise InputError('"content" is missing.')
    return str(content)


def _field(fields: Json, name: str, kind: type) -> Any:
    if (value := fields.get(name)) is not None and not isinstance(value, kind):
        raise InputError(f'"{name}" must be {"an object" if kind is dict else "text"}.')
    return value


def _label(fields: Json, name: str, longest: int = validation.LONGEST_LABEL) -> str | None:
    value = str(fields[name]) if type(fields.get(name)) is int else _field(fields, name, str)
    return validation.text(value, f'"{name}"', longest) if value and value.strip() else None


def _number(fields: Json, name: str) -> float | None:
    if fields.get(name) in (None, ""):
        return None
    try:
        return validation.fraction(float(fields[name]), f'"{name}"')
    except TypeError, ValueError:
        raise InputError(f'"{name}" must be a number from 0 to 1.') from None


def _emotion(fields: Json) -> float | None:
    if (word := str(fields.get("emotion")).lower()) in _EMOTION_WORDS:
        return _EMOTION_WORDS[word]
    return _number(fields, "emotion" if "emotion" in fields else "emotion_weight")
