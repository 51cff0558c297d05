"""Times what must not grow with the number of captured turns. Texts and vectors are random."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

import omni_recall
from omni_recall import Memory
from omni_recall.backends.engine import Changes, Filter, Read
from omni_recall.records import Kind, Record, Store
from omni_recall.storage.batch import put
from omni_recall.vectors import unit
from tests.postgres_server import new_database, postgres, run_sql
from tests.shell import clean_environment

_WORDS, _TURN_WORDS, _CONVERSATION_TURNS = 30_000, 30, 100
_DIMENSIONS, _PAGE, _NOTES, _REPEATS = 384, 2000, 30, 31
_LETTERS = str.maketrans("0123456789", "bdkmaeiotu")
_START = datetime.now(UTC) - timedelta(days=365)


def text(number: int, words: int = _TURN_WORDS) -> str:
    """Word frequencies fall off as a language's do."""
    ranks = _WORDS ** np.random.default_rng(number).random(words)
    return " ".join(f"z{int(rank):04}".translate(_LETTERS) for rank in ranks)


def turn(number: int, scopes: int) -> Record:
    conversation = number // _CONVERSATION_TURNS
    vector = unit(np.random.default_rng(number).standard_normal(_DIMENSIONS, np.float32))
    return Record(
        id=Store.MEMORIES.id_for(str(number // 2))[:-1] + str(number % 2),
        content=f"{'Assistant' if number % 2 else 'User'}: {text(number)}",
        created_at=_START + timedelta(minutes=2 * number),
        source=f"client:{conversation}",
        category="conversation",
        scope=f"project-{conversation % scopes}",
        kind=Kind.CAPTURED,
        vectors=vector[None],
    )


def fill(memory: Memory, size: int, scopes: int) -> None:
    """The notes come first, so that every captured turn is newer."""
    memory.init()
    for number in range(_NOTES):
        memory.sync(text(number, 8), scope="project-0" if number % 2 else None)
    if url := memory.settings.storage.url:
        run_sql(url, "drop index memories_embedding_idx")  # it is quicker to build afterwards
    for start in range(0, size, _PAGE):
        puts = [put(turn(number, scopes)) for number in range(start, start + _PAGE)]
        memory._workspace.engine.commit(Changes(puts))
    memory.init()
    if url:
        run_sql(url, "vacuum analyze")


def steps(memory: Memory, number: int) -> dict[str, Callable[[], object]]:
    """One round, which stores the turn of that number and the next."""
    engine, scope = memory._workspace.engine, "project-0"
    captured = Filter(Store.MEMORIES, scopes=(scope, ""), kinds=(Kind.CAPTURED,))
    exchange = Changes([put(turn(each, 1)) for each in (number, number + 1)])
    fetch = partial(memory.fetch, scope=scope)
    return {
        "commit an exchange": partial(engine.commit, exchange),
        "first search after it": partial(fetch, text(10 * number, 6)),
        "next search": partial(fetch, text(10 * number + 1, 6)),
        "listing": partial(fetch, limit=20),
        "listing of a category": partial(fetch, limit=20, category="conversation"),
        "listing of a kind": partial(fetch, limit=20, kind="conversation"),
        "full context": partial(memory.fetch_full_context, limit=20, scope=scope),
        "opening": memory.opening_context,
        "view": memory.viz,
        "newest turns of two scopes": partial(engine.read, Read(captured, 6, "newest of kind")),
        "newest turns of a source": partial(
            engine.read, Read(replace(captured, source="client:0"), 6)
        ),
    }


def report(stores: dict[str, Memory], first_number: int) -> None:
    """The stores take turns, so that a busy moment slows them alike."""
    times: dict[str, dict[str, list[float]]] = {}
    for number in range(first_number, first_number + 2 * _REPEATS, 2):
        for store, memory in stores.items():
            for name, step in steps(memory, number).items():
                started = time.perf_counter()
                step()
                elapsed = 1000 * (time.perf_counter() - started)
                times.setdefault(name, {}).setdefault(store, []).append(elapsed)
    print(f"| median ms | {' | '.join(stores)} |")
    for name, by_store in times.items():
        medians = (f"{statistics.median(each):.1f}" for each in by_store.values())
        print(f"| {name} | {' | '.join(medians)} |")


@contextmanager
def new_store(server: str | None) -> Iterator[Memory]:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(new_database(server)) if server else ""
        environment = clean_environment(OMNI_RECALL_DB_URL=url)
        yield stack.enter_context(omni_recall.open(home, cwd=home, environment=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=("sqlite", "postgres"))
    parser.add_argument("--rows", type=int, default=200_000)
    options, stores = parser.parse_args(), {}
    with ExitStack() as stack:
        server = None
        if options.engine == "postgres":
            server = stack.enter_context(postgres("shared_buffers=2GB", "maintenance_work_mem=2GB"))
        for size, scopes in ((_PAGE, 1), (options.rows, 10), (options.rows, 1)):
            memory = stack.enter_context(new_store(server))
            fill(memory, size, scopes)
            stores[f"{size:,} rows in {scopes} scope(s)"] = memory
        report(stores, options.rows)


if __name__ == "__main__":
    main()
