"""Reads and edits a client's JSON or TOML file, keeping all that the edit does not touch."""

import re
import tomllib
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from omni_recall.agents.setup import json_text
from omni_recall.config.variables import NAME, settings_text
from omni_recall.errors import SettingsError, StorageError
from omni_recall.files import private_folder, write_atomically
from omni_recall.records import Json

_SERVERS = "mcp_servers"
_OWN_HEADER = re.compile(
    rf'^(\r?\n)?\[{_SERVERS}\."?{NAME}"?(\.[^\]\n]+)?\][ \t]*\r?\n(\r?\n\Z)?', re.M
)


def read_settings(path: Path) -> Json:
    return _parse(_text(path), path)


def edited(path: Path, edit: Callable[[Json], None]) -> str | None:
    """The file's text after `edit` has changed its value, or None if that changed nothing."""
    text = _text(path)
    before, after = _parse(text, path), _parse(text, path)
    try:
        edit(after)
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None
    if after == before:
        return None
    text = (_rewrite_toml if _is_toml(path) else json_text.rewrite)(text, after)
    if _parse(text, path) != after:
        raise SettingsError(f"{path} has a layout that cannot be edited safely. Edit it by hand.")
    return text


def _is_toml(path: Path) -> bool:
    return path.suffix == ".toml"


def _text(path: Path) -> str:
    text = settings_text(path) or ""
    return text if text.strip() or _is_toml(path) else "{}\n"


def _parse(text: str, path: Path) -> Json:
    kind = "TOML" if _is_toml(path) else "JSON"
    try:
        value = (_load_toml if _is_toml(path) else json_text.loads)(text)
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid {kind}: {error}. Mend it first.") from None
    if not isinstance(value, dict):
        raise SettingsError(f"{path} does not hold a JSON object. Mend it first.")
    return value


def _load_toml(text: str) -> Json:
    return {_SERVERS: {}} | tomllib.loads(text)


def _rewrite_toml(text: str, value: Json) -> str:
    """tomlkit counts the comments above a table as part of the table before it. So ours is added
    at the file's end, and is emptied before it is removed."""
    document, server = tomlkit.parse(text), value[_SERVERS].get(NAME)
    servers = document.get(_SERVERS, {})
    if server is None:
        _empty(servers[NAME])
        document = tomlkit.parse(_OWN_HEADER.sub("", document.as_string()))
    elif NAME not in servers and not isinstance(servers, tomlkit.items.InlineTable):
        above = text.removesuffix("\n").removesuffix("\r") + "\n\n" if text else ""
        document = tomlkit.parse(above + tomlkit.dumps({_SERVERS: {NAME: server}}))
    _assign(document, _load_toml(document.as_string()), value)
    changed = document.as_string()
    return re.sub(r"\r?\n", "\r\n", changed) if "\r\n" in text else changed


def _empty(table: Any) -> None:
    for key in list(table):
        if isinstance(table[key], tomlkit.items.Table):
            _empty(table[key])
        else:
            del table[key]


def _assign(table: MutableMapping[str, Any], old: Json, new: Json) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            if value != old[key]:
                _assign(table[key], old[key], value)
        elif value != old.get(key):
            table[key] = value


class Change(NamedTuple):
    path: Path
    text: str | None  # None deletes the file
    summary: str
    private: bool = False

    def apply(self) -> None:
        try:
            if self.text is None:
                self.path.unlink()
                with suppress(OSError):  # the folder holds more
                    self.path.parent.rmdir()
                return
            keeps_mode = self.path.exists() and not self.private
            private_folder(self.path.parent)
            mode = self.path.stat().st_mode & 0o777 if keeps_mode else 0o600
            write_atomically(self.path, self.text, mode)
        except OSError as error:
            raise StorageError(
                f"Cannot write {self.path}: {error.strerror}. Mend that and run `setup` again."
            ) from None
