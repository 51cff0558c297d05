"""Keeps credentials, and whatever is inside <private>, out of the rows that anyone can read.

From the user, a secret moves to the vault and the text refers to it. From an agent it is redacted,
since an agent may not write to the vault.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from secrets import token_hex
from typing import TYPE_CHECKING, Any

import orjson

from omni_recall.backends.engine import Filter
from omni_recall.errors import EncryptionError
from omni_recall.feedback import notice
from omni_recall.records import Origin, Record, State, Store
from omni_recall.storage.batch import Batch
from omni_recall.storage.encrypted_rows import read_decrypted
from omni_recall.storage.encryption import store_cipher
from omni_recall.storage.packing import open_capsule, seal_capsule
from omni_recall.storage.workspace import Workspace
from omni_recall.text.private import public_part, without_private
from omni_recall.text.redaction import MARK, find_secrets, replace_secrets
from omni_recall.text.titles import automatic_title

if TYPE_CHECKING:
    from omni_recall.crypto import Cipher

Cleaner = Callable[[str, str], str]  # takes a text, and the name that it is given under, if any

MOVED_SOURCE = "omni-recall-secret"  # marks the vault rows that were made here
_REFERENCE = re.compile(r"\[(vault:[A-Z_]+_[0-9a-f]{8})\]")
_MOST_NAMED = 5
PRIVATE_NOTICE = (
    "The text inside <private> was left out. `omni-recall sync-nsfw` stores a private fact "
    "encrypted."
)


class SecretGuard:
    """For one batch: `protect` each new text, then `commit` through it."""

    def __init__(self, workspace: Workspace, origin: Origin, keep_text: bool = False) -> None:
        self._workspace, self.origin, self._keep_text = workspace, origin, keep_text
        self._moved: dict[str, Record] = {}  # vault rows, by value
        self._redacted = self._cut_private = False

    def protect(self, text: str) -> str:
        if self._keep_text:
            return text
        public = public_part(text)
        self._cut_private |= public != text
        return replace_secrets(public, self._stand_in)

    def protect_record(self, record: Record) -> Record:
        if self._keep_text:
            return record
        public_part(record.content)
        public = public_record(record)
        self._cut_private |= public is not record
        return _without_secrets(public, self._stand_in)

    def require_vault(self) -> None:
        """Raises now, for a caller that has other rows to store first."""
        _ = self._vault

    def commit(self, batch: Batch) -> None:
        if self._moved:
            rows, cipher, stored_key = self._vault
            # A row that is only reused is written too, so that a purge of it conflicts with this.
            batch.write(*self._moved.values())
            batch.require_none(Filter(Store.VAULT, None).added_since(rows))
            batch.use_key(cipher, stored_key)
        batch.commit()
        if self._moved:
            notice(_moved_notice([row.id for row in self._moved.values()]))
        if self._cut_private:
            notice(PRIVATE_NOTICE)
        if self._redacted:
            notice(
                f"A secret in the text was replaced with {MARK}, and is not stored. "
                "The user can keep it with `omni-recall sync-vault KEY -`."
            )

    def _stand_in(self, value: str, kind: str) -> str:
        if self.origin in (Origin.MCP, Origin.HOOK):
            self._redacted = True
            return MARK
        if value not in self._moved:
            self._moved[value] = self._by_value.get(value) or self._new_row(value, kind)
        return f"[{self._moved[value].id}]"

    def _new_row(self, value: str, kind: str) -> Record:
        # Random, so that it cannot meet the user's keys, or one made on another machine.
        key, now = f"{kind.upper()}_{token_hex(4)}", self._workspace.clock()
        return Record(
            Store.VAULT.prefix + key, value, now, MOVED_SOURCE, origin=self.origin, updated_at=now
        )

    @cached_property
    def _by_value(self) -> dict[str, Record]:
        return {row.content: row for row in self._vault[0] if row.state is State.LIVE}

    @cached_property
    def _vault(self) -> tuple[list[Record], Cipher, str | None]:
        workspace = self._workspace
        try:
            rows = read_decrypted(workspace, Filter(Store.VAULT, None))
            stored_key = workspace.engine.facts().key
            return rows, store_cipher(workspace), stored_key
        except EncryptionError as error:
            raise EncryptionError(
                "Nothing was stored: the text seems to hold a secret, and the vault cannot take "
                f"it. {error}\nIf it is no secret, add --keep-text."
            ) from None


def holds_secret(record: Record) -> bool:
    return redacted(record) is not record


def redacted(record: Record) -> Record:
    """For showing a row that may have been stored with a secret in it."""
    return _without_secrets(record, lambda value, kind: MARK)


def public_record(record: Record) -> Record:
    """Its content may be left blank."""
    return _with_texts(record, lambda text, name: without_private(text))


def unreferenced(workspace: Workspace, purged: list[Record]) -> list[Record]:
    """The secrets that were moved to the vault, and that only these rows refer to."""
    if not (ids := _references(purged)):
        return []
    # Read before the other rows, so that a writer who reuses one meanwhile causes a conflict.
    secrets = workspace.read(Filter(Store.VAULT, None, ids=[*ids], source=MOVED_SOURCE))
    going = {record.id for record in purged}
    for store in (store for store in Store if secrets and not store.encrypted):
        staying = (row for row in workspace.scan(Filter(store, None)) if row.id not in going)
        ids -= _references(staying)
    return [secret for secret in secrets if secret.id in ids - going]


def _references(records: Iterable[Record]) -> set[str]:
    found: set[str] = set()
    for record in records:
        if record.state is State.SEALED:
            record = open_capsule(record)
        wordings = (record.content, record.title, record.keywords, record.history)
        found.update(
            _REFERENCE.findall(orjson.dumps((*wordings, record.source, record.metadata)).decode())
        )
    return found


def _without_secrets(record: Record, stand_in: Callable[[str, str], str]) -> Record:
    def clean(text: str, name: str) -> str:
        # In {"password": "hunter2"} only the name tells.
        lead = f'{name}: "'
        for start, end, kind in find_secrets(f'{lead}{text}"') if name else ():
            if (start, end) == (len(lead), len(lead) + len(text)):
                return stand_in(text, kind)
        return replace_secrets(text, stand_in)

    return _with_texts(record, clean)


def _with_texts(record: Record, clean: Cleaner) -> Record:
    """The very same record if `clean` changes none of its texts."""
    if record.state is State.SEALED:
        opened = replace(open_capsule(record), state=State.LIVE)
        changed = _with_texts(opened, clean)
        return record if changed is opened else replace(seal_capsule(changed), state=State.SEALED)
    # A category may name a bare value, as in `sync-profile wifi_password hunter2`.
    is_bare = record.content.isascii() and " " not in record.content
    texts: dict[str, Any] = {
        "content": clean(record.content, record.category if is_bare else ""),
        "source": record.source and clean(record.source, ""),
        "keywords": tuple(filter(None, (clean(word, "") for word in record.keywords))),
        "metadata": _in_json(record.metadata, "", clean),
    }
    # An automatic title may end in the middle of a secret, so it is made again.
    if texts["content"] != record.content and record.title == automatic_title(record.content):
        texts["title"] = automatic_title(texts["content"])
    elif record.title:
        texts["title"] = clean(record.title, "") or None
    if all(getattr(record, name) == value for name, value in texts.items()):
        return record
    return replace(record, **texts)


def _in_json(value: Any, name: str, clean: Cleaner) -> Any:
    if isinstance(value, dict):
        return {key: _in_json(member, key, clean) for key, member in value.items()}
    if isinstance(value, list):
        return [_in_json(member, name, clean) for member in value]
    return clean(value, name) if isinstance(value, str) else value


def _moved_notice(ids: list[str]) -> str:
    if len(ids) == 1:
        return (
            f"A secret was moved to the vault, and the text now says [{ids[0]}]. "
            "`fetch-vault` reads it; --keep-text stores such a text as it is."
        )
    more = f" and {len(ids) - _MOST_NAMED} more" if len(ids) > _MOST_NAMED else ""
    return (
        f"Secrets were moved to the vault, and the text now refers to them: "
        f"{', '.join(ids[:_MOST_NAMED])}{more}. "
        "`fetch-vault` reads them; --keep-text stores such a text as it is."
    )
