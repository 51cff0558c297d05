import json
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni_recall.crypto import Cipher
from omni_recall.errors import EncryptionError
from tests.conftest import ENGINES, PERSISTENT, on
from tests.helpers import contents, exported, lines
from tests.postgres_server import run_sql

CIPHER = Cipher("a passphrase")


@settings(derandomize=True)
@given(st.binary(), st.data())
def test_an_envelope_opens_only_unaltered_and_in_its_own_row(plain, data):
    envelope = CIPHER.encrypt("vault:A", plain)
    assert CIPHER.decrypt("vault:A", envelope) == plain
    place = data.draw(st.integers(0, len(envelope) - 5))
    altered = envelope[:place] + ("0" if envelope[place] != "0" else "1") + envelope[place + 1 :]
    for row, text in (("vault:B", envelope), ("vault:A", altered), ("vault:A", envelope[:place])):
        with pytest.raises(EncryptionError):
            CIPHER.decrypt(row, text)


@on(*PERSISTENT)
def test_the_key_file_is_private_apart_from_the_data_and_announced(memory, caplog):
    memory.sync_vault("K", "v")
    key_file = memory.settings.key_file
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert memory.settings.storage.data_folder not in key_file.parents
    assert "Back it up" in caplog.text


@on(*PERSISTENT)
def test_a_wrong_or_missing_key_reads_nothing_and_writes_nothing(memory, open_memory, variables):
    memory.sync_vault("K", "v"), memory.sync_nsfw("private"), memory.fetch_nsfw("private")
    before = exported(memory)
    memory.settings.key_file.unlink()
    for client in (memory, open_memory(**variables, OMNI_RECALL_KEY="wrong")):
        for call, arguments in [
            (client.fetch_vault, ["K"]),
            (client.fetch_nsfw, ["private"]),
            (client.fetch_nsfw, []),
            (client.sync_vault, ["OTHER", "v"]),
            (client.sync_nsfw, ["more"]),
            (client.rotate_key, ["new"]),
        ]:
            with pytest.raises(EncryptionError):
                call(*arguments)
    assert exported(memory) == before and not memory.settings.key_file.exists()


@on(*PERSISTENT)
def test_of_simultaneous_first_keys_only_one_is_used(open_memory, variables):
    def write(key):
        try:
            return open_memory(**variables, OMNI_RECALL_KEY=key).sync_vault(key, "v")
        except EncryptionError:
            return None

    with ThreadPoolExecutor(4) as pool:
        assert len(list(filter(None, pool.map(write, "abcd")))) == 1


@on(*ENGINES)
@pytest.mark.parametrize(
    "change", ["(select {0} from vault where uid = 'vault:B')", "'typed over'", "substr({0}, 2)"]
)
def test_swapped_or_altered_ciphertext_is_refused(memory, variables, change):
    memory.sync_vault("A", "one"), memory.sync_vault("B", "two")
    statement = f"update vault set {{0}} = {change} where uid = 'vault:A'"
    if url := variables.get("OMNI_RECALL_DB_URL"):
        run_sql(url, statement.format("value"))
    else:
        with closing(sqlite3.connect(memory.settings.storage.path)) as db, db:
            db.execute(statement.format("content"))
    with pytest.raises(EncryptionError, match="altered"):
        memory.fetch_vault("A")
    memory.forget("A", purge=True)
    assert memory.vault_values() == {"B": "two"}


def test_an_export_with_a_moved_envelope_is_refused(open_memory, tmp_path):
    source = open_memory(OMNI_RECALL_KEY="k")
    source.sync_vault("A", "one")
    moved = json.loads("".join(source.export())) | {"id": "vault:B"}
    with pytest.raises(EncryptionError, match="altered"):
        open_memory(tmp_path / "other", OMNI_RECALL_KEY="k").import_file(lines(moved))


@on(*PERSISTENT)
def test_rotation_reseals_everything_and_retires_the_old_key(memory, open_memory, variables):
    memory.sync_vault("K", "old"), memory.sync_vault("K", "new")
    (hidden,) = memory.forget(memory.sync_nsfw("hidden")["id"])
    first_key = memory.settings.key_file.read_text().strip()
    assert memory.rotate_key() == 2
    assert memory.fetch_vault("K") == "new"
    with pytest.raises(EncryptionError):
        open_memory(**variables, OMNI_RECALL_KEY=first_key).fetch_vault("K")
    memory.rotate_key("a passphrase")
    with pytest.raises(EncryptionError):
        memory.fetch_vault("K")
    holder = open_memory(**variables, OMNI_RECALL_KEY="a passphrase")
    assert contents(holder.history("K") + holder.history(hidden)) == ["new", "old", "hidden"]


def test_a_lost_key_can_be_replaced_once_its_rows_are_purged(open_memory):
    memory = open_memory()
    memory.sync_vault("K", "v")
    memory.settings.key_file.unlink()
    memory.forget("K", purge=True)
    memory.rotate_key()
    memory.sync_vault("K", "again")
    assert memory.fetch_vault("K") == "again"
