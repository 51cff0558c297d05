"""A throwaway store with its own clock and git projects, filled through the public API."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import omni_recall
from benchmarks import corpora
from benchmarks.hooks import manuals
from benchmarks.hooks.coding_set import Note, Project
from benchmarks.hooks.public_sets import History
from omni_recall import Item, Memory
from omni_recall.api.connections import Connections
from omni_recall.records import Json

_NO_PROJECT = "elsewhere"


class Store:
    """Rows are known by their labels, the ids that the data gives them. The ranker sees none."""

    def __init__(self, root: Path, url: str | None, stack: ExitStack) -> None:
        self.root, self.now = root, datetime(2026, 6, 1, tzinfo=UTC)
        self.environment = {"OMNI_RECALL_HOME": str(root / "home")}
        if url:
            self.environment["OMNI_RECALL_DB_URL"] = url
        self.connections = stack.enter_context(closing(Connections(lambda: self.now)))
        self._stack = stack
        self._opened: dict[str, Memory] = {}
        self._labels: dict[str, str] = {}
        self._said_at: dict[datetime, str] = {}

    def folder(self, project: str = _NO_PROJECT) -> Path:
        git = self.root / "projects" / project / ".git"
        if not git.exists():
            git.mkdir(parents=True)
            (git / "config").write_text(
                f'[remote "origin"]\n\turl = https://example.com/team/{project}.git\n', "utf-8"
            )
        return git.parent

    def memory(self, project: str = _NO_PROJECT) -> Memory:
        if project not in self._opened:
            memory = omni_recall.open(
                cwd=self.folder(project), environment=self.environment, clock=lambda: self.now
            )
            self._opened[project] = self._stack.enter_context(memory)
        return self._opened[project]

    def set_clock(self, time: str, days_later: int = 0) -> None:
        moment = datetime.fromisoformat(time)
        self.now = moment.replace(tzinfo=moment.tzinfo or UTC) + timedelta(days_later)

    def label(self, id: str) -> str:
        """For a row with none, such as a chunk, its own id."""
        if id not in self._labels:
            item = self.memory().get(id)
            self._labels[id] = item["metadata"].get("row", id)
            if item.get("origin") == "hook":
                label = self._said_at[datetime.fromisoformat(item["time"])]
                self._labels[id] = label if item.get("captured") else f"note of {label}"
        return self._labels[id]

    def label_now(self, label: str) -> None:
        """For what hooks store, which is known by the time of its exchange."""
        while self.now in self._said_at:
            self.now += timedelta(seconds=1)
        self._said_at[self.now] = label

    def labels(self, items: Iterable[Item]) -> list[str]:
        return [self.label(item["id"]) for item in items]

    def add_note(self, project: str, note: Note) -> None:
        """As an agent that replaces nothing: the store must see a correction for itself."""
        self.set_clock(note.created_at)
        memory = self.memory(project)
        if note.type == "profile":
            outcome = memory.sync_profile("general", note.content, scope="project")
        elif note.type == "instruction":
            outcome = memory.sync_instruction("general", note.content, scope="project")
        else:
            outcome = memory.store(note.content, note.type, merge_ids=[], scope="project")
        if outcome["status"] == "stored" and outcome["id"]:
            self._labels[outcome["id"]] = note.id

    def add_rows(self, rows: Iterable[corpora.Memory], speaker_apart: bool = False) -> None:
        """Global. `speaker_apart` moves each `Name: ` from the text into the metadata."""
        lines = []
        for id, content, source, time in rows:
            metadata = {"row": id}
            if speaker_apart:
                metadata["speaker"], content = content.split(": ", 1)
            lines.append(
                {"content": content, "source": source, "created_at": time, "metadata": metadata}
            )
        self.add_lines(lines)

    def add_lines(self, lines: Iterable[Json]) -> None:
        self.memory().import_file("\n".join(map(json.dumps, lines)).encode())


@contextmanager
def empty(server: str | None) -> Iterator[Store]:
    """`server` is the URL of a Postgres in which to make a database."""
    with ExitStack() as stack:
        url = None
        if server:
            from tests.postgres_server import new_database

            url = stack.enter_context(new_database(server))
        yield Store(Path(stack.enter_context(tempfile.TemporaryDirectory())), url, stack)


@contextmanager
def of_history(
    history: History, server: str | None, speaker_apart: bool = False
) -> Iterator[Store]:
    with empty(server) as store:
        store.set_clock(history.asked_at)
        store.add_rows(history.memories, speaker_apart)
        yield store


@contextmanager
def of_projects(
    projects: Sequence[Project],
    turns: Sequence[corpora.Memory],
    manual_folder: Path | None,
    server: str | None,
) -> Iterator[Store]:
    """Each project's notes and manual in its own scope, and the turns in view of all."""
    with empty(server) as store:
        if turns:
            store.add_rows(turns)
        notes = [(project.name, note) for project in projects for note in project.notes]
        for name, note in sorted(notes, key=lambda each: each[1].created_at):
            store.add_note(name, note)
        store.now += timedelta(days=1)
        if manual_folder:
            for project in projects:
                for page in manuals.pages(project.manual, manual_folder):
                    store.memory(project.name).batch_sync_doc(page, scope="project")
        store.now += timedelta(days=1)
        yield store
