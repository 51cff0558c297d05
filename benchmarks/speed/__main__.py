"""Every speed target, beside bare Python and the peers.

python -m benchmarks.speed DATA_FOLDER [--only PART...]
"""

import json
import statistics
from collections.abc import Callable
from functools import cached_property
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks.models import MODELS
from benchmarks.speed.bench import ENGINES, Bench, Place, heading, medians, milliseconds, row, run
from benchmarks.speed.peers import Peers
from omni_recall import Memory
from omni_recall.backends.postgres import search as postgres_search
from omni_recall.embeddings.local import LocalEmbedder
from omni_recall.resident import client, control, wire
from omni_recall.resident.console import Captured
from tests.helpers import lines
from tests.relay import Relay


class Targets:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.conversation = min(bench.conversations, key=lambda each: abs(len(each.memories) - 600))

    @cached_property
    def peers(self) -> Peers:
        return Peers(self.bench.work)

    @cached_property
    def mem0(self) -> dict[str, float]:
        return self.peers.measure("mem0", self.conversation)

    @cached_property
    def mempalace(self) -> dict[str, float]:
        figures = self.peers.measure("mempalace", self.conversation)
        searching = {"shell": lambda: self.peers.mempalace_search(self.bench.question())}
        return figures | medians(searching, 7, warm=2)

    def small(self) -> None:
        peers = {"mem0": self.mem0, "MemPalace": self.mempalace}
        size, questions = len(self.conversation.memories), self.conversation.questions
        heading(f"In-process search, {size} memories", "ms", "× faster than mem0", "recall@10")
        for name, peer in peers.items():
            row(
                name,
                f"{peer['search']:.1f}",
                f"{self.mem0['search'] / peer['search']:.1f}",
                f"{peer['recall']:.2f}",
            )
        for engine in ENGINES:
            with self.bench.place(engine) as place, place.open() as memory:
                turns = (
                    turn._asdict() | {"metadata": {"id": turn.id}}
                    for turn in self.conversation.memories
                )
                memory.import_file(lines(*turns))
                found = [
                    {i["metadata"]["id"] for i in memory.fetch(q.text, None, 10)} for q in questions
                ]
                shares = [
                    len(ids & {*q.evidence}) / len(q.evidence)
                    for ids, q in zip(found, questions, strict=True)
                ]
                took = statistics.median(fetch_times(memory, [q.text for q in questions]))
                row(
                    engine,
                    f"{took:.1f}",
                    f"{self.mem0['search'] / took:.1f}",
                    f"{statistics.mean(shares):.2f}",
                )

    def shell(self) -> None:
        rival = self.mempalace["shell"]
        heading(
            "Shell call, 10,000 memories",
            "ms",
            "× `python -c pass`",
            "× faster than `mempalace search`",
        )
        row("`mempalace search`, on the small store", f"{rival:.0f}", "", "")
        for engine in ENGINES:
            with self.bench.place(engine, 10_000) as place:
                times = self._shell_times(place)
            for name, took in times.items():
                versus = f"{rival / took:.1f}" if "`fetch`" in name else ""
                row(
                    f"{engine}: {name}",
                    f"{took:.1f}",
                    f"{took / times['`python -c pass`']:.2f}",
                    versus,
                )

    def _shell_times(self, place: Place) -> dict[str, float]:
        bench, fresh = self.bench, iter(self.bench.texts(200, seed=1))

        def prompt() -> str:
            return json.dumps(
                {"session_id": "s", "cwd": str(place.home), "prompt": bench.question()}
            )

        calls: dict[str, Callable[[], object]] = {
            "`python -c pass`": lambda: run(
                [bench.installed / "python", "-c", "pass"], place.environment
            ),
            "`fetch`": lambda: place.run("fetch", bench.question(), "none", "10"),
            "`sync`": lambda: place.run("sync", next(fresh)),
            "`fetch-full-context 10 20`": lambda: place.run("fetch-full-context", "10", "20"),
            "`fetch-vault`": lambda: place.run("fetch-vault", "TOKEN"),
            "`hook prompt`": lambda: place.run("hook", "prompt", stdin=prompt()),
        }
        times = medians(calls, 100)
        first = medians({"stop": lambda: place.run("stop"), "fetch": calls["`fetch`"]}, 7, warm=1)
        return times | {"first `fetch`, nothing running": first["fetch"]}

    def large(self) -> None:
        heading(
            "In-process `fetch`, 100,000 memories",
            "median ms",
            "× mem0's time on the small store",
            "p99 ÷ median",
            "share of the exact top 10",
        )
        questions = [self.bench.question() for _ in range(700)]
        for engine in ENGINES:
            with self.bench.place(engine, 100_000) as place, place.open() as memory:
                fetch_times(memory, ["warm up"] * 3)
                median, p99 = np.percentile(fetch_times(memory, questions), [50, 99])
                exact = share_of_exact(memory, questions[:150]) if place.url else 1.0
                row(
                    engine,
                    f"{median:.1f}",
                    f"{median / self.mem0['search']:.2f}",
                    f"{p99 / median:.1f}",
                    f"{exact:.3f}",
                )

    def writes(self) -> None:
        texts, embedder = self.bench.texts(6000, seed=2), LocalEmbedder(MODELS)
        sections = [" ".join(texts[n : n + 8]) for n in range(0, len(texts), 8)]
        embedder.embed(["warm up"])
        heading("Writes", "texts a second", "× mem0's rate", "share of the bare embedder's rate")
        for name, peer in {"mem0": self.mem0, "MemPalace": self.mempalace}.items():
            row(name, f"{peer['writes']:.0f}", f"{peer['writes'] / self.mem0['writes']:.1f}", "")
        for engine in ENGINES:
            with self.bench.place(engine) as place:
                (place.home / "import").write_bytes(lines(*texts))
                page = "".join(f"# Part {n}\n\n{text}\n\n" for n, text in enumerate(sections))
                (place.home / "batch-sync-doc.md").write_text(page)
                place.run("fetch", "warm up")
                for file, stored in (("import", texts), ("batch-sync-doc.md", sections)):
                    command = file.removesuffix(".md")
                    bare = milliseconds(lambda stored=stored: embedder.embed(stored))
                    took = milliseconds(
                        lambda c=command, f=place.home / file, p=place: p.run(c, str(f))
                    )
                    rate = len(stored) / took * 1000
                    versus = f"{rate / self.mem0['writes']:.1f}" if stored is texts else ""
                    row(f"{engine}: `{command}`", f"{rate:.0f}", versus, f"{bare / took:.2f}")

    def distant(self) -> None:
        heading("Postgres 50 ms away", "round trips", "ms")
        with self.bench.place("postgres", 1000) as near, Relay(near.url, 0.05) as relay:
            place = Place(near.command, near.home, relay.url)
            (page := place.home / "page.md").write_text(
                "".join(f"# {n}\n\nText {n}\n\n" for n in range(100))
            )
            place.run("fetch", "warm up")
            for name, arguments in {
                "`fetch`": ["fetch", self.bench.question()],
                "`sync`": ["sync", "A new note"],
                "`fetch-full-context`": ["fetch-full-context", "10", "20"],
                "`batch-sync-doc`, 100 chunks": ["batch-sync-doc", str(page)],
            }.items():
                before = relay.round_trips
                took = milliseconds(lambda arguments=arguments: place.run(*arguments))
                row(name, relay.round_trips - before, f"{took:.0f}")

    def memory(self) -> None:
        heading("Resident process, 100,000 memories in SQLite", "MB")
        with self.bench.place("sqlite", 100_000) as place:
            place.run("fetch", "warm up")
            (status,) = control.statuses(Captured(place.environment, "/"))
            process = psutil.Process(status["pid"])
            # The installed copy's process is reached by its socket, without a Python start a call.
            socket = next(c.laddr for c in process.net_connections("unix") if c.laddr)
            commands = [
                ["fetch-full-context", "10", "20"],
                ["fetch-vault", "TOKEN"],
                ["fetch", "none", "9", "9"],
            ]
            for number in range(1, 100_001):
                console, connection = Captured(place.environment, "/"), wire.connect(socket)
                arguments = (
                    commands[number % 3]
                    if number % 5
                    else ["fetch", f"{self.bench.question()} {number}"]
                )
                client.offer(connection, arguments, console)
                assert client.relay(connection, console) == 0
                connection.close()
                if number in (1000, 10_000, 50_000, 100_000):
                    row(
                        f"after {number:,} calls, a fifth of them searches",
                        process.memory_info().rss >> 20,
                    )
            process.cpu_percent(6)  # lets it write its use counts
            print(f"\nIdle CPU over 20 s: {process.cpu_percent(20):.1f}%")


def fetch_times(memory: Memory, questions: list[str]) -> list[float]:
    return [milliseconds(lambda text=text: memory.fetch(text, None, 10)) for text in questions]


def share_of_exact(memory: Memory, questions: list[str]) -> float:
    """Against the same `fetch` with an exact scan in place of HNSW, which is how SQLite runs."""

    def answers() -> list[set[str]]:
        return [
            {item["id"] for item in memory.fetch(text, None, 10, None, 0)} for text in questions
        ]

    approximate = answers()
    with patch.object(postgres_search, "EXACT_ROWS", 10**7):
        return statistics.mean(
            len(a & b) / len(b) for a, b in zip(approximate, answers(), strict=True)
        )


with Bench(__doc__, "small", "shell", "large", "writes", "distant", "memory") as bench:
    targets = Targets(bench)
    for part in bench.parts:
        getattr(targets, part)()
