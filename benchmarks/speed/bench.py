"""What the speed benchmarks share: an installed command, stores of any size, and timers."""

import argparse
import itertools
import logging
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

import numpy as np

import omni_recall
from benchmarks import corpora
from benchmarks.models import MODELS
from omni_recall import Memory
from omni_recall.embeddings.local import LocalEmbedder
from omni_recall.records import Kind, Record, Store
from omni_recall.transfer.importing import add_records
from omni_recall.vectors import Vectors
from tests.postgres_server import new_database, postgres, run_sql
from tests.shell import ROOT, clean_environment

ENGINES = ("sqlite", "postgres")
SESSION_TURNS = 25


class Place:
    """One store, reachable from Python and from the installed command."""

    def __init__(self, command: Path, home: Path, url: str | None, backend: str = "") -> None:
        self.command, self.home, self.url = command, home, url
        self.environment = clean_environment(
            OMNI_RECALL_HOME=home, OMNI_RECALL_DB_URL=url or "", OMNI_RECALL_BACKEND=backend
        )

    def open(self) -> Memory:
        return omni_recall.open(environment=self.environment)

    def run(self, *arguments: str, stdin: str = "") -> str:
        return run([self.command, *arguments], self.environment, stdin)


class Bench(ExitStack):
    def __init__(self, description: str | None, *parts: str) -> None:
        super().__init__()
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="the folder with locomo-tuning.json")
        parser.add_argument("--work", type=Path, default=ROOT / ".bench", help="kept between runs")
        parser.add_argument("--only", nargs="+", choices=parts, default=parts)
        options = parser.parse_args()
        self.work, self.parts = options.work.resolve(), options.only
        self.work.mkdir(exist_ok=True)
        logging.getLogger("omni_recall").addFilter(lambda notice: "Back it up" not in notice.msg)
        self.conversations = corpora.locomo(options.data)
        self._questions = [q.text for each in self.conversations for q in each.questions]
        self._asked = itertools.count()

    @cached_property
    def installed(self) -> Path:
        """The bin folder of an environment that has this checkout installed from a wheel."""
        folder = environment_with(self.work / "installed", str(ROOT))
        run([folder / "pip", "install", "--no-deps", "--force-reinstall", ROOT])
        return folder

    @cached_property
    def server(self) -> str:
        return self.enter_context(
            postgres(
                "shared_buffers=2GB",
                "max_connections=200",
                "maintenance_work_mem=4GB",
                "max_wal_size=8GB",
            )
        )

    def question(self) -> str:
        """Never the same one twice in a row of calls, so that no cache can answer."""
        return self._questions[next(self._asked) * 37 % len(self._questions)]

    def texts(self, count: int, seed: int = 0) -> list[str]:
        """Distinct turns, each two sentences of one speaker. They share the questions' words,
        which is the hard case for a keyword index."""
        said: dict[str, list[str]] = {}
        for turn in (turn for each in self.conversations for turn in each.memories):
            speaker, text = turn.content.split(": ", 1)
            said.setdefault(speaker, []).extend(re.split(r"(?<=[.!?])\s+", text))
        chance, texts = random.Random(seed), dict[str, None]()
        while len(texts) < count:
            speaker = chance.choice(list(said))
            texts[f"{speaker}: {' '.join(chance.sample(said[speaker], 2))}"] = None
        return list(texts)

    def vectors(self, count: int) -> Vectors:
        path = self.work / "vectors.npy"
        known = np.load(path) if path.exists() else np.empty((0, 384), np.float32)
        if len(known) < count:
            more = LocalEmbedder(MODELS).embed(self.texts(count)[len(known) :])
            np.save(path, known := np.concatenate([known, more]))
        return known[:count]

    @contextmanager
    def place(self, engine: str, size: int = 0) -> Iterator[Place]:
        with ExitStack() as stack:
            url = stack.enter_context(new_database(self.server)) if engine == "postgres" else None
            home = Path(tempfile.mkdtemp(dir=self.work))
            stack.callback(shutil.rmtree, home)
            place = Place(self.installed / "omni-recall", home, url, engine)
            stack.callback(place.run, "stop")
            with place.open() as memory:
                memory.init()
                memory.sync_vault("TOKEN", "value")
                memory.sync_instruction("tone", "Be brief")
                memory.sync_profile("role", "Backend engineer")
                if url and size > 10_000:  # building it afterwards takes a fifth of the time
                    run_sql(url, "drop index memories_embedding_idx")
                add_records(memory._workspace, turns(self.texts(size), self.vectors(size)), "")
                memory.init()
            if url:
                run_sql(url, "vacuum analyze")  # or autovacuum would start in mid-measurement
            yield place


def turns(texts: Sequence[str], vectors: Vectors) -> list[Record]:
    """Sessions of consecutive turns, spread evenly over the last four years."""
    now, span = datetime.now(UTC), timedelta(days=4 * 365)
    return [
        Record(
            id=Store.MEMORIES.id_for(str(number)),
            content=text,
            created_at=now
            - span * (1 - (number - number % SESSION_TURNS) / len(texts))
            + timedelta(seconds=number % SESSION_TURNS),
            source=f"session {number // SESSION_TURNS}",
            kind=Kind.CONVERSATION,
            vectors=vector[None],
        )
        for number, (text, vector) in enumerate(zip(texts, vectors, strict=True))
    ]


def environment_with(folder: Path, *requirements: str) -> Path:
    if not (folder / "ready").exists():
        print(f"Installing {', '.join(requirements)}", file=sys.stderr)
        venv.create(folder, with_pip=True, symlinks=True)
        run([folder / "bin" / "pip", "install", *requirements])
        (folder / "ready").touch()
    return folder / "bin"


def run(
    command: Sequence[str | Path], environment: Mapping[str, str] | None = None, stdin: str = ""
) -> str:
    done = subprocess.run(command, env=environment, input=stdin, capture_output=True, text=True)
    if done.returncode not in (0, 3):
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return done.stdout


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1000


def medians(
    calls: Mapping[str, Callable[[], object]], rounds: int, warm: int = 3
) -> dict[str, float]:
    """The calls take turns, so that a slow spell of the machine falls on all alike."""
    times = [
        {name: milliseconds(call) for name, call in calls.items()} for _ in range(warm + rounds)
    ]
    return {name: statistics.median(each[name] for each in times[warm:]) for name in calls}


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells: object) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
