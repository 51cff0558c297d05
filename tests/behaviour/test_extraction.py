from tests.conftest import on
from tests.helpers import contents, lines


def turn(number, text):
    return {
        "type": "user",
        "uuid": f"u{number}",
        "sessionId": "s1",
        "timestamp": f"2030-06-01T10:00:0{number}Z",
        "message": {"role": "user", "content": text},
    }


def test_a_grown_transcript_adds_only_what_is_new(memory, tmp_path):
    path = tmp_path / "session.jsonl"
    path.write_bytes(
        lines(turn(1, "We decided to use pnpm for all repos."), turn(2, "Run the tests"))
    )
    assert len(memory.extract(path, dry_run=True)["memories"]) == 1
    assert memory.fetch() == []
    (item,) = memory.extract(path)["memories"]
    assert (item["category"], item["time"][:10]) == ("decision", "2030-06-01")
    assert item["metadata"]["transcript"] == str(path)
    memory.forget(item["id"])
    path.write_bytes(path.read_bytes() + lines(turn(3, "I prefer tabs over spaces.")))
    assert memory.extract(path)["turns"] == 1
    assert memory.extract(path.read_bytes())["memories"] == []
    assert [item["category"] for item in memory.fetch()] == ["preference"]
    assert memory.fetch_instruction() == []


@on("sqlite")
def test_verbatim_keeps_every_turn_but_no_secret(memory):
    key = "sk-proj-" + "a1B2c3D4" * 5
    transcript = lines(turn(1, "ok"), turn(2, "ok"), turn(3, f"use {key} for it"))
    for _ in range(2):
        memory.extract(transcript, verbatim=True)
    stored = contents(memory.fetch())
    assert stored[1:] == ["User: ok", "User: ok"] and key not in stored[0]


@on("sqlite")
def test_a_turn_on_stdin_can_change_a_fact_back(memory):
    for port in (8080, 8081, 8080):
        memory.extract(f"Remember that the staging port is {port}.".encode())
    assert "8080" in memory.fetch("staging port")[0]["content"]


def test_an_embedding_service_gets_the_notes_but_no_other_sentence(open_memory, service):
    memory = open_memory(**service.variables)
    memory.extract(b"I prefer tabs. I saw a quokka in the logs.")
    assert contents(memory.fetch()) == ["User: I prefer tabs."]
    assert "tabs" in str(service.texts) and "quokka" not in str(service.texts)
