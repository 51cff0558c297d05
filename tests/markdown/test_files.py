import json
import random
import stat
import subprocess

import pytest

from omni_recall.backends.markdown import journal, planner
from omni_recall.errors import StorageError
from tests.embedding_service import TOKEN
from tests.markdown.conftest import KEYWORDS_ONLY, Folder, contents


def exported(memory):
    lines = map(json.loads, memory.export())
    return [{k: v for k, v in line.items() if k not in ("uses", "used_at")} for line in lines]


@pytest.fixture
def filled(open_memory, tmp_path):
    memory = open_memory(OMNI_RECALL_BACKEND="markdown")
    (tmp_path / "guide.md").write_text("# Guide\n\n- Install it\n\n## Use\n\nRun the tool.\n")
    memory.batch_sync_doc("guide.md")
    for number, category in enumerate("bab"):
        memory.sync(f"Turn {number} of the chat", "chat", category=category, metadata={"n": "-->"})
    memory.update(memory.store("We chose Postgres", "decision", emotion=0.9)["id"], "We use MySQL")
    memory.forget(memory.sync("An old address", scope="Acme/API")["id"])
    memory.sync("My cat is called Miso")
    memory.sync_profile("food", "Vegetarian")
    memory.sync_instruction("style", "Be brief")
    memory.sync_nsfw("A zebra secret")
    memory.sync_vault("a key -->", "hunter2")
    memory.lock_capsule("A walrus for later", "2040-01-01")
    return memory


def test_the_index_can_go_and_reading_changes_no_file(filled, folder):
    before, files = exported(filled), folder.files()
    found = filled.fetch("what is the name of my pet?")
    assert found
    folder.drop_index()
    assert filled.fetch("what is the name of my pet?") == found
    assert filled.fetch_vault("a key -->") == "hunter2"
    assert filled.fetch_nsfw("zebra secret")[0]["content"] == "A zebra secret"
    filled.reembed()
    assert exported(filled) == before
    assert folder.files() == files
    for secret in (b"zebra", b"hunter2", b"walrus"):
        assert not any(secret in data for data in files.values())


def test_unchanged_bullets_are_not_embedded_again(open_memory, folder, service):
    memory = open_memory(
        OMNI_RECALL_BACKEND="markdown", LLMHUB_TOKEN=TOKEN, LLMHUB_BASE_URL=service.url
    )
    for text in ("Tea at four", "Port 8080", "Ann has a cat"):
        memory.sync(text)
    folder.move("Ann", "memories/global/pets.md")
    folder.replace("Port 8080", "Port 9090")
    assert memory.reembed()["embedded"] == 1


def test_a_damaged_index_is_rebuilt(open_memory, folder):
    with open_memory(**KEYWORDS_ONLY) as memory:
        memory.sync("Tea at four")
    folder.index().write_bytes(b"not a database" * 999)
    assert contents(open_memory(**KEYWORDS_ONLY)) == ["Tea at four"]


def test_a_write_changes_one_line_and_keeps_the_mode(memory, folder):
    rows = [memory.sync(f"Note {number}")["id"] for number in range(3)]
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.files()} == {0o600}
    path = folder.holding("Note 0")
    path.chmod(0o664)
    before = path.read_text().splitlines()
    memory.update(rows[1], "Note one")
    memory.sync("Note 3")
    after = path.read_text().splitlines()
    assert (after[0], after[2], len(after)) == (before[0], before[2], 4)
    assert stat.S_IMODE(path.stat().st_mode) == 0o664


def test_full_files_are_followed_by_new_ones(memory, folder, monkeypatch):
    monkeypatch.setattr(planner, "FULL_FILE", 1000)
    memory.import_file("\n".join(json.dumps({"content": f"N {n}"}) for n in range(99)).encode())
    assert max(map(len, folder.files().values())) < 1300
    before = exported(memory)
    folder.drop_index()
    assert exported(memory) == before and len(before) == 99


