"""Notes, turns and chunks: how a row gets its kind, and that each is searched by itself."""

import json
import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from omni_recall.backends.candidates import Probe
from omni_recall.backends.engine import Changes, Filter, Read
from omni_recall.backends.postgres import search as postgres_search
from omni_recall.backends.postgres.connection import Server
from omni_recall.errors import UsageError
from omni_recall.records import SHOWN_KINDS, Kind, Record, Store
from omni_recall.storage.batch import put
from omni_recall.text.terms import terms
from tests.conftest import ENGINES, PERSISTENT, on
from tests.engines.next_format import query
from tests.helpers import contents, exported, lines
from tests.released.stores import restore

NOW = datetime(2030, 1, 1, tzinfo=UTC)
WORDS = ["harbour", "lantern", "orchard", "granit", "meadow", "compass", "violin", "pepper"]
CHAT = [
    "Caroline: I went to a support group.",
    "Melanie: Wow, that is great.",
    "Caroline: It gave me courage.",
    "Melanie: So glad.",
]
HEADED = [
    "Redis: we use db 2",
    "Postgres: the port is 5433",
    "Redis: eviction is off",
    "Nginx: reloads on deploy",
    "Postgres: backups run nightly",
]


@pytest.fixture
def memory(open_memory, variables):
    return open_memory(**variables, OMNI_RECALL_PROVIDER="none")


@pytest.fixture
def engine(memory):
    return memory._workspace.engine


def kinds(memory):
    return [row["kind"] for row in exported(memory).values()]


def candidates(engine, words, **where):
    probe = Probe(None, tuple(terms(words)), seeds=500)
    return engine.candidates([(Filter(Store.MEMORIES, **where), probe)])[0]


@on("memory")
@pytest.mark.parametrize("one_at_a_time", [False, True])
@pytest.mark.parametrize(
    ("texts", "source", "kind"),
    [
        (CHAT, "session 1", "conversation"),
        (CHAT, None, "conversation"),
        ([f"[{turn.replace(': ', '] ')}" for turn in CHAT], "chat", "conversation"),
        (["Ana: When do we leave?", "Ben: At six."], "chat", "conversation"),
        (["User: Rename the module.", "Assistant: Done."], "chat", "conversation"),
        (["小明：我到了", "小红：好的", "小明：在门口"], "chat", "conversation"),
        (HEADED, "infrastructure", "note"),
        (HEADED, None, "note"),
        (["Redis: why is it on db 2?"], None, "note"),
        (["Decision: I pick Go", "Todo: can you ask?", "Decision: I pick Rust"], "log", "note"),
        (["User: I like tea", "User: my daughter is six"], "omni-recall-extract", "note"),
    ],
)
def test_the_rule_for_a_writer_that_does_not_say(memory, texts, source, kind, one_at_a_time):
    named = {"source": source} if source else {}
    if one_at_a_time:
        for text in texts:
            memory.sync(text, **named)
    else:
        memory.import_file(lines(*({"content": text, **named} for text in texts)))
    assert kinds(memory) == [kind] * len(texts)


@on("memory")
def test_what_is_always_a_note_stays_one_beside_a_conversation(memory):
    memory.store("Caroline: I am her manager", "context", merge_ids=[])
    memory.import_file(lines({"content": "Melanie: how are you?", "source": "s", "kind": "note"}))
    memory.import_file(lines({"content": "Of another program", "kind": "fact"}))
    for turn in CHAT:
        memory.sync(turn), memory.sync(f"{turn} Again.", "s")
    memory.sync_profile("role", "User: who am I?")
    assert kinds(memory) == ["note"] * 3 + ["conversation"] * 8 + ["note"]
    assert memory.fetch("program")[0]["metadata"] == {"kind": "fact"}


@on(*PERSISTENT)
def test_turns_keep_their_order_and_kinds_survive(memory, engine, open_memory, tmp_path):
    ids = [memory.sync(turn, "chat")["id"] for turn in CHAT]
    memory.import_file(lines({"content": "Ana: are you there?", "source": "x", "kind": "note"}))
    (tmp_path / "manual.md").write_text("# Groups\n\nA support group meets weekly.")
    memory.batch_sync_doc("manual.md")
    memory.update(ids[1], "Wow, a support group.")

    turns = candidates(engine, "courage", kinds=[Kind.CONVERSATION]).rows
    assert [(row.id, row.position) for row in turns] == list(zip(ids, range(4), strict=True))
    (note,) = candidates(engine, "Ana").rows
    assert (note.thread, note.speaker, note.position) == (None, None, None)
    for kind, count in (("note", 1), ("conversation", 4), ("document", 1)):
        found = memory.fetch("support group", threshold=0, kind=kind) + memory.fetch(kind=kind)
        assert [item["kind"] for item in found] == [kind] * 2 * count
    assert [item["kind"] for item in memory.recall("support group", kind="document")] == [
        "document"
    ]
    with pytest.raises(UsageError, match="note, conversation, document"):
        memory.fetch("support", kind="turn")

    copy = open_memory(tmp_path / "copy", OMNI_RECALL_PROVIDER="none")
    copy.import_file("".join(memory.export()).encode())
    assert kinds(copy) == kinds(memory) == ["conversation"] * 4 + ["note", "document"]


