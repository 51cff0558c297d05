"""Which files of a folder are documents."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from omni_recall import feedback, files
from omni_recall.documents.formats import FORMAT_BY_SUFFIX
from omni_recall.errors import InputError
from omni_recall.scopes import project_root

_MAX_GITIGNORE_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class _IgnoreFile:
    folder: Path
    spec: GitIgnoreSpec

    def verdict(self, path: Path, is_folder: bool) -> bool | None:
        """True if ignored, False if brought back by a `!` line, None if not mentioned."""
        relative = path.relative_to(self.folder).as_posix()
        return self.spec.check_file(f"{relative}/" if is_folder else relative).include


def list_documents(root: Path) -> list[Path]:
    """The documents under a resolved folder, sorted by path."""
    documents: list[Path] = []
    others: list[Path] = []
    waiting = [(root, _rules_above(root))]
    while waiting:
        feedback.checkpoint()
        folder, rules = waiting.pop()
        try:
            rules = _rules_in(folder) + rules
            entries = _entries(folder)
        except InputError as error:
            if folder == root:
                raise
            feedback.notice(f"Skipped: {error}")
            continue
        for entry in entries:
            path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
            verdicts = (rule.verdict(path, is_folder) for rule in rules)
            if next((verdict for verdict in verdicts if verdict is not None), False):
                continue
            if entry.is_symlink():
                # What a link inside the folder leads to is judged under its own name.
                if not Path(os.path.realpath(path)).is_relative_to(root):
                    feedback.notice(f"Skipped: {path} is a link that leads out of the folder.")
            elif is_folder:
                waiting.append((path, rules))
            elif not path.suffix or path.suffix.lower() in FORMAT_BY_SUFFIX:
                documents.append(path)
            else:
                others.append(path)
    if others:
        names = ", ".join(str(path.relative_to(root)) for path in sorted(others)[:5])
        more = f" and {len(others) - 5} more" if len(others) > 5 else ""
        feedback.notice(f"Skipped as not Markdown, HTML or plain text: {names}{more}.")
    return sorted(documents)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with files.reading(folder), os.scandir(folder) as entries:
        return [e for e in entries if not e.name.startswith(".") and e.name != "node_modules"]


def _rules_above(root: Path) -> list[_IgnoreFile]:
    """The rules of the repository that holds `root`, nearest first."""
    top = project_root(root) or root
    above = [folder for folder in root.parents if folder.is_relative_to(top)]
    rules = [rule for folder in above for rule in _rules_in(folder)]
    # A folder that the user names is wanted, even one that git ignores, such as built docs.
    return [rule for rule in rules if not rule.verdict(root, is_folder=True)]


def _rules_in(folder: Path) -> list[_IgnoreFile]:
    path = folder / ".gitignore"
    if not os.path.isfile(path):
        return []
    # Git compares bytes, so a comment in another encoding is no error.
    text = files.read_bytes(path, _MAX_GITIGNORE_BYTES).decode("utf-8-sig", "surrogateescape")
    return [_IgnoreFile(folder, GitIgnoreSpec.from_lines(filter(_is_valid, text.splitlines())))]


def _is_valid(pattern: str) -> bool:
    """Git passes over a malformed line, where pathspec raises."""
    try:
        GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):
        return False
    return True
