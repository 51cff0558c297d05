import shutil

import pytest

from omni_recall.errors import UsageError
from tests.agents.agent import git, repository
from tests.conftest import PERSISTENT, on

NOTE = "This project deploys on Fridays"


@pytest.fixture
def sees(open_memory):
    """Whether what one folder's project stored shows in another folder."""

    def check(writer, reader):
        with open_memory(cwd=writer, OMNI_RECALL_PROVIDER="none") as memory:
            stored = memory.sync(NOTE, scope="project")["id"]
        with open_memory(cwd=reader, OMNI_RECALL_PROVIDER="none") as memory:
            return stored in [item["id"] for item in memory.fetch()]

    return check


def test_subfolders_links_worktrees_and_clones_share_a_project(sees, project, tmp_path):
    (project / "src").mkdir()
    (tmp_path / "link").symlink_to(project)
    git(project, "worktree", "add", "-q", tmp_path / "tree")
    git(tmp_path, "clone", "-q", project, "clone")
    git(tmp_path, "clone", "-q", "clone", "clone of clone")
    for other in (
        project / "src",
        *(tmp_path / n for n in ("link", "tree", "clone", "clone of clone")),
    ):
        assert sees(project, other) and sees(other, project), other


def test_clones_share_however_their_remote_is_spelt(sees, open_memory, tmp_path):
    first = repository(tmp_path / "a", "git@example.com:Team/shop.git")
    for name, url in enumerate(
        ("https://me:hunter2@example.com/team/shop", "ssh://git@example.com:22/team/shop.git/")
    ):
        clone = repository(tmp_path / str(name), url)
        assert sees(first, clone) and sees(clone, first)
        assert open_memory(cwd=clone).project[0] == "example.com/team/shop"


def test_the_same_folder_name_is_not_the_same_project(sees, project, tmp_path):
    assert not sees(project, repository(tmp_path / "other" / project.name))
    ours = repository(tmp_path / "a" / "api", "https://example.com/us/api")
    assert not sees(ours, repository(tmp_path / "b" / "api", "https://example.com/them/api"))
    assert not sees(project, repository(project / "vendor" / "library"))
    assert not sees(project, tmp_path)


def test_adding_a_remote_loses_nothing(open_memory, project):
    open_memory(cwd=project).sync(NOTE, scope="project")
    git(project, "remote", "add", "origin", "https://example.com/team/shop")
    assert [item["content"] for item in open_memory(cwd=project).fetch()] == [NOTE]


def test_a_move_or_another_remote_loses_nothing_and_a_copy_gains_nothing(
    open_memory, project, tmp_path
):
    def seen(folder):
        return len(open_memory(cwd=folder, OMNI_RECALL_PROVIDER="none").fetch())

    open_memory(cwd=project, OMNI_RECALL_PROVIDER="none").sync(NOTE, scope="project")
    moved = project.rename(tmp_path / "moved")
    assert seen(moved) == 1
    git(moved, "remote", "add", "origin", "https://example.com/team/shop")
    open_memory(cwd=moved, OMNI_RECALL_PROVIDER="none").sync("Tabs, please", scope="project")
    git(moved, "remote", "set-url", "origin", "https://example.com/company/store")
    assert seen(moved) == 2
    assert seen(shutil.copytree(moved, tmp_path / "copy")) == 0
    shutil.rmtree(moved)
    assert seen(repository(tmp_path / "new")) == 0


@on(*PERSISTENT)
def test_writes_are_global_unless_scoped(open_memory, variables, project, tmp_path):
    here, away = open_memory(cwd=project, **variables), open_memory(cwd=tmp_path, **variables)
    here.sync("Everyone sees this")
    here.sync(NOTE, scope="project")
    here.sync_profile("role", "Maintainer of the shop", scope="project")
    here.sync_instruction("style", "Use tabs", scope="project")
    here.sync_instruction("tone", "Be brief")

    def sizes(memory, **scope):
        return [len(items) for items in memory.fetch_full_context(**scope).values()]

    assert sizes(here) == sizes(away, scope="all") == [2, 1, 2]
    assert sizes(away) == sizes(here, scope="global") == [1, 0, 1]
    assert away.fetch_profile("Maintainer of the shop") == []
    with pytest.raises(UsageError, match="no git project"):
        away.sync(NOTE, scope="project")
    with pytest.raises(UsageError, match="for reading"):
        here.sync(NOTE, scope="all")
