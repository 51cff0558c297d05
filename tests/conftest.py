"""Fixtures for real stores. A test that takes `memory` runs on every back end."""

import gc
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

import omni_recall
from tests.embedding_service import EmbeddingService
from tests.postgres_server import new_database, postgres
from tests.shell import Shell, clean_environment

BACKENDS = ("sqlite", "postgres", "markdown", "embeddings", "memory")
ENGINES = ("sqlite", "postgres")
PERSISTENT = ("sqlite", "postgres", "markdown")


def on(*backends):
    """Narrows a test to these back ends."""
    return pytest.mark.parametrize("backend", backends)


class Clock:
    """Moves a second with each reading, so that no two writes share a time."""

    def __init__(self):
        self.now = datetime(2030, 6, 15, 12, tzinfo=UTC)

    def __call__(self):
        self.now += timedelta(seconds=1)
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


def pytest_addoption(parser):
    parser.addoption(
        "--full", action="store_true", help="run the fault and model tests at full size"
    )


def pytest_collection_finish():
    gc.freeze()  # what was imported stays, and need not be traversed again


@pytest.fixture
def full(request):
    return request.config.getoption("--full")


@pytest.fixture(scope="session")
def postgres_url():
    with postgres("fsync=off", "max_connections=200") as url:
        yield url


@pytest.fixture(scope="session")
def with_tables(postgres_url, tmp_path_factory):
    """A database as a first read leaves it."""
    with new_database(postgres_url) as url:
        home = tmp_path_factory.mktemp("template")
        with omni_recall.open(home, url=url, environment=clean_environment()) as memory:
            memory.fetch()
        yield url


@pytest.fixture
def database(postgres_url, request):
    """Empty, except for the tests that are not about storage: copying tables beats making them."""
    ready = request.path.parent.name in ("behaviour", "search")
    template = request.getfixturevalue("with_tables") if ready else None
    with new_database(postgres_url, template) as url:
        yield url


@pytest.fixture(params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture
def variables(backend, request):
    """The settings that choose the back end."""
    if backend == "postgres":
        return {"OMNI_RECALL_DB_URL": request.getfixturevalue("database")}
    return {"OMNI_RECALL_BACKEND": backend}


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def open_memory(home, tmp_path, clock):
    """Opens a store with these variables: SQLite in `home` by default."""
    with ExitStack() as opened:

        def open_(home=home, cwd=tmp_path, **variables):
            environment = clean_environment(**variables)
            memory = omni_recall.open(home, cwd=cwd, environment=environment, clock=clock)
            return opened.enter_context(memory)

        yield open_


@pytest.fixture
def memory(open_memory, variables):
    return open_memory(**variables)


@pytest.fixture
def open_shell(home, tmp_path):
    """The real command with these variables. Its resident process ends with the test."""
    with ExitStack() as started:

        def open_(home=home, **variables):
            shell = Shell(home, tmp_path, **variables)
            started.callback(shell.stop)
            return shell

        yield open_


@pytest.fixture
def service():
    with EmbeddingService() as running:
        yield running
