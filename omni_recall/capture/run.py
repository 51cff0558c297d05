"""One run over a transcript: reads what is new, leaves out what the user does not want kept, and
stores notes and exchanges."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from omni_recall.capture.bookmarks import Bookmark
from omni_recall.capture.exchanges import ExchangeKeeper, exchanges_of
from omni_recall.capture.forgetting import originals
from omni_recall.capture.identity import identities, retraction_key, taken, wording_key
from omni_recall.capture.notes import NoteKeeper
from omni_recall.capture.options import Options
from omni_recall.capture.pauses import Pauses
from omni_recall.capture.privacy.redacting import redacted
from omni_recall.capture.privacy.retracting import bar_turns, erase_turns, hide_fact
from omni_recall.capture.privacy.screening import WITHHELD, Heard, Screened, screen, thread_of
from omni_recall.capture.rows import Rows
from omni_recall.capture.tail import last_turns, turns_at
from omni_recall.capture.transcripts import Transcript, Turn, parse_transcript, read_transcript
from omni_recall.feedback import progress, remark
from omni_recall.results import Extraction, to_item
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.text.redaction import MARK

__all__ = ["CAPTURING", "Options", "capture", "extract"]

CAPTURING = "Capturing"  # the task whose progress is that of the whole run
_STEP = 32  # exchanges. An interrupted run loses the work on so many at most.


class Capture(NamedTuple):
    report: Extraction
    exchanges: list[str]  # the ids of all that were read, new or not


def extract(workspace: Workspace, source: Path | bytes, options: Options) -> Extraction:
    return capture(workspace, source, options).report


def capture(workspace: Workspace, source: Path | bytes, options: Options) -> Capture:
    path = source if isinstance(source, Path) else None
    bookmark = Bookmark(workspace, path, options)
    if isinstance(source, bytes):
        transcript = Transcript(parse_transcript(source, options.encoding), "")
    else:
        transcript = read_transcript(source, bookmark.place, options.encoding)
    bookmark.take_up(transcript)
    undated_identity = partial(wording_key, "reply", str(path or options.follows))
    if path and bookmark.lacks_discretion:
        read = read_transcript(path, None, options.encoding).turns
        read = list(takewhile(transcript.turns[0].__ne__, read))
        screen(read, identities(read, from_file=True), bookmark.discretion, undated_identity)
        bookmark.note(read)
    # Before the screening, which changes the discretion.
    earlier = [
        replace(turn, text="") if bookmark.discretion(turn).withholding else turn
        for turn in transcript.earlier
    ]
    known_as = identities(transcript.turns, from_file=bool(path))
    if options.follows and not path:
        if options.live:
            transcript = replace(transcript, turns=[*map(bookmark.continued, transcript.turns)])
        known_as = [
            undated_identity(turn) if turn.role == "assistant" and not turn.time else each
            for turn, each in zip(transcript.turns, known_as, strict=True)
        ]
    screened = screen(transcript.turns, known_as, bookmark.discretion, undated_identity)
    if screened.ended and path and bookmark.place:
        screened.retracted |= _read_earlier(path, screened.ended, options) - set(known_as)
    if not options.dry_run:
        _take_back(workspace, screened, options)
    heard = _permitted(workspace, screened, options)
    heard = _redacted(heard, transcript.turns, _context(source, bookmark, options) if heard else [])
    bookmark.note(transcript.turns)

    rows = Rows(options.scope, options.origin, path, workspace.clock())
    report = Extraction(dry_run=options.dry_run, turns=len(heard), memories=[], known=0)

    def keep_notes(turns: Sequence[Heard], before: Sequence[Turn]) -> None:
        notes, known = NoteKeeper(workspace, options, rows).keep(turns, before)
        report["memories"] += map(to_item, notes)
        report["known"] += known

    exchanges = exchanges_of(heard) if options.exchanges else []
    if options.exchanges:
        report["exchanges"] = 0
    else:
        keeper = ExchangeKeeper(workspace, rows, exchanges_of(heard), undated_identity)
        keep_notes(keeper.without_withdrawn(heard), earlier)
    previous: list[Turn] = []
    for start in range(0, len(exchanges), _STEP):
        progress(CAPTURING, start, len(exchanges))
        keeper = ExchangeKeeper(workspace, rows, exchanges[start : start + _STEP], undated_identity)
        # Notes first: an exchange that is stored counts as read.
        keep_notes(untaken := keeper.untaken(), earlier + previous)
        previous = [untaken[-1].turn]
        if workspace.captures_conversations:
            report["exchanges"] += keeper.keep(options.dry_run)
    if not options.dry_run and len({thread_of(turn) for turn in transcript.turns}) > 1:
        # One conversation of an export may ask to forget what another has just brought.
        _hide_facts(workspace, screened)
    if not options.dry_run and not any(_is_too_old(turn, options) for turn in transcript.turns):
        bookmark.save(transcript)
    return Capture(report, [exchange.id for exchange in exchanges])


def _read_earlier(path: Path, threads: set[str], options: Options) -> set[str]:
    """The identities of these threads' turns, from the start of the file."""
    turns = read_transcript(path, None, options.encoding).turns
    known_as = zip(turns, identities(turns, from_file=True), strict=True)
    return {each for turn, each in known_as if thread_of(turn) in threads}


