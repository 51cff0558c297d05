"""Stores what a conversation holds that is worth keeping, and that the user lets us keep."""

import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from omni_recall.backends.engine import Changes
from omni_recall.capture.extraction.storing import Keeper, Options
from omni_recall.capture.identity import identities, wording_key
from omni_recall.capture.privacy.retracting import erase_turns, hide_fact
from omni_recall.capture.privacy.screening import Discretion, Screened, screen, thread_of
from omni_recall.capture.transcripts import Transcript, Turn, parse_transcript, read_transcript
from omni_recall.feedback import remark
from omni_recall.records import digest
from omni_recall.results import Extraction, to_item
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.text.redaction import MARK, find_secrets

__all__ = ["Options", "extract"]


def extract(workspace: Workspace, source: Path | bytes, options: Options) -> Extraction:
    path = source if isinstance(source, Path) else None
    name = digest(f"{path or options.follows} {options.scope} {options.verbatim}")
    bookmark_key, discretion_key = f"bookmark {name}", f"discretion {name}"
    bookmark = workspace.engine.meta(bookmark_key) if path else None
    if isinstance(source, bytes):
        transcript = Transcript(parse_transcript(source, options.encoding), "")
    else:
        transcript = read_transcript(source, bookmark, options.encoding)
    continued = bool(path or options.follows)
    saved = workspace.engine.meta(discretion_key) if continued and transcript.turns else None
    threads = _Threads(saved, transcript, follows=not path)
    # Before the screening, which changes `threads`.
    earlier = [replace(t, text="") if threads.of(t).withholding else t for t in transcript.earlier]

    known_as = identities(transcript.turns, options.scope, from_file=bool(path))
    reply_identity = partial(
        wording_key, options.scope, str(path or options.follows), verbatim=options.verbatim
    )
    if options.follows and not path:
        known_as = [
            reply_identity(turn) if turn.role == "assistant" and not turn.time else each
            for turn, each in zip(transcript.turns, known_as, strict=True)
        ]
    screened = screen(transcript.turns, known_as, threads.of, reply_identity)
    if screened.ended and path and bookmark:
        screened.retracted |= _read_earlier(path, screened.ended, known_as, options)
    if not options.dry_run:
        _take_back(workspace, screened, dict(zip(transcript.turns, known_as, strict=True)))
    new, known = Keeper(workspace, options, path).keep(screened.turns, known_as, earlier)
    _report(screened.turns)

    meta = {bookmark_key: transcript.bookmark} if path and transcript.bookmark != bookmark else {}
    if continued and transcript.turns:
        meta[discretion_key] = threads.as_json()
    if meta and not options.dry_run:
        workspace.engine.commit(Changes(meta=meta))
    return Extraction(
        dry_run=options.dry_run,
        turns=len(transcript.turns),
        memories=list(map(to_item, new)),
        known=known,
    )


class _Threads:
    """The discretion of each conversation in a transcript, as the last run left it."""

    def __init__(self, saved: str | None, transcript: Transcript, follows: bool) -> None:
        self._by_name = {
            name: Discretion(**each) for name, each in json.loads(saved or "{}").items()
        }
        self._only = next(reversed(self._by_name), "") if follows and saved else None
        if not follows:
            # One that is read from its start begins afresh.
            resumed = {thread_of(turn) for turn in transcript.earlier}
            for name in {thread_of(turn) for turn in transcript.turns} - resumed:
                self._by_name.pop(name, None)

    def of(self, turn: Turn) -> Discretion:
        name = thread_of(turn) if self._only is None else self._only
        return self._by_name.setdefault(name, Discretion())

    def as_json(self) -> str:
        return json.dumps({name: asdict(each) for name, each in self._by_name.items()})


def _read_earlier(path: Path, threads: set[str], new: list[str], options: Options) -> set[str]:
    """The identities of the turns that earlier runs read."""
    turns = read_transcript(path, None, options.encoding).turns
    known_as = zip(turns, identities(turns, options.scope, from_file=True), strict=True)
    return {each for turn, each in known_as if thread_of(turn) in threads} - set(new)


def _take_back(workspace: Workspace, screened: Screened, known_as: dict[Turn, str]) -> None:
    erased = hidden = 0
    if screened.retracted:
        erased = retrying(partial(erase_turns, workspace, screened.retracted))
    for turn, subject in screened.subjects:
        asked_at = turn.time or workspace.clock()
        hidden += retrying(partial(hide_fact, workspace, subject, known_as[turn], asked_at))
    if erased or hidden:
        remark(f"As the conversation asked, {erased} note(s) were erased and {hidden} forgotten.")


def _report(turns: list[Turn]) -> None:
    if withheld := sum(not turn.text for turn in turns):
        remark(
            f"Left out {withheld} turn(s) that were private or not to be remembered. "
            "`sync-nsfw` stores a private fact encrypted."
        )
    if secrets := sum(len(find_secrets(turn.text)) for turn in turns):
        remark(
            f"Replaced {secrets} secret(s) in the conversation with {MARK}. "
            "`sync-vault KEY -` stores one encrypted."
        )
