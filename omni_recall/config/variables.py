"""The environment, laid over the .env files."""

import io
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import platformdirs

from omni_recall.errors import InputError, SettingsError
from omni_recall.files import absolute, decode
from omni_recall.installation import CHECKOUT

NAME = "omni-recall"
_PATH_VARIABLES = ("OMNI_RECALL_HOME", "MEMO_DIR", "OMNI_RECALL_MODEL_DIR")


def load_variables(environment: Mapping[str, str], cwd: Path) -> tuple[dict[str, str], Path]:
    """The environment over both .env files, and the config folder.

    `cwd` only anchors relative paths in the environment; no file is read from it.
    """
    given = _anchored({name: value for name, value in environment.items() if value}, cwd)
    shipped = _anchored(_read_dotenv(CHECKOUT / ".env"), CHECKOUT) if CHECKOUT else {}
    home = given.get("OMNI_RECALL_HOME") or shipped.get("OMNI_RECALL_HOME")
    folder = Path(home) if home else platformdirs.user_config_path(NAME, False)
    return shipped | _anchored(_read_dotenv(folder / ".env"), folder) | given, folder


def settings_text(path: Path) -> str | None:
    try:
        return decode(path.read_bytes(), str(path), fix="Save it as UTF-8.")
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError as error:
        raise SettingsError(str(error)) from None


def _read_dotenv(path: Path) -> dict[str, str]:
    return _parse_dotenv(text, path) if (text := settings_text(path)) else {}


@lru_cache(maxsize=8)
def _parse_dotenv(text: str, path: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream

    values = {}
    for binding in parse_stream(io.StringIO(text)):
        if binding.error:  # skipping it could send memories to the wrong store
            raise SettingsError(f"{path}, line {binding.original.line}: write NAME=value.")
        if binding.key and binding.value:
            values[binding.key] = binding.value
    return values


def _anchored(variables: Mapping[str, str], base: Path) -> dict[str, str]:
    paths = (name for name in _PATH_VARIABLES if name in variables)
    return {**variables, **{name: str(absolute(variables[name], base)) for name in paths}}
