"""Random sequences of commands that make copies, after each of which no purged word is anywhere."""

import itertools
import random

from omni_recall.errors import RecallError, StorageError
from tests.conftest import PERSISTENT, on
from tests.helpers import exported, files_holding

VIEWS = ("panorama", "mindmap", "portrait")


class Run:
    """Every wording has a word of its own, by which its copies can be found."""

    def __init__(self, memory, home, clock, seed):
        self.memory, self.home, self.clock = memory, home, clock
        self.random, self.numbers = random.Random(seed), itertools.count()
        self.marks = {}  # by the id of the row that was given them
        self.secrets = {}
        self.purged_marks, self.purged_secrets, self.backups = set(), set(), []

    def step(self):
        steps = [self.sync, self.sync_secret, self.update, self.replace, self.merge, self.forget]
        steps += [self.compact, self.view, self.backup, self.restore, self.purge, self.purge]
        (self.random.choice(steps) if self.stored() else self.compact)()
        self.check()

    def check(self):
        export = "".join(self.memory.export())
        assert [mark for mark in self.purged_marks if mark in export] == []
        assert files_holding(self.home, self.purged_marks | set(self.secrets.values())) == set()
        assert self.purged_secrets.isdisjoint(self.memory.vault_values().values())

    def stored(self):
        return [uid for uid in exported(self.memory) if uid in self.marks]

    def pick(self):
        return self.random.choice(self.stored())

    def write(self, call):
        mark = f"zq{next(self.numbers)}xk"
        try:
            uid = call(f"Ana's flat on Birch Road has the door sign {mark}")["id"]
        except RecallError as error:  # the row that was picked is hidden
            assert not isinstance(error, StorageError)
            return None
        self.marks.setdefault(uid, set()).add(mark)
        return uid

    def sync(self):
        return self.write(lambda text: self.memory.sync(text, threshold=1))

    def sync_secret(self):
        secret = f"sk-proj-{next(self.numbers):04}{'qZ7x' * 10}"
        uid = self.write(lambda text: self.memory.sync(f"{text} and key {secret}", threshold=1))
        self.secrets[uid] = secret

    def update(self):
        self.write(lambda text: self.memory.update(self.pick(), text))

    def replace(self, uid=None):
        self.write(lambda text: self.memory.sync(text, replaces=uid or self.pick()))

    def merge(self):
        self.write(lambda text: self.memory.store(text, "task", merge_ids=[self.pick()]))

    def forget(self):
        self.memory.forget(self.pick())

    def compact(self):
        members = [self.sync() for _ in range(3)]
        self.clock.advance(days=400)
        self.memory.hygiene(), self.backup()
        self.replace(self.random.choice(members))

    def view(self):
        self.memory.viz(self.random.choice(VIEWS))

    def backup(self):
        self.backups.append(self.memory.backup()["path"])

    def restore(self):
        self.backups.append(self.memory.restore(self.random.choice(self.backups))["kept"])

    def purge(self):
        for uid in self.memory.forget(self.pick(), purge=True):
            self.purged_marks |= self.marks.pop(uid, set())
            if uid in self.secrets:
                self.purged_secrets.add(self.secrets[uid])


@on(*PERSISTENT)
def test_no_purged_word_is_in_any_row_export_or_file(memory, home, clock, full):
    run = Run(memory, home, clock, seed=3)
    for _ in range(300 if full else 40):
        run.step()
    assert run.purged_marks and len(run.backups) > 1
