"""Which project a past conversation belongs to."""

import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from omni_recall import scopes
from omni_recall.capture.bookmarks import scope_file
from omni_recall.capture.transcripts import read_transcript
from omni_recall.capture.transcripts.turns import Checkout
from omni_recall.capture.transcripts.whole_files import KNOWN_FORMATS
from omni_recall.config.settings import Settings
from omni_recall.errors import InputError
from omni_recall.records import GLOBAL_SCOPE

_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_GIT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Outline:
    """What is kept of a transcript until its turn comes."""

    path: Path
    started: datetime | None
    conversations: frozenset[str]
    turns: int
    folder: Path | None
    checkout: Checkout | None

    @property
    def remote(self) -> str | None:
        return scopes.hosted_name(self.checkout.remote) if self.checkout else None


def outline(path: Path, since: datetime | None) -> Outline:
    transcript = read_transcript(path)
    turns = transcript.turns
    if len(turns) == 1 and turns[0].conversation.startswith("text:"):
        raise InputError(f"{path} is not a transcript in a known format. {KNOWN_FORMATS}")
    started = min((turn.time for turn in turns if turn.time), default=None)
    wanted = [turn for turn in turns if not (since and turn.time and turn.time < since)]
    # The stop hook keeps to the folder that the agent was in when its first reply ended.
    closing = [turn for turn in turns if turn.role == "assistant" and not turn.mid_work]
    folder = next((Path(turn.folder) for turn in closing + turns if turn.folder), None)
    names = frozenset(turn.conversation for turn in wanted)
    return Outline(path, started, names, len(wanted), folder, transcript.checkout)


class Placer:
    """`fallback` is the user's choice for a conversation whose project cannot be told."""

    def __init__(self, settings: Settings, outlines: Iterable[Outline], fallback: str | None):
        self._storage, self._fallback = settings.storage, fallback
        self._remotes: dict[Path, str] = {}  # of folders that are gone
        self._worktrees: dict[Path, Path] = {}  # and the checkout that each belongs to
        self.lost: set[Path] = set()  # folders that nothing ties to a project
        folders = set()
        for each in outlines:
            if each.folder and os.path.isdir(each.folder):
                folders.add(each.folder)
            elif each.folder and each.remote:
                self._remotes[each.folder] = each.remote
        for root in filter(None, set(map(scopes.project_root, folders))):
            self._worktrees |= dict.fromkeys(scopes.worktrees(root), root)

    def scope_of(self, transcript: Outline) -> str:
        with suppress(OSError):  # a hook has chosen already
            plain = Path(str(transcript.path).removesuffix(".zst"))
            return scope_file(self._storage.data_folder, plain).read_text("utf-8")
        folder, remote = transcript.folder, transcript.remote
        if folder is None:
            return self._fallback or GLOBAL_SCOPE
        if not os.path.isdir(folder):
            return self._scope_of_gone(folder, remote)
        names = self._names(folder)
        # Either the repository has another remote now, or the folder has another repository.
        if remote and remote not in names and not _has_commit(folder, transcript.checkout):
            return remote
        return names[0]

    def other_names(self, transcript: Outline) -> tuple[str, ...]:
        """Those that its project may have had when it happened."""
        folder = transcript.folder
        if folder is None or not folder.is_absolute():
            return ()
        if os.path.isdir(folder):
            return self._names(folder)
        return (scopes.folder_scope(folder), *self._names(self._worktrees.get(folder, folder)))

    def _scope_of_gone(self, folder: Path, remote: str | None) -> str:
        # A path from another system, such as C:\shop, must not be looked for from here.
        around = (folder, *folder.parents) if folder.is_absolute() else ()
        owner = next((self._worktrees[path] for path in around if path in self._worktrees), None)
        owner = owner or (scopes.project_root(folder) if around else None)
        names = self._names(owner) if owner else ()
        remote = remote or next((self._remotes[p] for p in around if p in self._remotes), None)
        if remote and remote not in names:
            return remote
        if names:
            return names[0]
        if not self._fallback:
            self.lost.add(folder)
        # A project that comes back to this place sees its folder's scope.
        return self._fallback or scopes.folder_scope(folder)

    def _names(self, folder: Path) -> tuple[str, ...]:
        return scopes.project_scopes(folder, self._storage.project_names)


def _has_commit(folder: Path, checkout: Checkout | None) -> bool:
    if not (checkout and _COMMIT.fullmatch(checkout.commit) and scopes.project_root(folder)):
        return False
    command = ["git", "-C", str(folder), "cat-file", "-e", checkout.commit]
    # Else a partial clone would ask its remote for the commit.
    variables = {"PATH": os.environ.get("PATH", os.defpath), "GIT_NO_LAZY_FETCH": "1"}
    try:
        ended = subprocess.run(command, capture_output=True, env=variables, timeout=_GIT_SECONDS)
    except OSError, subprocess.TimeoutExpired:
        return False
    return ended.returncode == 0
