"""The resident process is invisible."""

import os
import shlex
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from omni_recall.errors import NotFoundError
from omni_recall.resident import address
from omni_recall.resident.remote import remote_memory
from tests.helpers import configure, contents, lines, wait_until
from tests.shell import COMMAND, ROOT, residents


@pytest.fixture
def shell(open_shell):
    return open_shell(OMNI_RECALL_PROVIDER="none")


def ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_simultaneous_starts_have_one_winner_and_stop_ends_it(shell):
    starts = [shell.start("sync", f"note {n}") for n in range(16)]
    assert [(start.communicate()[1], start.returncode) for start in starts] == [(b"", 0)] * 16
    (pid,) = residents(shell)
    assert shell.json("stats")["memories"] == 16
    assert f"process {pid}" in shell("doctor")
    assert str(pid) in shell("stop")
    wait_until(lambda: ended(pid))
    assert shell("stop").startswith("SKIP")


def test_a_warm_call_imports_next_to_nothing(shell):
    shell("stats")
    imported = shell.run("fetch", "x", PYTHONPROFILEIMPORTTIME="1").stderr.rpartition("| site\n")[2]
    names = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert {name for name in names if not name.startswith("omni_recall")} <= {"_socket"}


def test_commands_that_need_no_model_load_none(open_shell):
    open_shell(OMNI_RECALL_RESIDENT=0)("sync", "a memory")
    shell = open_shell()
    shell("sync-vault", "K", "v")
    for command in (
        "fetch-full-context",
        "fetch none",
        "fetch-vault K",
        "stats",
        "export",
        "capsule list",
    ):
        shell(*command.split())
    (pid,) = residents(shell)
    assert not any("onnxruntime" in part.path for part in psutil.Process(pid).memory_maps())


def test_it_sees_other_writers_and_changed_settings_at_once(shell, home):
    shell("sync", "first note")
    shell("sync", "second note", OMNI_RECALL_RESIDENT="0")
    assert len(shell.json("fetch", "note")) == 2
    configure(home, "[memory]\nmax_recall_items = 1")
    assert len(shell.json("fetch", "note")) == 1
    configure(home, '[memory]\nbackend = "memory"')
    assert "nothing on disk" in shell.run("sync", "fleeting").stderr
    assert contents(shell.json("fetch", "none")) == ["fleeting"]
    shell("stop")
    assert shell.json("fetch", "none") == []


def test_it_is_started_again_after_a_kill(shell):
    shell("sync", "kept")
    (pid,) = residents(shell)
    os.kill(pid, signal.SIGKILL)
    assert contents(shell.json("fetch", "none")) == ["kept"]
    assert residents(shell) not in ([], [pid])


def test_it_exits_when_idle_and_when_its_data_goes(shell, home):
    shell("sync", "old", OMNI_RECALL_IDLE_SECONDS="1")
    (pid,) = residents(shell)
    wait_until(lambda: ended(pid))
    shell("stats")
    shutil.rmtree(home)
    shell("sync", "new")
    assert contents(shell.json("fetch", "none", OMNI_RECALL_RESIDENT="0")) == ["new"]
    (pid,) = residents(shell)
    shutil.rmtree(home)
    wait_until(lambda: ended(pid))
    assert not home.exists()


def test_it_is_replaced_when_the_package_changes(shell, tmp_path):
    copy = tmp_path / "checkout"
    for part in ("omni_recall", "scripts"):
        shutil.copytree(ROOT / part, copy / part)

    def run():
        command = [sys.executable, copy / "scripts" / "omni_ops.py", "capsule", "list"]
        return subprocess.run(command, env=shell.environment, capture_output=True, text=True).stdout

    assert "no time capsules" in run()
    (pid,) = residents(shell)
    source = copy / "omni_recall" / "cli" / "commands" / "recall.py"
    source.write_text(source.read_text().replace("no time capsules", "upgraded"))
    assert "upgraded" in run()
    wait_until(lambda: ended(pid))


def test_dotenv_can_turn_it_off(shell, home):
    home.mkdir()
    (home / ".env").write_text("OMNI_RECALL_RESIDENT=0")
    shell("stats")
    assert residents(shell) == []