def _take_back(workspace: Workspace, screened: Screened, options: Options) -> None:
    erased = 0
    if screened.retracted:
        taken_back = (each.turn for each in screened.heard if each.identity in screened.retracted)
        screened.retracted |= originals(workspace, list(taken_back))
        erased = retrying(partial(erase_turns, workspace, options.scope, screened.retracted))
    hidden = _hide_facts(workspace, screened)
    if erased or hidden:
        remark(f"As the conversation asked, {erased} row(s) were erased and {hidden} forgotten.")


def _hide_facts(workspace: Workspace, screened: Screened) -> int:
    hidden = 0
    for request, subject in screened.subjects:
        asked_at = request.turn.time or workspace.clock()
        hidden += retrying(partial(hide_fact, workspace, subject, request.identity, asked_at))
    return hidden


def _permitted(workspace: Workspace, screened: Screened, options: Options) -> list[Heard]:
    """Withholds what was taken back, here or in a copy, or said in a pause, and the replies."""
    # An earlier run may have read the turn that opened the exchange.
    names = {name for each in screened.heard for name in (each.identity, each.opened_by)}
    keys = retrying(partial(taken, workspace, [*map(retraction_key, names)]))
    barred = screened.retracted | {name for name in names if retraction_key(name) in keys}
    pauses = Pauses(workspace.settings.storage.data_folder, [options.scope, *options.project])
    paused = pauses.all() if options.exchanges else []

    def was_paused(turn: Turn) -> bool:
        return options.paused or any(turn.time and pause.covers(turn.time) for pause in paused)

    silenced = set(barred)  # exchanges, from that turn on
    private: set[str] = set()
    heard = []
    for each in screened.heard:
        if was_paused(each.turn) or (each.turn.role == "user" and not each.turn.text):
            private |= {each.identity, each.opened_by} - {WITHHELD}
        if each.identity in barred or each.identity in private:
            silenced.add(each.opened_by)
        heard.append(each.withheld() if each.opened_by in silenced else each)
    # A later run may read them, or the reply, without what shows that they were private.
    if options.exchanges and not options.dry_run and (new := private - barred):
        bar_turns(workspace, new)
    if withheld := sum(not each.turn.text for each in heard):
        remark(
            f"Left out {withheld} turn(s) that were private or not to be remembered. "
            "`sync-nsfw` stores a private fact encrypted."
        )
    passed = {each.opened_by for each in heard if _is_too_old(each.turn, options)}
    passed |= _copied(heard) if options.exchanges else set()
    return [each.withheld() if each.opened_by in passed else each for each in heard]


def _copied(heard: Sequence[Heard]) -> set[str]:
    """The exchanges that a fork has dated anew. Only the original's dates show which of them were
    paused or taken back, so they are left to it. A last, unanswered prompt may be a new one."""
    copies = [each for each in heard if each.turn.copied_from and not each.turn.mid_work]
    return {each.opened_by for each in copies[:-1]}


def _is_too_old(turn: Turn, options: Options) -> bool:
    return bool(options.since and turn.time and turn.time < options.since)


def _context(source: Path | bytes, bookmark: Bookmark, options: Options) -> list[Turn]:
    """Turns that earlier runs read, whose secrets a new one may repeat."""
    if isinstance(source, Path):
        path = source if bookmark.place else None
    else:
        path = Path(options.follows) if options.live and options.follows else None
    return [*turns_at(path, bookmark.lines_with_secrets()), *last_turns(path)] if path else []


def _redacted(heard: list[Heard], said: Sequence[Turn], earlier: Sequence[Turn]) -> list[Heard]:
    """`said` has the text of the withheld turns too, which may give a secret away."""
    turns = [each.turn if each.turn.text else turn for each, turn in zip(heard, said, strict=True)]
    pairs = list(zip(heard, redacted(turns, earlier), strict=True))
    kept = [(each.turn.text, turn.text) for each, turn in pairs if each.turn.text]
    if secrets := sum(after.count(MARK) - before.count(MARK) for before, after in kept):
        remark(
            f"Replaced {secrets} secret(s) in the conversation with {MARK}. "
            "`sync-vault KEY -` stores one encrypted."
        )
    return [each._replace(turn=turn) if each.turn.text else each.withheld() for each, turn in pairs]
