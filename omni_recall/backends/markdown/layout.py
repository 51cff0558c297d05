"""Where a record's bullet belongs, and what a file's path says about the bullets in it."""

import re
import unicodedata
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from omni_recall.records import (
    DEFAULT_CATEGORY,
    GLOBAL_SCOPE,
    Record,
    State,
    Store,
    digest,
    storable,
)

_ARCHIVE, _GLOBAL = "archive", "global"
_ARCHIVED_STATES = (State.ARCHIVED, State.FORGOTTEN, State.REPLACED, State.RETIRED)
_KINDS = {
    Store.MEMORIES: "memories",
    Store.PROFILES: "profiles",
    Store.INSTRUCTIONS: "instructions",
    Store.SENSITIVE: "sensitive",
    Store.VAULT: "vault",
}
_STORES = {kind: store for store, kind in _KINDS.items()}
_LONGEST_NAME = 120  # in bytes
_UNSAFE_IN_FOLDER = re.compile(r"[^\w./-]|^\.|\.\Z")
_UNSAFE_IN_FILE = re.compile(r"[^\w/-]")  # a dot ends the category
_RESERVED = re.compile(r"(?:global|con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z)")
_DIGEST_SUFFIX = re.compile(r"~[0-9a-f]{8}\Z")


class Place(NamedTuple):
    """None where the path does not say."""

    archived: bool
    store: Store | None
    folder: str | None  # stands for the scope
    stem: str | None  # stands for the category

    def applied_to(self, record: Record) -> Record:
        """The record as it is when its bullet is here: the path outweighs the comment."""
        scope, category, state = record.scope, record.category, record.state
        if self.folder not in (None, _folder(scope)):
            scope = GLOBAL_SCOPE if self.folder == _GLOBAL else _label(self.folder or "")
        if self.stem not in (None, _stem(category)):
            category = _label(self.stem or "") or DEFAULT_CATEGORY
        if state is not State.SEALED and self.archived != (state in _ARCHIVED_STATES):
            state = State.ARCHIVED if self.archived else State.LIVE
        if (scope, category, state) == (record.scope, record.category, record.state):
            return record
        return replace(record, scope=scope, category=category, state=state)


@lru_cache(4096)
def place_of(path: str) -> Place:
    *folders, name = unicodedata.normalize("NFC", path).split("/")
    if archived := bool(folders) and folders[0].lower() == _ARCHIVE:
        del folders[0]
    stem = name.partition(".")[0]
    if not folders:
        return Place(archived, _STORES.get(stem.lower()), None, None)
    if not (store := _STORES.get(folders[0].lower())):
        return Place(archived, None, None, None)
    return Place(archived, store, folders[1] if folders[1:] else None, stem)


def file_prefix(record: Record, writer: str) -> str:
    """The start of the paths that take this record. A number and `.md` complete it."""
    archive = f"{_ARCHIVE}/" if record.state in _ARCHIVED_STATES else ""
    name = _stem(record.category) + (".documents" if record.document else "")
    return f"{archive}{_KINDS[record.store]}/{_folder(record.scope)}/{name}.{writer}-"


@lru_cache(1024)
def _folder(scope: str) -> str:
    return _GLOBAL if scope == GLOBAL_SCOPE else _name(scope, _UNSAFE_IN_FOLDER)


@lru_cache(1024)
def _stem(category: str) -> str:
    return _name(category, _UNSAFE_IN_FILE)


def _name(label: str, unsafe: re.Pattern[str]) -> str:
    """Safe on every file system, and unlike any other label's even where case is ignored."""
    name = unsafe.sub(lambda found: "%" + found[0].encode().hex("%"), label).replace("/", "+")
    short = unicodedata.normalize("NFC", name).encode()[:_LONGEST_NAME].decode(errors="ignore")
    if _RESERVED.match(short.lower()):
        short = f"%{ord(short[0]):x}{short[1:]}"
    case_free = unicodedata.normalize("NFKC", label).casefold() == label
    if name and short == name and case_free:
        return name
    return f"{short}~{digest(label)[:8]}"


def _label(name: str) -> str:
    return storable(unquote(_DIGEST_SUFFIX.sub("", name).replace("+", "/")))
