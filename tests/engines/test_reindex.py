"""Working out every row's terms again."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from omni_recall.search import indexing as entries
from omni_recall.storage import indexing
from tests.conftest import ENGINES, PERSISTENT, on
from tests.engines.next_format import query, stored
from tests.helpers import contents, exported, lines
from tests.shell import ROOT, clean_environment

TURNS = [f"{name}: remark {n} about the harbour" for n, name in enumerate(["Ana", "Ben"] * 4)]
QUERIES = ("harbour remark 3", "harbuor", "备份", "marmalade", "quince")
ROW = "uid, content, metadata, details, created_at, updated_at, state, thread, position, passages"
DYING = """
import os, signal, omni_recall
from omni_recall.search import indexing as entries
from omni_recall.storage import indexing
def terms(text, terms=entries.terms):
    if "remark 5" in text:
        os.kill(os.getpid(), signal.SIGKILL)
    return [*terms(text), "halfway"]
entries.terms, indexing._REINDEX_PAGE = terms, 2
omni_recall.open().reindex()
"""


def fill(memory):
    memory.import_file(lines(*({"content": turn, "source": "chat"} for turn in TURNS)))
    memory.sync("数据库每晚备份"), memory.sync_profile("role", "Harbour pilot")
    memory.forget(memory.sync("A quince tree")["id"])
    return memory.sync("Orange marmalade")["id"]


@pytest.fixture
def settings(variables, service):
    service.dimensions = 32
    return variables | service.variables


@pytest.fixture
def memory(open_memory, settings, monkeypatch):
    monkeypatch.setattr(indexing, "_REINDEX_PAGE", 3)
    return open_memory(**settings)


@pytest.fixture
def index_of(home, variables):
    """The totals, the vocabulary, and what searches find."""

    def index_of(memory):
        found = [
            [(item["content"], item["similarity"]) for item in memory.fetch(text, threshold=0)]
            for text in QUERIES
        ]
        terms = "memories_terms"
        if "OMNI_RECALL_DB_URL" in variables:
            terms = "omni_terms join omni_totals using (partition_id) where store = 'memories'"
        return (
            sorted(query(home, variables, "select * from omni_totals")),
            sorted(
                query(home, variables, f"select term, sum(frequency) from {terms} group by term")
            ),
            [sorted(hits) for hits in found],
        )

    return index_of


def files_holding(home, word):
    return [path for path in home.rglob("*") if path.is_file() and word in path.read_bytes()]


@on(*PERSISTENT)
def test_only_the_index_changes(memory, home, backend, variables, service, index_of):
    def rows():
        vectors = "select embedding::text from memories order by seq"
        if backend != "postgres":
            vectors = "select * from memories_vectors"
        return (
            query(home, variables, f"select {ROW} from memories order by seq"),
            query(home, variables, vectors),
            backend == "markdown" and stored(home, variables),
        )

    fill(memory)
    fresh, before = index_of(memory), rows()
    service.requests.clear()
    assert memory.reindex() == len(TURNS) + 3
    assert service.requests == [] and rows() == before
    assert index_of(memory) == fresh


@on(*PERSISTENT)
def test_new_term_rules_give_the_index_of_a_fresh_store(memory, index_of, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(entries, "terms", lambda text: ["old", *text.lower().split()[:1]])
        fill(memory)
    stale = index_of(memory)
    memory.reindex()
    reindexed = index_of(memory)
    memory.forget(*exported(memory), purge=True)
    fill(memory)
    assert stale != reindexed == index_of(memory)


@on(*ENGINES)
def test_nulling_terms_with_plain_sql_reindexes(memory, home, variables, index_of):
    marmalade = fill(memory)
    fresh, rows = index_of(memory), f"select {ROW} from memories order by seq"
    before = query(home, variables, rows)
    query(home, variables, "update memories set terms = null")
    assert index_of(memory) == fresh and query(home, variables, rows) == before
    memory.forget(marmalade, purge=True)
    assert "marmal" not in str(index_of(memory)) and files_holding(home, b"marmal") == []


@on("sqlite", "markdown")
def test_wrong_totals_and_leftover_words_are_cleared(memory, home, variables, index_of):
    fill(memory)
    fresh = index_of(memory)
    for damage in (
        "update omni_totals set size = 2 * size, length = 2 * length",
        "insert into memories_terms (partition_id, term, frequency) values (1, 'xylophone', 1)",
        "insert into memories_text (rowid, terms) values (999, 'xylophone')",
    ):
        query(home, variables, damage)
    assert files_holding(home, b"ylophone")
    memory.reindex()
    assert index_of(memory) == fresh and files_holding(home, b"ylophone") == []


@on(*PERSISTENT)
def test_a_killed_run_leaves_a_whole_store(memory, home, settings, index_of):
    fill(memory)
    fresh = index_of(memory)
    environment = clean_environment(OMNI_RECALL_HOME=home, **settings)
    killed = subprocess.run([sys.executable, "-c", DYING], env=environment, cwd=ROOT, timeout=120)
    assert killed.returncode == -signal.SIGKILL
    assert ("halfway", 4) in index_of(memory)[1]
    assert contents(memory.fetch("marmalade", limit=1)) == ["Orange marmalade"]
    memory.reindex()
    assert index_of(memory) == fresh


@on(*PERSISTENT)
def test_a_write_between_a_pages_read_and_its_commit_is_kept(
    memory, open_memory, settings, index_of, monkeypatch
):
    marmalade, other = fill(memory), open_memory(**settings)
    edits = ["Lime marmalade"]

    def terms(text, terms=entries.terms):
        if text == "Orange marmalade" and edits:
            with ThreadPoolExecutor(1) as thread:
                thread.submit(other.update, marmalade, edits.pop()).result()
        return terms(text)

    monkeypatch.setattr(entries, "terms", terms)
    memory.reindex()
    assert contents(memory.history(marmalade)) == ["Lime marmalade", "Orange marmalade"]
    vocabulary = dict(index_of(memory)[1])
    assert vocabulary["lime"] == 1 and not any(term.startswith("orang") for term in vocabulary)
