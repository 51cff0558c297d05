"""One store as one caller sees it: the engine, with that caller's settings, keys and clock."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any

from omni_recall.backends.engine import Engine, Filter, Read
from omni_recall.config.settings import Settings
from omni_recall.errors import ConflictError
from omni_recall.feedback import checkpoint
from omni_recall.records import Record
from omni_recall.storage.use_counts import UseCounter

Clock = Callable[[], datetime]

PAGE = 2000
_ATTEMPTS = 100


@dataclass
class Workspace:
    settings: Settings
    engine: Engine  # the store's own, or while that cannot be brought up to date, a copy
    uses: UseCounter
    clock: Clock
    # Set when a call leaves rows unembedded or unlinked for lack of time.
    backlog: threading.Event = field(default_factory=threading.Event)
    _kept: dict[object, Any] = field(default_factory=dict, repr=False)
    _generation: object = None
    source: Engine = field(init=False)  # always the store's own

    def __post_init__(self) -> None:
        self.source = self.engine

    def on(self, engine: Engine) -> Workspace:
        """The same caller at another store."""
        return Workspace(self.settings, engine, UseCounter(engine), self.clock)

    @property
    def may_hold_conversations(self) -> bool:
        """Captured turns leave this machine only if the user has said so. Folders of Markdown
        are there to be synced and committed."""
        is_local = not self.source.remote and self.settings.storage.backend != "markdown"
        return is_local or bool(self.settings.conversations)

    @property
    def captures_conversations(self) -> bool:
        return self.may_hold_conversations and self.settings.conversations is not False

    @property
    def links_checked(self) -> threading.Event:
        """Clear when notes may have joined the queue for links."""
        return self.keep("links checked", threading.Event)

    def keep[Result](self, key: object, make: Callable[[], Result]) -> Result:
        """Something costly that lasts between this caller's calls, and is no other caller's."""
        if self._generation is not (generation := self.source.generation):
            self._generation, self._kept = generation, {}
        if key not in (kept := self._kept):
            kept[key] = make()
        found: Result = kept[key]
        return found

    def read(self, where: Filter, limit: int | None = None, vectors: bool = False) -> list[Record]:
        """Newest first."""
        return self.engine.read(Read(where, limit, vectors=vectors))[0]

    def count(self, where: Filter) -> int:
        return sum(1 for _ in self.scan(where, text=False))

    def scan(self, where: Filter, vectors: bool = False, text: bool = True) -> Iterator[Record]:
        """Every row in the order of storing, a page at a time."""
        while True:
            checkpoint()
            read = Read(where, PAGE, "stored", vectors, text=text)
            (page,) = retrying(partial(self.engine.read, read))
            yield from page
            if len(page) < PAGE:
                return
            where = replace(where, after_seq=page[-1].seq)


def retrying[Result](step: Callable[[], Result]) -> Result:
    """Runs a step that reads and then commits, again whenever another writer overtakes it."""
    for attempt in range(_ATTEMPTS):
        try:
            return step()
        except ConflictError:
            time.sleep(random.uniform(0, min(0.1, 0.002 * attempt**2)))
    return step()
