"""Keys that stand for what must not come back."""

import shutil

from omni_recall.backends.engine import Changes
from omni_recall.backends.postgres.connection import Server
from omni_recall.backends.salts import SALTS
from omni_recall.records import digest
from omni_recall.storage.workspace import retrying
from tests.conftest import PERSISTENT, on
from tests.helpers import contents, exported, files_holding, lines

KEYS = ["plain", "with space\nand 行", "absent"]
KEYWORDS_ONLY = {"OMNI_RECALL_PROVIDER": "none"}


def test_tombstones_are_recorded_and_lifted(memory):
    engine = memory._workspace.engine
    kept = memory.sync("The ferry leaves at noon")["id"]
    row = exported(memory)[kept]
    engine.commit(Changes(tombstones=KEYS[:2]))
    engine.commit(Changes(lifted=KEYS[:1]))
    memory.forget(kept, purge=True)
    assert engine.tombstones([*KEYS, kept]) == {KEYS[1], kept}
    assert engine.tombstones([]) == set()
    memory.import_file(lines(row))
    assert engine.tombstones([kept]) == set()


@on("markdown")
def test_tombstones_travel_with_a_folder(memory, open_memory, variables, home, tmp_path):
    memory._workspace.engine.commit(Changes(tombstones=KEYS[:2]))
    shutil.copytree(home / "data/memory", tmp_path / "other/data/memory")
    other = open_memory(tmp_path / "other", **variables)._workspace.engine
    assert other.tombstones(KEYS) == set(KEYS[:2])
    other.commit(Changes(lifted=KEYS[:1]))
    shutil.copytree(tmp_path / "other/data/memory", home / "data/memory", dirs_exist_ok=True)
    memory.fetch()
    assert memory._workspace.engine.tombstones(KEYS) == {KEYS[1]}


def stored(memory):
    with memory._workspace.engine.contents() as found:
        return set(found.tombstones)


@on(*PERSISTENT)
def test_they_are_hashed_by_store_and_survive_a_restore(open_memory, variables, home, tmp_path):
    memory, running = (open_memory(**variables, **KEYWORDS_ONLY) for _ in range(2))
    other = open_memory(tmp_path / "other", **KEYWORDS_ONLY)
    for each in (memory, other):
        each.fetch()
        each._workspace.engine.commit(Changes(tombstones=["pin 1234"]))
    (here,), (there,) = stored(memory), stored(other)
    assert len({here, there, "pin 1234", digest("pin 1234")}) == 4
    assert not files_holding(home, ["pin 1234", "pin%201234"])
    engine = running._workspace.engine
    assert engine.tombstones(["pin 1234"])

    other._workspace.engine.commit(Changes(tombstones=["theirs"]))
    memory.restore(other.backup()["path"])
    retrying(lambda: engine.commit(Changes(tombstones=["later"])))  # it knew the salt before
    other.restore(memory.backup()["path"])
    keys = {"pin 1234", "theirs", "later"}
    for each in (memory, other, open_memory(**variables, **KEYWORDS_ONLY)):
        assert each._workspace.engine.tombstones([*keys, "absent"]) == keys


@on("postgres")
def test_two_clients_agree_on_a_salt_at_no_extra_round_trip(open_memory, variables, monkeypatch):
    first, second = (open_memory(**variables)._workspace.engine for _ in range(2))
    first.facts(), second.facts()
    first.commit(Changes(tombstones=["a"]))
    second.commit(Changes(tombstones=["b"]))
    salt, sent, run = first.meta(SALTS), [], Server.run
    monkeypatch.setattr(Server, "run", lambda *a, **k: sent.append(a[1:]) or run(*a, **k))
    first.commit(Changes(tombstones=["c"]))
    assert first.tombstones(["a", "b", "c"]) == {"a", "b", "c"}
    assert len(sent) == 2 and salt not in str(sent)


@on("markdown")
def test_folders_that_each_made_a_salt_merge(open_memory, variables, home, tmp_path):
    homes = home, tmp_path / "other"
    here, there = (each / "data/memory" for each in homes)
    first, second = (open_memory(each, **variables, **KEYWORDS_ONLY) for each in homes)
    ids = [first.sync(text)["id"] for text in ("One", "Two", "Three")]
    shutil.copytree(here, there)
    first.forget(ids[0], purge=True), second.forget(ids[1], purge=True)
    assert not files_holding(here, ids[:1])
    for pattern in ("[0-9a-f]*.txt", "salt-*.txt"):  # the hashes arrive first
        for path in (there / "tombstones").glob(pattern):
            shutil.copy(path, here / "tombstones")
        listed = contents(first.fetch())
    assert listed == ["Three"]
    shutil.rmtree(next(home.glob("data/markdown-*/")))
    assert contents(first.fetch()) == ["Three"]
    engine = first._workspace.engine
    assert engine.tombstones(ids) == set(ids[:2])
    engine.commit(Changes(lifted=ids))
    assert not engine.tombstones(ids)
