"""Which files of a folder are documents."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from omni_recall import feedback, files
from omni_recall.documents import git
from omni_recall.documents.formats import FORMAT_BY_SUFFIX
from omni_recall.documents.ignoring import rules_for
from omni_recall.documents.locations import some
from omni_recall.errors import InputError


class Listing(NamedTuple):
    documents: list[Path]  # sorted
    ignored: list[Path]  # files, and folders that were not entered
    is_ignored: bool  # the folder itself, which is read because it was named


def list_documents(root: Path, environment: Mapping[str, str]) -> Listing:
    """`root` is resolved."""
    listing = Listing([], [], git.is_ignored(root, environment))
    others: list[Path] = []
    waiting = [(root, rules_for(root, environment, listing.is_ignored))]
    while waiting:
        feedback.checkpoint()
        folder, rules = waiting.pop()
        try:
            if folder != root:
                is_checkout = os.path.exists(folder / ".git")
                rules = rules_for(folder, environment) if is_checkout else rules.inside(folder)
            entries = _entries(folder)
        except InputError as error:
            if folder == root:
                raise
            feedback.notice(f"Skipped: {error}")
            continue
        for entry in entries:
            path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
            if rules.ignores(path, is_folder):
                listing.ignored.append(path)
            elif entry.is_symlink():
                # What a link inside the folder leads to is judged under its own name.
                if not Path(os.path.realpath(path)).is_relative_to(root):
                    feedback.notice(f"Skipped: {path} is a link that leads out of the folder.")
            elif is_folder:
                waiting.append((path, rules))
            elif not path.suffix or path.suffix.lower() in FORMAT_BY_SUFFIX:
                listing.documents.append(path)
            else:
                others.append(path)
    if others:
        names = some([str(path.relative_to(root)) for path in sorted(others)])
        feedback.notice(f"Skipped as not Markdown, HTML or plain text: {names}.")
    listing.documents.sort()
    return listing


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with files.reading(folder), os.scandir(folder) as entries:
        return [e for e in entries if not e.name.startswith(".") and e.name != "node_modules"]
