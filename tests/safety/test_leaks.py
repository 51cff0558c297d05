"""Plants marked secrets, uses every command, and looks for them everywhere."""

import json

import pytest

from omni_recall.cli.commands import COMMANDS
from tests.agents.agent import Conversation
from tests.captured import ALLOW
from tests.conftest import PERSISTENT, on
from tests.embedding_service import TOKEN
from tests.helpers import configure, files_holding, lines, wait_until
from tests.postgres_server import PostgresServer, dump

VALUE, NOTE, PASSPHRASE, PURGED = "qzvaultmark", "qznotemark", "qzpassmark", "qzpurgemark"
API_KEY = "sk-proj-" + "qZ7x" * 10
SPOKEN = "qZ4spoken9Mark"  # has no form of its own, so only the prompt shows what it is


@pytest.fixture
def server(backend):
    if backend != "postgres":
        yield None
        return
    with PostgresServer("fsync=off", "log_statement=all", "autovacuum=off") as logging_everything:
        yield logging_everything


@on(*PERSISTENT)
def test_no_secret_reaches_a_file_a_log_a_view_or_a_service(
    backend, server, open_shell, service, home, tmp_path, tmp_path_factory
):
    storage = {"OMNI_RECALL_DB_URL": server.url} if server else {"OMNI_RECALL_BACKEND": backend}
    shell = open_shell(**storage, **service.variables, OMNI_RECALL_KEY=PASSPHRASE)
    configure(home, f'{ALLOW}[memory.extraction]\nmodel = "chat"')
    (tmp_path / "doc.md").write_text("# A page\n\nWith text.")
    said, used = [], set()

    def use(name, *arguments, stdin="", shows_secret=False, status=0):
        result = shell.run(*name.split(), *arguments, stdin=stdin)
        assert result.returncode == status, result
        said.extend([result.stderr, "" if shows_secret else result.stdout])
        used.add(name)
        return result.stdout

    use("init")
    use("sync-vault", "KEY", f"{VALUE} old"), use("sync-vault", "KEY", "-", stdin=VALUE)
    secret = json.loads(use("sync-nsfw", f"I keep {NOTE} at home", "--json"))["id"]
    use("update", secret, f"I moved {NOTE} away"), use("sync-nsfw", f"I moved {NOTE} away!")
    plain = json.loads(use("sync", "An ordinary memory", "--json"))["id"]
    use("sync-profile", "role", "Engineer"), use("sync-instruction", "tone", "Brief")
    use("store", "--type", "task", "--merge-ids", secret, "x", status=2)
    use("merge", "--id", secret, status=2), use("capsule lock", "--id", secret, status=2)
    use("sync", "x", "--replaces", secret, status=2)
    use("sync-vault", "KEY", VALUE, VALUE, status=2)
    use("batch-sync-doc", "doc.md")
    use("batch-sync-doc", f"{service.url}/gone", "--cookie", "vault:KEY", status=1)
    turn = lines({"role": "user", "content": f"We decided to use the key {API_KEY} for CI."})
    use("extract", stdin=turn), use("extract", "--verbatim", stdin=turn)
    for command in (
        ["fetch-nsfw", NOTE],
        ["fetch-vault", "KEY"],
        ["get", secret],
        ["history", "KEY"],
    ):
        assert "qz" in use(*command, shows_secret=True)
    for name in ("fetch", "recall", "fetch-profile", "fetch-instruction"):
        use(name, "where did I move it")
    use("forget", secret, "KEY"), use("recover"), use("recover", secret, "KEY")
    use("capsule lock", "--id", plain), use("capsule unseal", plain, "--force")
    for name in (
        "fetch-full-context",
        "fetch-vault",
        "capsule list",
        "stats",
        "hygiene",
        "reembed",
        "reindex",
        "doctor",
    ):
        use(name)
    transcripts = tmp_path_factory.mktemp("transcripts")  # the client's own, which hold the secret
    live, past = (
        Conversation(lambda event, data: use("hook", event, stdin=data), tmp_path, transcripts)
        for _ in range(2)
    )
    live.start(), live.ask(f"I moved away, and the wiki's password is {SPOKEN}")
    live.reply(f"I put {SPOKEN} in the settings.")
    wait_until(lambda: list(home.rglob("*.own")))  # the stop hook's last step
    (
        past.write("user", f"The staging password is {SPOKEN}"),
        past.write("assistant", f"Try {SPOKEN}"),
    )
    use("pause"), use("resume"), use("backfill", transcripts)
    assert use("conversations", "--scope", "all").count("[redacted]") == 2
    assert all(reply in str(service.requests) for reply in ("put [redacted] in", "Try [redacted]"))
    for view in ("panorama", "mindmap", "portrait"):
        use("viz", view)
    for form in ("jsonl", "md", "timeline"):
        use("export", f"export.{form}", "--format", form)
    use("backup"), use("backup", "copy.db"), use("restore", "copy.db")
    use("import", "export.jsonl"), use("rotate-key", "-", stdin=f"{PASSPHRASE}2")

    marks = (VALUE, NOTE, PASSPHRASE, API_KEY, SPOKEN, TOKEN)
    assert files_holding(tmp_path, marks) == set()
    everything = json.dumps([said, service.requests, dump(server.url) if server else ""])
    assert [mark for mark in marks if mark in everything] == []
    if server:
        assert files_holding(server.folder, marks) == set()
        assert files_holding(server.folder, ["An ordinary memory"])
    assert set(COMMANDS) - used == {"mcp", "setup", "stop"}  # tests/agents covers the first two


@on("sqlite", "markdown")
def test_purged_text_is_gone_from_every_file(open_memory, variables, home):
    memory = open_memory(**variables, OMNI_RECALL_PROVIDER="none")
    memory.import_file(lines(*(f"filler number {n}" for n in range(400))))
    first = memory.sync(f"{PURGED}one " * 900)["id"]
    memory.update(first, f"Then {PURGED}two")
    merged = memory.store(
        f"And {PURGED}three", "task", keywords=[f"{PURGED}four"], merge_ids=[first]
    )
    memory.import_file(lines(*(f"more filler {n}" for n in range(400))))
    assert files_holding(home, [PURGED])
    memory.forget(merged["id"])
    memory.forget(merged["id"], purge=True)
    assert files_holding(home, [PURGED, PURGED[1:], "qzp"]) == set()
    assert len(memory.fetch("filler", limit=800, threshold=0)) == 800
