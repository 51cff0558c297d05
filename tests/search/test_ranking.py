"""What `fetch` finds and in which order, with the real model."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

from tests.conftest import ENGINES, on

DATA = Path(__file__).parents[2] / "benchmarks" / "data"
COFFEE = "The user always orders oat-milk flat whites"
THREE = [COFFEE, "Deploys are frozen on Fridays", "The staging database is reset every Monday"]


def load(memory, rows, **shared):
    lines = [shared | (row if isinstance(row, dict) else {"content": row}) for row in rows]
    memory.import_file("\n".join(json.dumps(line, default=str) for line in lines).encode())


def labelled(name):
    (corpus,) = json.loads((DATA / f"{name}.json").read_text("utf-8"))
    for row in corpus["memories"]:
        del row["id"]
    return corpus["memories"]


def found(memory, query, **options):
    items = memory.fetch(query, **options)
    similarities = [item["similarity"] for item in items]
    assert similarities == sorted(similarities, reverse=True)
    assert all(options.get("threshold", 0.5) <= similarity <= 1 for similarity in similarities)
    return [item["content"] for item in items]


@pytest.fixture(params=["local", "none"])
def either(request, open_memory, variables):
    """With vectors, and with keywords alone."""
    return open_memory(**variables, OMNI_RECALL_PROVIDER=request.param)


def test_of_three_memories_only_the_relevant_one_passes(memory):
    load(memory, THREE, source="notes")
    assert found(memory, "what do I like to drink") == [COFFEE]
    assert found(memory, "who resets the database?") == [THREE[2]]
    assert found(memory, "How do volcanoes form?") == []
    assert found(memory, "who won the match today") == []


@on("sqlite")
def test_profiles_and_instructions_rank_the_same_way(memory):
    for text in THREE:
        memory.sync_profile("habits", text)
        memory.sync_instruction("habits", text)
    for fetch in (memory.fetch_profile, memory.fetch_instruction):
        assert [item["content"] for item in fetch("what do I like to drink")] == [COFFEE]


@on("sqlite")
def test_most_off_topic_queries_find_nothing(memory):
    load(memory, labelled("coding-agent"))
    queries = (DATA / "off-topic-queries.txt").read_text("utf-8").splitlines()
    assert sum(not found(memory, query) for query in queries) >= 0.8 * len(queries)


CORRECTIONS = [
    ("The staging port is 8080", "The staging port is 8081", "what is the staging port"),
    ("Ada is allergic to peanuts", "Ada is not allergic to peanuts", "Ada is allergic to peanuts"),
    ("项目周会在周三", "项目周会在周四", "项目周会是哪天"),
    ("用户对花生过敏", "用户对花生不过敏", "花生过敏"),
    ("The cache TTL is 60 seconds", "Correction: the cache TTL is now 90 seconds", "cache TTL"),
]


def check_corrections(memory):
    for older, newer, query in CORRECTIONS:
        memory.sync(older, importance=0.9)
        memory.sync(newer)
        assert found(memory, query)[:2] == [newer, older]
        assert found(memory, query, limit=1) == [newer]
    assert found(memory, "staging port 8080", limit=1) == ["The staging port is 8080"]


def test_a_correction_comes_first_unless_the_query_singles_out_the_older(memory):
    check_corrections(memory)


def test_a_correction_comes_first_by_keywords_too(open_memory):
    check_corrections(open_memory(OMNI_RECALL_PROVIDER="none"))


@on(*ENGINES)
def test_the_latest_of_many_changes_comes_first(either, clock):
    ports = [8080 + 7 * step % 60 for step in range(60)]
    load(
        either,
        [{"content": f"The staging port is {port}", "created_at": clock()} for port in ports],
    )
    assert found(either, "staging port", limit=1) == [f"The staging port is {ports[-1]}"]


@on("sqlite")
def test_a_note_on_another_subject_is_no_correction(memory):
    load(
        memory,
        ["The user likes cats", "The user likes jazz", "Ada's desk is 12", "Bo's desk is 14"],
    )
    assert found(memory, "favourite animal", limit=1, threshold=0) == ["The user likes cats"]
    assert found(memory, "where is Ada's desk", limit=1) == ["Ada's desk is 12"]


@on(*ENGINES)
def test_identifiers_are_found_exactly_among_templated_notes(either):
    wanted = {
        "C++": "The resizer is written in C++",
        "C#": "The installer is written in C#",
        "user_id": "Orders are sharded by user_id",
        "缓存": "用Redis做缓存TTL十秒",
    }
    decisions = [
        f"DEC-{number:04}: approved the change for user id {number}" for number in range(300)
    ]
    load(either, [*wanted.values(), "The uploader is written in C", *decisions])
    wanted |= {"DEC-0054": decisions[54], "what did dec-0045 say?": decisions[45]}
    for query, content in wanted.items():
        assert found(either, query, limit=1) == [content]
    assert len(found(either, "approved", limit=200)) == 200
    assert len(found(either, "volcanoes", limit=200, threshold=0)) == 200


@on(*ENGINES)
def test_search_syntax_is_plain_text(either):
    load(either, ['say a"b twice', "NOT is a keyword", "100% done", *THREE])
    for query, content in {
        'a"b': 'say a"b twice',
        "NOT": "NOT is a keyword",
        "100%": "100% done",
    }.items():
        assert found(either, query)[0] == content
    for query in ("?", "*", "' OR 1=1 --", "the", "的", "word " * 1500):
        assert len(found(either, query, threshold=0)) == 6


@on(*ENGINES)
def test_a_query_that_equals_a_memory_is_nearly_exact(either):
    texts = [*THREE, "ok", "我明天去北京", "Meeting on 2024-03-05"]
    load(either, texts)
    for text in texts:
        best = either.fetch(text)[0]
        assert (best["content"], best["similarity"] >= 0.8) == (text, True)


@on(*ENGINES)
def test_typos_and_fragments_are_forgiven(either):
    cluster, mail = "The cluster runs Kubernetes", "We receive mail through Postmark"
    load(either, [cluster, mail, "The house has ticket 48213", *THREE])
    for query, content in {"kuberntes": cluster, "kube": cluster, "recieve": mail}.items():
        assert found(either, query)[0] == content


@on(*ENGINES)
def test_numbers_and_other_words_are_not_typos(open_memory, variables):
    memory = open_memory(**variables, OMNI_RECALL_PROVIDER="none")
    load(memory, ["The house has ticket 48213", *THREE])
    assert found(memory, "48214") == found(memory, "horse") == []


@on(*ENGINES)
def test_a_date_in_the_query_picks_the_day(either, clock):
    def day(back, content):
        return {"content": content, "created_at": clock.now - timedelta(back)}

    load(either, [day(back, f"Lunch was dish {back}") for back in range(2, 120)])
    load(either, [day(1, "Repainted the fence"), day(200, "The audit is on 3 February 2030")])
    assert found(either, "what did I do yesterday")[0] == "Repainted the fence"
    assert found(either, "昨天")[0] == "Repainted the fence"
    assert found(either, "lunch on March 5")[0] == "Lunch was dish 102"
    assert found(either, "2030年2月3日")[0] == "The audit is on 3 February 2030"


@on(*ENGINES)
def test_a_reply_is_found_by_its_question_and_a_note_among_turns(memory):
    load(memory, [*labelled("messaging-chat"), *THREE])
    assert "Noor: amman" in found(memory, "Where did Noor grow up?", limit=3)
    assert found(memory, "what do I like to drink")[0] == COFFEE
    memory.sync("Noor's birthday is the ninth of August")
    assert found(memory, "When is Noor's birthday?")[0] == "Noor's birthday is the ninth of August"


@on("sqlite")
@pytest.mark.parametrize(
    "openings", [[""] * 4, ["Decision: ", "TODO: "] * 2, ["Work: ", "Home: "] * 2]
)
def test_notes_that_share_a_source_are_not_context(memory, openings):
    notes = [
        opening + text for opening, text in zip(openings, [*THREE, "Buy new tyres"], strict=True)
    ]
    load(memory, notes, source="journal")
    items = memory.fetch("staging database reset", threshold=0, explain=True)
    assert not any(
        {"session", "neighbours", "words nearby"} & set(item["explain"]) for item in items
    )
    assert found(memory, "staging database reset") == [notes[2]]


@on("sqlite")
def test_importance_breaks_near_ties_only(memory):
    vital, minor = (
        "Backups of the wiki go to the north bucket",
        "South tape robot: it keeps backups",
    )
    ids = [memory.sync(text, importance=weight)["id"] for text, weight in ((vital, 1), (minor, 0))]
    added = {
        item["id"]: item["explain"]["importance"] for item in memory.fetch("backups", explain=True)
    }
    assert added[ids[0]] > 0 > added[ids[1]]
    assert found(memory, "tape backups")[0] == minor


@on("sqlite")
def test_explained_signals_add_up_to_the_order(memory):
    load(memory, labelled("messaging-chat"))
    items = memory.fetch("What did Theo cook in January 2025?", explain=True, threshold=0)
    margins = [sum(item["explain"].values()) for item in items]
    assert margins == pytest.approx(sorted(margins, reverse=True), abs=0.02)
    assert {"meaning", "speaker", "chance level"} <= set(items[0]["explain"])


@on("sqlite")
def test_a_threshold_only_cuts_the_list(memory):
    load(memory, labelled("coding-agent"))
    everything = memory.fetch("database errors", threshold=0)
    for threshold in (0.3, 0.5, 0.7):
        kept = [item for item in everything if item["similarity"] >= threshold]
        assert memory.fetch("database errors", threshold=threshold) == kept


@on(*ENGINES)
def test_a_chunk_gains_from_its_document_but_not_over_a_note(memory, tmp_path):
    sections = {"Brewing": "Steep green tea for two minutes.", "Water": "Heat it to 80 degrees."}
    text = "".join(f"# {title}\n\n{body * 30}\n\n" for title, body in sections.items())
    (tmp_path / "guide.md").write_text(text)
    memory.batch_sync_doc(tmp_path / "guide.md")
    memory.sync("Ada's favourite green tea is sencha")
    items = memory.fetch("favourite green tea", threshold=0, explain=True)
    assert items[0]["content"] == "Ada's favourite green tea is sencha"
    assert items[-1]["explain"]["words nearby"] > 0


@on("sqlite")
def test_deep_reads_chinese(memory):
    load(memory, labelled("chinese-diary"))
    items = memory.fetch("女儿都上过哪些兴趣班？", limit=5, threshold=0, deep=True, explain=True)
    assert any("国画课" in item["content"] for item in items)
    assert any("cross-encoder" in item["explain"] for item in items)


@on("sqlite")
@pytest.mark.parametrize(
    ("name", "query", "answer"),
    [
        ("messaging-chat", "How much will Noor's car repair cost?", "600 dollars"),
        ("messaging-chat", "Who is Noor travelling with?", "Noor: my sister"),
    ],
)
def test_deep_lifts_the_answer_and_keeps_the_scale(memory, name, query, answer):
    load(memory, labelled(name))
    plain, deep = (memory.fetch(query, limit=30, threshold=0, deep=on) for on in (False, True))

    def rank(items):
        return [answer in item["content"] for item in items].index(True)

    assert rank(deep) < min(rank(plain), 5)
    # A correction takes the similarity of what it corrects, wherever that stands.
    same = min(
        (n for items in (plain, deep) for n, i in enumerate(items) if "corrected_by" in i),
        default=30,
    )
    assert [item["similarity"] for item in deep[:same]] == [i["similarity"] for i in plain[:same]]
