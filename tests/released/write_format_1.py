"""Wrote the stores in format_1/. Run it with a Python that has omni-recall 7d4d4a2 installed.

Each store comes with that release's export of it, which says what the store must still hold.
"""

import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import tarfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import omni_recall

ROOT = Path(__file__).parents[2]
OUTPUT = Path(__file__).with_name("format_1")
WORK = Path("/tmp/omni-recall-fixtures")
REMOTE = "https://example.com/acme/shop.git"
PASSPHRASE = "fixture passphrase"
LONG_TEXT = (
    " ".join(f"On day {day} of the trek we walked along the river." for day in range(1, 70))
    + " At the very end we saw a snow leopard."
)
DIALOGUE = [
    ("user", "I prefer tabs over spaces in every Makefile."),
    ("assistant", "Understood, tabs it is."),
    ("user", "We decided to use RabbitMQ for the order queue."),
]


class Clock:
    def __init__(self):
        self.now = datetime(2027, 1, 1, tzinfo=UTC)

    def __call__(self):
        self.now += timedelta(seconds=1)
        return self.now


def fill(home, **options):
    """Returns the store's export."""
    clock, project = Clock(), WORK / "shop"
    shutil.rmtree(project, ignore_errors=True)
    subprocess.run(["git", "init", "-q", project], check=True)
    subprocess.run(["git", "-C", project, "remote", "add", "origin", REMOTE], check=True)
    with omni_recall.open(
        home, cwd=project, clock=clock, passphrase=PASSPHRASE, **options
    ) as memory:
        for detail in ("on Monday", "again after lunch", "twice this week"):
            memory.sync(f"The office printer jammed {detail}", threshold=1)
        memory.sync("A heron stood by the canal")
        clock.now = datetime(2030, 6, 1, tzinfo=UTC)
        report = memory.hygiene()
        assert report["compacted"] and report["archived"]
        add_notes(memory)
        add_conversations(memory)
        add_documents(memory, project, "project", "global")
        add_documents(memory, WORK / "papers", "global", "project")
        add_secrets(memory)
        memory.lock_capsule("Plant the walnut tree", "2040-01-01")
        memory.lock_capsule("Ask about the lighthouse", "2030-06-02")
        clock.now += timedelta(days=3)
        for _ in range(2):
            memory.fetch("staging port", limit=1)
    with omni_recall.open(home, clock=clock, passphrase=PASSPHRASE, **options) as memory:
        return "".join(memory.export())


def add_notes(memory):
    port = memory.sync("Staging listens on port 8080", "ops", 0.9, "ops", 0.75, metadata={"n": [1]})
    memory.update(port["id"], "Staging listens on port 8081")
    memory.store(
        "We chose Postgres for billing",
        "decision",
        keywords=["invoices", "ledger"],
        emotion=0.8,
        title="Billing database",
        merge_ids=[],
    )
    memory.sync(LONG_TEXT)
    memory.sync("数据库每晚三点备份")
    memory.sync("Two lines,\n  with <!-- marks --> & a trailing space ")
    memory.forget(memory.sync("The gate has a purple latch")["id"])
    old = memory.sync("Standup is at nine")["id"]
    memory.sync("Standup is at ten", replaces=old)
    memory.sync("The shop deploys with Ansible", scope="project")
    memory.sync("Tomatoes go in the greenhouse", scope="garden")
    memory.sync_profile("role", "Backend engineer in Lisbon")
    memory.forget(memory.sync_profile("setting", "Works night shifts")["id"])
    old = memory.sync_instruction("tone", "Answer at length")["id"]
    memory.sync_instruction("tone", "Answer briefly", replaces=old)
    memory.sync_instruction("workflow", "Run the linter before committing", scope="project")


def add_conversations(memory):
    turns = ["Ana: Where did you go on holiday?", "Ben: Tromsø, for the aurora.", "Ana: Lovely!"]
    lines = (json.dumps({"content": turn, "source": "chat-1", "recall_count": 1}) for turn in turns)
    memory.import_file("\n".join(lines).encode())
    transcript = json.dumps([{"role": role, "content": text} for role, text in DIALOGUE])
    assert memory.extract(transcript.encode(), scope="project")["memories"]
    kept = [{"role": "user", "content": "How do I descale a kettle?"}]
    kept.append({"role": "assistant", "content": "Boil vinegar in it, then rinse."})
    assert memory.extract(json.dumps(kept).encode(), verbatim=True)["memories"]


