import json
import subprocess
import sys

import pytest

from tests.agents.agent import connected
from tests.talks import Talk

PORT = "The staging database listens on port 6543"
TOOLS = {"search", "get", "context", "remember", "update", "forget", "sync_document"}


def contents(found):
    return [entry["content"] for entry in found["results"]]


@pytest.mark.parametrize("resident", ["1", "0"])
def test_a_memory_from_first_to_last(user_shell, project, resident):
    shell = user_shell(OMNI_RECALL_RESIDENT=resident)
    with connected(shell.environment, project) as call:
        assert set(call.tools) == TOOLS
        for name, tool in call.tools.items():
            assert tool.description and tool.output_schema
            assert tool.annotations.read_only_hint == (name in ("search", "get", "context"))
        first = call("remember", content=PORT)["id"]
        assert shell.json("get", first)["scope"].startswith("shop-")
        held = call("remember", content=(moved := PORT.replace("6543", "6544")))
        assert (held["status"], held["similar"][0]["id"]) == ("held", first)
        assert "replaces" in held["notices"][0]
        second = call("remember", content=moved, replaces=[first])["id"]
        assert contents(call("search", query="staging database port")) == [moved]
        call("update", id=second, content=PORT)
        assert contents(call("search", query="staging database port")) == [PORT]
        assert call("forget", id=second) == {"ids": [second]}
        assert contents(call("search", query="staging database port")) == []
        shell("recover", second)

        rule = call("remember", content="Be brief", type="instruction")["id"]
        call("remember", content="回答要简洁", type="instruction", replaces=[rule])
        call("remember", content="Backend engineer", type="profile", scope="project")
        sections = {name: [e["content"] for e in part] for name, part in call("context").items()}
        assert sections == {
            "ai_instructions": [],
            "profiles": ["Backend engineer"],
            "agent_instructions": ["回答要简洁"],
            "recent_memories": [PORT],
        }


def test_a_successor_takes_the_place_of_what_it_replaces(shell, project):
    memory = shell.json("sync", PORT)["id"]
    fact = shell.json("sync-profile", "style", "Uses tabs", "--scope", "project", cwd=project)
    with connected(shell.environment, project) as call:
        memory = call("remember", content="The port is 6544", replaces=[memory])["id"]
        fact = call("remember", content="Uses spaces", type="profile", replaces=[fact["id"]])
    assert "scope" not in shell.json("get", memory)
    successor = shell.json("get", fact["id"])
    assert successor["category"] == "style" and successor["scope"].startswith("shop-")


def test_text_stays_text_and_results_stay_small(user_shell, tmp_path):
    shell = user_shell(OMNI_RECALL_PROVIDER="none")
    with connected(shell.environment, tmp_path) as call:
        for text in ("-", "none", "--purge", "--help", "two\nlines\n", '["a"]'):
            item = shell.json("get", call("remember", content=text, replaces=[])["id"])
            assert item["content"] == text and "scope" not in item
        assert "two\nlines\n" not in contents(call("search", query="none"))
        assert "empty" in call.refuses("search", query=" ")
        assert "Nothing has the id" in call.refuses("forget", id="m-0123456789abcdef")
        notes = (json.dumps({"content": f"{n} " + "部署流程" * 1000}) for n in range(30))
        shell("import", "-", stdin="\n".join(notes))
        opening = call("context")
        assert len(json.dumps(opening, ensure_ascii=False).encode()) < 25_000
        assert len(opening["recent_memories"]) + opening["omitted"] == 36


def test_encrypted_stores_are_closed_unless_opened(shell, home, project):
    shell("sync-vault", "TOKEN", "hunter2")
    private = shell.json("sync-nsfw", "I take insulin twice a day")["id"]
    with connected(shell.environment, project) as call:
        for target in ("TOKEN", "vault:TOKEN", private, "--purge"):
            assert "not an id" in call.refuses("forget", id=target)
            assert "not an id" in call.refuses("update", id=target, content="x")
            assert "not an id" in call.refuses("remember", content="x", replaces=[target])
        assert "insulin" not in str([call("search", query="insulin"), call("context")])
    (home / "config.toml").write_text("[memory.mcp]\nvault = true\n")
    with connected(shell.environment, project) as call:
        assert set(call.tools) == TOOLS | {"read_vault"}
        assert call("read_vault") == {"keys": ["TOKEN"]}
        assert call("read_vault", key="TOKEN") == {"value": "hunter2"}
        for target in (private, f"\0{private}"):
            call.refuses("forget", id=target)
    (home / "config.toml").write_text("[memory.mcp]\nsensitive = true\n")
    with connected(shell.environment, project) as call:
        assert set(call.tools) == TOOLS | {"search_sensitive", "remember_sensitive"}
        assert call("search_sensitive", query="insulin")["results"][0]["id"] == private
        assert call("remember_sensitive", content="I am allergic to nuts")["id"].startswith("s-")
        call("forget", id=private)


