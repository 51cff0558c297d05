"""What one run over a transcript is asked to do."""

from dataclasses import dataclass
from datetime import datetime

from omni_recall.records import Origin


@dataclass(frozen=True, slots=True)
class Options:
    scope: str
    origin: Origin
    verbatim: bool
    dry_run: bool
    encoding: str | None
    follows: str | None = None  # the transcript or session that turns given as bytes continue
    exchanges: bool = False  # a hook or `backfill`, which keep those too and observe pauses
    live: bool = False  # a hook, whose turns have just been said
    paused: bool = False  # nothing that this run reads is ever to be kept
    project: tuple[str, ...] = ()  # its other names, under which it may have been paused
    since: datetime | None = None  # earlier turns are passed over
