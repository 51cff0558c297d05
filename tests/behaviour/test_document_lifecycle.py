"""What becomes of a document as its file moves, goes and changes, and as its user corrects it."""

import json
import shutil

import pytest

from omni_recall.errors import NotFoundError
from omni_recall.records import Store
from tests.conftest import PERSISTENT
from tests.documents.test_files import TOKEN, git, write
from tests.helpers import contents, exported, files_holding, lines

OPS = (
    "# Gateway\n\nThe gateway code is on the whiteboard.\n\n"
    "# Staging\n\nStaging listens on port 8080.\n\n"
    "# Backups\n\nThe tapes rotate every week.\n"
)


@pytest.fixture(params=PERSISTENT)
def backend(request):
    return request.param


@pytest.fixture
def memory(open_memory, variables):
    return open_memory(**variables, OMNI_RECALL_PROVIDER="none")


@pytest.fixture
def ops(tmp_path):
    write(tmp_path, {"other.txt": "Unrelated."})
    return write(tmp_path, {"shop/docs/ops.md": OPS})


@pytest.fixture
def shop(ops):
    root = ops.parents[1]
    git(root, "init")
    git(root, "add", ".")
    git(root, "commit", "-m", "Start")
    return root


def found(memory, word):
    return [item for item in memory.fetch(scope="all") if word in item["content"]]


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_clones_worktrees_and_a_new_remote_share_one_document(memory, shop, tmp_path):
    entry = memory.batch_sync_doc(shop)["id"]
    git(shop, "remote", "add", "origin", "git@example.com:acme/shop.git")
    git(tmp_path, "clone", "shop", "clone")
    git(shop, "worktree", "add", "../tree")
    for port, checkout in enumerate(("clone", "tree"), 9090):
        edit(path := tmp_path / checkout / "docs/ops.md", "8080", str(port))
        report = memory.batch_sync_doc(checkout)
        assert (report["id"], report["added"], report["unchanged"]) == (entry, 1, 2)
        assert [item["document"] for item in found(memory, "port")] == [str(path)]
    shutil.rmtree(tmp_path / "tree")
    assert memory.batch_sync_doc("other.txt")["removed"] == 3
    assert memory.batch_sync_doc(shop)["id"] == entry

    write(tmp_path, {"blog/docs/ops.md": OPS})
    git(tmp_path / "blog", "init")
    memory.batch_sync_doc("blog")
    assert len(found(memory, "8080")) == 2


@pytest.mark.parametrize("retired_first", [False, True])
def test_a_removed_worktree_leaves_its_documents_to_a_checkout_that_has_them(
    memory, shop, ops, tmp_path, retired_first
):
    git(shop, "worktree", "add", "../tree")
    write(tmp_path, {"tree/plan.md": "The plan of a branch.", "shop/plan.md": "Another plan."})
    memory.batch_sync_doc("tree")
    git(shop, "worktree", "remove", "--force", "../tree")
    if retired_first:
        assert memory.batch_sync_doc("other.txt")["removed"] == 4
    memory.batch_sync_doc(write(shop, {"news.md": "News."}))
    assert [item["document"] for item in found(memory, "port")] == [str(ops)]
    assert not found(memory, "plan")
    assert memory.batch_sync_doc("other.txt")["removed"] == 0


def test_only_its_own_checkout_retires_a_document(memory, shop, ops, tmp_path):
    git(tmp_path, "clone", "shop", "clone")
    (tmp_path / "clone/docs/ops.md").unlink()
    entry = memory.batch_sync_doc(shop)["id"]
    assert memory.batch_sync_doc("clone")["removed"] == 0
    ops.unlink()
    assert memory.batch_sync_doc("other.txt")["removed"] == 3
    assert [(item["id"], item["state"]) for item in memory.recoverable()] == [(entry, "retired")]
    git(shop, "checkout", ".")
    assert memory.batch_sync_doc("other.txt")["added"] == 3


def test_an_ignored_file_is_retired_unless_it_was_named(memory, shop):
    draft = write(shop, {"draft.md": "A draft."})
    memory.batch_sync_doc(shop)
    write(shop, {".git/info/exclude": "draft.md"})
    assert memory.batch_sync_doc(shop)["removed"] == 1
    memory.batch_sync_doc(draft)
    memory.batch_sync_doc(shop)
    assert found(memory, "A draft")


