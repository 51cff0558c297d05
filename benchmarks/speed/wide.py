"""Every command through each interface at three sizes, and a large document beside a smaller one.

python -m benchmarks.speed.wide DATA_FOLDER [--only sqlite postgres markdown documents]
"""

import asyncio
import json
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import mcp

from benchmarks.speed.bench import ENGINES, Bench, Place, heading, medians, milliseconds, row, run
from omni_recall import Memory
from tests.helpers import lines

SIZES = (1000, 10_000, 100_000)
# For each command: its words for the shell, and the same call in Python.
Calls = dict[str, tuple[Callable[[], list[str]], Callable[..., object] | None]]


def commands(bench: Bench, place: Place, memory: Memory, fresh: Iterator[str]) -> Calls:
    ask, text = bench.question, fresh.__next__
    ids = iter([item["id"] for item in memory.fetch(limit=200)]).__next__

    def file(name: str, content: Callable[[], bytes]) -> Callable[[], list[str]]:
        def write() -> list[str]:
            (place.home / name).write_bytes(content())
            return [str(place.home / name)]

        return write

    turn = file("turn", lambda: lines({"role": "user", "content": f"Remember that {text()}"}))
    return {
        "sync": (lambda: [text()], memory.sync),
        "fetch": (lambda: [ask()], memory.fetch),
        "fetch --deep": (lambda: [ask()], lambda query: memory.fetch(query, deep=True)),
        "fetch none none 20": (list, lambda: memory.fetch(limit=20)),
        "sync-profile role": (lambda: [text()], lambda said: memory.sync_profile("role", said)),
        "fetch-profile": (lambda: [ask()], memory.fetch_profile),
        "sync-instruction rule": (
            lambda: [text()],
            lambda said: memory.sync_instruction("rule", said),
        ),
        "fetch-instruction": (lambda: [ask()], memory.fetch_instruction),
        "sync-nsfw": (lambda: [text()], memory.sync_nsfw),
        "fetch-nsfw": (lambda: [ask()], memory.fetch_nsfw),
        "sync-vault": (lambda: ["KEY", text()], memory.sync_vault),
        "fetch-vault": (lambda: ["TOKEN"], memory.fetch_vault),
        "fetch-full-context 10 20": (list, lambda: memory.fetch_full_context(10, 20)),
        "batch-sync-doc": (file("page.md", lambda: text().encode()), memory.batch_sync_doc),
        "import": (file("line.jsonl", lambda: lines(text())), memory.import_file),
        "extract": (turn, memory.extract),
        "get": (lambda: [ids()], memory.get),
        "update": (lambda: [ids(), text()], memory.update),
        "history": (lambda: [ids()], memory.history),
        "forget": (lambda: [ids()], memory.forget),
        "recover": (list, memory.recoverable),
        "forget --purge": (lambda: [ids()], lambda id: memory.forget(id, purge=True)),
        "store --type task": (lambda: [text()], lambda said: memory.store(said, "task")),
        "recall": (lambda: [ask()], memory.recall),
        "recall --expand": (lambda: [ask()], lambda query: memory.recall(query, expand=True)),
        "merge --id": (lambda: [ids()], memory.cluster),
        "capsule lock": (lambda: [text()], memory.lock_capsule),
        "capsule list": (list, memory.capsules),
        "stats": (list, memory.stats),
        "export": (list, lambda: "".join(memory.export())),
        "hygiene --dry-run": (list, lambda: memory.hygiene(dry_run=True)),
        "viz": (list, memory.viz),
        "init": (list, memory.init),
        "reembed": (list, memory.reembed),
        "rotate-key": (list, memory.rotate_key),
        "doctor": (list, None),
    }


def typical(call: Callable[[], object]) -> float:
    first = milliseconds(call)
    return first if first > 1500 else medians({"": call}, 3 if first > 200 else 9, warm=0)[""]


async def over_mcp(
    bench: Bench, place: Place, memory: Memory, fresh: Iterator[str]
) -> dict[str, str]:
    server = mcp.StdioServerParameters(
        command=str(place.command), args=["mcp"], env=place.environment, cwd=place.home
    )
    start = time.perf_counter()
    async with mcp.Client(server) as client:
        cells = {"MCP start": f"{(time.perf_counter() - start) * 1000:.0f}"}
        for tool, field, given, direct in (
            ("search", "query", bench.question, lambda query: memory.fetch(query, limit=10)),
            ("context", "limit", lambda: 20, lambda limit: memory.fetch_full_context(None, limit)),
            ("remember", "content", fresh.__next__, lambda said: memory.store(said, "context")),
        ):
            served, called = [], []
            for _ in range(60):
                start = time.perf_counter()
                assert not (await client.call_tool(tool, {field: given()})).is_error
                served.append((time.perf_counter() - start) * 1000)
                called.append(milliseconds(lambda: direct(given())))  # noqa: B023
            cells[f"MCP `{tool}`"] = (
                f"{statistics.median(served):.1f} / {statistics.median(called):.1f}"
            )
    return cells


def measure(bench: Bench, backend: str, size: int) -> dict[str, str]:
    fresh, cells = iter(bench.texts(2000, seed=3)), {}
    with bench.place(backend, size) as place, place.open() as memory:
        place.run("fetch", "warm up", "--deep"), memory.fetch("warm up", deep=True)
        for name, (words, method) in commands(bench, place, memory, fresh).items():
            shell = typical(lambda: place.run(*name.split(), *words()))  # noqa: B023
            python = f" / {typical(lambda: method(*words())):.1f}" if method else ""  # noqa: B023
            cells[f"`{name}`"] = f"{shell:.0f}{python}"
        for event in ("session-start", "prompt", "stop"):

            def hook(event: str = event) -> None:
                given = {"session_id": "s", "cwd": str(place.home), "prompt": bench.question()}
                place.run("hook", event, stdin=json.dumps(given))

            cells[f"`hook {event}`"] = f"{typical(hook):.0f}"
        return cells | asyncio.run(over_mcp(bench, place, memory, fresh))


def documents(bench: Bench) -> None:
    heading("`batch-sync-doc`, keywords only", "seconds")
    texts = bench.texts(400_000)
    for engine in ENGINES:
        for megabytes in (5, 50):
            with bench.place(engine) as place:
                page = "".join(
                    f"## Part {n}\n\n{' '.join(texts[n : n + 8])}\n\n"
                    for n in range(0, len(texts), 8)
                )
                (place.home / "page.md").write_text(page[: megabytes << 20])
                alone = place.environment | {
                    "OMNI_RECALL_PROVIDER": "none",
                    "OMNI_RECALL_RESIDENT": "0",
                }
                command = [place.command, "batch-sync-doc", place.home / "page.md"]
                took = milliseconds(partial(run, command, alone))
                row(f"{engine}, {megabytes} MB", f"{took / 1000:.1f}")


with Bench(__doc__, *ENGINES, "markdown", "documents") as bench:
    for part in bench.parts:
        if part == "documents":
            documents(bench)
            continue
        columns = [measure(bench, part, size) for size in SIZES]
        heading(f"{part}: ms, as interface / Python", *(f"{size:,}" for size in SIZES))
        for name in columns[0]:
            row(name, *(column[name] for column in columns))
