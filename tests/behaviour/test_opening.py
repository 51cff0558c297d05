import pytest

from omni_recall.agents.budget import fitted
from tests.agents.agent import repository
from tests.captured import exchange
from tests.conftest import ENGINES, PERSISTENT, on
from tests.helpers import contents, lines


@pytest.fixture
def memory(open_memory, variables, tmp_path):
    shop = repository(tmp_path / "shop")
    return open_memory(cwd=shop, **variables, OMNI_RECALL_PROVIDER="none")


def opened(memory):
    return contents(fitted(memory.opening_context()).items)


def sync_pages(memory, folder, count):
    folder.mkdir(parents=True)
    for number in range(count):
        (folder / f"{number}.md").write_text(f"Page {number}")
    memory.batch_sync_doc(folder)


@on(*PERSISTENT)
def test_the_opening_is_chosen_by_worth(memory, clock):
    memory.sync("Vital and old", importance=0.9)
    memory.sync("Tabs, please", category="preference", importance=0.3)
    memory.sync("Zebra crossings are often needed")
    memory.sync("Faded")
    clock.advance(days=700)
    memory.sync("Ours", scope="project")
    memory.sync("Theirs", scope="other", importance=1)
    memory.import_file(lines(*(f"Lunch{n}" for n in range(200))))
    memory.import_file(lines({"content": "Ann: hello", "kind": "conversation"}))
    memory.sync_profile("role", "Engineer")
    memory.sync_instruction("tone", "Be brief")
    memory.fetch("zebra")
    shown = opened(memory)
    assert shown[:6] == [
        *("Be brief", "Engineer", "Tabs, please", "Vital and old", "Ours"),
        "Zebra crossings are often needed",
    ]
    assert len(shown) > 100 and not {"Faded", "Theirs", "Ann: hello"} & set(shown)


@on(*ENGINES)
def test_uses_of_turns_do_not_crowd_out_a_note_that_was_used(memory, clock):
    memory.sync("Zebra crossings are often needed")
    clock.advance(days=700)
    memory.import_file(lines(*(f"Lunch{n}" for n in range(160))))
    memory.fetch("zebra")
    memory.import_file(lines(*(t for n in range(310) for t in exchange(n, f"Okapi {n}", "Ok"))))
    assert len(memory.fetch("okapi", limit=310, threshold=0)) == 310
    assert opened(memory)[0] == "Zebra crossings are often needed"


@on(*ENGINES)
def test_turns_take_only_the_room_that_notes_leave(memory):
    memory.sync("A note")
    memory.import_file(lines({"content": "Ann: hello", "kind": "conversation"}))
    assert opened(memory) == ["A note", "Ann: hello"]


@on(*PERSISTENT)
def test_documents_take_one_line_and_push_no_note_out(memory, tmp_path):
    note = memory.sync("We chose RabbitMQ")["id"]
    sync_pages(memory, tmp_path / "shop" / "docs", 12)
    sync_pages(memory, tmp_path / "shop" / "adr", 3)
    text, items, omitted = fitted(memory.opening_context())
    assert (contents(items), omitted) == (["We chose RabbitMQ"], 0)
    assert "15 synced documents can be searched with omni-recall, in docs, adr." in text

    for options in ({"limit": 5}, {"budget": 2000}, {}):
        *documents, last = memory.fetch_full_context(**options)["recent_memories"]
        assert last["id"] == note and all("document" in item for item in documents)
        assert len(documents) == 15 if not options else 1 < len(documents) < 15


@on(*ENGINES)
def test_a_correction_leads_or_replaces_what_it_ends(memory):
    memory.sync("Staging listens on port 8080", importance=0.9)
    memory.sync("Staging listens on port 9090", importance=0.1)
    memory.import_file(lines(*(f"Lunch{n}" for n in range(200))))
    memory.sync_instruction("style", "Wrap all lines at 80 columns")
    memory.sync_instruction("style", "Wrap all lines at 100 columns")
    text, items, _ = fitted(memory.opening_context())
    assert contents(items[:3]) == [
        *("Wrap all lines at 100 columns", "Wrap all lines at 80 columns"),
        "Staging listens on port 9090",
    ]
    assert "80 columns (seems outdated by the line above)" in text and "port 8080" not in text
