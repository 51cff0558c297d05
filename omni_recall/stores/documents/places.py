"""Where a file is: on which machine, in which project, and whether it is still there."""

import os
import secrets
import stat
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from omni_recall.config.settings import Storage
from omni_recall.documents.locations import is_url
from omni_recall.errors import StorageError
from omni_recall.files import private_folder, write_atomically
from omni_recall.records import digest
from omni_recall.scopes import project_names, project_root


class Place(NamedTuple):
    location: str
    projects: tuple[str, ...] = ()  # the names of its git project, the present one first
    relative: str = ""

    @property
    def project(self) -> str:
        return self.projects[0] if self.projects else ""

    @property
    def keys(self) -> list[str]:
        """What its document may have been stored as. The first is what it is stored as now."""
        return [*(project_key(name, self.relative) for name in self.projects), self.location]


def project_key(project: str, relative: str) -> str:
    return f"{project}//{relative}"


class Places:
    """Lasts for one call, and looks at each folder once."""

    def __init__(self) -> None:
        self._root = cache(lambda folder: project_root(Path(folder)))
        self._names = cache(project_names)
        self._real = cache(os.path.realpath)

    def of(self, location: str) -> Place:
        if is_url(location) or not (root := self.checkout(location)):
            return Place(location)
        return Place(location, self._names(root), Path(location).relative_to(root).as_posix())

    def checkout(self, location: str) -> Path | None:
        return self._root(os.path.dirname(location)) if os.path.isabs(location) else None

    def is_gone(self, location: str) -> bool:
        """Also when a link now stands in its path: the file has moved to where that leads."""
        if is_url(location):
            return False
        try:
            mode = os.lstat(location).st_mode
        except FileNotFoundError, NotADirectoryError:
            return True
        except OSError, ValueError:
            return False  # out of reach is not gone
        folder = os.path.dirname(location)
        return not stat.S_ISREG(mode) or self._real(folder) != folder


def is_under(location: str, folder: str, separator: str = os.sep) -> bool:
    return location == folder or location.startswith(folder.rstrip(separator) + separator)


def machine_id(storage: Storage) -> str:
    """Random, since host names change. The system's id is mixed in for a shared data folder."""
    if not storage.persistent:
        return "memory"
    path = storage.data_folder / "machine-id"
    try:
        if not path.exists():
            with FileLock(private_folder(path.parent) / "machine-id.lock", mode=0o600):
                if not path.exists():
                    write_atomically(path, secrets.token_hex(16))
        identity = path.read_text("utf-8")
    except OSError as error:
        raise StorageError(
            f"Cannot keep {path}, which tells this machine's files from another's: "
            f"{error.strerror}. Make that folder writable."
        ) from None
    with suppress(OSError):
        identity += Path("/etc/machine-id").read_text("utf-8")
    return digest(identity)[:12]