def test_documents_are_read_only_under_the_project(shell, project, tmp_path, user):
    (outside := tmp_path / "diary.md").write_text("My diary is private.")
    (project / "docs").mkdir()
    (project / "docs" / "deploy.md").write_text(f"# Deploying\n\n{PORT}.")
    (project / "docs" / "link.md").symlink_to(outside)
    environment = shell.environment | {"OMNI_RECALL_PROJECT": str(project)}
    with connected(environment, user) as call:
        assert set(call.tools["sync_document"].input_schema["properties"]) == {"path", "scope"}
        assert call("sync_document", path="docs")["documents"] == 1
        assert "6543" in contents(call("search", query="staging database port"))[0]
        for path in (str(outside), "../../diary.md", "docs/link.md"):
            assert "outside" in call.refuses("sync_document", path=path)
        for path in ("https://example.invalid/", "vault:TOKEN", "a\0b", ".git/config", "~/x.md"):
            call.refuses("sync_document", path=path)
    assert "diary" not in shell("export")
    (user / "notes.md").write_text("Private notes.")
    with connected(shell.environment, user) as call:
        assert "too wide" in call.refuses("sync_document", path="notes.md")


def test_documents_follow_their_files_and_stay_forgotten(user_shell, project):
    shell = user_shell(OMNI_RECALL_PROVIDER="none")
    (docs := project / "docs").mkdir()
    (docs / "ports.md").write_text(f"# Ports\n\n{PORT}.")
    (docs / "backups.md").write_text("# Backups\n\nSnapshots are taken every night.")
    (docs / "alarm.md").write_text("# Alarm\n\nThe siren is tested on Mondays.")
    with connected(shell.environment, project) as call:

        def found(query):
            return [(e["id"], e["document"]) for e in call("search", query=query)["results"]]

        assert call("sync_document", path="docs")["added"] == 3
        ((ports, _),), ((alarm, _),) = found("staging"), found("siren")
        call("forget", id=alarm)

        docs = docs.rename(project / "manual")
        snapshots = (docs / "backups.md").read_text()
        (docs / "backups.md").unlink()
        (docs / "alarm.md").rename(docs / "siren.md")
        report = call("sync_document", path="manual")
        assert (report["added"], report["unchanged"], report["removed"]) == (0, 1, 1)
        assert "as forgotten" in str(report["notices"])
        assert found("staging") == [(ports, str(docs / "ports.md"))]
        assert found("snapshots") == found("siren") == []

        (docs / "backups.md").write_text(snapshots)
        shell("forget", ports, "--purge")
        call("sync_document", path="manual")
        for name in ("ports.md", "siren.md"):  # naming the file is not the user's doing
            assert call("sync_document", path=f"manual/{name}")["added"] == 0
        assert found("snapshots") and found("staging") == found("siren") == []
        shell("recover", alarm)
        assert found("siren") == [(alarm, str(docs / "siren.md"))]


def test_errors_and_notices_reach_the_model(user_shell, home, project):
    shell = user_shell(OMNI_RECALL_PROVIDER="llmhub")
    home.mkdir()
    (home / "config.toml").write_text("[memory]\nbackend = 'sqlit'\n")
    with connected(shell.environment, project) as call:
        assert "Did you mean 'sqlite'" in call.refuses("context")
        (home / "config.toml").unlink()
        outcome = call("remember", content=PORT)
        assert outcome["status"] == "stored" and "Embedding failed" in outcome["notices"][0]


def test_the_server_itself_loads_no_numpy():
    code = "import sys, omni_recall.agents.mcp.server; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_an_agent_reads_around_an_exchange_and_forgets_it(user_shell, open_memory, project):
    memory = open_memory(OMNI_RECALL_PROVIDER="none")
    talk, token = Talk(memory), "ghp_" + "a1B2" * 9
    said = [talk.say(f"Step {n}", "部署流程。" * 1200) for n in range(7)]
    note, leaky = talk.note(said[4], "A note"), talk.say(f"My token is {token}")
    elsewhere = Talk(memory, "two", scope="another").say("In another project")
    shell = user_shell(OMNI_RECALL_PROVIDER="none")
    with connected(shell.environment, project) as call:
        assert contents(call("get", id=said[0])) == [memory.get(said[0])["content"]]
        assert token not in str([call("get", id=leaky), call("get", id=said[6], around=1)])
        found = call("get", id=said[3], around=3)
        assert len(json.dumps(found, ensure_ascii=False).encode()) < 25_000
        assert [entry["id"] for entry in found["results"]] == said[2:4] and found["omitted"] == 5
        assert "another scope" in call.refuses("get", id=elsewhere)
        assert "another project" in contents(call("get", id=elsewhere, scope="all"))[0]
        assert "not an id" in call.refuses("get", id="vault:TOKEN")
        gone = call("forget", id=note)
        assert gone["ids"] == [note, said[4]] and "1 exchange" in gone["notices"][0]
        assert "forgotten" in call.refuses("get", id=said[4], around=1)
        assert len(call("forget", id=leaky, conversation=True)["ids"]) == 7
    assert shell("recover").startswith(f"{note} (forgotten")
    assert "1 exchange" in shell("conversations", "--scope", "all")
    shell("recover", said[0], "--conversation")
    assert [item["id"] for item in shell.json("get", said[3], "--around", 1)] == [
        *said[2:4],
        said[5],
    ]
