from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from omni_recall.errors import InputError, UsageError
from tests.conftest import on
from tests.helpers import contents, lines

BY_KEYWORDS = ("sqlite", "postgres", "markdown", "memory")
NOTES = [
    "The user always orders oat-milk flat whites",
    "The staging database runs on Postgres 16",
    "我们每周三下午开产品评审会",
    "Mara's sister lives in Lisbon",
]


@pytest.fixture
def filled(memory):
    for note in NOTES:
        memory.sync(note)
    return memory


def test_an_item_has_its_fields(memory):
    outcome = memory.sync(
        "Backups run nightly", "ops", 0.9, "infra", 0.7, metadata={"a": [1, "二"]}
    )
    (item,) = memory.fetch("when do backups run")
    assert outcome == {"status": "stored", "id": item["id"], "similar": []}
    assert datetime.fromisoformat(item.pop("time")).utcoffset() is not None
    assert 0.5 <= item.pop("similarity") <= 1
    assert item == {
        "kind": "note",
        "id": outcome["id"],
        "content": "Backups run nightly",
        "source": "ops",
        "category": "infra",
        "importance": 0.7,
        "metadata": {"a": [1, "二"]},
        "origin": "python",
    }


def test_questions_find_their_answers_in_either_language(filled):
    for query, answer in [
        ("what do I like to drink", 0),
        ("which database does staging use", 1),
        ("评审会是什么时候", 2),
        ("when is the product review meeting", 2),
        ("Mara的姐妹住在哪里", 3),
    ]:
        assert contents(filled.fetch(query))[:1] == [NOTES[answer]], query


def test_an_off_topic_query_and_an_empty_store_find_nothing(memory):
    assert memory.fetch("anything") == []
    memory.sync(NOTES[1])
    assert memory.fetch("how do volcanoes form") == []


def test_no_query_lists_everything_newest_first(memory):
    memory.import_file(lines(*(f"note {n}" for n in range(30))))
    assert contents(memory.fetch()) == [f"note {n}" for n in reversed(range(30))]
    assert "similarity" not in memory.fetch(limit=1)[0]
    assert len(memory.fetch("note", threshold=0)) == 20
    assert memory.fetch("note", limit=0) == memory.fetch(limit=0) == []


def test_days_and_category_filter(memory, clock):
    memory.sync("The deploy failed on a timeout", category="incident")
    clock.advance(days=10)
    memory.sync("The deploy script moved to tools/", category="code")
    assert contents(memory.fetch("deploy", days=5)) == ["The deploy script moved to tools/"]
    assert contents(memory.fetch(category="incident")) == ["The deploy failed on a timeout"]
    assert len(memory.fetch("deploy", days=1e12)) == 2


@pytest.mark.parametrize(
    "again",
    ["The user prefers dark mode", "  the user  prefers dark mode.\n", "User prefers dark mode"],
)
def test_a_text_that_says_nothing_new_is_skipped(memory, again):
    first = memory.sync("The user prefers dark mode")
    second = memory.sync(again)
    assert (second["status"], second["id"]) == ("duplicate", first["id"])
    assert len(memory.fetch()) == 1


def test_a_correction_is_kept_and_comes_first(memory):
    for old, new, query in [
        ("The staging port is 8080", "The staging port is 8081", "what is the staging port"),
        ("Tom is allergic to nuts", "Tom is not allergic to nuts", "Tom's nut allergy"),
        ("周会改到周三下午", "周会改到周四下午", "周会是哪天"),
        ("Ana reports to Ben", "Ben reports to Ana", "reporting line of Ana and Ben"),
        ("The flag is named useCache", "The flag is named usecache", "name of the flag"),
    ]:
        older, newer = memory.sync(old), memory.sync(new)
        assert newer["status"] == "stored"
        assert [twin["id"] for twin in newer["similar"]] == [older["id"]]
        assert contents(memory.fetch(query))[:2] == [new, old]
        assert contents(memory.fetch(query, limit=1)) == [new]


def test_a_fact_changed_back_is_the_newest_again(memory):
    statuses = [memory.sync(f"The port is {port}")["status"] for port in (8080, 8081, 8080, 8080)]
    assert statuses == ["stored", "stored", "stored", "duplicate"]
    assert contents(memory.fetch("the port")) == ["The port is 8080", "The port is 8081"]


def test_a_forgotten_text_can_be_synced_again(memory):
    memory.forget(memory.sync("Lunch is at noon")["id"])
    assert memory.sync("Lunch is at noon")["status"] == "stored"
    assert contents(memory.fetch("lunch")) == ["Lunch is at noon"]


