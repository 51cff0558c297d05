"""No acknowledged write is lost or doubled, no document is half replaced, and nothing hangs."""

import os
import random
import resource
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest

from omni_recall.resident import control
from omni_recall.resident.console import Captured
from tests.conftest import PERSISTENT, on
from tests.helpers import as_turn, contents, exported, lines, wait_until
from tests.postgres_server import AS_ROOT, PostgresServer
from tests.shell import COMMAND

# Forked after the imports, which are most of a writer's cost, and before any store is opened.
WRITERS = """
import multiprocessing, sys, omni_recall, omni_recall.api.memory, omni_recall.embeddings.remote
def write(writer):
    together.wait()
    with omni_recall.open() as memory:
        for number in range(int(sys.argv[1])):
            memory.sync(f"writer {writer} note {number}")
            memory.sync(f"shared note {number}")
            assert memory.fetch(f"writer {writer} note {number}", threshold=0)
forking = multiprocessing.get_context("fork")
together = forking.Barrier(16)
writers = [forking.Process(target=write, args=[n]) for n in range(16)]
for writer in writers:
    writer.start()
for writer in writers:
    writer.join()
assert [writer.exitcode for writer in writers] == [0] * 16
"""


@on(*PERSISTENT)
def test_sixteen_processes_write_and_read_from_the_first_start(
    open_shell, open_memory, variables, service, full
):
    service.dimensions, each = 64, 50 if full else 3
    variables |= service.variables
    environment = open_shell(**variables).environment
    command = [sys.executable, "-c", WRITERS, str(each)]
    subprocess.run(command, env=environment, check=True, timeout=900)
    expected = [f"writer {w} note {n}" for w in range(16) for n in range(each)]
    expected += [f"shared note {n}" for n in range(each)]
    assert Counter(contents(open_memory(**variables).fetch())) == Counter(expected)


class Workload:
    """Commands that are cut short, and what must hold afterwards."""

    def __init__(self, shell, folder, notes):
        self.shell, self.folder, self.notes = shell, folder, notes
        self.acknowledged, self.imports, self.edition = [], [], None

    def next_command(self, turn):
        """The command, and what to note if it succeeds."""
        kind = turn % 5
        if kind == 0:
            return ["sync", f"note {turn}"], lambda: self.acknowledged.append(f"note {turn}")
        if kind == 1:
            texts = [f"import {turn} line {n}" for n in range(500)]
            rows = (*texts[: self.notes], *map(as_turn, texts[self.notes :]))
            (self.folder / f"{turn}.jsonl").write_bytes(lines(*rows))
            self.imports.append((f"{turn}.jsonl", texts))
            return ["import", f"{turn}.jsonl"], lambda: self.acknowledged.extend(texts)
        if kind == 2:
            parts = (f"# Part {n}\n\nedition {turn}\n\n" for n in range(200))
            (self.folder / "doc.md").write_text("".join(parts))
            return ["batch-sync-doc", "doc.md"], lambda: setattr(self, "edition", turn)
        if kind == 3:
            ids = [self.shell.json("sync", f"half {side} of {turn}")["id"] for side in "ab"]
            merge = ["store", "--type", "task", "--merge-ids", ",".join(ids), f"whole {turn}"]
            return merge, lambda: self.acknowledged.append(f"whole {turn}")
        self.shell.environment["LLMHUB_EMBEDDING_MODEL"] = f"model-{turn}"
        return ["reembed"], lambda: None

    def check(self, memory):
        rows = exported(memory).values()
        live = Counter(row["content"] for row in rows if "state" not in row)
        assert set(live.values()) <= {1} and all(text in live for text in self.acknowledged)
        editions = Counter(int(row["content"].split()[-1]) for row in rows if "document" in row)
        assert list(editions.values()) in ([], [200])
        assert self.edition is None or max(editions) >= self.edition
        for turn in {
            row["content"].split()[-1] for row in rows if row["content"].startswith("half")
        }:
            state = [
                text in live for text in (f"half a of {turn}", f"half b of {turn}", f"whole {turn}")
            ]
            assert state in ([True, True, False], [False, False, True])

    def finish(self, memory):
        for name, texts in self.imports:
            self.shell("import", name)
            self.acknowledged += texts
        self.shell("reembed")
        self.shell("doctor")
        self.check(memory)