def test_no_file_is_written_that_is_too_large_to_read(memory, folder, monkeypatch):
    monkeypatch.setattr(journal, "LARGEST_FILE", 1000)
    with pytest.raises(StorageError, match="limit"):
        memory.sync("word " * 300)
    assert memory.fetch() == [] and folder.files() == {}


@pytest.mark.parametrize("forgotten", [False, True])
def test_purge_leaves_the_text_nowhere(memory, folder, forgotten):
    memory.sync("Something else")
    row = memory.sync("The code is quokkaxylo")["id"]
    memory.update(row, "The code is now wombatzither")
    if forgotten:
        memory.forget(row)
    memory.forget(row, purge=True)
    for path in filter(lambda path: path.is_file(), folder.data.rglob("*")):
        assert b"quokka" not in path.read_bytes() and b"wombat" not in path.read_bytes(), path


@pytest.mark.parametrize(
    ("marker", "message"), [('{"format": 99}', "newer"), ("<<<<<<< HEAD", "merge conflict")]
)
def test_a_folder_that_is_not_understood_is_left_alone(memory, folder, marker, message):
    memory.sync("Tea at four")
    folder.write("omni-recall.json", marker)
    before = folder.files()
    for call in (memory.fetch, memory.init, lambda: memory.sync("More")):
        with pytest.raises(StorageError, match=message):
            call()
    assert folder.files() == before


def test_two_machines_merge_in_git(open_memory, tmp_path):
    def git(folder, *arguments):
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)

    homes = [tmp_path / "one", tmp_path / "two"]
    one, two = (open_memory(home, **KEYWORDS_ONLY, OMNI_RECALL_KEY="shared") for home in homes)
    here, there = (Folder(home).root for home in homes)
    row = one.sync("Shared from the start")["id"]
    one.sync_vault("token", "hunter2")
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"], ["clone", ".", there]):
        git(here, *command)
    one.sync("Written on one")
    two.sync("Written on two")
    for root in (here, there):
        git(root, "add", ".")
        git(root, "commit", "-m", "More")
    git(there, "pull", "--no-rebase", "--no-edit")
    assert contents(two) == ["Shared from the start", "Written on one", "Written on two"]
    assert two.get(row) == one.get(row) and two.fetch_vault("token") == "hunter2"


@pytest.mark.parametrize("seed", range(4))
def test_after_any_mix_of_calls_and_edits_the_index_agrees_with_a_new_one(memory, folder, seed):
    def everything():
        fields = ("id", "content", "category", "scope", "state")
        return sorted(str([line.get(field) for field in fields]) for line in exported(memory))

    choose = random.Random(seed).choice
    names = ["a.md", "archive/b.md", "memories/acme/c.md", "profiles/global/d.md"]
    junk = ["- bare\n", "  - nested\n", "prose\n", "\n", "```\n", "||||||| b\n", "=======\n"]
    for step in range(120):
        rows = [item["id"] for item in memory.fetch(scope="all")]
        action = choose(["sync", "update", "forget", "purge", "copy", "reword", "cut", "type"])
        paths = sorted(folder.root.rglob("*.md"))
        if action == "sync" or not rows:
            memory.sync(f"Note {step}" + choose(["", "\n- more"]), category=choose("xy"))
        elif action == "update":
            memory.update(choose(rows), f"Note changed {step}")
        elif action in ("forget", "purge"):
            memory.forget(choose(rows), purge=action == "purge")
        elif lines := (path := choose(paths)).read_text().splitlines(keepends=True):
            at = choose(range(len(lines)))
            if action == "copy":
                target = folder.root / choose(names)
                folder.write(target, (target.read_text() if target.exists() else "") + lines[at])
                continue
            reworded, typed = lines[at].replace("Note", f"Note {step}"), choose(junk) + lines[at]
            lines[at] = {"reword": reworded, "cut": "", "type": typed}[action]
            path.write_text("".join(lines))
        if step % 10 == 9:
            followed = everything()
            folder.drop_index()
            assert everything() == followed
