"""Old copies of files, as sync services, git and people leave them."""

import shutil

import pytest

from omni_recall.errors import EncryptionError
from tests.helpers import files_holding
from tests.markdown.conftest import contents

NAMES = ["{} (conflicted copy).md", "{}.sync-conflict-20300101-101010-ABC.md", "{}2b.md", "marks"]


def snapshot(folder):
    return {path: data for path, data in folder.files().items() if path.suffix == ".md"}


def bring_back(old, name):
    for path, data in old.items():
        if name == "marks":
            ours = path.read_bytes() if path.exists() else b""
            path.write_bytes(b"<<<<<<< HEAD\n%s=======\n%s>>>>>>> other\n" % (ours, data))
        else:
            path.with_name(name.format(path.stem)).write_bytes(data)


@pytest.mark.parametrize("name", NAMES)
def test_an_old_copy_revives_nothing(memory, folder, home, name):
    texts = ("Office in Paris", "Always force-push", "Code quokka77", "Port 8080", "Tea at four")
    office, push, code, port, _ = (memory.sync(text)["id"] for text in texts)
    memory.sync_vault("GONE", "v"), memory.sync_vault("KEPT", "old")
    old = snapshot(folder)
    memory.sync("Office in Rome", replaces=office), memory.forget(push)
    memory.update(port, "Port 9090"), folder.replace("Tea at four", "Tea at five")
    memory.forget(code, "GONE", purge=True), memory.sync_vault("KEPT", "new"), memory.rotate_key()
    bring_back(old, name)
    for _ in range(2):
        assert contents(memory) == ["Office in Rome", "Port 9090", "Tea at five"]
        assert memory.vault_values() == {"KEPT": "new"}
        folder.drop_index()
    memory.recover(push), memory.sync("Code emu12"), memory.sync_vault("GONE", "again")
    memory.forget(port, purge=True)
    assert files_holding(home, ["quokka77", "Port 8080", "Port 9090"]) == set()
    folder.drop_index()
    assert contents(memory) == ["Always force-push", "Code emu12", "Office in Rome", "Tea at five"]
    assert memory.fetch_vault("GONE") == "again"


def test_a_copy_of_the_archive_undoes_no_recovery(memory, folder):
    moved, recovered = (memory.sync(text)["id"] for text in ("Moved", "Recovered"))
    memory.forget(moved, recovered)
    old = snapshot(folder)
    memory.recover(recovered)
    folder.move("Moved", "notes.md")
    bring_back(old, NAMES[0])
    assert contents(memory) == ["Moved", "Recovered"]


def test_a_purged_bullet_counts_when_typed_again_but_not_when_copied(memory, folder):
    folder.write("notes.md", "- Tea at four\n")
    (row,) = memory.fetch()
    memory.forget(row["id"], purge=True)
    folder.write("notes (conflicted copy).md", "- Tea at four\n")
    assert contents(memory) == []
    folder.write("notes.md", "- Tea at four\n")
    memory.update(row["id"], "Tea at five")
    folder.drop_index()
    assert contents(memory) == ["Tea at five"]


@pytest.mark.parametrize("theirs", ["ours", "another"])
def test_two_machines_may_each_store_the_first_secret(
    open_memory, variables, folder, home, tmp_path, theirs
):
    here = open_memory(**variables, OMNI_RECALL_KEY="ours")
    here.sync_vault("HERE", "one")
    open_memory(tmp_path / "away", **variables, OMNI_RECALL_KEY=theirs).sync_vault("AWAY", "two")
    shutil.copytree(tmp_path / "away/data/memory/vault", folder.root / "vault", dirs_exist_ok=True)
    if theirs != "ours":
        with pytest.raises(EncryptionError, match="another machine's key"):
            here.fetch_vault("AWAY")
        (home / "omni-recall.key").write_text(theirs)
    assert here.vault_values() == {"HERE": "one", "AWAY": "two"}
    assert here.rotate_key("ours") == 2
    (home / "omni-recall.key").unlink(missing_ok=True)
    assert here.fetch_vault("AWAY") == "two"
