"""Takes the files one at a time, and notes each that is done, so that a later run passes it by."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from omni_recall import feedback
from omni_recall.backends.engine import Changes
from omni_recall.capture.backfill import finding
from omni_recall.capture.backfill.pacing import Pacer
from omni_recall.capture.backfill.placing import Outline, Placer, outline
from omni_recall.capture.bookmarks import destination
from omni_recall.capture.pauses import Pauses
from omni_recall.capture.run import Options, extract
from omni_recall.errors import InputError, UsageError
from omni_recall.files import NAME_THE_ENCODING, absolute, reading
from omni_recall.records import GLOBAL_SCOPE, Origin, digest, storable
from omni_recall.results import BackfillReport
from omni_recall.storage.workspace import Workspace, retrying


class Backfill:
    """One run. `scope` is for conversations whose project cannot be told."""

    def __init__(
        self, workspace: Workspace, since: datetime | None, dry_run: bool, scope: str | None
    ) -> None:
        self._workspace, self._since, self._scope = workspace, since, scope
        self._options = Options(
            GLOBAL_SCOPE,
            Origin.HOOK,
            verbatim=False,
            dry_run=dry_run,
            encoding=None,
            exchanges=True,
            since=since,
        )
        self._stamps: dict[Path, str] = {}
        self._report = BackfillReport(
            dry_run=dry_run,
            files=0,
            unchanged=0,
            conversations=0,
            exchanges=0,
            notes=0,
            scopes={},
            paused=[],
            lost_folders=[],
            failed=[],
            keeps_conversations=workspace.captures_conversations,
        )

    def run(
        self, source: str | os.PathLike[str] | None, variables: Mapping[str, str], cwd: Path
    ) -> BackfillReport:
        with feedback.listening(pacer := Pacer(feedback.current_listener())):
            self._capture_all(self._outlines(self._find(source, variables, cwd)), pacer)
        return self._report

    def _capture_all(self, outlines: list[Outline], pacer: Pacer) -> None:
        placer = Placer(self._workspace.settings, outlines, self._scope)
        # Oldest first, as they happened: a conversation may ask to forget what an earlier one said.
        outlines.sort(key=_age)
        conversations: set[str] = set()
        by_scope = Counter[str]()
        paused: set[str] = set()
        for each in pacer.through(outlines):
            with self._noting_failure(each.path):
                if each.conversations:
                    scope, names = placer.scope_of(each), placer.other_names(each)
                    pauses = Pauses(self._workspace.settings.storage.data_folder, [scope, *names])
                    if pauses.is_paused():
                        paused.add(scope)
                        continue
                    self._capture(each.path, scope, names)
                    by_scope[scope] += len(each.conversations - conversations)
                    conversations |= each.conversations
                self._finish(each.path)
        self._report["conversations"] = len(conversations)
        self._report["scopes"] = dict(by_scope.most_common())
        self._report["paused"] = sorted(paused)
        self._report["lost_folders"] = sorted(map(str, placer.lost))

    def _find(
        self, source: str | os.PathLike[str] | None, variables: Mapping[str, str], cwd: Path
    ) -> list[Path]:
        if source is None or source in finding.CLIENTS:
            clients = [str(source)] if source else finding.CLIENTS
            return [path for name in clients for path in finding.of_client(name, variables, cwd)]
        if source == "":
            raise UsageError("The path is empty. Name a file or a folder, or leave it out.")
        if os.path.isdir(path := absolute(source, cwd)):
            return finding.in_folder(path, self._note_unlisted)
        if not os.path.isfile(path):
            raise InputError(
                f"{path} is not a file or a folder. Give a transcript, an export, a folder of "
                f"them, or a client whose transcripts can be found: {', '.join(finding.CLIENTS)}."
            )
        return [path]

    def _outlines(self, paths: Sequence[Path]) -> list[Outline]:
        outlines = []
        for place, path in enumerate(paths):
            feedback.progress("Reading files", place, len(paths))
            with self._noting_failure(path):
                with reading(path):
                    status = path.stat()
                # Taken before the reading, so that a file which grows meanwhile is read again.
                self._stamps[path] = f"{status.st_size} {status.st_mtime_ns}"
                done = self._workspace.engine.meta(self._key(path))
                if done in (self._stamps[path], self._stamp(path)):
                    self._report["unchanged"] += 1
                else:
                    outlines.append(outline(path, self._since))
        return outlines

    def _capture(self, path: Path, scope: str, names: tuple[str, ...]) -> None:
        options = replace(self._options, scope=scope, project=names)
        found = retrying(partial(extract, self._workspace, path, options))
        self._report["exchanges"] += found.get("exchanges", 0)
        self._report["notes"] += len(found["memories"])

    def _finish(self, path: Path) -> None:
        self._report["files"] += 1
        if not self._options.dry_run:
            self._workspace.engine.commit(Changes(meta={self._key(path): self._stamp(path)}))

    def _key(self, path: Path) -> str:
        return f"backfilled {digest(storable(str(path)))} {destination(self._workspace)}"

    def _stamp(self, path: Path) -> str:
        """A run with `since` has not done the whole file."""
        stamp = self._stamps[path]
        return f"{stamp} since {self._since.timestamp()}" if self._since else stamp

    @contextmanager
    def _noting_failure(self, path: Path) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            # There is no --encoding here, since clients and exports all write UTF-8.
            cause = str(error).replace(NAME_THE_ENCODING, "Convert it to UTF-8.")
            self._report["failed"].append({"path": storable(str(path)), "cause": storable(cause)})

    def _note_unlisted(self, error: OSError) -> None:
        with self._noting_failure(folder := Path(error.filename)), reading(folder):
            raise error


def _age(transcript: Outline) -> tuple[bool, float]:
    return transcript.started is None, transcript.started.timestamp() if transcript.started else 0