def test_another_machines_document_is_not_retired(memory, open_memory, variables, ops, tmp_path):
    data = tmp_path / "home" / "data"
    paths = f'markdown.path = "{data}/memory"\nsqlite.path = "{data}/memory.db"'
    write(tmp_path, {"away/config.toml": f"[memory]\n{paths}"})
    away = open_memory(tmp_path / "away", **variables, OMNI_RECALL_PROVIDER="none")
    away.batch_sync_doc(ops)
    ops.unlink()
    assert memory.batch_sync_doc(ops.parent)["removed"] == 0
    assert found(memory, "8080")


@pytest.mark.parametrize("scope", ["global", "project"])
def test_forgotten_stays_forgotten_until_recovered(
    open_memory, memory, variables, shop, scope, caplog
):
    def sync(root, target=""):
        inside = open_memory(cwd=root, **variables, OMNI_RECALL_PROVIDER="none")
        return inside.batch_sync_doc(root / target, scope=scope)

    entry = sync(shop)["id"]
    assert len(memory.forget(entry)) == 3
    sync(shop, "docs/ops.md")
    moved = shop.rename(shop.with_name("store"))
    edit((moved / "docs/ops.md").rename(moved / "runbook.md"), "8080", "9090")
    assert sync(moved)["added"] == 0
    assert memory.fetch(scope="all") == []
    assert f"runbook.md ({entry})" in caplog.text
    assert memory.sync("Gateway\nThe gateway code is on the whiteboard.")["status"] == "stored"
    memory.recover(entry)
    assert found(memory, "9090") and not found(memory, "8080")


def test_a_forgotten_chunk_stays_out_and_the_entry_stays_listed(memory, ops):
    entry = memory.batch_sync_doc(ops)["id"]
    memory.forget(chunk := found(memory, "8080")[0]["id"])
    ops.write_text(OPS[OPS.index("# Staging") :].replace("8080", "9090"))
    memory.batch_sync_doc(ops)
    (listed,) = memory.fetch_full_context()["recent_memories"]
    assert listed["id"] == entry and "tapes" in listed["content"]
    memory.forget(entry)
    memory.recover(entry)
    assert not found(memory, "port")
    assert [item["id"] for item in memory.recoverable()] == [chunk]
    memory.recover(chunk)
    assert memory.batch_sync_doc(ops)["unchanged"] == 2
    assert found(memory, "9090")


def test_what_was_purged_returns_only_when_its_file_is_named(memory, ops, home):
    entry = memory.batch_sync_doc(ops)["id"]
    memory.forget(found(memory, "tapes")[0]["id"], purge=True)
    assert memory.batch_sync_doc(ops)["added"] == 0
    memory.update(found(memory, "8080")[0]["id"], "Staging is a quokka")
    memory.update(entry, "All is a wombat")
    memory.forget(entry, purge=True)
    assert not files_holding(home, ["quokka", "wombat", "whiteboard", "ops.md"])
    moved = ops.rename(ops.with_name("runbook.md"))
    assert memory.batch_sync_doc(moved.parent)["added"] == 0
    assert memory.batch_sync_doc(moved)["added"] == 3
    assert memory.batch_sync_doc(moved.parent)["unchanged"] == 3


def test_a_path_stands_for_its_documents_but_not_for_a_vault_key(memory, ops, tmp_path):
    write(tmp_path, {"shop/b.md": "Bee", "shop2/c.md": "Sea"})
    for folder in ("shop", "shop2"):
        memory.batch_sync_doc(folder)
    memory.sync_vault("shop", "value")
    assert memory.forget("shop") == ["vault:shop"]
    shutil.rmtree(tmp_path / "shop")
    assert len(memory.forget("./shop")) == 4
    assert contents(memory.fetch()) == ["Sea"]
    assert len(memory.recover(ops)) == 3
    assert (memory.stats()["documents"], memory.batch_sync_doc("shop2")["removed"]) == (2, 0)
    assert len(memory.forget("shop/", purge=True)) == 4
    with pytest.raises(NotFoundError, match="No document"):
        memory.forget("shop/")


@pytest.mark.parametrize("edited", ["Gateway", "8080"])
def test_an_edit_lasts_until_the_file_changes(memory, ops, edited, caplog):
    entry = memory.batch_sync_doc(ops)["id"]
    assert "tapes" in memory.get(entry)["content"]
    memory.update(found(memory, edited)[0]["id"], "# One\n\nA quokka.\n\n# Two\n\nA wombat.")
    assert len(memory.fetch()) == (2 if edited == "Gateway" else 3)
    assert "8080" in str(memory.history(entry))
    assert memory.batch_sync_doc(ops)["status"] == "duplicate"
    assert found(memory, "wombat")
    edit(ops, "8080", "9090")
    memory.batch_sync_doc(ops)
    assert len(memory.fetch()) == 3 and not found(memory, "wombat")
    assert "wombat" in str(memory.history(entry)) and "wombat" in "".join(memory.export())
    assert "replaced the edits" in caplog.text


