"""Times what must not grow with the store or the transcript. Texts and vectors are random."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from benchmarks.hooks.client import Session
from benchmarks.hooks.coding_set import Exchange
from benchmarks.hooks.store import Store, empty
from omni_recall import Memory, records
from omni_recall.backends.engine import Changes
from omni_recall.records import Kind, Record
from omni_recall.storage.batch import put
from omni_recall.vectors import unit
from tests.postgres_server import postgres, run_sql

_WORDS, _TURN_WORDS, _CONVERSATION_TURNS = 30_000, 30, 100
_DIMENSIONS, _PAGE, _NOTES, _REPEATS = 384, 2000, 30, 31
_LETTERS = str.maketrans("0123456789", "bdkmaeiotu")
_START = datetime(2025, 6, 1, tzinfo=UTC)
_PROJECT = "project-0"


def text(number: int, words: int = _TURN_WORDS) -> str:
    """Word frequencies fall off as a language's do."""
    ranks = _WORDS ** np.random.default_rng(number).random(words)
    return " ".join(f"z{int(rank):04}".translate(_LETTERS) for rank in ranks)


def turn(number: int, scopes: int) -> Record:
    conversation = number // _CONVERSATION_TURNS
    vector = unit(np.random.default_rng(number).standard_normal(_DIMENSIONS, np.float32))
    return Record(
        id=records.Store.MEMORIES.id_for(str(number // 2))[:-1] + str(number % 2),
        content=f"{'Assistant' if number % 2 else 'User'}: {text(number)}",
        created_at=_START + timedelta(minutes=2 * number),
        source=f"client:{conversation}",
        category="conversation",
        scope=f"example.com/team/project-{conversation % scopes}",
        kind=Kind.CAPTURED,
        vectors=vector[None],
    )


def fill(memory: Memory, size: int, scopes: int) -> None:
    """The notes come first, so that every captured turn is newer."""
    memory.init()
    for number in range(_NOTES):
        memory.sync(text(number, 8), scope="project" if number % 2 else None)
    if url := memory.settings.storage.url:
        run_sql(url, "drop index memories_embedding_idx")  # it is quicker to build afterwards
    for start in range(0, size, _PAGE):
        puts = [put(turn(number, scopes)) for number in range(start, start + _PAGE)]
        memory._workspace.engine.commit(Changes(puts))
    memory.init()
    if url:
        run_sql(url, "vacuum analyze")


def long_conversation(store: Store, exchanges: int) -> Session:
    """With 100 KB of tool output in each exchange. The stop hook has read it all."""
    session = Session(store, store.folder(_PROJECT))
    output = {"type": "tool_result", "tool_use_id": "t", "content": "a line of output\n" * 6000}
    for number in range(exchanges):
        session.record(Exchange(text(number, 12), text(number + 1)))
        with session.transcript.open("a") as file:
            print(json.dumps({"type": "user", "message": {"content": [output]}}), file=file)
    session.stop("")
    return session


def steps(store: Store, session: Session, number: int) -> dict[str, Callable[[], object]]:
    """One round. Hooks run in this process, so the time of `stop` is all of its work."""
    memory, fresh = store.memory(_PROJECT), Session(store, store.folder(_PROJECT))
    session.record(exchange := Exchange(text(number, 12), text(number + 1)))
    return {
        "`hook stop`": partial(session.stop, exchange.assistant),
        "`hook prompt`": partial(session.fire, "prompt", prompt=text(10 * number, 8)),
        "`hook session-start`": partial(fresh.fire, "session-start", source="startup"),
        "`fetch`": partial(memory.fetch, text(10 * number + 1, 6)),
        "listing of 20": partial(memory.fetch, limit=20),
        "`fetch-full-context`": partial(memory.fetch_full_context, limit=20),
        "`viz`": memory.viz,
    }


def report(stores: dict[str, tuple[Store, Session]], first_number: int) -> None:
    """The stores take turns, so that a busy moment slows them alike."""
    times: dict[str, dict[str, list[float]]] = {}
    for number in range(first_number, first_number + 2 * _REPEATS, 2):
        for label, (store, session) in stores.items():
            for name, step in steps(store, session, number).items():
                started = time.perf_counter()
                step()
                elapsed = 1000 * (time.perf_counter() - started)
                times.setdefault(name, {}).setdefault(label, []).append(elapsed)
    print(f"| median ms | {' | '.join(stores)} |")
    for name, by_store in times.items():
        medians = (f"{statistics.median(each):.1f}" for each in by_store.values())
        print(f"| {name} | {' | '.join(medians)} |")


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
            store = stack.enter_context(empty(server))
            fill(store.memory(_PROJECT), size, scopes)
            session = long_conversation(store, max(5, size // 400))
            stores[f"{size:,} turns in {scopes} project(s)"] = store, session
        report(stores, options.rows)


if __name__ == "__main__":
    main()