def add_documents(memory, parent, scope, other_scope):
    """Live, edited, forgotten and retired chunks in one scope, and a document in the other."""
    folder, name = parent / "docs", parent.name
    folder.mkdir(parents=True, exist_ok=True)
    files = {
        "guide.md": f"# Install\n\nThe {name} installer needs Zig.\n\n"
        f"# Backups\n\nThe {name} tapes rotate weekly.\n",
        "unwanted.md": f"# Unwanted\n\nThe user forgets the {name} gondola.\n",
        "gone.md": f"# Gone\n\nThe {name} zeppelin file is deleted.\n",
    }
    for file, text in files.items():
        (folder / file).write_text(text)
    memory.batch_sync_doc(folder, scope=scope)
    ids = {row["content"]: row["id"] for row in map(json.loads, memory.export())}

    def chunk(words):
        (found,) = (ids[text] for text in ids if f"{name} {words}" in text)
        return found

    memory.update(chunk("tapes"), f"The {name} tapes rotate daily.")
    memory.forget(chunk("gondola"), document=True)
    (folder / "gone.md").unlink()
    # That release retires missing files in a sync of their folder, which would also undo the above.
    for file in ("guide.md", "unwanted.md"):
        (folder / file).rename(WORK / file)
        (folder / file).symlink_to("nowhere")
    (folder / "faq.md").write_text(f"# FAQ\n\nThe {name} mascot is an otter.\n")
    assert memory.batch_sync_doc(folder, scope=scope)["removed"] == 1
    for file in ("guide.md", "unwanted.md"):
        (WORK / file).replace(folder / file)
    (parent / "README.md").write_text(f"# About\n\nThe {name} began in a garage.\n")
    memory.batch_sync_doc(parent / "README.md", scope=other_scope)


def add_secrets(memory):
    note = memory.sync_nsfw("I take aspirin", metadata={"doctor": "Lee"})["id"]
    memory.update(note, "I take insulin")
    memory.forget(memory.sync_nsfw("I owe Sam money")["id"])
    memory.sync_vault("DEPLOY_TOKEN", "first value")
    memory.sync_vault("DEPLOY_TOKEN", "second value")
    memory.sync_vault("OLD_TOKEN", "unused value")
    memory.forget("OLD_TOKEN")


def save_folder(name, folder):
    def anonymous(entry):
        entry.uid = entry.gid = entry.mtime = 0
        entry.uname = entry.gname = ""
        return None if entry.name.endswith(".lock") else entry

    with tarfile.open(OUTPUT / f"{name}.tar.xz", "w:xz") as archive:
        archive.add(folder, "data", filter=anonymous)


def main():
    assert ROOT not in Path(omni_recall.__file__).parents, "this is not the released code"
    sys.path.append(str(ROOT))
    from tests.postgres_server import PostgresServer, program

    os.environ["TZ"] = "UTC"
    shutil.rmtree(WORK, ignore_errors=True)
    OUTPUT.mkdir(exist_ok=True)
    exports = {}
    for backend in ("sqlite", "markdown"):
        exports[backend] = fill(WORK / backend, backend=backend)
        save_folder(backend, WORK / backend / "data")
    with PostgresServer() as server:
        exports["postgres"] = fill(WORK / "postgres", url=server.url)
        command = [program("pg_dump"), "--inserts", "--no-owner", server.url]
        dump = subprocess.check_output(command, text=True)
    # Without the lines that only psql, or only a recent server, understands.
    dump = re.sub(r"(?m)^(\\(un)?restrict|SET transaction_timeout) .*\n", "", dump)
    (OUTPUT / "postgres.sql.xz").write_bytes(lzma.compress(dump.encode()))
    for backend, export in exports.items():
        (OUTPUT / f"{backend}.jsonl.xz").write_bytes(lzma.compress(export.encode()))
    shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
