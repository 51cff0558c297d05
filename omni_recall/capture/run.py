"""One run over a transcript: reads what is new, leaves out what the user does not want kept, and
stores notes and exchanges."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from omni_recall.capture.bookmarks import Bookmark
from omni_recall.capture.exchanges import Exchange, ExchangeKeeper, exchanges_of
from omni_recall.capture.identity import identified, identities, wording_key
from omni_recall.capture.notes import NoteKeeper
from omni_recall.capture.options import Options
from omni_recall.capture.privacy.permitting import (
    hide_facts,
    is_too_old,
    permitted,
    take_back,
    without_secrets,
)
from omni_recall.capture.privacy.screening import Heard, Screened, screen, thread_of
from omni_recall.capture.rows import Rows
from omni_recall.capture.tail import last_turns, turns_at
from omni_recall.capture.transcripts import Transcript, Turn, parse_transcript, read_transcript
from omni_recall.feedback import progress
from omni_recall.results import Extraction, to_item
from omni_recall.storage.workspace import Workspace

__all__ = ["CAPTURING", "Options", "capture", "extract"]

CAPTURING = "Capturing"  # the task whose progress is that of the whole run
_STEP = 32  # exchanges. An interrupted run loses the work on so many at most.


class Capture(NamedTuple):
    report: Extraction
    exchanges: list[str]  # the ids of all that were read, new or not


def extract(workspace: Workspace, source: Path | bytes, options: Options) -> Extraction:
    return capture(workspace, source, options).report


def capture(workspace: Workspace, source: Path | bytes, options: Options) -> Capture:
    return _Run(workspace, source, options).run()


class _Run:
    def __init__(self, workspace: Workspace, source: Path | bytes, options: Options) -> None:
        self._workspace, self._source, self._options = workspace, source, options
        self._path = source if isinstance(source, Path) else None
        self._bookmark = Bookmark(workspace, self._path, options)
        self._rows = Rows(options.scope, options.origin, self._path, workspace.clock())
        self._undated_identity = partial(wording_key, "reply", str(self._path or options.follows))
        self._report = Extraction(dry_run=options.dry_run, turns=0, memories=[], known=0)

    def run(self) -> Capture:
        workspace, options, bookmark = self._workspace, self._options, self._bookmark
        transcript = self._read()
        turns = transcript.turns
        # Before the screening, which changes the discretion.
        earlier = [
            replace(turn, text="") if bookmark.discretion(turn).withholding else turn
            for turn in transcript.earlier
        ]
        screened = self._screen(turns)
        if not options.dry_run:
            take_back(workspace, screened, options)
        heard = permitted(workspace, screened, options)
        heard = without_secrets(heard, turns, self._context() if turns else [])
        bookmark.note(turns)

        self._report["turns"] = len(heard)
        exchanges = exchanges_of(heard)
        if options.exchanges:
            self._keep_exchanges(exchanges, earlier)
        else:
            self._keep_notes(self._keeper(exchanges).without_withdrawn(heard), earlier)
        if not options.dry_run and len(set(map(thread_of, turns))) > 1:
            # One conversation of an export may ask to forget what another has just brought.
            hide_facts(workspace, screened)
        if not options.dry_run and not any(is_too_old(turn, options) for turn in turns):
            bookmark.save(transcript)
        return Capture(self._report, [exchange.id for exchange in exchanges])

    def _read(self) -> Transcript:
        """The new turns, with the bookmark's discretion brought up to the first of them."""
        bookmark, options = self._bookmark, self._options
        if isinstance(self._source, bytes):
            transcript = Transcript(parse_transcript(self._source, options.encoding), "")
            bookmark.take_up(transcript)
            if options.live and options.follows:
                return replace(transcript, turns=[*map(bookmark.continued, transcript.turns)])
            return transcript
        transcript = read_transcript(self._source, bookmark.place, options.encoding)
        bookmark.take_up(transcript)
        if bookmark.lacks_discretion:
            read = list(takewhile(transcript.turns[0].__ne__, self._all_turns(self._source)))
            known_as = identities(read, from_file=True)
            screen(read, known_as, bookmark.discretion, self._undated_identity)
            bookmark.note(read)
        return transcript

    def _screen(self, turns: Sequence[Turn]) -> Screened:
        known_as = identities(turns, from_file=bool(self._path))
        if self._options.follows and not self._path:
            known_as = [
                self._undated_identity(turn) if turn.role == "assistant" and not turn.time else each
                for turn, each in zip(turns, known_as, strict=True)
            ]
        screened = screen(turns, known_as, self._bookmark.discretion, self._undated_identity)
        if screened.ended and self._path and self._bookmark.place:
            # "Forget this conversation" reaches the turns that earlier runs read.
            named = identified(self._all_turns(self._path))
            ended = {each for turn, each in named if thread_of(turn) in screened.ended}
            screened.retracted |= ended - set(known_as)
        return screened

    def _all_turns(self, path: Path) -> list[Turn]:
        return read_transcript(path, None, self._options.encoding).turns

    def _context(self) -> list[Turn]:
        """Turns that earlier runs read, whose secrets a new one may repeat."""
        bookmark, options = self._bookmark, self._options
        if self._path:
            path = self._path if bookmark.place else None
        else:
            path = Path(options.follows) if options.live and options.follows else None
        return [*turns_at(path, bookmark.lines_with_secrets()), *last_turns(path)] if path else []

    def _keep_exchanges(self, exchanges: Sequence[Exchange], earlier: list[Turn]) -> None:
        self._report["exchanges"] = 0
        previous: list[Turn] = []
        for start in range(0, len(exchanges), _STEP):
            progress(CAPTURING, start, len(exchanges))
            keeper = self._keeper(exchanges[start : start + _STEP])
            untaken = keeper.untaken()
            # Notes first: an exchange that is stored counts as read.
            self._keep_notes(untaken, earlier + previous)
            previous = [untaken[-1].turn]
            if self._workspace.captures_conversations:
                self._report["exchanges"] += keeper.keep(self._options.dry_run)

    def _keep_notes(self, heard: Sequence[Heard], earlier: Sequence[Turn]) -> None:
        notes, known = NoteKeeper(self._workspace, self._options, self._rows).keep(heard, earlier)
        self._report["memories"] += map(to_item, notes)
        self._report["known"] += known

    def _keeper(self, exchanges: Sequence[Exchange]) -> ExchangeKeeper:
        return ExchangeKeeper(self._workspace, self._rows, exchanges, self._undated_identity)
