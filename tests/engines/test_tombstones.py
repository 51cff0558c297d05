"""Keys that stand for what must not come back."""

import shutil

from omni_recall.backends.engine import Changes
from tests.conftest import on
from tests.helpers import exported, lines

KEYS = ["plain", "with space\nand 行", "absent"]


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
