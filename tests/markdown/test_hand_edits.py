import codecs
import os
from dataclasses import replace

import pytest

from omni_recall.backends.engine import Changes, Filter, Read
from omni_recall.backends.markdown import journal, scanner
from omni_recall.backends.markdown.engine import MarkdownEngine
from omni_recall.errors import ConflictError, NotFoundError, StorageError
from omni_recall.records import Store
from omni_recall.storage.batch import put
from tests.markdown.conftest import contents

PAGE = """---
tags:
- not a memory
---
# My notes

Some prose.

* Tea at four
+ 周三开会
  in room 2
  - bring slides

```
- code
```
<!--
- commented out
-->
* * *
The end"""
SAVED = {
    "plain": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_persons_file_is_read_untouched_and_edited_in_place(memory, folder, saved):
    path = folder.write("我的 notes/Page.MD", saved(PAGE))
    assert contents(memory) == ["Tea at four", "周三开会\nin room 2\n- bring slides"]
    (tea,) = memory.fetch("tea")
    folder.drop_index()
    assert memory.get(tea["id"])["content"] == "Tea at four"
    assert folder.files() == {path: saved(PAGE)}

    memory.update(tea["id"], "Tea at five\nsharp")
    assert path.read_bytes().startswith(saved(PAGE.partition("* Tea")[0] + "- Tea at five <!--"))
    folder.drop_index()
    assert memory.get(tea["id"])["content"] == "Tea at five\nsharp"
    memory.forget(tea["id"])
    assert path.read_bytes() == saved(PAGE.replace("* Tea at four\n", ""))


def test_edits_and_removals_show_in_the_next_call(memory, folder):
    port = memory.store("Staging uses port 8080", "context")["id"]
    cat = memory.sync("The cat is Miso")["id"]
    folder.replace("- Staging uses port 8080", "- Staging uses port 9090")
    assert [item["id"] for item in memory.fetch("9090")] == [port]
    assert "8080" not in str(memory.get(port))
    folder.holding("Miso").unlink()
    with pytest.raises(NotFoundError):
        memory.get(cat)


def test_an_edit_within_one_tick_of_a_coarse_clock_shows(memory, folder, monkeypatch):
    monkeypatch.setattr(scanner, "_signature", lambda status: (0, 0, status.st_size, 0))
    monkeypatch.setattr(scanner, "_SECOND", 10**13)
    path = folder.write("a.md", "- port 8080\n")
    assert contents(memory) == ["port 8080"]
    path.write_text("- port 8081\n")
    assert contents(memory) == ["port 8081"]


def test_a_move_changes_what_the_path_says(memory, folder):
    row = memory.sync("Use tabs", category="style", scope="acme")["id"]
    folder.move("Use tabs", "misc.md")
    assert (memory.get(row)["category"], memory.get(row)["scope"]) == ("style", "acme")
    folder.move("Use tabs", "memories/global/Habits.md")
    assert memory.get(row)["category"] == "Habits" and "scope" not in memory.get(row)
    folder.move("Use tabs", "archive/old.md")
    assert memory.get(row)["state"] == "archived"
    memory.forget(row)
    folder.move("Use tabs", "instructions/global/style.md")
    assert [item["content"] for item in memory.fetch_instruction()] == ["Use tabs"]
    assert memory.recoverable() == []


def test_copies_are_one_memory_until_reworded(memory, folder):
    row = memory.sync("Ann likes tea")["id"]
    line = folder.line("Ann")
    folder.write("a.md", line + line.replace("Ann", "Bob"))
    found = {item["content"]: item["id"] for item in memory.fetch()}
    assert len(memory.fetch()) == 2 and found["Ann likes tea"] == row
    memory.forget(row, purge=True)
    assert not any(b"Ann" in data for data in folder.files().values())
    folder.drop_index()
    assert [item["id"] for item in memory.fetch()] == [found["Bob likes tea"]]


def test_a_reworded_copy_takes_the_id_when_the_original_is_deleted(memory, folder):
    row = memory.sync("Ann likes tea")["id"]
    folder.write("a.md", folder.line("Ann").replace("Ann", "Bob"))
    assert len(memory.fetch()) == 2
    folder.holding("Ann").unlink()
    assert [(item["id"], item["content"]) for item in memory.fetch()] == [(row, "Bob likes tea")]


def test_both_sides_of_a_conflict_count(memory, folder, notices):
    memory.sync("Port 1")
    base = folder.line("Port 1")
    ours, theirs = base.replace("Port 1", "Port 2"), base.replace("Port 1", "Port 3")
    folder.replace(base, f"<<<<<<< HEAD\n{ours}||||||| base\n{base}=======\n{theirs}>>>>>>> b\n")
    assert contents(memory) == ["Port 2", "Port 3"]
    assert len(notices) == 1 and "merge conflict" in notices[0]


@pytest.mark.parametrize(
    "damage", ['{"importance":"high"}', "{oops}", '{"keywords":[1]}', '{"state":"x"}', "words"]
)
def test_a_damaged_comment_costs_only_its_own_fields(memory, folder, notices, damage):
    row = memory.sync("Tea at four")["id"]
    folder.replace(" -->", f" {damage} -->")
    assert [item["id"] for item in memory.fetch("tea")] == [row]
    assert row in notices[0]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16-le"])
def test_an_unreadable_file_is_named_and_never_written(memory, folder, notices, encoding):
    row = memory.sync("周三开会")["id"]
    path = folder.holding("周三")
    text = path.read_text("utf-8")
    path.write_bytes(text.encode(encoding))
    memory.sync("Another note")
    assert str(path) in notices[0] and "UTF-8" in notices[0]
    with pytest.raises(StorageError, match="UTF-8"):
        memory.forget(row, purge=True)
    assert path.read_bytes() == text.encode(encoding)
    path.write_bytes(text.encode())
    assert contents(memory) == ["Another note", "周三开会"]


def test_a_plain_bullet_among_the_secrets_is_not_indexed(memory, folder, notices):
    folder.write("sensitive/global/general.md", "- my secret\n")
    assert memory.fetch() == memory.fetch_nsfw() == []
    assert "not encrypted" in notices[0]


def test_links_and_hidden_folders_are_not_followed(memory, folder, tmp_path, notices):
    (outside := tmp_path / "outside").mkdir()
    (outside / "a.md").write_text("- outside\n")
    folder.write(".trash/a.md", "- thrown away\n")
    (folder.root / "memories").symlink_to(outside)
    assert memory.fetch() == [] and "link" in notices[0]
    with pytest.raises(StorageError, match="link"):
        memory.sync("Tea at four")
    assert os.listdir(outside) == ["a.md"]


@pytest.mark.parametrize("rebuilt", [False, True])
def test_an_edit_between_read_and_write_is_a_conflict(memory, folder, rebuilt):
    memory.sync("Port 8080")
    engine = MarkdownEngine(folder.root, folder.data)
    ((record,),) = engine.read(Read(Filter(Store.MEMORIES)))
    folder.replace("Port 8080", "Port 9090")
    if rebuilt:
        folder.drop_index()
    with pytest.raises(ConflictError):
        engine.commit(Changes([put(replace(record, importance=1.0))]))
    engine.close()
    assert contents(memory) == ["Port 9090"]


def test_a_save_in_the_middle_of_a_write_is_kept(memory, folder, monkeypatch):
    row = memory.sync("Port 8080")["id"]
    path, create = folder.holding("Port"), journal._create

    def create_then_save(*arguments):
        create(*arguments)
        monkeypatch.undo()
        path.write_text(path.read_text().replace("Port 8080", "Port 9090") + "- By hand\n")

    monkeypatch.setattr(journal, "_create", create_then_save)
    memory.update(row, "Port 8081")
    assert contents(memory) == ["By hand", "Port 8081", "Port 9090"]
