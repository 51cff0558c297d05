"""Which files are ignored: by git's word in a repository, and by the ignore files elsewhere."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pathspec import GitIgnoreSpec

from omni_recall import feedback, files
from omni_recall.documents import git
from omni_recall.scopes import git_folder, project_root

_LARGEST_FILE = 1 << 20
_EXCLUDES_FILE = re.compile(r'^\s*excludesfile\s*=\s*"?(.+?)"?\s*$', re.IGNORECASE | re.MULTILINE)


class Rules(Protocol):
    def ignores(self, path: Path, is_folder: bool) -> bool: ...

    def inside(self, folder: Path) -> Rules:
        """The rules for the entries of a subfolder."""
        ...


def rules_for(folder: Path, environment: Mapping[str, str], is_ignored: bool = False) -> Rules:
    """For the entries of a folder that is wanted, even if git ignores it."""
    if not (root := project_root(folder)):
        return _Patterns(()).inside(folder)
    try:
        listing = git.kept_in_ignored if is_ignored else git.kept_files
        return _Listed(folder, listing(folder, root, environment))
    except git.GitError as error:
        feedback.notice(
            f"Cannot ask git what {root} ignores ({error}), so its .gitignore files, "
            "info/exclude and your global ignore file were read directly."
        )
    parents = (parent for parent in folder.parents if parent.is_relative_to(root))
    above = [_read(parent / ".gitignore", parent) for parent in parents]
    shared = [git_folder(root) / "info" / "exclude", *_global_files(root, environment)]
    found = [*above, *(_read(path, root) for path in shared)]
    wanted = (file for file in found if folder == root or not file.verdict(folder, is_folder=True))
    return _Patterns(tuple(wanted)).inside(folder)


class _Listed:
    """Everything is ignored but what git listed."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self._folder = folder
        self._kept: set[str] = set()
        for name in map(_composed, names):
            while name and name not in self._kept:
                self._kept.add(name)
                name = name.rpartition("/")[0]

    def ignores(self, path: Path, is_folder: bool) -> bool:
        return _composed(path.relative_to(self._folder).as_posix()) not in self._kept

    def inside(self, folder: Path) -> Rules:
        return self


@dataclass(frozen=True, slots=True)
class _IgnoreFile:
    folder: Path
    spec: GitIgnoreSpec

    def verdict(self, path: Path, is_folder: bool) -> bool | None:
        """True if ignored, False if brought back by a `!` line, None if not mentioned."""
        relative = path.relative_to(self.folder).as_posix()
        return self.spec.check_file(f"{relative}/" if is_folder else relative).include


@dataclass(frozen=True, slots=True)
class _Patterns:
    nearest_first: tuple[_IgnoreFile, ...]

    def ignores(self, path: Path, is_folder: bool) -> bool:
        verdicts = (file.verdict(path, is_folder) for file in self.nearest_first)
        return next((verdict for verdict in verdicts if verdict is not None), False)

    def inside(self, folder: Path) -> Rules:
        if not os.path.isfile(path := folder / ".gitignore"):
            return self
        return _Patterns((_read(path, folder), *self.nearest_first))


def _global_files(root: Path, environment: Mapping[str, str]) -> list[Path]:
    home = environment.get("HOME") or os.path.expanduser("~")
    folder = Path(environment.get("XDG_CONFIG_HOME") or Path(home, ".config"), "git")
    own = Path(environment.get("GIT_CONFIG_GLOBAL") or Path(home, ".gitconfig"))
    configs = (git_folder(root) / "config", own, folder / "config")
    named = [name for config in configs for name in _EXCLUDES_FILE.findall(_text(config))]
    return [root / re.sub("^~", lambda _: home, name) for name in named] or [folder / "ignore"]


def _composed(name: str) -> str:
    """On macOS, git and the file system may spell one accent in two ways."""
    return unicodedata.normalize("NFC", name)


def _read(path: Path, folder: Path) -> _IgnoreFile:
    return _IgnoreFile(
        folder, GitIgnoreSpec.from_lines(filter(_is_valid, _text(path).splitlines()))
    )


def _text(path: Path) -> str:
    # Git compares bytes, so a comment in another encoding is no error.
    data = files.read_bytes(path, _LARGEST_FILE) if os.path.isfile(path) else b""
    return data.decode("utf-8-sig", "surrogateescape")


def _is_valid(pattern: str) -> bool:
    """Git passes over a malformed line, where pathspec raises."""
    try:
        GitIgnoreSpec.from_lines([pattern])
    except ValueError, re.error:
        return False
    return True
