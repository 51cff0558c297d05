import json
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from omni_recall.errors import EncryptionError, InputError
from omni_recall.storage.workspace import PAGE
from tests.conftest import BACKENDS, PERSISTENT, on
from tests.helpers import contents, exported, lines
from tests.postgres_server import new_database


def fill(memory, tmp_path):
    row = memory.sync(
        "# heading\n- bullet\r\n\n  中文 😀\u2028end ",
        "src",
        0.9,
        "cat",
        0.3,
        metadata={"n": [1.5]},
    )
    memory.update(row["id"], "reworded")
    merged = memory.store("merged", "task", keywords=["a"], emotion=0.4, merge_ids=[row["id"]])
    memory.fetch("merged")
    memory.forget(memory.sync("forgotten", scope="elsewhere")["id"])
    memory.sync_profile("role", "Engineer")
    memory.sync_instruction("tone", "Brief")
    memory.sync_nsfw("private matter")
    memory.sync_vault("KEY", "secret value")
    memory.lock_capsule("for later")
    (tmp_path / "doc.md").write_text("# A\n\none\n\n# B\n\ntwo\n")
    memory.batch_sync_doc("doc.md")
    return merged["id"]


def test_an_export_moves_everything_through_every_back_end(open_memory, tmp_path, postgres_url):
    source = open_memory(OMNI_RECALL_KEY="shared")
    fill(source, tmp_path)
    expected = exported(source)
    assert "secret value" not in str(expected) and "private" not in str(expected)
    with new_database(postgres_url) as url:
        for backend in BACKENDS:
            variables = {"OMNI_RECALL_BACKEND": backend, "OMNI_RECALL_DB_URL": url}
            target = open_memory(tmp_path / backend, OMNI_RECALL_KEY="shared", **variables)
            data = "".join(source.export()).encode()
            assert target.import_file(data)["imported"] == len(expected)
            assert target.import_file(data)["imported"] == 0
            assert exported(target) == expected, backend
            assert target.fetch_vault("KEY") == "secret value"
            assert contents(target.fetch_nsfw()) == ["private matter"]
            source = target


@on(*PERSISTENT)
def test_an_export_is_of_one_moment(open_memory, variables):
    memory, other = (open_memory(**variables, OMNI_RECALL_PROVIDER="none") for _ in range(2))
    first = memory.import_file(lines(*(f"note {n}" for n in range(PAGE + 1))))["id"]
    before, engine = exported(memory), memory._workspace.engine
    read = engine.read

    def merge_between_pages(*reads):
        if reads[0].where.after_seq:
            with ThreadPoolExecutor() as elsewhere:
                elsewhere.submit(other.store, "merged", "task", merge_ids=[first]).result()
        return read(*reads)

    with patch.object(engine, "read", merge_between_pages):
        assert exported(memory) == before
    assert exported(memory)[first]["state"] == "replaced"


def test_an_import_names_the_key_it_lacks_and_reseals_once_it_has_it(open_memory, tmp_path):
    source = open_memory()
    source.sync("plain")
    source.sync_vault("KEY", "value")
    data = "".join(source.export()).encode()
    target = open_memory(tmp_path / "other", OMNI_RECALL_KEY="another")
    with pytest.raises(EncryptionError, match=r"need key [0-9a-f]{8}"):
        target.import_file(data)
    assert exported(target) == {}
    target.settings.key_file.write_bytes(source.settings.key_file.read_bytes())
    target.import_file(data)
    target.settings.key_file.unlink()
    assert target.fetch_vault("KEY") == "value"


def test_every_line_is_stored_once_however_similar(memory):
    line = {
        "content": "same",
        "source": "chat",
        "created_at": "2023-05-08T21:56:00+08:00",
        "category": "c",
        "importance": 0.25,
        "metadata": {"id": "D1:3"},
    }
    for _ in range(2):
        memory.import_file(lines(line, line, "other"))
    rows = [row for row in exported(memory).values() if row["content"] == "same"]
    assert len(rows) == 2 and len(memory.fetch()) == 3
    assert rows[0] == rows[0] | line | {"created_at": "2023-05-08T13:56:00.000000+00:00"}