@on(*PERSISTENT)
def test_kills_during_writes_imports_merges_and_reembed(
    backend, open_shell, open_memory, service, tmp_path, full
):
    service.dimensions, chance = 32, random.Random(8)
    with ExitStack() as stack:
        server = stack.enter_context(PostgresServer()) if backend == "postgres" else None
        storage = {"OMNI_RECALL_DB_URL": server.url} if server else {"OMNI_RECALL_BACKEND": backend}
        shell = open_shell(**storage, **service.variables)
        workload = Workload(shell, tmp_path, notes=500 if full else 40)
        memory = open_memory(**storage)
        victims = ["client", "resident", "postgres"] if server else ["client", "resident"]
        durations, cut_short, turn = {}, Counter(), 0
        while cut_short.total() < (70 if full else 6):
            shell("fetch", "warm")
            (resident,) = control.statuses(Captured(shell.environment, str(tmp_path)))
            command, note_success = workload.next_command(turn)
            started, client = time.monotonic(), shell.start(*command)
            victim = victims[turn % len(victims)]
            # The first of each kind runs to its end, to show when a kill would land inside it.
            if command[0] in durations:
                time.sleep(durations[command[0]] * chance.uniform(0.3, 1))
                if victim == "postgres":
                    kill_and_restart(server)
                else:
                    os.kill(client.pid if victim == "client" else resident["pid"], signal.SIGKILL)
            errors = client.communicate(timeout=120)[1].decode()
            durations.setdefault(command[0], time.monotonic() - started)
            assert "Unexpected" not in errors and "Traceback" not in errors, errors
            if client.returncode:
                cut_short[victim, command[0]] += 1
            else:
                note_success()
            workload.check(memory)
            turn += 1
        workload.finish(memory)
        print(f"{backend}: {turn - 5} kills, of which these cut a command short: {dict(cut_short)}")


def kill_and_restart(server):
    postmaster = psutil.Process(server.pid)
    postmaster.suspend()  # so that it forks no child that the list below would miss
    processes = [*postmaster.children(), postmaster]
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=2)
    for lock in (server.folder / "data" / "postmaster.pid", *server.folder.glob(".s.PGSQL*")):
        lock.unlink()
    server.start()


def run_limited(shell, *arguments, prefix=(), before=None):
    return subprocess.run(
        [*prefix, *COMMAND, *arguments],
        env=shell.environment,
        cwd=shell.cwd,
        preexec_fn=before,
        capture_output=True,
        text=True,
        timeout=60,
    )


@pytest.fixture
def alone(open_shell, variables):
    shell = open_shell(**variables, OMNI_RECALL_RESIDENT=0, OMNI_RECALL_PROVIDER="none")
    shell("sync", "kept")
    return shell


@on("sqlite", "markdown")
def test_a_full_disk_fails_cleanly(alone, tmp_path):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    (tmp_path / "doc.txt").write_text("\n\n".join(f"paragraph {n} " * 50 for n in range(500)))
    result = run_limited(alone, "batch-sync-doc", "doc.txt", before=no_room)
    assert result.returncode == 1 and "disk" in result.stderr, result
    assert contents(alone.json("fetch", "none")) == ["kept"]
    alone("batch-sync-doc", "doc.txt")


@on("sqlite", "markdown")
def test_a_read_only_folder_fails_cleanly(alone, home):
    as_ordinary_user = ["setpriv", "--bounding-set=-dac_override"] if AS_ROOT else []
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    for command in (["sync", "more"], ["sync-vault", "K", "v"]):
        result = run_limited(alone, *command, prefix=as_ordinary_user)
        assert result.returncode == 1 and str(home) in result.stderr, result
        assert "Unexpected" not in result.stderr
    subprocess.run(["chmod", "-R", "u+w", home], check=True)
    assert contents(alone.json("fetch", "none")) == ["kept"]


@on("sqlite")
def test_input_past_a_limit_is_refused_under_a_memory_cap(alone, tmp_path):
    def one_gigabyte():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    with (tmp_path / "huge.txt").open("wb") as sparse:
        sparse.truncate(5 << 30)
    for command in ("import", "batch-sync-doc", "extract"):
        result = run_limited(alone, command, "huge.txt", before=one_gigabyte)
        assert result.returncode == 1 and "limit" in result.stderr, result
    assert "limit" in alone.fails("sync", "-", stdin="x" * 5_000_000)


def test_a_stalled_service_loses_no_text_and_holds_up_no_other_call(open_shell, service, home):
    shell = open_shell(**service.variables)
    shell("sync", "first")
    (home / "config.toml").write_text("[memory.embeddings]\ntimeout = 1")
    release = threading.Event()
    service.fault = lambda reply: release.wait() and (200, {}, reply)
    with ThreadPoolExecutor() as pool:
        stalled = pool.submit(shell.run, "sync", "second")
        wait_until(lambda: "second" in service.texts)
        assert shell.json("fetch", "none")
        assert "in time" in stalled.result().stderr
    release.set()
    assert contents(shell.json("fetch", "none")) == ["second", "first"]
