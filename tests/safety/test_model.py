"""Random sequences of commands, checked against a dictionary."""

import itertools
import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import pytest

from omni_recall.errors import RecallError
from tests.helpers import contents, exported

TEXTS = [
    f"{subject} is {value}" for subject in ("The port", "周会", "Tom's pet") for value in "123"
]
VISIBLE = ("live", "archived")


@dataclass
class Row:
    content: str
    state: str = "live"
    earlier: list = field(default_factory=list)
    merged: list = field(default_factory=list)
    successor: str | None = None
    opens: datetime | None = None


class Run:
    def __init__(self, memory, clock, seed, fresh_store):
        self.memory, self.clock, self.fresh_store = memory, clock, fresh_store
        self.random = random.Random(seed)
        self.rows, self.summaries = {}, {}

    def step(self):
        steps = [self.sync] * 4 + [self.update, self.merge, self.forget, self.recover, self.purge]
        steps += [self.seal, self.wait, self.hygiene, self.move]
        (self.random.choice(steps) if self.rows else self.sync)()
        for row in self.rows.values():
            if row.state == "sealed" and row.opens <= self.clock.now:
                row.state = "live"
        self.check()

    def check(self):
        def own(items):
            return {i["id"]: i["content"] for i in items if i["id"] not in self.summaries}

        def having(*states):
            return {key: row.content for key, row in self.rows.items() if row.state in states}

        assert own(self.memory.fetch()) == having("live")
        assert own(self.memory.fetch(self.text(), limit=500, threshold=0)) == having(*VISIBLE)
        assert own(self.memory.recoverable()) == having("forgotten", "replaced", "archived")

    def text(self):
        return self.random.choice(TEXTS)

    def pick(self):
        return self.random.choice(list(self.rows.items()))

    def attempt(self, allowed, call):
        if allowed:
            return call()
        with pytest.raises(RecallError):
            call()
        return None

    def sync(self):
        text = self.text()
        same = [
            key for key, row in self.rows.items() if row.content == text and row.state in VISIBLE
        ]
        key = self.memory.sync(text)["id"]
        assert key in same if same else key not in self.rows
        self.rows.setdefault(key, Row(text)).state = "live"

    def update(self):
        (key, row), text = self.pick(), self.text()
        if self.attempt(row.state in VISIBLE, lambda: self.memory.update(key, text)):
            row.earlier.append(row.content)
            row.content, row.state = text, "live"
            assert set(row.earlier) <= set(contents(self.memory.history(key)))

    def merge(self):
        chosen, text = dict([self.pick(), self.pick()]), self.text()
        allowed = all(row.state in VISIBLE for row in chosen.values())
        if stored := self.attempt(
            allowed, lambda: self.memory.store(text, "task", merge_ids=[*chosen])
        ):
            self.rows[stored["id"]] = Row(text)
            self.retire(chosen, stored["id"])

    def retire(self, keys, successor):
        for key in keys:
            self.rows[key].state, self.rows[key].successor = "replaced", successor
            self.rows[successor].merged.append(key)

    def forget(self):
        key, row = self.pick()
        if self.attempt(row.state != "sealed", lambda: self.memory.forget(key)):
            row.state = "forgotten"

    def recover(self):
        key, row = self.pick()
        if self.attempt(row.state != "sealed", lambda: self.memory.recover(key)):
            row.state = "live"

    def purge(self):
        doomed = [self.pick()[0]]
        for key in doomed:
            doomed += [
                old
                for old, row in self.rows.items()
                if (row.state, row.successor) == ("replaced", key) and old not in doomed
            ]
        assert sorted(self.memory.forget(doomed[0], purge=True)) == sorted(doomed)
        for key in doomed:
            del self.rows[key]

    def seal(self):
        key, row = self.pick()
        opens = self.clock.now + timedelta(days=150)
        if self.attempt(
            row.state in VISIBLE, lambda: self.memory.lock_capsule(id=key, until=opens)
        ):
            row.state, row.opens = "sealed", opens

    def wait(self):
        self.clock.advance(days=200)

    def hygiene(self):
        """What it chooses is its own affair; the reference checks that it does what it reports."""
        report = self.memory.hygiene()
        for group in report["folded"]:
            if group["into"] not in self.summaries:
                assert len({self.rows[key].content for key in (group["into"], *group["ids"])}) == 1
                self.retire(group["ids"], group["into"])
        self.summaries |= {group["into"]: group["ids"] for group in report["compacted"]}
        for key in itertools.chain(report["archived"], *(g["ids"] for g in report["compacted"])):
            if key not in self.summaries:
                assert self.rows[key].state == "live" and not self.rows[key].opens
                self.rows[key].state = "archived"

    def move(self):
        copy = self.fresh_store()
        copy.import_file("".join(self.memory.export()).encode())
        assert exported(copy) == exported(self.memory)


@pytest.mark.parametrize("seed", range(2))
def test_random_commands_match_the_reference(memory, open_memory, clock, full, seed):
    def fresh_store():
        return open_memory(OMNI_RECALL_BACKEND="memory", OMNI_RECALL_PROVIDER="none")

    run = Run(memory, clock, seed, fresh_store)
    for _ in range(1000 if full else 80):
        run.step()
