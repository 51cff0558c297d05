"""A real Postgres with pgvector for tests and benchmarks, installed from conda-forge."""

import asyncio
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2
from filelock import FileLock

EXISTING_SERVER = "OMNI_RECALL_TEST_DB_URL"
AS_ROOT = os.geteuid() == 0
# Postgres refuses to run as root, and the user it runs as must be able to read its programs.
UNPRIVILEGED = {"user": "nobody", "extra_groups": []} if AS_ROOT else {}
PREFIX = Path(tempfile.gettempdir(), f"omni-recall-postgres-{os.geteuid()}")


def program(name):
    with FileLock(f"{PREFIX}.lock"):
        if not (PREFIX / "installed").exists():
            asyncio.run(_install())
            (PREFIX / "installed").touch()
    return str(PREFIX / "bin" / name)


async def _install():
    import rattler

    packages = await rattler.solve(
        ["conda-forge"],
        ["postgresql", "pgvector>=0.8"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, PREFIX, show_progress=False)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def server_folder():
    folder = Path(tempfile.mkdtemp(prefix="omni-pg-"))
    if AS_ROOT:
        shutil.chown(folder, "nobody")
    return folder


class PostgresServer:
    def __init__(self, *settings):
        self.folder = server_folder()
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self._options = " ".join(
            f"-c {setting}"
            for setting in (
                f"port={self.port}",
                "listen_addresses=127.0.0.1",
                f"unix_socket_directories={self.folder}",
                *settings,
            )
        )

    def __enter__(self):
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    @property
    def pid(self):
        return int((self.folder / "data" / "postmaster.pid").read_text().split()[0])

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", self._options)

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def _run(self, name, *arguments):
        command = [program(name), *arguments, "-D", self.folder / "data"]
        subprocess.run(
            command, check=True, cwd=self.folder, stdout=subprocess.DEVNULL, **UNPRIVILEGED
        )


@contextmanager
def postgres(*settings):
    """A superuser's URL: of the server named in the environment, or of a new one."""
    if url := os.environ.get(EXISTING_SERVER):
        yield url
    else:
        with PostgresServer(*settings) as server:
            yield server.url


def run_sql(url, statement, parameters=None):
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def new_database(server_url, template_url=None):
    name = f"omni_{secrets.token_hex(6)}"
    template = urlsplit(template_url).path[1:] if template_url else "default"
    run_sql(server_url, f"create database {name} template {template}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        run_sql(server_url, f"drop database {name} with (force)")


def dump(url, *options):
    command = [program("pg_dump"), "--restrict-key=fixed", *options, url]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout
