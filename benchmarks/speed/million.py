"""Postgres at a million rows, alone and with 32 clients.

python -m benchmarks.speed.million DATA_FOLDER
"""

import multiprocessing
import random
import time

import numpy as np

from benchmarks.speed.bench import Bench, Place, heading, milliseconds, row
from tests.postgres_server import run_sql

CLIENTS, SECONDS = 32, 30

# Each copy's vector is a blend of two real ones, so that no two rows share a point.
GROW = """
insert into memories (content, embedding, source, created_at, terms, length, thread, position,
                      speaker, traits, fingerprint, passages, kind, partition_id)
select a.content, l2_normalize(a.embedding + a.embedding + b.embedding), a.source || ' ' || copy,
       a.created_at - copy * interval '1 hour', a.terms, a.length, a.thread || copy, a.position,
       a.speaker, a.traits, a.fingerprint || copy, 1, a.kind, a.partition_id
from generate_series(1, 9) copy, memories a, memories b
where b.seq = (a.seq * 7919 + copy * 104729) % 100000 + 1 order by copy, a.seq"""


def grow(place: Place) -> None:
    """Builds the two costly indexes afterwards, as any bulk load should."""
    run_sql(place.url, "drop index memories_embedding_idx, memories_terms")
    run_sql(place.url, GROW)
    with place.open() as memory:
        memory.init()
    run_sql(place.url, "vacuum analyze")


def client(job: tuple[Place, list[str], list[str], float]) -> tuple[list[float], list[float]]:
    place, questions, texts, start = job
    fetches, syncs = [], []
    with place.open() as memory:
        memory.fetch("warm up")
        time.sleep(max(0, start - time.time()))
        while time.time() < start + SECONDS:
            fetches += [
                milliseconds(lambda: memory.fetch(random.choice(questions), None, 10))
                for _ in range(4)
            ]
            syncs.append(milliseconds(lambda: memory.sync(texts.pop())))
    return fetches, syncs


def show(name: str, times: list[float]) -> None:
    row(name, *(f"{value:.1f}" for value in np.percentile(times, [50, 99])))


def main() -> None:
    with Bench(__doc__, "all") as bench, bench.place("postgres", 100_000) as place:
        grow(place)
        texts = bench.texts(CLIENTS * 500 + 100, seed=4)
        heading("Postgres, 1,000,000 memories", "median ms", "p99 ms")
        with place.open() as memory:
            for name, call in {
                "`fetch`": lambda: memory.fetch(bench.question(), None, 10),
                "`fetch`, last 7 days": lambda: memory.fetch(bench.question(), 7, 10),
                "`sync`": lambda: memory.sync(texts.pop()),
                "`fetch-full-context 10 20`": lambda: memory.fetch_full_context(10, 20),
            }.items():
                show(
                    name, [milliseconds(call) for _ in range(400 if name == "`fetch`" else 100)][5:]
                )
            size = memory._workspace.engine.size_in_bytes()
        questions, start = [bench.question() for _ in range(786)], time.time() + 45
        jobs = [(place, questions, texts[n::CLIENTS], start) for n in range(CLIENTS)]
        with multiprocessing.get_context("spawn").Pool(CLIENTS) as pool:
            fetches, syncs = (
                np.concatenate(times).tolist()
                for times in zip(*pool.map(client, jobs, 1), strict=True)
            )
        show(f"`fetch`, {CLIENTS} clients", fetches)
        show(f"`sync`, {CLIENTS} clients", syncs)
        rate = (len(fetches) + len(syncs)) / SECONDS
        print(f"\n{rate:.0f} calls a second from {CLIENTS} clients; {size / 1e9:.1f} GB on disk")


if __name__ == "__main__":
    main()
