"""Where captured turns may and may not go."""

import json

from omni_recall.backends.engine import Filter, Read
from omni_recall.cli.run import run_alone
from omni_recall.lifecycle.hygiene import daily_upkeep
from omni_recall.records import Kind, Store
from omni_recall.resident.console import Captured
from tests.captured import ALLOW, archive, captured, exchange, with_vectors
from tests.conftest import PERSISTENT, on
from tests.helpers import configure, contents, exported, files_holding, lines
from tests.shell import clean_environment

KEYWORDS_ONLY = {"OMNI_RECALL_PROVIDER": "none"}
SAID = exchange(1, "Which port does the zanzibar relay use?", "The zanzibar relay uses 7421.")
IDS = [row["id"] for row in SAID]
TURN = {"content": "Ana: the ferry is late", "kind": "conversation", "category": "conversation"}


def run_in_process(home, *arguments, **variables):
    console = Captured(clean_environment(OMNI_RECALL_HOME=home, **variables), str(home))
    assert run_alone(list(map(str, arguments)), console) == 0, console.error
    return console.output.decode()


def test_they_are_found_but_never_listed(open_memory, variables, home):
    configure(home, ALLOW)
    memory = open_memory(**variables, **KEYWORDS_ONLY)
    memory.import_file(lines(*SAID, TURN, "A plain note"))
    assert "7421" in str(memory.fetch("zanzibar relay port"))
    assert contents(memory.fetch()) == ["A plain note", TURN["content"]]
    assert contents(memory.fetch(kind="conversation")) == [TURN["content"]]
    assert contents(memory.fetch(category="conversation", limit=5)) == [TURN["content"]]
    shown = [memory.fetch_full_context(), memory.fetch_full_context(limit=5)]
    shown += ["".join(memory.export(form)) for form in ("md", "timeline")]
    shown += [memory.viz(view).read_text() for view in ("panorama", "mindmap")]
    assert all("ferry" in str(each) and "zanzibar" not in str(each) for each in shown)


@on(*PERSISTENT)
def test_exports_and_backups_keep_them_in_order(open_memory, variables, home, tmp_path):
    configure(home, ALLOW)
    memory = open_memory(**variables, **KEYWORDS_ONLY)
    rows = [*exchange(9, "First\n- a list\n<!-- x -->", "好的"), *SAID, exchange(5, "", "Alone")[1]]
    memory.import_file(lines(*rows))
    archive(memory, IDS)
    if "OMNI_RECALL_DB_URL" not in variables:
        for index in home.glob("data/markdown-*/index.db*"):
            index.unlink()
    before = list(memory.export())
    assert [(row["id"], row["kind"], row["content"]) for row in map(json.loads, before)] == [
        (row["id"], "captured", row["content"]) for row in rows
    ]
    imported, restored = (open_memory(tmp_path / name, **KEYWORDS_ONLY) for name in "ab")
    imported.import_file("".join(before).encode())
    restored.restore(backup := memory.backup()["path"])
    memory.restore(backup)
    for each in (memory, imported, restored):
        assert list(each.export()) == before
        assert [row.position for row in captured(each)] == list(range(len(rows)))


@on(*PERSISTENT)
def test_no_service_sees_them_until_that_is_allowed(open_memory, variables, service, home):
    variables |= service.variables
    configure(home, ALLOW)
    open_memory(**variables | KEYWORDS_ONLY).import_file(lines(*SAID))
    configure(home, "")
    memory = open_memory(**variables)
    memory.import_file(lines(*exchange(2, "Is zanzibar up?", "Yes"), "A note on the relay"))
    assert "7421" in str(memory.recall("which port does the relay use", expand=True))
    memory.forget(*IDS), memory.recover(*IDS), memory.reindex()
    memory.update(IDS[0], "User: And zanzibar's?\nAssistant: zanzibar has 7422.")
    memory.for_prompt("and why is that port used?", before=SAID[1]["content"])
    assert daily_upkeep(memory._workspace) and all(check.ok for check in memory.check())
    assert memory.reembed()["left_out"] == len(captured(memory)) >= 2
    assert "A note on the relay" in service.texts and "zanzibar" not in str(service.texts)
    assert not with_vectors(memory) and not memory._workspace.engine.facts().unembedded

    configure(home, ALLOW)
    open_memory(**variables).fetch("anything")
    assert with_vectors(memory) == {row.id for row in captured(memory)}


def test_turns_that_stay_unembedded_cost_a_search_nothing(open_memory, service, monkeypatch):
    memory = open_memory(**service.variables)
    memory.import_file(lines(*SAID, "A note"))
    engine, reads = memory._workspace.engine, []
    real = engine.read
    monkeypatch.setattr(engine, "read", lambda *some: reads.extend(some) or real(*some))
    memory.fetch("relay")
    assert reads and not any("unembedded" in (read.where.only or "") for read in reads)