def test_a_note_that_replaces_an_entry_replaces_its_document(memory, ops):
    entry = memory.batch_sync_doc(ops)["id"]
    memory.sync("Operations moved to the wiki", replaces=entry)
    memory.batch_sync_doc(ops)
    assert contents(memory.fetch()) == ["Operations moved to the wiki"]
    assert len(memory.recover(entry)) == 3


def test_a_resync_cleans_secrets_that_were_stored_before(memory, ops, home, caplog):
    ops.write_text(f"{OPS}\n# CI\n\nIt uses {TOKEN} to deploy.\n")
    password = write(ops.parent, {"db_password": "hunter2-Prod-9931"})
    for path in (ops, password):
        memory.batch_sync_doc(path, keep_text=True)
    assert found(memory, TOKEN) and found(memory, "hunter2")
    memory.batch_sync_doc(ops.parent)
    assert found(memory, "It uses [redacted]") and f"in: {ops}" in caplog.text
    assert not files_holding(home, [TOKEN, "hunter2"])
    assert "hunter2" not in "".join(memory.export())


def test_private_text_is_left_out_and_a_mention_of_the_tag_is_not(memory, ops, home, caplog):
    private = "<private>\n# Health\n\nI have diabetes.\n</private>"
    ops.write_text(f"Write `<private>`.\n\n{private}\n\nRun keygen <private> <public>.\n\n{OPS}")
    edit(ops, "8080", "<privatePort>8080</privatePort>")
    memory.batch_sync_doc(ops, keep_text=True)
    assert found(memory, "diabetes")
    memory.batch_sync_doc(ops)
    assert "<private> text left out" in caplog.text and not files_holding(home, ["diabet"])
    assert all(found(memory, text) for text in ("`<private>`", "<private> <public>", "8080"))


def released_rows(path, **fields):
    sections = (section.strip().replace("\n\n", "\n") for section in OPS.split("# ")[1:])
    for position, text in enumerate(sections):
        yield {
            "omni_recall": 1,
            "id": Store.MEMORIES.id_for(f"\n{path}\n{text}"),
            "content": text,
            "created_at": "2030-01-01T00:00:00Z",
            "importance": 0.5,
            "metadata": {"title": "Gateway", "headings": [text.partition("\n")[0]]},
            "document": str(path),
            "position": position,
            **fields,
        }


def test_released_copies_become_one_document(open_memory, variables, service, shop, ops, tmp_path):
    memory = open_memory(**variables, **service.variables)
    git(tmp_path, "clone", "shop", "clone")
    paths = (ops, tmp_path / "clone/docs/ops.md")
    unwanted = write(shop, {"unwanted.md": OPS})
    rows = [row for path in paths for row in released_rows(path)]
    memory.import_file(lines(*rows, *released_rows(unwanted, state="forgotten")))
    before = exported(memory)
    memory.batch_sync_doc("other.txt")
    service.requests.clear()
    assert (memory.batch_sync_doc(shop)["added"], service.requests) == (0, [])
    assert len(found(memory, "8080")) == 1
    after = exported(memory)
    assert all(after[uid]["content"] == row["content"] for uid, row in before.items())


def test_a_released_project_that_was_renamed_leaves_no_copy(open_memory, variables, shop, ops):
    scope = open_memory(cwd=shop).project[0]
    moved = shop.rename(shop.with_name("store"))
    memory = open_memory(cwd=moved, **variables, OMNI_RECALL_PROVIDER="none")
    memory.import_file(lines(*released_rows(ops, scope=scope)))
    edit(moved / "docs/ops.md", "8080", "9090")
    assert memory.batch_sync_doc(".", scope="project")["unchanged"] == 2
    assert [row["scope"] for row in exported(memory).values()] == [memory.project[0]] * 3


def test_the_shell_passes_its_own_git_settings(open_shell, shop, tmp_path):
    shell = open_shell(OMNI_RECALL_PROVIDER="none")
    shell("stats")
    write(tmp_path, {"shop/mine.md": "Mine", "xdg/git/ignore": "mine.md"})
    variables = {"XDG_CONFIG_HOME": str(tmp_path / "xdg"), "HOME": str(tmp_path)}
    assert shell.json("batch-sync-doc", "shop", **variables)["documents"] == 1
    shell("forget", "shop")
    assert "ops.md" in shell("recover")
    assert json.loads(shell("fetch", "none")) == []
