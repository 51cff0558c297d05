"""A credential in a text goes to the vault or is redacted, whichever way it came."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from omni_recall.errors import EncryptionError, UsageError
from tests.conftest import PERSISTENT, on
from tests.helpers import contents, exported, files_holding, lines

TOKEN, OTHER = "ghp_" + "a1B2" * 9, "ghp_" + "c3D4" * 9
TEXT = f"CI pushes with {TOKEN} on Fridays"
REFERENCE = re.compile(r"\[(vault:\w+)\]")


def reworded(memory, text=TEXT, **options):
    return memory.update(memory.sync("CI pushes")["id"], text, **options)


WRITES = {
    "sync": lambda m, t=TEXT, **o: m.sync(t, **o),
    "profile": lambda m, t=TEXT, **o: m.sync_profile("role", t, **o),
    "instruction": lambda m, t=TEXT, **o: m.sync_instruction("rule", t, **o),
    "store": lambda m, t=TEXT, **o: m.store(t, "task", **o),
    "update": reworded,
    "merge": lambda m, t=TEXT, **o: m.merge(m.sync("CI pushes")["id"], t, **o),
    "capsule": lambda m, t=TEXT, **o: m.unseal_capsule(m.lock_capsule(t, **o)["id"], force=True),
    "import": lambda m, t=TEXT, **o: m.import_file(lines(t), **o),
}


@pytest.fixture
def memory(open_memory, variables):
    return open_memory(**variables, OMNI_RECALL_PROVIDER="none")


@on(*PERSISTENT)
@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_secret_moves_to_the_vault_and_goes_with_its_row(memory, write, home, caplog):
    row = write(memory)["id"]
    content = memory.get(row)["content"]
    (key,) = REFERENCE.findall(content)
    assert content == TEXT.replace(TOKEN, f"[{key}]") and memory.fetch_vault(key) == TOKEN
    assert key in caplog.text and TOKEN not in caplog.text
    piece = TOKEN[4:16]  # four hex digits would turn up in a random id
    assert piece not in "".join(memory.export()) and not files_holding(home, [piece, piece.lower()])
    assert key in memory.forget(row, purge=True) and memory.vault_keys() == []


@on("sqlite")
@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_keep_text_stores_it_as_it_is(memory, write):
    assert memory.get(write(memory, keep_text=True)["id"])["content"] == TEXT
    assert memory.vault_keys() == []


@on("sqlite")
def test_labels_and_metadata_are_looked_at_too(memory):
    row = memory.store("A note", "task", title=f"Use {TOKEN}", keywords=[OTHER])["id"]
    memory.update(row, title="The password is Hn4-zq81")
    metadata = {"db": {"password": "pink horse"}, "ids": ["0a1b2c3d4e5f"], "n": 5}
    row = memory.sync("Another", "https://ci:Xk29-vv@example.com/", metadata=metadata)["id"]
    assert set(memory.vault_values().values()) == {
        TOKEN,
        OTHER,
        "Hn4-zq81",
        "pink horse",
        "Xk29-vv",
    }
    stored = memory.get(row)["metadata"]
    assert REFERENCE.fullmatch(stored.pop("db")["password"]) and stored.items() < metadata.items()


@on(*PERSISTENT)
def test_a_value_has_one_key_which_lasts_while_any_row_refers_to_it(memory):
    first = memory.sync(TEXT)["id"]
    assert memory.sync(TEXT)["status"] == "duplicate"
    in_history = memory.sync(f"Releases use {TOKEN}")["id"]
    memory.update(in_history, "Releases need no token")
    capsule = memory.lock_capsule(f"Is {TOKEN} still valid?")["id"]
    forgotten = memory.sync_profile("ci", f"Owns {TOKEN}")["id"]
    memory.forget(forgotten)
    for row in (first, in_history, capsule, forgotten):
        assert list(memory.vault_values().values()) == [TOKEN]
        memory.forget(row, purge=True)
    assert exported(memory) == {}


@on("sqlite")
def test_the_users_own_keys_are_reused_but_never_changed_or_purged(memory):
    memory.sync_vault("TOKEN", TOKEN)
    row = memory.sync(f"{TEXT}, then with {OTHER}")["id"]
    assert "[vault:TOKEN]" in memory.get(row)["content"]
    memory.forget(row, purge=True)
    assert memory.vault_values() == {"TOKEN": TOKEN}


@on("sqlite", "postgres")
def test_simultaneous_writers_agree_on_one_key(memory):
    memory.sync_vault("FIRST", "makes the key")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(memory.sync, (f"Job {n} uses {TOKEN}" for n in range(6))))
    assert len(memory.vault_keys()) == 2
    assert len(set(REFERENCE.findall(" ".join(contents(memory.fetch()))))) == 1


def test_without_the_vault_nothing_is_stored(open_memory):
    open_memory(OMNI_RECALL_KEY="right").sync_vault("K", "v")
    memory = open_memory(OMNI_RECALL_KEY="wrong", OMNI_RECALL_PROVIDER="none")
    many = lines(*(f"note {n}" for n in range(500)), TEXT)
    for write in (lambda: memory.sync(TEXT), lambda: memory.import_file(many)):
        with pytest.raises(EncryptionError, match=r"(?s)wrong key.*--keep-text") as refusal:
            write()
        assert TOKEN not in str(refusal.value)
    assert memory.fetch() == []


@on("sqlite")
def test_encrypted_rows_and_a_stores_own_export_stay_as_they_are(memory, open_memory, tmp_path):
    private = memory.sync_nsfw(TEXT)["id"]
    memory.update(private, f"{TEXT}!")
    assert memory.get(private)["content"] == f"{TEXT}!" and memory.vault_keys() == []
    memory.forget(private, purge=True)
    memory.import_file(lines(TEXT), keep_text=True)
    copy = open_memory(tmp_path / "copy", OMNI_RECALL_PROVIDER="none")
    copy.import_file("".join(memory.export()).encode())
    assert exported(copy) == exported(memory)


def test_a_held_text_makes_no_key_and_is_not_printed_back(open_shell, service):
    shell = open_shell(**service.variables)
    stored = shell.run("store", "--type", "task", TEXT)
    assert "moved to the vault" in stored.stderr
    held = shell.run("store", "--type", "task", "-", stdin=f"{TEXT} {OTHER}")
    assert held.returncode == 3 and "ghp_" not in held.stdout + held.stderr
    assert len(shell.json("fetch-vault")) == 1 and "ghp_" not in json.dumps(service.requests)


@pytest.mark.parametrize("view", ["panorama", "mindmap", "portrait"])
def test_views_redact_what_was_stored_in_the_clear(open_memory, view):
    memory = open_memory(OMNI_RECALL_PROVIDER="none")
    memory.store(
        f"Deploying-to-the-staging-cluster-needs-the-key {TOKEN}", "decision", keep_text=True
    )
    memory.sync_profile("ci", TEXT, keep_text=True)
    page = memory.viz(view).read_text()
    assert "[redacted]" in page and "ghp_" not in page


@on("sqlite")
@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_what_is_marked_private_is_left_out(memory, write, home, caplog):
    text = f"Ana leads billing<private>, earns 90k, and has {TOKEN}</private>"
    row = write(memory, text)["id"]
    assert memory.get(row)["content"] == "Ana leads billing"
    assert "<private>" in caplog.text
    assert not files_holding(home, ["earns 90k"]) and memory.vault_keys() == []
    memory.forget(row, purge=True)
    assert memory.get(write(memory, text, keep_text=True)["id"])["content"] == text


@on("sqlite")
def test_a_wholly_private_text_is_refused_or_in_an_import_skipped(memory):
    text = "<private>Ana earns 90k</private>"
    with pytest.raises(UsageError, match="sync-nsfw"):
        memory.sync(text)
    report = memory.import_file(lines(text, "Ana leads billing"))
    assert (report["imported"], report["skipped"]) == (1, 1)
    assert memory.get(report["id"])["content"] == "Ana leads billing"
    assert memory.get(memory.sync_nsfw(text)["id"])["content"] == text


@on("sqlite")
def test_a_category_can_name_a_secret(memory):
    memory.sync_profile("wifi_password", "Bl4ckC4t!77")
    memory.sync_profile("password", "Rotates it every 90 days")
    memory.sync_profile("editor", "Neovim0.9")
    assert list(memory.vault_values().values()) == ["Bl4ckC4t!77"]