def test_the_local_model_embeds_what_a_service_could_not(open_memory, service, home):
    open_memory(**service.variables).import_file(lines(*SAID, "A note"))
    local = open_memory(OMNI_RECALL_PROVIDER="local")
    assert local.reembed().keys() == {"model", "embedded"} and with_vectors(local) == set(IDS)
    said = run_in_process(home, "reembed", OMNI_RECALL_PROVIDER="llmhub", **service.variables)
    assert "Left out 2 captured turns" in said and "`conversations = true`" in said
    assert not with_vectors(local) and "zanzibar" not in str(service.texts)


@on("postgres", "markdown")
def test_import_and_restore_keep_them_on_this_machine(open_memory, variables, home, tmp_path):
    if url := variables.get("OMNI_RECALL_DB_URL"):
        by_name = url.replace("127.0.0.1", "db.example") + "?hostaddr=127.0.0.1&sslmode=disable"
        variables = {"OMNI_RECALL_DB_URL": by_name}
    configure(tmp_path / "local", "[memory.capture]\nconversations = false")
    local = open_memory(tmp_path / "local", **KEYWORDS_ONLY)
    assert "left_out" not in local.import_file(lines(*SAID, TURN))
    local.forget(*IDS)
    export, backup = local.export_file(tmp_path / "all.jsonl"), local.backup()["path"]
    away = open_memory(**variables, **KEYWORDS_ONLY)
    report = away.import_file(export)
    assert (report["imported"], report["skipped"], report["left_out"]) == (1, 0, 2)
    report = away.restore(backup)
    assert (report["rows"], report["left_out"]) == (1, 2) and len(exported(away)) == 1
    for command, file in (("import", export), ("restore", backup)):
        said = run_in_process(home, command, file, **variables, **KEYWORDS_ONLY)
        assert "Left out 2 captured turns" in said and "`conversations = true`" in said
    assert not files_holding(home, ["zanzibar"])

    configure(home, ALLOW)
    assert "left_out" not in open_memory(**variables, **KEYWORDS_ONLY).restore(backup)
    assert exported(away) == exported(local)


@on(*PERSISTENT)
def test_an_archived_turn_has_no_vectors_until_it_is_recovered(
    open_memory, variables, service, home
):
    configure(home, ALLOW)
    memory = open_memory(**variables, **service.variables)
    memory.import_file(lines(*SAID, *exchange(2, "Old", "Older", state="archived")))
    assert with_vectors(memory) == set(IDS)
    archive(memory, IDS)
    assert "7421" in str(memory.fetch("zanzibar relay port"))
    assert memory.reembed()["embedded"] == 0 and not with_vectors(memory)
    assert not memory._workspace.engine.facts().unembedded_captured
    memory.recover(*IDS)
    assert with_vectors(memory) == set(IDS)


def test_archiving_shrinks_the_vector_mirror(open_memory, service, home):
    configure(home, ALLOW)
    memory = open_memory(**service.variables)
    rows = [row for n in range(20) for row in exchange(n, f"Question {n}", f"Answer {n}")]
    memory.import_file(lines(*rows))

    def mirrored():
        memory.fetch("question")
        (loaded,) = memory._workspace.engine._mirrors[Store.MEMORIES]._partitions.values()
        return loaded

    first = mirrored()
    memory.import_file(lines(*exchange(20, "One more", "Done")))
    assert mirrored() is first and len(first.ids) == 42
    archive(memory, [row["id"] for row in rows[:10]])
    assert len(mirrored().ids) == 32


@on("sqlite", "postgres")
def test_the_newest_of_several_scopes_and_states(open_memory, variables):
    memory = open_memory(**variables, **KEYWORDS_ONLY)
    places = [(scope, state) for scope in "abc" for state in ("live", "archived", "forgotten")] * 2
    rows = [exchange(n, "Hi", "", scope=at, state=state)[0] for n, (at, state) in enumerate(places)]
    memory.import_file(lines(*rows))
    where = Filter(Store.MEMORIES, scopes=("a", "b"), kinds=(Kind.CAPTURED,))
    by_runs, plainly, none = memory._workspace.engine.read(
        Read(where, 5, "newest of kind"), Read(where, 5), Read(where.listed(), 5)
    )
    assert by_runs == plainly and len(plainly) == 5 and not none


def test_their_number_adds_no_work_to_what_leaves_them_out(open_memory):
    memory = open_memory(OMNI_RECALL_BACKEND="memory", **KEYWORDS_ONLY)
    memory.import_file(lines(TURN, "A note"))
    engine = memory._workspace.engine
    turns = Filter(Store.MEMORIES, scopes=("", "other"), kinds=(Kind.CAPTURED,))

    def steps_with(numbers):
        memory.import_file(lines(*(row for n in numbers for row in exchange(n, "Hi", "Hello"))))
        steps = []
        with engine.transaction() as db:
            db.set_progress_handler(lambda: steps.append(1), 1)
            memory.fetch(), memory.fetch(category="conversation"), memory.fetch(kind="conversation")
            memory.fetch_full_context(limit=5), memory.opening_context(), memory.export("md")
            engine.read(Read(turns, 4, "newest of kind"))
            engine.read(Read(Filter(Store.MEMORIES, source="claude-code:one"), 4))
            db.set_progress_handler(None, 0)
        return len(steps)

    few = steps_with(range(30))
    assert steps_with(range(30, 200)) < few + 170
