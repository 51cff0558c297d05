import pytest

from tests.conftest import on
from tests.helpers import contents

GUIDE = "# Guide\n\n## Install\n\nRun the installer.\n\n## 备份\n\n每天凌晨三点自动备份数据库。\n"


@pytest.fixture
def guide(tmp_path):
    (tmp_path / "docs").mkdir()
    path = tmp_path / "docs" / "指南 guide.md"
    path.write_text(GUIDE)
    return path


def test_a_document_is_searchable_and_is_one_entry_in_the_context(memory, guide):
    report = memory.batch_sync_doc(guide, "handbook", category="docs")
    best = memory.fetch("什么时候备份")[0]
    assert (report["added"], best["source"], best["category"]) == (2, "handbook", "docs")
    assert best["content"].startswith("Guide > 备份")
    (entry,) = memory.fetch_full_context()["recent_memories"]
    assert (entry["id"], entry["document"]) == (report["id"], str(guide))


def test_a_changed_document_embeds_only_what_changed(open_memory, variables, service, guide):
    memory = open_memory(**variables, **service.variables)
    memory.batch_sync_doc(guide)
    service.requests.clear()
    assert memory.batch_sync_doc(guide)["status"] == "duplicate"
    assert service.requests == []
    guide.write_text(
        GUIDE.replace("Run the installer.", "Use pip.\n\n## Upgrade\n\nStop it first.")
    )
    report = memory.batch_sync_doc(guide)
    assert (report["added"], report["unchanged"], report["removed"]) == (2, 1, 1)
    assert len(service.texts) == 2
    assert not any("installer" in text for text in contents(memory.fetch()))
    assert len(memory.fetch_full_context()["recent_memories"]) == 1


def test_a_file_that_left_its_folder_is_retired_and_can_come_back(memory, guide):
    (guide.parent / "other.txt").write_text("Another page.")
    first = memory.batch_sync_doc(guide)["id"]
    memory.batch_sync_doc("docs")
    guide.unlink()
    assert memory.batch_sync_doc("docs")["removed"] == 2
    assert len(memory.fetch()) == len(memory.recoverable()) == 1
    assert len(memory.recover(first, document=True)) == 2
    assert len(memory.forget(first, document=True, purge=True)) == 2


@on("sqlite")
def test_a_named_encoding_leaves_a_folders_utf8_files_alone(memory, tmp_path):
    (folder := tmp_path / "mixed").mkdir()
    for encoding, text in (("gbk", "旧的笔记本"), ("utf-8", "新的笔记")):
        (folder / f"{encoding}.txt").write_bytes(text.encode(encoding))
    memory.batch_sync_doc(folder, encoding="gbk")
    assert sorted(contents(memory.fetch())) == ["新的笔记", "旧的笔记本"]


@on("sqlite")
def test_a_chunk_never_stands_in_for_a_note(memory, tmp_path):
    (tmp_path / "a.txt").write_text("The key is under the mat.")
    memory.batch_sync_doc("a.txt")
    assert memory.sync(memory.fetch()[0]["content"])["status"] == "stored"