def test_a_speaker_in_the_metadata_is_indexed_and_embedded_as_one_in_the_text(open_memory, service):
    memory = open_memory(**service.variables)
    apart = {"content": "Is it far?", "source": "a", "metadata": {"speaker": "Ana"}}
    memory.import_file(lines(apart, {"content": "Ana: Is it far?", "source": "b"}))
    rows = memory._workspace.read(Filter(Store.MEMORIES), vectors=True)
    first, second = (put(row).entry._replace(thread=None, fingerprint="") for row in rows)
    assert first == second and first.speaker == "ana"
    assert np.array_equal(rows[0].vectors, rows[1].vectors)


@on("markdown")
def test_bullets_written_edited_and_moved_by_hand(memory, engine, home):
    for turn in CHAT:
        memory.sync(turn, "chat")
    (path,) = (home / "data" / "memory").rglob("*.md")
    moved = path.parent.with_name("other") / path.name
    moved.parent.mkdir()
    moved.write_text(path.read_text().replace("Melanie: So glad.", "So glad."))
    path.write_text("".join(f"- {text}\n" for text in HEADED))
    assert contents(memory.fetch(kind="conversation", scope="other"))[0] == "So glad."
    assert candidates(engine, "glad", kinds=[Kind.CONVERSATION], scopes=["other"]).size == 4
    assert candidates(engine, "Redis", kinds=[Kind.NOTE], scopes=[""]).size == len(HEADED)


@on(*PERSISTENT)
def test_released_rows_get_their_kinds(open_memory, home, variables):
    memory = open_memory(**restore(home, variables), OMNI_RECALL_PROVIDER="none")
    rows = exported(memory).values()
    assert {row["kind"] for row in rows} == set(SHOWN_KINDS)
    assert all((row["kind"] == "document") == ("document" in row) for row in rows)
    assert {row["kind"] for row in rows if row["source"] == "omni-recall-extract"} == {"note"}


@on("memory")
def test_an_export_of_format_1_gets_its_kinds(memory):
    common = {"omni_recall": 1, "created_at": "2024-01-01T00:00:00Z", "importance": 0.5}
    rows = [{"content": turn, "source": "chat"} for turn in CHAT]
    rows += [{"content": "User: hi", "source": "omni-recall-extract", "metadata": {"role": "user"}}]
    memory.import_file(lines(*({"id": f"m-{n:016}", **common, **r} for n, r in enumerate(rows))))
    assert kinds(memory) == ["conversation"] * 4 + ["note"]


def add_rows(engine, chance, count, **fields):
    records = []
    for _ in range(count):
        vectors = np.float32([[chance.gauss(0, 1) for _ in range(8)] for _ in range(2)])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        text = " ".join(chance.choices([*WORDS, *fields.get("keywords", ())], k=4))
        when = NOW + timedelta(days=chance.randrange(10))
        record = Record(Store.MEMORIES.new_id(), text, when, **fields)
        records.append(replace(record, vectors=vectors[: chance.choice((1, 2))]))
    engine.commit(Changes(list(map(put, records))))
    return records


