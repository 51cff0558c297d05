"""Which project a memory belongs to, and which projects a read sees."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from omni_recall import validation
from omni_recall.errors import UsageError
from omni_recall.files import private_folder, write_atomically
from omni_recall.records import GLOBAL_SCOPE, digest, storable

_REMOTE = re.compile(r'^\s*\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*"?(.+?)"?\s*$', re.MULTILINE)
_HOSTED = re.compile(
    r"(?:[a-z+]+://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]+@)?([^/:\\]{2,}):(?!//))(.+)"
)
_LONGEST_CLONE_CHAIN = 8
_FOLDER = "folder:"


def project_root(folder: Path) -> Path | None:
    return next((path for path in (folder, *folder.parents) if os.path.exists(path / ".git")), None)


def project_scopes(folder: Path, ledger: Path | None = None) -> tuple[str, ...]:
    """The scopes that belong to a folder. Writes use the first.

    A git project is named by its remotes, which worktrees and clones share, then by where its
    repository is, and then as a plain folder, so that what was stored before it had a remote, or
    before `git init`, stays in view. Outside git there is only the folder's own name.

    `ledger` is a folder that keeps the names each repository has had, so that
    moving it or changing its remote hides nothing either.
    """
    root = project_root(folder)
    names = project_names(root) if root else ()
    if root and ledger:
        names += _recorded_names(git_folder(root), names[0], ledger)
    return tuple(dict.fromkeys([*names, folder_scope((root or folder).resolve())]))


def folder_scope(folder: Path) -> str:
    return _FOLDER + _place(folder)


def hosted_name(url: str) -> str | None:
    """The name of the project that has this remote, unless that is a path on this machine."""
    if not (hosted := _HOSTED.fullmatch(url)):
        return None
    path = hosted[3].partition("?")[0].strip("/").removesuffix(".git")
    return f"{hosted[1] or hosted[2]}/{path}".lower()[: validation.LONGEST_LABEL]


def worktrees(root: Path) -> list[Path]:
    """Git lists a deleted one too, until it is pruned."""
    pointers = git_folder(root).glob("worktrees/*/gitdir")
    return [Path(os.path.normpath(file.parent / _text(file).strip())).parent for file in pointers]


def worktree_scopes(folder: Path) -> list[str]:
    """What its project's worktrees are known as once they have been removed."""
    root = project_root(folder)
    return list(map(folder_scope, worktrees(root))) if root else []


def project_names(root: Path) -> tuple[str, ...]:
    """Every name of the git project that is checked out at `root`, the present one first."""
    return tuple(dict.fromkeys(_names(root, _LONGEST_CLONE_CHAIN)))


def to_write(scope: str | None, project: Sequence[str]) -> str:
    if scope in (None, "global"):
        return GLOBAL_SCOPE
    if scope == "all":
        raise UsageError("The scope `all` is for reading. Write to global, project, or a name.")
    if scope != "project":
        return validation.label(scope or "", "scope")
    if not project or project[0].startswith(_FOLDER):
        raise UsageError("This folder is in no git project. Use the scope global, or a name.")
    return project[0]


def to_read(scope: str | None, project: Sequence[str]) -> tuple[str, ...] | None:
    if scope == "all":
        return None
    if scope in (None, "project"):
        return (GLOBAL_SCOPE, *project)
    return (GLOBAL_SCOPE,) if scope == "global" else (GLOBAL_SCOPE, to_write(scope, project))


def _names(root: Path, hops: int) -> list[str]:
    repository = git_folder(root)
    home = repository.parent if repository.name == ".git" else repository
    names = []
    remotes = _REMOTE.findall(_text(repository / "config"))
    for _, url in sorted(remotes, key=lambda remote: remote[0] != "origin"):
        if name := hosted_name(url):
            names.append(name)
        elif hops:
            names += _names(
                home / url.removeprefix("file://"), hops - 1 if len(remotes) == 1 else 0
            )
    return [*names, _place(home)]


def _recorded_names(repository: Path, present: str, ledger: Path) -> tuple[str, ...]:
    """Records the present name too, if it can."""
    names: list[str] = []
    with suppress(OSError, ValueError):
        # A move keeps the inode and a copy does not. Since inodes are reused, the time of a file
        # that git writes only once tells a new repository from a deleted one.
        identity = repository.stat().st_ino, (repository / "description").stat().st_mtime_ns
        path = ledger / digest(str(identity))[:16]
        names = json.loads(_text(path) or "[]")
        if present not in names:
            write_atomically(private_folder(ledger) / path.name, json.dumps([present, *names]))
    return tuple(names)


def _place(folder: Path) -> str:
    return f"{storable(folder.name)}-{digest(str(folder))[:8]}"


def git_folder(root: Path) -> Path:
    """The git folder that a checkout, its worktrees or a bare repository share."""
    folder = root / ".git"
    if pointer := _text(folder).removeprefix("gitdir:").strip():
        folder = root / pointer
    elif root.name.endswith(".git") or os.path.exists(root / "objects"):
        folder = folder if os.path.exists(folder) else root
    return (folder / _text(folder / "commondir").strip()).resolve()


def _text(path: Path) -> str:
    try:
        return storable(path.read_text("utf-8", "replace")) if path.is_file() else ""
    except OSError:
        return ""