def test_only_its_owner_can_reach_it_and_it_inherits_no_secret(shell):
    shell("sync-vault", "K", "v", OMNI_RECALL_KEY="open sesame")
    folder = Path(address.socket_folder())
    name = address.socket_name(shell.environment, str(shell.cwd)) + address.limits_suffix()
    socket = folder / name
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, socket)] == [0o700, 0o600]
    process = psutil.Process(*residents(shell))
    assert "sesame" not in str([process.environ(), process.cmdline()])


def test_a_caller_without_the_passphrase_gets_nothing_that_another_unlocked(shell):
    shell("sync-nsfw", "I take insulin", OMNI_RECALL_KEY="right")
    shell("sync-vault", "K", "v", OMNI_RECALL_KEY="right")
    assert "insulin" in shell("fetch-nsfw", "insulin", OMNI_RECALL_KEY="right")
    for key in ("", "wrong"):
        for command in (
            "fetch-nsfw insulin",
            "fetch-vault K",
            "fetch-full-context 9 9 true",
            "get K",
        ):
            assert "key" in shell.fails(*command.split(), OMNI_RECALL_KEY=key)


def test_a_fetch_passes_a_long_import_and_ctrl_c_cancels_that(open_shell, tmp_path):
    shell = open_shell()
    shell("sync", "The port is 8080")
    (tmp_path / "many.jsonl").write_bytes(lines(*(f"line {n} of many" for n in range(30_000))))
    importing = shell.start("import", "many.jsonl")
    assert importing.stderr.readline().startswith(b"Importing")
    assert contents(shell.json("fetch", "the port", "none", "1")) == ["The port is 8080"]
    importing.send_signal(signal.SIGINT)
    assert b"Traceback" not in importing.communicate()[1] and importing.returncode == 130
    process = psutil.Process(*residents(shell))
    wait_until(lambda: process.cpu_percent(0.2) < 10)
    assert shell.json("stats")["memories"] < 10_000


@pytest.mark.parametrize("resident", ["1", "0"])
def test_results_errors_and_notices_come_back_as_data(open_shell, resident, caplog):
    shell = open_shell(OMNI_RECALL_RESIDENT=resident, OMNI_RECALL_PROVIDER="llmhub")
    memory = remote_memory(shell.environment, str(shell.cwd))
    stored = memory.sync("ERROR: 1/2", metadata={"n": [1.5, None]})
    assert [message[:16] for message in caplog.messages] == ["Embedding failed"]
    assert memory.get(stored["id"]) == shell.json("get", stored["id"])
    with pytest.raises(NotFoundError, match=r"^The vault has no key 'x ERROR: y'"):
        memory.fetch_vault("x ERROR: y")


def bash(shell, script):
    command = ["bash", "-c", f'o() {{ {shlex.join(COMMAND)} "$@"; }}; {script}']
    return subprocess.run(
        command, env=shell.environment, cwd=shell.cwd, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    "script",
    [
        "cat line | o import /dev/stdin",
        "o import /dev/stdin < line",
        "o import <(cat line)",
        "o import /proc/self/fd/5 5< line",
        "ln -s /dev/stdin link; cat line | o import link",
        "cat line | o extract --verbatim --file=/dev/stdin",
    ],
)
def test_a_path_means_what_it_does_to_the_caller(shell, tmp_path, script):
    (tmp_path / "line").write_text('{"role": "user", "content": "hello"}')
    shell("stats")
    assert bash(shell, script).returncode == 0
    assert [text[-5:] for text in contents(shell.json("fetch", "none"))] == ["hello"]


def test_one_callers_limits_hold_back_no_other(shell):
    assert bash(shell, "ulimit -f 1000; umask 777; o stats").returncode == 0
    assert shell.json("import", "-", stdin=lines(*(f"{n} " * 500 for n in range(800))))["imported"]


@pytest.mark.parametrize("resident", ["1", "0"])
def test_a_relative_path_is_refused_when_the_working_folder_is_gone(shell, tmp_path, resident):
    (tmp_path / "page.md").write_text("text")
    enter = f"export OMNI_RECALL_RESIDENT={resident}; mkdir gone; cd gone; rmdir ../gone"
    from_root = str(tmp_path / "page.md").lstrip("/")
    for command in (f"o batch-sync-doc {from_root}", "o export out", "MEMO_DIR=data o stats"):
        assert "working folder is gone" in bash(shell, f"{enter}; {command}").stderr
    assert bash(shell, f"{enter}; o batch-sync-doc /{from_root}").returncode == 0
    assert not (tmp_path / "gone").exists()
