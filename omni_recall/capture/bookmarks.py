"""What one run over a transcript leaves in the store for the next: where it stopped, and what the
user had asked not to be kept."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

from omni_recall.backends.engine import Changes
from omni_recall.capture.options import Options
from omni_recall.capture.privacy.screening import Discretion, thread_of
from omni_recall.capture.transcripts import Transcript, Turn
from omni_recall.records import digest
from omni_recall.storage.workspace import Workspace
from omni_recall.text.redaction import find_secrets

_MOST_LINES = 32


def scope_file(data_folder: Path, transcript: Path) -> Path:
    """Holds the scope that a hook first captured the transcript into."""
    return data_folder / "conversations" / f"{digest(str(transcript))}.scope"


def destination(workspace: Workspace) -> str:
    """Names where exchanges go. Progress counts only there: a restore may bring a store's
    bookmarks without its exchanges."""
    return digest(workspace.source.location) if workspace.captures_conversations else "nowhere"


class Bookmark:
    def __init__(self, workspace: Workspace, path: Path | None, options: Options) -> None:
        self._engine, self._path = workspace.engine, path
        self._is_kept, self._is_unasked = bool(path or options.follows), options.exchanges
        # Each reader keeps other things, so one's progress must not count as another's.
        hooks = digest(f"{path or options.follows} {options.scope} {options.verbatim}")
        if options.live:
            self._name = hooks
        elif options.exchanges:
            self._name = f"backfill {hooks} {destination(workspace)}"
        else:
            self._name = f"extract {hooks}"
        self._saved_as = self._name
        self.place = self._read("bookmark") if path else None
        if path and not self.place and not options.exchanges:
            self._saved_as = hooks  # they have extracted that much, and format 1 had only this one
            self.place = self._read("bookmark")
        self._threads: dict[str, Discretion] = {}
        self._only_thread: str | None = None
        self.lacks_discretion = False  # as a bookmark of format 1 does

    def take_up(self, transcript: Transcript) -> None:
        """Loads the discretion of each conversation that these turns continue."""
        saved = self._read("discretion") if self._is_kept and transcript.turns else None
        self.lacks_discretion = bool(self.place and transcript.turns and not saved)
        for name, fields in json.loads(saved or "{}").items():
            self._threads[name] = Discretion(**fields)
        if self._path:
            # One that is read from its start begins afresh.
            conversations = {turn.conversation for turn in transcript.turns}
            resumed = {thread_of(turn) for turn in transcript.earlier}
            for name in {thread_of(turn) for turn in transcript.turns} - resumed:
                # A rewritten file may have lost the request, which still holds.
                was = self._threads.pop(name, Discretion())
                if self._is_unasked and was.off_record and was.conversation in conversations:
                    self._threads[name] = Discretion(off_record=True)
        elif self._threads:
            self._only_thread = next(reversed(self._threads))

    def discretion(self, turn: Turn) -> Discretion:
        return self._threads.setdefault(self._only_thread or thread_of(turn), Discretion())

    def continued(self, turn: Turn) -> Turn:
        """A turn from a hook's own input does not say which conversation it belongs to."""
        if turn.time:
            return turn
        latest = self._threads[self._only_thread].conversation if self._only_thread else ""
        return replace(turn, conversation=latest or f"messages:{self._name[:16]}")

    def note(self, turns: Iterable[Turn]) -> None:
        """What a later run will need to know of these turns, without reading them all again."""
        for turn in turns:
            kept = self.discretion(turn)
            kept.conversation = turn.conversation
            if self._path and turn.offset is not None and find_secrets(turn.text):
                kept.lines_with_secrets = [*kept.lines_with_secrets, turn.offset][-_MOST_LINES:]

    def lines_with_secrets(self) -> list[int]:
        return [offset for each in self._threads.values() for offset in each.lines_with_secrets]

    def save(self, transcript: Transcript) -> None:
        meta = {}
        if self._path and transcript.bookmark != self.place:
            meta[f"bookmark {self._name}"] = transcript.bookmark
        if self._is_kept and transcript.turns:
            threads = {name: asdict(each) for name, each in self._threads.items()}
            meta[f"discretion {self._name}"] = json.dumps(threads)
        elif meta and self._saved_as != self._name:
            return  # without its discretion, the place would be of no use
        if meta:
            self._engine.commit(Changes(meta=meta))

    def _read(self, what: str) -> str | None:
        return self._engine.meta(f"{what} {self._saved_as}")