@on("sqlite")
@pytest.mark.parametrize(
    "bad",
    [
        b"{broken",
        b'"text"',
        b'{"source": "x"}',
        b'{"content": 5}',
        b'{"content": " "}',
        b'{"content": "x", "importance": 7}',
        b'{"content": "x", "created_at": "01/02/2024"}',
        b'{"content": "x", "metadata": {"n": NaN}}',
        b'{"content": "x", "omni_recall": 2}',
        b'{"content": "x", "omni_recall": 1, "id": "m-0000000000000000"}',
        b'{"content": "x", "metadata": ' + b'{"a":' * 60 + b"1" + b"}" * 61,
        b"[" * 100_000,
    ],
    ids=lambda bad: bad[:60].decode(),
)
def test_a_bad_line_is_named_and_nothing_is_imported(memory, bad):
    with pytest.raises(InputError, match="line 3"):
        memory.import_file(lines("good") + b"\n" + bad + b"\n" + lines("also good"))
    with pytest.raises(InputError, match=r"line \d"):
        memory.import_file(bad + b"\n" + lines("good"))
    assert memory.fetch() == []


@on("sqlite")
def test_files_as_people_save_them_import_alike(memory):
    text = lines("第一条 note", "second").decode()
    memory.import_file(text.encode())
    for saved in (
        text.encode("utf-8-sig"),
        text.encode("utf-16"),
        f"\n\n{text}\n\n".replace("\n", "\r\n").encode(),
        json.dumps([{"content": "第一条 note"}, {"content": "second"}], indent=2).encode(),
    ):
        assert memory.import_file(saved)["skipped"] == 2
    with pytest.raises(InputError, match="--encoding"):
        memory.import_file(text.encode("gbk"))
    assert memory.import_file(text.encode("gbk"), encoding="gbk")["skipped"] == 2


@on("sqlite")
def test_fields_that_another_program_means_differently_are_passed_over(memory):
    line = {"content": "x", "type": "message", "time": "noon", "emotion": "happy", "title": [1]}
    memory.import_file(lines(line))
    assert [item["category"] for item in memory.fetch()] == ["general"]


def test_a_yishi_export_keeps_its_types_emotions_and_capsules(memory):
    metadata = {"type": "decision", "title": "选型", "keywords": "数据库,选型", "emotion": "high"}
    capsule = {"is_capsule": "true", "capsule_unlock_at": "2040-01-01"}
    memories = [
        {
            "id": "1",
            "content": "决定使用Postgres",
            "metadata": metadata | {"created_at": "2029-03-05", "is_capsule": "false"},
        },
        {"id": "2", "content": "写给未来的信", "metadata": capsule},
    ]
    memory.import_file(json.dumps({"version": "1.0.0", "memories": memories}, indent=1).encode())
    memory.import_file(json.dumps([{"text": "flat", "type": "task", "emotion": 0.3}]).encode())
    flat, item = memory.fetch()
    assert (flat["category"], flat["emotion"]) == ("task", 0.3)
    assert (item["category"], item["title"], item["keywords"]) == (
        "decision",
        "选型",
        ["数据库", "选型"],
    )
    assert (item["emotion"], item["time"][:10]) == (0.8, "2029-03-05")
    assert contents(memory.capsules()) == ["(sealed)"]


@on("sqlite")
def test_readable_exports_hold_what_is_visible_and_nothing_else(memory, tmp_path):
    merged = fill(memory, tmp_path)
    for form in ("md", "timeline"):
        path = memory.export_file("out.md", form)
        text = path.read_text()
        assert merged in text and "Engineer" in text
        assert not any(
            word in text for word in ("forgotten", "reworded", "private", "omni1:", "later")
        )
        assert path.stat().st_mode & 0o077 == 0


def test_a_lines_scope_and_unknown_fields_are_kept(memory):
    extra = {"user_id": "ana", "tags": ["a"], "emotion": "happy", "type": "fact", "time": "soon"}
    memory.import_file(
        lines(
            {"content": "private", "scope": "team-a", **extra, "metadata": {"tags": "other"}},
            {"content": "wide", "scope": "global", "type": "task", "emotion": 0.5},
            "unnamed",
        ),
        scope="team-b",
    )
    assert memory.fetch() == []
    (private,) = memory.fetch(scope="team-a")
    assert private["metadata"] == extra | {"tags": "other", "_tags": ["a"]}
    assert [item["metadata"] for item in memory.fetch(scope="team-b")] == [{}, {}]
    with pytest.raises(InputError, match=r"line 1.*scope"):
        memory.import_file(lines({"content": "x", "scope": ["a"]}))
