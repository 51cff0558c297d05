"""Reads and checks config.toml."""

import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from omni_recall.config.settings import BACKENDS, PROVIDERS
from omni_recall.config.variables import settings_text
from omni_recall.errors import SettingsError

_FRACTION, _COUNT, _SECONDS = "a number from 0 to 1", "a whole number above 0", "a number above 0"
_TEXT, _SWITCH = "text in quotes", "true or false"
_TESTS: dict[str, Callable[[Any], bool]] = {
    _FRACTION: lambda value: type(value) in (int, float) and 0 <= value <= 1,
    _COUNT: lambda value: type(value) is int and value > 0,
    _SECONDS: lambda value: type(value) in (int, float) and value > 0,
    _TEXT: lambda value: isinstance(value, str) and bool(value),
    _SWITCH: lambda value: isinstance(value, bool),
}
_KEYS: dict[str, str | tuple[str, ...]] = {
    "memory.backend": BACKENDS,
    "memory.max_recall_items": _COUNT,
    "memory.recall_relevance_threshold": _FRACTION,
    "memory.sqlite.path": _TEXT,
    "memory.markdown.path": _TEXT,
    "memory.postgres.url": _TEXT,
    "memory.embeddings.provider": PROVIDERS,
    "memory.embeddings.model": _TEXT,
    "memory.embeddings.dimension": _COUNT,
    "memory.embeddings.base_url": _TEXT,
    "memory.embeddings.timeout": _SECONDS,
    "memory.capture.conversations": _SWITCH,
    "memory.extraction.model": _TEXT,
    "memory.extraction.base_url": _TEXT,
    "memory.hygiene.compact": _SWITCH,
    "memory.hygiene.archive": _SWITCH,
    "memory.hygiene.max_memories": _COUNT,
    "memory.hygiene.max_exchanges": _COUNT,
    "memory.mcp.vault": _SWITCH,
    "memory.mcp.sensitive": _SWITCH,
}
_TABLES = {key.rpartition(".")[0] for key in _KEYS}


def read_config(path: Path) -> dict[str, Any]:
    """Values by dotted key. A table that is present maps to True."""
    return _parse_config(text, path) if (text := settings_text(path)) else {}


def check_choice(value: object, choices: tuple[str, ...], name: str) -> None:
    if value not in choices:
        raise SettingsError(
            f"{name} cannot be {value!r}. Did you mean {_nearest(str(value), choices)!r}? "
            f"The choices are {', '.join(choices)}."
        )


@lru_cache(maxsize=8)
def _parse_config(text: str, path: Path) -> dict[str, Any]:
    try:
        tables = [("", tomllib.loads(text))]
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML: {error}.") from None
    values: dict[str, Any] = {}
    for prefix, table in tables:
        for name, value in table.items():
            key = prefix + name
            if key in _TABLES and isinstance(value, dict):
                tables.append((f"{key}.", value))
                value = True
            elif (rule := _KEYS.get(key)) is None:
                nearest = _nearest(key, tuple({*_KEYS, *_TABLES} - {key}))
                raise SettingsError(f"{path}: {key} is not a setting. Did you mean {nearest}?")
            elif isinstance(rule, tuple):
                check_choice(value, rule, f"{path}: {key}")
            elif not _TESTS[rule](value):
                raise SettingsError(f"{path}: {key} must be {rule}.")
            values[key] = value
    return values


def _nearest(word: str, choices: tuple[str, ...]) -> str:
    return get_close_matches(word.lower(), choices, n=1, cutoff=0)[0]