def test_templated_notes_are_all_kept(memory):
    for number in range(60):
        assert memory.sync(f"Invoice {number} was paid")["status"] == "stored"
    assert memory.stats()["memories"] == 60


@on("sqlite", "postgres", "markdown", "memory")  # `embeddings` writes as `sqlite` does
def test_concurrent_syncs_of_one_text_leave_one_row(memory):
    for sync, fetch in ((memory.sync, memory.fetch), (memory.sync_nsfw, memory.fetch_nsfw)):
        with ThreadPoolExecutor(8) as pool:
            outcomes = list(pool.map(sync, ["Only once, please"] * 8))
        assert sorted(outcome["status"] for outcome in outcomes) == ["duplicate"] * 7 + ["stored"]
        assert {outcome["id"] for outcome in outcomes} == {item["id"] for item in fetch()}


def test_replaces_retires_recoverably(memory):
    old = memory.sync("We deploy on Fridays")["id"]
    new = memory.sync("We never deploy late in the week", replaces=old)["id"]
    assert [item["id"] for item in memory.fetch()] == [new]
    assert [item["id"] for item in memory.history(new)] == [new, old]
    memory.recover(old)
    assert len(memory.fetch()) == 2


def test_profiles_and_instructions_judge_duplicates_within_a_category(memory):
    for sync, fetch in (
        (memory.sync_profile, memory.fetch_profile),
        (memory.sync_instruction, memory.fetch_instruction),
    ):
        statuses = [sync(category, "Short answers")["status"] for category in ("a", "a", "b")]
        sync("a", "Works as a backend engineer")
        assert statuses == ["stored", "duplicate", "stored"]
        assert [item["category"] for item in fetch()] == ["a", "b", "a"]
        assert contents(fetch("backend engineering job", "a")) == ["Works as a backend engineer"]
    assert memory.fetch() == []


def test_query_syntax_is_plain_text(memory):
    memory.sync("Robert'); drop table memories; -- 100% \\ %s %(p0)s {x}")
    for query in (
        'a"b',
        "NOT",
        "100%",
        "?",
        "a & !b | c:*",
        "'",
        "\\",
        "%(p0)s",
        "NEAR(a b)",
        "😀",
    ):
        assert len(memory.fetch(query, threshold=0)) == 1


@on(*BY_KEYWORDS)
def test_identifiers_chinese_words_typos_and_fragments_are_found(memory):
    decoys = [f"Decision DEC-{n:04} was about caching" for n in range(40, 70)]
    decoys += ["The parser is written in C", "The parser is written in C#", "The id of a user"]
    wanted = {
        "C++": "The parser is written in C++",
        "user_id": "Join on user_id",
        "部署": "用Docker部署API服务到新的集群",
        "kubernetse": "The cluster runs Kubernetes",
        "elastics": "Logs go to Elasticsearch",
    }
    memory.import_file(lines(*wanted.values(), *decoys))
    for query, answer in (wanted | {"DEC-0054": decoys[14]}).items():
        assert contents(memory.fetch(query, limit=1)) == [answer], query


def test_a_long_text_is_found_by_its_end(memory):
    filler = "The quarterly budget meeting covered spreadsheets, invoices and forecasts. " * 120
    long = memory.sync(filler + "My dog is frightened of thunderstorms.")["id"]
    memory.sync("The office printer needs toner")
    assert memory.fetch("which pet is scared of bad weather")[0]["id"] == long


def test_nul_and_lone_surrogates_are_dropped_and_the_rest_kept(memory):
    stored = memory.sync("be\0fore \ud83d after 😀", "s\0rc", metadata={"k\0": "v\udc00"})
    item = memory.get(stored["id"])
    assert (item["content"], item["source"], item["metadata"]) == (
        "before  after 😀",
        "src",
        {"k": "v"},
    )


@on("sqlite")
def test_bad_arguments_are_refused_and_store_nothing(memory):
    for call in (
        lambda: memory.sync(" \n"),
        lambda: memory.sync("x", importance=1.5),
        lambda: memory.sync("x", threshold=float("nan")),
        lambda: memory.sync("x", scope="all"),
        lambda: memory.fetch("x", days=-1),
        lambda: memory.fetch("x", limit=-1),
    ):
        with pytest.raises(UsageError):
            call()
    with pytest.raises(InputError, match="batch-sync-doc"):
        memory.sync("x" * 200_001)
    assert memory.fetch() == []


@on("sqlite", "postgres")
def test_the_longest_text_allowed_is_stored_whole(open_memory, variables):
    memory = open_memory(**variables, OMNI_RECALL_PROVIDER="none")
    text = "".join(chr(0x4E00 + n * n // 7 % 20_000) for n in range(200_000))
    assert memory.get(memory.sync(text)["id"])["content"] == text
