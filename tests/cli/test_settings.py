import pytest

from omni_recall.backends.postgres.options import connection_options
from omni_recall.config.loading import load_settings
from omni_recall.errors import SettingsError, StorageError
from tests.helpers import configure

URL = "postgresql://me@db.example/recall"


@pytest.fixture
def load(home, tmp_path):
    home.mkdir()
    return lambda **variables: load_settings({"OMNI_RECALL_HOME": str(home), **variables}, tmp_path)


def test_the_environment_beats_dotenv_which_beats_the_config(load, home):
    assert load().storage.path == home / "data" / "memory.db"
    configure(home, '[memory]\nbackend = "markdown"\n[memory.markdown]\npath = "notes"')
    assert load().storage.path == home / "notes"
    (home / ".env").write_text(f"OMNI_RECALL_DB_URL={URL}\nexport SUPABASE_PASSWORD='a$b ${{c}}#d'")
    assert (load().storage.url, load().storage.password) == (URL, "a$b ${c}#d")
    assert load(OMNI_RECALL_DB_URL=f"{URL}2").storage.url == f"{URL}2"


def test_nothing_is_read_from_the_working_directory(load, tmp_path):
    (tmp_path / ".env").write_text(f"OMNI_RECALL_DB_URL={URL}")
    (tmp_path / "config.toml").write_text('[memory]\nbackend = "memory"')
    assert load().storage.backend == "sqlite"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_files_as_people_save_them(load, home, encoding):
    (home / "config.toml").write_bytes(
        "[memory]\r\n\r\nmax_recall_items = 7 # 条\r\n".encode(encoding)
    )
    (home / ".env").write_bytes("OMNI_RECALL_KEY = 口令\r\n\r\n".encode(encoding))
    assert (load().max_recall_items, load().passphrase) == (7, "口令")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[memory]\nbackned = "sqlite"', r"config\.toml: memory\.backned .* memory\.backend\?"),
        ('[memory]\nbackend = "sqllite"', r"config\.toml: memory\.backend .* mean 'sqlite'"),
        ('[memory.embedings]\nprovider = "none"', r"memory\.embeddings\?"),
        ('[memory]\nmax_recall_items = "5"', "whole number"),
        ("[memory", "not valid TOML"),
        ('[memory]\nbackend = "postgres"', "needs a URL"),
    ],
)
def test_a_wrong_setting_is_named(load, home, text, message):
    configure(home, text)
    with pytest.raises(SettingsError, match=message):
        load()


def test_a_password_fills_in_the_url_and_is_an_error_without_one(load):
    def options(url):
        storage = load(OMNI_RECALL_DB_URL=url, SUPABASE_PASSWORD="p@ss/w").storage
        return connection_options(storage.url, storage.password)

    assert (
        options(URL)["password"]
        == options(URL.replace("@", ":[YOUR-PASSWORD]@"))["password"]
        == "p@ss/w"
    )
    assert options(URL.replace("@", ":own@"))["password"] == "own"
    with pytest.raises(SettingsError, match="no database URL"):
        load(SUPABASE_PASSWORD="x")


def test_remote_hosts_get_tls_unless_the_url_says_otherwise():
    assert connection_options(URL, None)["sslmode"] == "require"
    assert connection_options("postgresql://127.0.0.1.example/db", None)["sslmode"] == "require"
    assert connection_options(f"{URL}?sslmode=verify-full", None)["sslmode"] == "verify-full"
    assert "sslmode" not in connection_options("postgresql://localhost/db", None)


def test_memory_does_not_split_when_the_url_goes_missing(open_memory, database, home):
    open_memory(OMNI_RECALL_DB_URL=database.replace("postgres@", "postgres:hunter2@")).fetch()
    assert not any("hunter2" in path.read_text() for path in home.iterdir())
    with pytest.raises(SettingsError, match="in Postgres"):
        open_memory()
    assert open_memory(OMNI_RECALL_BACKEND="sqlite").fetch() == []


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:1/db",
        "postgresql://me:hunter2%zz@127.0.0.1:1/db",
        "postgresql://me:a@hunter2@127.0.0.1:1/db",
        "postgresql://localhost:hunter2/x@127.0.0.1:1/db",
        "hunter2",
    ],
)
def test_a_password_never_shows_in_an_error(open_memory, url):
    with pytest.raises((SettingsError, StorageError)) as raised:
        open_memory(OMNI_RECALL_DB_URL=url).fetch()
    assert "hunter2" not in str(raised.value)
