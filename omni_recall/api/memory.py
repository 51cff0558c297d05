"""The object that `omni_recall.open()` returns, and that the shell, MCP and hooks call.

Rarer methods import their modules when called, so that the common ones start sooner.
"""

import weakref
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from datetime import datetime
from functools import cached_property, wraps
from os import PathLike
from pathlib import Path
from typing import Concatenate, Self, overload

from omni_recall import scopes, validation
from omni_recall.api.catching_up import catch_up
from omni_recall.api.connections import Connections
from omni_recall.api.health import check_store
from omni_recall.backends.engine import Filter
from omni_recall.capture.pauses import Pauses
from omni_recall.config.settings import Settings, postgres_marker
from omni_recall.errors import StorageError
from omni_recall.feedback import notice
from omni_recall.files import absolute, decode, private_folder, read_bytes, write_atomically
from omni_recall.lifecycle import conversations, editing, hand_off, merging, naming, purging, recall
from omni_recall.lifecycle.full_context import full_context, within_budget
from omni_recall.lifecycle.opening import opening
from omni_recall.lifecycle.prompting import for_prompt
from omni_recall.lifecycle.strength import strength
from omni_recall.records import (
    DEFAULT_CATEGORY,
    DEFAULT_IMPORTANCE,
    DEFAULT_SOURCE,
    GLOBAL_SCOPE,
    MEMORY_TYPES,
    SEARCHABLE_STORES,
    SENSITIVE_SOURCE,
    Json,
    Origin,
    Store,
)
from omni_recall.results import (
    BackfillReport,
    BackupReport,
    Check,
    Context,
    Conversation,
    DocumentReport,
    Extraction,
    HygieneReport,
    ImportReport,
    Item,
    Outcome,
    RestoreReport,
    Statistics,
    to_item,
    to_outcome,
)
from omni_recall.storage import backlog, encrypted_rows, indexing, links
from omni_recall.storage.vectorizer import Vectorizer
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.stores import capsules, vault
from omni_recall.stores.collection import Collection, Query
from omni_recall.stores.secrets import SecretGuard
from omni_recall.stores.sensitive import SensitiveCollection
from omni_recall.stores.sync import sync
from omni_recall.validation import Labels

AnyPath = str | PathLike[str]