@on(*ENGINES)
def test_other_kinds_and_scopes_change_nothing(engine, monkeypatch):
    monkeypatch.setattr(postgres_search, "EXACT_ROWS", 100)
    chance = random.Random(1)
    engine.commit(Changes(dimensions=8))
    notes = add_rows(engine, chance, 30) + add_rows(engine, chance, 30, scope="mine")
    where = Filter(Store.MEMORIES, kinds=[Kind.NOTE], scopes=["", "mine"])
    vector, period = notes[0].vectors[0], (NOW, NOW + timedelta(days=2))
    probe = Probe(vector, ("harbour", "violin", "lantren"), ("lantren",), period, seeds=5)
    probes = (probe, replace(probe, vector=None), Probe(vector, (), seeds=5))

    def search():
        found = engine.candidates([(where, each) for each in probes])
        return found, engine.read(*(Read(where, near=each) for each in probes))

    found, near = before = search()
    assert found[0].size == 60 and found[0].lookalikes == {"lantren": ["lantern"]}
    assert [{row.id for row in each.rows} for each in found] == [{r.id for r in n} for n in near]
    nearest = sorted(notes, key=lambda note: -(note.vectors @ vector).max())[:5]
    assert {row.id for row in found[2].rows} == {note.id for note in nearest}

    chunks = add_rows(engine, chance, 1100, kind=Kind.DOCUMENT, keywords=("lantren", "harbour"))
    add_rows(engine, chance, 100, scope="theirs", keywords=("lantrens",))
    assert search() == before

    # The large kind is searched through the vector index, and a narrow filter past it.
    documents = Filter(Store.MEMORIES, kinds=[Kind.DOCUMENT])
    probe = Probe(chunks[0].vectors[-1], (), seeds=5, reach=0)
    wide, narrow = engine.candidates(
        [(documents, probe), (replace(documents, ids=[chunks[1].id]), probe)]
    )
    assert chunks[0].id in {row.id for row in wide.rows} <= {chunk.id for chunk in chunks}
    assert [row.id for row in narrow.rows] == [chunks[1].id] and narrow.size == 1100


@on("postgres")
def test_several_searches_are_one_round_trip_that_sends_a_vector_once(engine, monkeypatch):
    engine.commit(Changes(dimensions=8))
    (note,) = add_rows(engine, random.Random(2), 1)
    probe, sent, run = Probe(note.vectors[0], ("harbour",)), [], Server.run
    engine.facts(), engine.read(Read(Filter(Store.MEMORIES)))
    monkeypatch.setattr(Server, "run", lambda *a, **k: sent.append(a[2]) or run(*a, **k))
    filters = [*(Filter(Store.MEMORIES, kinds=[kind]) for kind in Kind), Filter(Store.PROFILES)]
    found = engine.candidates([(where, probe) for where in filters])
    assert [len(each.rows) for each in found] == [1] + [0] * len(Kind)
    (parameters,) = sent
    assert list(parameters.values()).count(postgres_search.vector_text(probe.vector)) == 1


@on(*ENGINES)
def test_statistics_equal_a_recount_after_random_operations(memory, engine, home, variables):
    chance, scopes = random.Random(7), ["", "a", "b"]

    def text():
        return " ".join(chance.choices(WORDS, k=chance.randint(1, 4))) + f" w{chance.randrange(99)}"

    def sql(statement):
        query(home, variables, statement)

    def import_line(_):
        line = {"content": text(), "kind": chance.choice(list(SHOWN_KINDS)), "source": "s"}
        memory.import_file(json.dumps(line).encode(), scope=chance.choice(scopes) or None)

    def edit(assignment):
        return lambda uid: sql(f"update memories set {assignment()} where uid = '{uid}'")

    operations = [
        *[import_line] * 5,
        lambda uid: memory.update(uid, text()),
        lambda uid: memory.forget(uid),
        lambda uid: memory.forget(uid, purge=True),
        lambda _: memory.reindex(),
        lambda _: sql(f"insert into memories (content, scope) values ('{text()}', 'a')"),
        lambda uid: sql(f"delete from memories where uid = '{uid}'"),
        lambda _: sql("update memories set state = 'live'"),
        edit(lambda: f"scope = '{chance.choice(scopes)}'"),
        edit(lambda: f"kind = '{chance.choice(list(Kind))}'"),
        edit(lambda: f"content = '{text()}'"),
        edit(lambda: "state = 'forgotten'"),
        edit(lambda: "terms = null"),
    ]
    memory.import_file(lines(*(text() for _ in range(12))))
    live = memory.fetch()
    for operation in chance.sample(operations * 3, 3 * len(operations)):
        operation(chance.choice(live)["id"])
        live = memory.fetch(scope="all")
        rows = memory._workspace.read(Filter(Store.MEMORIES))
        named = {"kinds": chance.sample(list(Kind), 2), "scopes": chance.sample(scopes, 2)}
        for where in ({}, named):
            own = [
                row
                for row in rows
                if not where or (row.kind in where["kinds"] and row.scope in where["scopes"])
            ]
            counted = [terms(row.content) for row in own]
            found = candidates(engine, " ".join(WORDS), **where)
            held = Counter(term for each in counted for term in set(each) if term in WORDS)
            assert (found.size, found.total_length) == (len(own), sum(map(len, counted)))
            assert found.frequencies == held
            assert {row.id for row in found.rows} == {row.id for row in own}
        table = "omni_terms" if "OMNI_RECALL_DB_URL" in variables else "memories_terms"
        vocabulary = {term for (term,) in query(home, variables, f"select term from {table}")}
        assert vocabulary == {term for row in rows for term in terms(row.content)}
