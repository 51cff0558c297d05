"""A store keeps one model, and loses nothing while that model is away."""

import pytest

from omni_recall.errors import ModelError
from tests.conftest import PERSISTENT, on
from tests.embedding_service import refusal
from tests.helpers import as_turn, configure, contents, lines

pytestmark = on(*PERSISTENT)


def pending(memory):
    return next(check.detail for check in memory.check() if check.name == "pending embeddings")


@pytest.mark.parametrize("first_write", [True, False])
def test_text_is_kept_while_the_service_is_down_and_embedded_later(
    open_memory, variables, service, caplog, first_write
):
    memory = open_memory(**variables, **service.variables)
    if not first_write:
        memory.sync("An earlier note")
    service.fault = refusal(401)
    assert memory.sync("The backup runs at midnight")["status"] == "stored"
    assert memory.sync("The backup runs at midnight")["status"] == "duplicate"
    assert contents(memory.fetch("when do backups run")) == ["The backup runs at midnight"]
    assert "keywords" in caplog.text and pending(memory).startswith("1 waiting")
    service.fault = None
    memory.fetch("anything")
    assert pending(memory) == "none"


def test_a_reply_of_another_size_is_never_stored(open_memory, variables, service, caplog):
    memory = open_memory(**variables, **service.variables)
    memory.sync("first note")
    service.dimensions = 64
    memory.sync("second note")
    assert len(memory.fetch("note", threshold=0)) == 2
    assert "reembed" in caplog.text and pending(memory).startswith("1 waiting")


def test_one_refused_text_does_not_hold_back_the_rest(open_memory, variables, service):
    memory = open_memory(**variables, **service.variables)
    service.fault = lambda reply: (
        refusal(400)(reply) if "poison" in service.requests[-1]["input"] else (200, {}, reply)
    )
    memory.import_file(lines("one", "two", "poison", "four"))
    assert len(memory.fetch()) == 4 and pending(memory).startswith("1 waiting")


def test_a_store_keeps_its_model_until_reembed(open_memory, variables, service, caplog):
    local = open_memory(**variables)
    local.sync("The user always orders oat-milk flat whites")
    hosted = open_memory(**variables, **service.variables)
    assert hosted.fetch("what do I like to drink")
    assert service.requests == [] and "reembed" in caplog.text
    assert hosted.reembed()["embedded"] == 1
    caplog.clear()
    assert local.fetch("flat whites") and "LLMHUB_TOKEN" in caplog.text
    local.reembed()
    assert hosted.fetch("what do I like to drink")


def test_reembed_resumes_where_it_stopped(open_memory, variables, service):
    open_memory(**variables, **service.variables).import_file(
        lines(*(as_turn(f"n {n}") for n in range(500)))
    )
    memory = open_memory(**variables, **service.variables, LLMHUB_EMBEDDING_MODEL="other")
    service.requests.clear()
    service.fault = lambda reply: (
        refusal(401)(reply) if "n 200" in service.texts else (200, {}, reply)
    )
    with pytest.raises(ModelError, match="resume"):
        memory.reembed()
    service.fault = None
    assert memory.reembed() == {"model": "llmhub model other (1536 dimensions)", "embedded": 308}


def test_reembed_changes_nothing_if_the_new_model_is_away(open_memory, variables, service):
    memory = open_memory(**variables)
    memory.sync("kept")
    service.fault = refusal(401)
    with pytest.raises(ModelError, match="Nothing changed"):
        open_memory(**variables, **service.variables).reembed()
    assert pending(memory) == "none"


@pytest.mark.parametrize("dimensions", [768, 3072, 4096])
def test_ollama_models_of_any_size_work(open_memory, variables, service, home, dimensions):
    service.dimensions = dimensions
    configure(home, f'[memory.embeddings]\nprovider = "ollama"\nbase_url = "{service.url}"')
    memory = open_memory(**variables)
    memory.import_file(lines("The backup runs at midnight", "Lunch is at noon"))
    assert memory.fetch("backup midnight")[0]["content"] == "The backup runs at midnight"
    assert pending(memory) == "none"


def test_provider_none_needs_no_model(open_memory, variables, tmp_path, caplog):
    memory = open_memory(**variables, OMNI_RECALL_PROVIDER="none", OMNI_RECALL_MODEL_DIR=tmp_path)
    memory.sync("The staging port is 8080")
    assert memory.store("The staging port is 8081", "context")["status"] == "held"
    memory.sync_nsfw("I take insulin")
    assert memory.fetch("staging ports") and memory.fetch_nsfw("insulin")
    assert caplog.text.count("Embedding") == 0 and memory.stats()["model"] is None