def operation[**Arguments, Result](
    method: Callable[Concatenate[Memory, Arguments], Result],
) -> Callable[Concatenate[Memory, Arguments], Result]:
    """Brings the store up to date first, and starts again if another writer overtakes the call."""

    @wraps(method)
    def run(self: Memory, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        def attempt() -> Result:
            self._catch_up()
            return method(self, *arguments, **options)

        result = retrying(attempt)
        links.link_in_passing(self._workspace)  # what the method wrote without its links
        return result

    return run


class Memory:
    """Safe to share between threads.

    `scope` is "global", "project" or any name, and for reads also "all". By default a write is
    global, and a read sees global and the current project.

    A write moves any credential in its text to the vault, unless `keep_text` says that it is none.
    """

    def __init__(
        self,
        workspace: Workspace,
        cwd: Path,
        origin: Origin,
        environment: Mapping[str, str],
        owns: Connections | None = None,
        remember_backend: bool = True,
    ) -> None:
        self._workspace = workspace
        self._cwd = cwd
        self._origin = origin
        self._environment = environment  # the caller's, which a resident process's own is not
        self._remember_backend = remember_backend
        self._close = weakref.finalize(self, owns.close) if owns else None

    @property
    def settings(self) -> Settings:
        return self._workspace.settings

    @cached_property
    def project(self) -> tuple[str, ...]:
        """The scopes of the git project around the working directory, if there is one."""
        return scopes.project_scopes(self._cwd, self.settings.storage.project_names)

    @property
    def keeps_conversations(self) -> bool:
        """Whether `capture` and `backfill` keep exchanges here, and not only notes."""
        return self._workspace.captures_conversations

    def close(self) -> None:
        if self._close:
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @operation
    def sync(
        self,
        content: str,
        source: str = DEFAULT_SOURCE,
        threshold: float = 0.9,
        category: str = DEFAULT_CATEGORY,
        importance: float = DEFAULT_IMPORTANCE,
        *,
        metadata: Json | None = None,
        replaces: str | None = None,
        scope: str | None = None,
        keep_text: bool = False,
    ) -> Outcome:
        """Stores a memory, unless one in its scope already says the same."""
        labels = self._labels(source, category, importance, metadata, scope)
        return self._sync(Store.MEMORIES, content, labels, threshold, replaces, keep_text)

    @operation
    def fetch(
        self,
        query: str | None = None,
        days: float | None = None,
        limit: int | None = None,
        category: str | None = None,
        threshold: float = 0.5,
        *,
        deep: bool = False,
        explain: bool = False,
        kind: str | None = None,
        scope: str | None = None,
    ) -> list[Item]:
        """The best memories for a query, or without one, the newest. `kind` keeps to one of
        "note", "conversation" and "document"."""
        where = self._where(Store.MEMORIES, scope, category, days, kind)
        return self._fetch(where, Query(query, limit, threshold, deep, explain))

    @operation
    def search(
        self,
        query: str,
        limit: int = 5,
        days: float | None = None,
        *,
        kind: str | None = None,
        scope: str | None = None,
    ) -> list[Item]:
        """As `fetch`, over profiles and instructions too."""
        where = self._where(Store.MEMORIES, scope, days=days, kind=kind)
        return self._fetch(where, Query(query, limit, with_standing=True))

    @operation
    def for_prompt(
        self,
        prompt: str,
        *,
        before: str = "",
        shown: Container[str] = (),
        said: Set[str] = frozenset(),
        fits: Callable[[list[Item]], bool] = bool,
        scope: str | None = None,
    ) -> list[Item]:
        """The few items worth adding to a prompt that was written for an agent; often none.

        `before` is the last exchange, which a short follow-up leans on. `shown` holds the ids that
        the agent has seen, and `said` those captured from this very conversation. Items are
        dropped from the end until `fits` takes them.
        """
        collection, where = Collection(self._workspace), self._where(Store.MEMORIES, scope)
        if before and not Vectorizer(self._workspace).takes_captured:
            before = ""  # it would reach the embedding service as part of a query
        items = list(map(to_item, for_prompt(collection, where, prompt, before, shown, said)))
        while items and not fits(items):
            items.pop()
        self._workspace.uses.add((item["id"] for item in items), self._workspace.clock())
        return items

    @operation
    def sync_nsfw(
        self,
        content: str,
        source: str = SENSITIVE_SOURCE,
        threshold: float = 0.9,
        category: str = DEFAULT_CATEGORY,
        importance: float = DEFAULT_IMPORTANCE,
        *,
        metadata: Json | None = None,
        replaces: str | None = None,
        scope: str | None = None,
    ) -> Outcome:
        """Stores an encrypted memory."""
        labels = self._labels(source, category, importance, metadata, scope)
        return self._sync(Store.SENSITIVE, content, labels, threshold, replaces, keep_text=True)

    @operation
    def fetch_nsfw(
        self,
        query: str | None = None,
        days: float | None = None,
        limit: int | None = None,
        category: str | None = None,
        threshold: float = 0.5,
        *,
        deep: bool = False,
        explain: bool = False,
        scope: str | None = None,
    ) -> list[Item]:
        where = self._where(Store.SENSITIVE, scope, category, days)
        return self._fetch(where, Query(query, limit, threshold, deep, explain))

    @operation
    def sync_profile(
        self,
        category: str,
        content: str,
        threshold: float = 0.9,
        *,
        replaces: str | None = None,
        scope: str | None = None,
        keep_text: bool = False,
    ) -> Outcome:
        labels = self._labels(None, category, DEFAULT_IMPORTANCE, None, scope)
        return self._sync(Store.PROFILES, content, labels, threshold, replaces, keep_text)

    @operation
    def sync_instruction(
        self,
        category: str,
        content: str,
        threshold: float = 0.9,
        *,
        replaces: str | None = None,
        scope: str | None = None,
        keep_text: bool = False,
    ) -> Outcome:
        labels = self._labels(None, category, DEFAULT_IMPORTANCE, None, scope)
        return self._sync(Store.INSTRUCTIONS, content, labels, threshold, replaces, keep_text)

    @operation
    def fetch_profile(
        self,
        query: str | None = None,
        category: str | None = None,
        threshold: float = 0.5,
        limit: int | None = None,
        *,
        scope: str | None = None,
    ) -> list[Item]:
        return self._fetch(
            self._where(Store.PROFILES, scope, category), Query(query, limit, threshold)
        )

    @operation
    def fetch_instruction(
        self,
        query: str | None = None,
        category: str | None = None,
        threshold: float = 0.5,
        limit: int | None = None,
        *,
        scope: str | None = None,
    ) -> list[Item]:
        return self._fetch(
            self._where(Store.INSTRUCTIONS, scope, category), Query(query, limit, threshold)
        )

    @operation
    def sync_vault(self, key: str, value: str) -> Outcome:
        self._to_write(None)
        return to_outcome(vault.sync_vault(self._workspace, key, value, self._origin))

    @operation
    def fetch_vault(self, key: str) -> str:
        return vault.fetch_vault(self._workspace, key)

    @operation
    def vault_keys(self) -> list[str]:
        return vault.vault_keys(self._workspace)

    @operation
    def vault_values(self) -> dict[str, str]:
        return vault.vault_values(self._workspace)

    @operation
    def fetch_full_context(
        self,
        days: float | None = None,
        limit: int | None = None,
        sensitive: bool = False,
        *,
        budget: int | None = None,
        scope: str | None = None,
    ) -> Context:
        """All instructions, all profiles, then recent memories. `budget` is in JSON characters."""
        context = full_context(self._workspace, days, limit, sensitive, self._to_read(scope))
        return context if budget is None else within_budget(context, budget)

    @operation
    def opening_context(self, days: float | None = None) -> Context:
        """What should open a conversation in this project, most wanted first: instructions and
        profiles, then preferences, notes by importance and strength, and the newest turns."""
        return opening(self._workspace, days, (GLOBAL_SCOPE, *self.project))

    @operation
    def last_conversation(self) -> list[Item]:
        """The exchanges with which this project's latest conversation ended, newest first."""
        return list(map(to_item, hand_off.last_exchanges(self._workspace, self.project)))

    @operation
    def settled_in(self, ids: Sequence[str]) -> list[Item]:
        """Of the ids that `capture` gave for one conversation, the notes and exchanges that
        settled something, most wanted first."""
        return list(map(to_item, hand_off.settled(self._workspace, ids)))

    @operation
    def batch_sync_doc(
        self,
        target: AnyPath,
        tag: str | None = None,
        threshold: float = 0.9,
        cookie: str | None = None,
        category: str = DEFAULT_CATEGORY,
        importance: float = DEFAULT_IMPORTANCE,
        *,
        encoding: str | None = None,
        within: AnyPath | None = None,
        scope: str | None = None,
        keep_text: bool = False,
    ) -> DocumentReport:
        """Syncs a file, a folder or a URL. `within` refuses any path outside that folder."""
        from omni_recall.documents.reader import ReadOptions, is_url
        from omni_recall.stores.documents.syncing import sync_documents

        if cookie and cookie.startswith(Store.VAULT.prefix):
            cookie = vault.fetch_vault(self._workspace, cookie)
        options = ReadOptions(
            cookie=cookie,
            encoding=encoding,
            within=None if within is None else self._path(within),
            keep_text=keep_text and self._origin is not Origin.MCP,
            environment=self._environment,
        )
        return sync_documents(
            self._workspace,
            target if isinstance(target, str) and is_url(target) else self._path(target),
            self._labels(tag, category, importance, None, scope),
            validation.fraction(threshold, "threshold"),
            options,
            self._cwd,
        )

    @overload
    def get(self, id: str, *, scope: str | None = "all") -> Item: ...

    @overload
    def get(self, id: str, around: int, *, scope: str | None = "all") -> list[Item]: ...

    def get(
        self, id: str, around: int | None = None, *, scope: str | None = "all"
    ) -> Item | list[Item]:
        """One row, a whole exchange, or for a document's entry, the whole document.

        `around` gives a list in order, with up to so many exchanges, turns or chunks on each side.
        """
        items = self._get(id, around, scope)
        return items[0] if around is None else items

    @operation
    def _get(self, id: str, around: int | None, scope: str | None) -> list[Item]:
        return list(map(to_item, editing.get(self._workspace, id, around, self._to_read(scope))))

    @operation
    def conversations(
        self, days: float | None = None, limit: int | None = None, *, scope: str | None = None
    ) -> list[Conversation]:
        """The captured conversations, latest first."""
        return conversations.listing(self._workspace, self._to_read(scope), days, limit)

    @operation
    def update(
        self,
        id: str,
        content: str | None = None,
        *,
        title: str | None = None,
        keywords: Sequence[str] | None = None,
        keep_text: bool = False,
    ) -> Outcome:
        """Rewords a row. The earlier wording stays in its history."""
        guard = self._guard(keep_text)
        record = editing.update(self._workspace, id, guard, content, title, keywords)
        return Outcome(status="stored", id=record.id, similar=[])

    @operation
    def history(self, id: str) -> list[Item]:
        """The row as it is, its earlier wordings from the latest back, then what it replaced."""
        return list(map(to_item, editing.history(self._workspace, id)))

    @operation
    def forget(
        self, *ids: AnyPath, purge: bool = False, document: bool = False, conversation: bool = False
    ) -> list[str]:
        """Hides rows, or with `purge` erases them. `document` takes a chunk's whole document, and
        `conversation` the whole conversation of an exchange or a note.

        A document's entry stands for the document, and a path or URL for all those under it.
        A conversation also answers to its name, its session id and its transcript's path.
        """
        from omni_recall.capture import forgetting

        files = forgetting.transcripts_among(map(self._path, ids if conversation else ()))
        rows, whole = naming.resolve(self._workspace, ids, self._cwd, conversation, purge, files)
        said = forgetting.said_so_far(self._workspace, whole, files)
        if purge:
            gone = purging.purge(self._workspace, rows, document, whole)
        else:
            gone = editing.forget(self._workspace, rows, document, self._origin, whole)
        barred = forgetting.bar(self._workspace, said, lasting=purge)
        return gone or (whole if barred else [])

    @operation
    def recover(
        self, *ids: AnyPath, document: bool = False, conversation: bool = False
    ) -> list[str]:
        from omni_recall.capture import forgetting

        files = forgetting.transcripts_among(map(self._path, ids if conversation else ()))
        rows, whole = naming.resolve(self._workspace, ids, self._cwd, conversation, False, files)
        back = editing.recover(self._workspace, rows, document, whole)
        said = forgetting.said_so_far(self._workspace, whole, files)
        lifted = forgetting.lift(self._workspace, said)
        return back or (whole if lifted else [])

    @operation
    def recoverable(self, limit: int | None = None, *, scope: str | None = None) -> list[Item]:
        return list(map(to_item, editing.recoverable(self._workspace, self._to_read(scope), limit)))

    @operation
    def store(
        self,
        content: str,
        type: str,
        *,
        keywords: Sequence[str] = (),
        emotion: float | None = None,
        title: str | None = None,
        importance: float = DEFAULT_IMPORTANCE,
        merge_ids: Sequence[str] | None = None,
        scope: str | None = None,
        keep_text: bool = False,
    ) -> Outcome:
        """Held, and not stored, when similar memories exist and `merge_ids` is None."""
        collection = Collection(self._workspace)
        labels = self._labels(DEFAULT_SOURCE, type.lower(), importance, None, scope)
        record = merging.described(collection, content, labels, keywords, emotion, title)
        seen = self._to_read(scope or "global")
        return to_outcome(
            merging.store(collection, record, merge_ids, seen, self._guard(keep_text))
        )

    @operation
    def recall(
        self,
        query: str,
        limit: int = 3,
        type: str | None = None,
        *,
        expand: bool = False,
        deep: bool = False,
        kind: str | None = None,
        scope: str | None = None,
    ) -> list[Item]:
        """The best few memories, profiles and instructions, with strength ordering equals.
        `expand` adds associations."""
        wanted = Query(query, limit, self.settings.recall_threshold, deep, with_standing=True)
        where, now = self._where(Store.MEMORIES, scope, type, kind=kind), self._workspace.clock()
        if type and type.lower() in MEMORY_TYPES:  # `store` takes these in any case
            where = replace(where, categories=(type, type.lower()))
        hits = recall.recall(Collection(self._workspace), where, wanted, expand)
        return [{**to_item(hit), "strength": round(strength(hit.record, now), 3)} for hit in hits]

    @operation
    def cluster(self, id: str, threshold: float = 0.68) -> list[Item]:
        """What `merge` would replace: this memory, and those like it."""
        return list(map(to_item, merging.cluster(Collection(self._workspace), id, threshold)))

    @operation
    def merge(
        self,
        id: str,
        content: str,
        threshold: float = 0.68,
        *,
        only: Sequence[str] | None = None,
        keep_text: bool = False,
    ) -> Outcome:
        """Replaces the cluster, recoverably. `similar` lists what was replaced."""
        collection = Collection(self._workspace)
        members = merging.cluster(collection, id, threshold)
        return to_outcome(merging.merge(collection, members, content, only, self._guard(keep_text)))

    @operation
    def lock_capsule(
        self,
        content: str | None = None,
        until: str | datetime | None = None,
        *,
        id: str | None = None,
        scope: str | None = None,
        keep_text: bool = False,
    ) -> Item:
        place, guard = self._to_write(scope), self._guard(keep_text)
        return to_item(capsules.lock(self._workspace, content, id, until, place, guard))

    @operation
    def capsules(self, *, scope: str | None = None) -> list[Item]:
        return list(map(to_item, capsules.capsules(self._workspace, self._to_read(scope))))

    @operation
    def unseal_capsule(self, id: str, *, force: bool = False) -> Item:
        return to_item(capsules.unseal(self._workspace, id, force))

    @operation
    def import_file(
        self,
        file: AnyPath | bytes,
        *,
        encoding: str | None = None,
        scope: str | None = None,
        keep_text: bool = False,
    ) -> ImportReport:
        """JSON Lines, a JSON array or a yishi export: a path, or the file's bytes."""
        from omni_recall.transfer.importing import LARGEST_IMPORT, import_text
        from omni_recall.transfer.lines import LineReader

        if isinstance(file, bytes):
            name, text = "stdin", decode(file, "stdin", encoding)
        else:
            name = str(file)
            text = decode(read_bytes(self._path(file), LARGEST_IMPORT), name, encoding)
        reader = LineReader(self._workspace.clock(), self._to_write(scope), self.project)
        return import_text(self._workspace, text, name, reader, keep_text)

    @operation
    def export(self, format: str = "jsonl") -> Iterator[str]:
        """The whole store, every scope, in pieces to be joined."""
        from omni_recall.transfer.exporting import export

        return export(self._workspace, format)

    def export_file(self, file: AnyPath, format: str = "jsonl") -> Path:
        return self._write_file(file, self.export(format))

    @operation
    def backup(self, file: AnyPath | None = None) -> BackupReport:
        """Writes the whole store as one SQLite file, by default into the data folder."""
        from omni_recall.transfer.backup import backup

        return backup(self._workspace, self._path(file) if file else None)

    def restore(self, file: AnyPath) -> RestoreReport:
        """Replaces the whole store with a backup, after making a backup of what it holds."""
        from omni_recall.transfer.backup import restore

        return restore(self._workspace, self._path(file))

    @operation
    def extract(
        self,
        transcript: AnyPath | bytes,
        *,
        verbatim: bool = False,
        dry_run: bool = False,
        encoding: str | None = None,
        scope: str | None = None,
        follows: str | None = None,
    ) -> Extraction:
        """From a transcript's path, or from the bytes of a transcript or of one turn.

        Bytes that continue a conversation name it in `follows`, by its transcript's full path or
        any fixed name, so that "off the record" and "forget that" reach across calls.
        """
        from omni_recall.capture.run import Options, extract

        source = transcript if isinstance(transcript, bytes) else self._path(transcript)
        options = Options(self._to_write(scope), self._origin, verbatim, dry_run, encoding, follows)
        return extract(self._workspace, source, options)

    @operation
    def capture(
        self, transcript: AnyPath | bytes, *, scope: str | None = None, follows: str | None = None
    ) -> list[str]:
        """As the stop hook does: keeps each new exchange, unless the project is paused, and
        extracts its notes. Returns the ids of both. `follows` is as for `extract`."""
        from omni_recall.capture.run import Options, capture

        source = transcript if isinstance(transcript, bytes) else self._path(transcript)
        place = self._to_write(scope)
        options = Options(place, self._origin, False, False, None, follows)
        paused = self._pauses(place).is_paused()
        options = replace(options, exchanges=True, live=True, paused=paused, project=self.project)
        report, exchanges = capture(self._workspace, source, options)
        return [*exchanges, *(item["id"] for item in report["memories"])]

    @operation
    def backfill(
        self,
        source: AnyPath | None = None,
        *,
        since: datetime | str | None = None,
        dry_run: bool = False,
        scope: str | None = None,
    ) -> BackfillReport:
        """Captures past conversations, each into the project where it happened.

        `source` is "claude-code" or "codex" (both by default), or a transcript, an export or a
        folder of them. `scope` is for those that name no folder, or one that is gone.
        """
        from omni_recall.capture.backfill.run import Backfill

        start = None if since is None else validation.moment(since, "since")
        fallback = self._to_write(scope)
        run = Backfill(self._workspace, start, dry_run, fallback if scope else None)
        return run.run(source, self._environment, self._cwd)

    def pause(self) -> bool:
        """Turns the hooks off for this project. Returns whether they were on."""
        return self._pauses(*scopes.worktree_scopes(self._cwd)).pause(self._workspace.clock())

    def resume(self) -> bool:
        """Returns whether the hooks were off. What was said meanwhile is never kept."""
        return self._pauses(*scopes.worktree_scopes(self._cwd)).resume(self._workspace.clock())

    def is_paused(self) -> bool:
        return self._pauses().is_paused()

    @operation
    def hygiene(self, *, dry_run: bool = False) -> HygieneReport:
        from omni_recall.lifecycle.hygiene import hygiene

        rules = replace(self.settings.hygiene, compact=True, archive=True)
        return hygiene(self._workspace, rules, dry_run)

    @operation
    def stats(self, *, scope: str | None = "all") -> Statistics:
        from omni_recall.lifecycle.statistics import statistics

        return statistics(self._workspace, self._to_read(scope))

    @operation
    def viz(
        self, view: str = "panorama", output: AnyPath | None = None, *, scope: str | None = None
    ) -> Path:
        """Writes one offline HTML page, by default into the data folder."""
        from omni_recall.views.pages import render

        workspace, now = self._workspace, self._workspace.clock()
        workspace.uses.flush()
        records = [
            record
            for store in SEARCHABLE_STORES
            for record in workspace.scan(
                self._where(store, scope).listed(), vectors=view == "mindmap"
            )
        ]
        page = render(view, records, {record.id: strength(record, now) for record in records}, now)
        return self._write_file(output or self.settings.storage.default_views[view], [page])

    def init(self) -> dict[str, str | int | None]:
        """Sets the database up, or upgrades it in place."""
        self._workspace.engine = self._workspace.source
        indexed, encrypted = indexing.initialize(self._workspace)
        self._note_database_in_use()
        engine = self._workspace.engine
        space = engine.facts().vector_space
        model = str(space) if space else None
        return {
            "location": engine.location,
            "model": model,
            "indexed": indexed,
            "resealed": encrypted,
        }

    def check(self) -> list[Check]:
        """What `doctor` finds of the folders, database, model and key."""
        return list(check_store(self._workspace))

    @operation
    def reembed(self) -> dict[str, str | int]:
        """Moves the store to the configured model. Interrupted, it resumes where it stopped."""
        space, embedded = backlog.reembed(self._workspace)
        report: dict[str, str | int] = {"model": str(space), "embedded": embedded}
        if left_out := backlog.count_withheld(self._workspace):
            report["left_out"] = left_out
        return report

    @operation
    def reindex(self) -> int:
        """Builds the keyword index again from the rows' text. Returns how many rows it did."""
        return indexing.reindex(self._workspace)

    @operation
    def rotate_key(self, passphrase: str | None = None) -> int:
        """Re-encrypts every row under a new passphrase, or a new key in the key file."""
        return encrypted_rows.rotate_key(self._workspace, passphrase)

    def _catch_up(self) -> None:
        catch_up(self._workspace)
        self._note_database_in_use()
        links.link_in_passing(self._workspace)

    def _note_database_in_use(self) -> None:
        if self.settings.storage.url and self._remember_backend:
            marker = postgres_marker(self.settings.config_folder)
            try:
                if not marker.exists():
                    private_folder(marker.parent)
                    write_atomically(marker, f"{self._workspace.engine.location}\n")
            except OSError as error:
                notice(f"Cannot note in {marker.parent} that Postgres is in use: {error.strerror}.")

    def _where(
        self,
        store: Store,
        scope: str | None,
        category: str | None = None,
        days: float | None = None,
        kind: str | None = None,
    ) -> Filter:
        return Filter(
            store,
            kinds=None if kind is None else validation.kinds(kind),
            scopes=self._to_read(scope),
            categories=(validation.label(category, "category"),) if category else None,
            since=validation.days_before(self._workspace.clock(), days),
        )

    def _to_read(self, scope: str | None) -> tuple[str, ...] | None:
        return scopes.to_read(scope, self.project)

    def _to_write(self, scope: str | None) -> str:
        if not self.settings.storage.persistent:
            notice("The memory back end keeps nothing on disk: this lasts as long as its process.")
        return scopes.to_write(scope, self.project if scope == "project" else ())

    def _pauses(self, *other_scopes: str) -> Pauses:
        return Pauses(self.settings.storage.data_folder, (*self.project, *other_scopes))

    def _path(self, path: AnyPath) -> Path:
        return absolute(path, self._cwd)

    def _write_file(self, path: AnyPath, parts: Iterable[str]) -> Path:
        """Owner-only, and whole or not at all."""
        target = self._path(path)
        try:
            if target.exists() and not target.is_file():
                raise StorageError(f"{target} is not a regular file. Name another.")
            private_folder(target.parent)
            write_atomically(target, parts)
        except OSError as error:
            raise StorageError(f"Cannot write {target}: {error.strerror}.") from None
        return target

    def _labels(
        self,
        source: str | None,
        category: str,
        importance: float,
        metadata: Json | None,
        scope: str | None,
    ) -> Labels:
        return Labels(source, category, importance, metadata, self._to_write(scope), self._origin)

    def _guard(self, keep_text: bool) -> SecretGuard:
        return SecretGuard(self._workspace, self._origin, keep_text)

    def _collection(self, store: Store) -> Collection:
        kind = SensitiveCollection if store is Store.SENSITIVE else Collection
        return kind(self._workspace)

    def _sync(
        self,
        store: Store,
        content: str,
        labels: Labels,
        threshold: float,
        replaces: str | None,
        keep_text: bool,
    ) -> Outcome:
        record = labels.record(store.new_id(), content, self._workspace.clock())
        record = replace(record, kind_pending=True)
        guard = self._guard(keep_text)
        return to_outcome(sync(self._collection(store), record, threshold, guard, replaces))

    def _fetch(self, where: Filter, query: Query) -> list[Item]:
        return [to_item(found) for found in self._collection(where.store).fetch(where, query)]
