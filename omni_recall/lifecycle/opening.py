"""Chooses what opens a conversation, from a few short reads that indexes serve."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain

from omni_recall import validation
from omni_recall.backends.engine import Filter, Read
from omni_recall.lifecycle.full_context import due_capsules
from omni_recall.lifecycle.strength import strength
from omni_recall.records import GLOBAL_SCOPE, Kind, Record, State, Store
from omni_recall.results import Context, Item, to_item
from omni_recall.search.corrections import marked
from omni_recall.search.subjects import CERTAIN
from omni_recall.showing import corrections_first, section
from omni_recall.storage.workspace import Workspace

# Rows read for each reason, from each scope. The first is about what a budget holds of short notes.
_IMPORTANT, _NEWEST, _PREFERENCES, _TURNS = 150, 30, 40, 40
_MOST_DOCUMENTS, _MAIN_FOLDERS, _LONGEST_FOLDER = 2000, 4, 60
# In importance. A faded note of 0.7 still leads a fresh one of 0.5.
_FULL_STRENGTH, _THIS_PROJECT = 0.15, 0.05
# Preferences lead until they have taken so many bytes; the rest compete as other notes do.
_LEADING_PREFERENCES, _LINE_OVERHEAD, _LONGEST_LINE = 4000, 50, 600
_MOST_HOPS = 4


def opening(workspace: Workspace, days: float | None, scopes: Sequence[str]) -> Context:
    """More than a budget holds, most wanted first."""
    workspace.uses.flush()  # strength counts them
    now = workspace.clock()
    live = Filter(Store.MEMORIES, (State.LIVE,), scopes)
    recent = replace(live, since=validation.days_before(now, days))
    notes = replace(recent, only="notes", kinds=(Kind.NOTE,))
    # An index gives an order within one scope. A project's earlier names share one read.
    project = [scope for scope in scopes if scope != GLOBAL_SCOPE]
    places = [replace(notes, scopes=[scope]) for scope in (GLOBAL_SCOPE, *project[:1])]
    earlier = [replace(notes, scopes=project[1:])] if project[1:] else []
    spoken = [replace(place, kinds=(Kind.CONVERSATION,)) for place in places]
    names, (instructions, profiles, capsules, *found) = workspace.engine.survey(
        Read(recent, _MOST_DOCUMENTS + 1),
        Read(replace(live, store=Store.INSTRUCTIONS)),
        Read(replace(live, store=Store.PROFILES)),
        Read(replace(live, only="capsules")),
        Read(replace(notes, only="used"), _NEWEST, "used"),
        *(Read(place, _IMPORTANT, "important") for place in places + earlier),
        *(Read(place, _NEWEST, "newest of kind") for place in places),
        *(Read(replace(place, only="preferences"), _PREFERENCES, "important") for place in places),
        *(Read(place, _TURNS, "newest of kind") for place in spoken),
    )
    rows = {record.id: record for record in chain(*found)}.values()
    chosen = _by_worth([row for row in rows if row.kind is Kind.NOTE], now)
    unread = any(len(records) == _IMPORTANT for records in found)
    if not unread:
        turns = [row for row in rows if row.kind is Kind.CONVERSATION]
        chosen += sorted(turns, key=lambda turn: (turn.created_at, turn.seq), reverse=True)
    wanted = instructions + profiles + due_capsules(capsules, now) + chosen
    context = _sections(_corrected(workspace, wanted, live))
    if names:
        context["documents"] = _documents_line(names)
    if unread:
        context["omitted"] = 1
    return context


def _by_worth(notes: list[Record], now: datetime) -> list[Record]:
    def worth(note: Record) -> tuple[float, datetime, int]:
        nearness = 0 if note.scope == GLOBAL_SCOPE else _THIS_PROJECT
        value = note.importance + _FULL_STRENGTH * strength(note, now) + nearness
        return value, note.created_at, note.seq

    leading, others, room = [], [], _LEADING_PREFERENCES
    for note in sorted(notes, key=worth, reverse=True):
        if note.category == "preference" and room > 0:
            leading.append(note)
            room -= _LINE_OVERHEAD + len(note.content[:_LONGEST_LINE].encode())
        else:
            others.append(note)
    return leading + others


def _corrected(workspace: Workspace, wanted: list[Record], live: Filter) -> list[Item]:
    """A correction takes the place of the note that it ends. If that is not certain the note stays
    below it, as an instruction or profile entry always does: a wrong link must not silence them."""
    known: dict[str, Record] = {}
    for _ in range(_MOST_HOPS):
        known |= {record.id: record for record in marked(workspace.engine, live, wanted)}
        missing = {row.corrected_by for row in known.values() if row.corrected_by} - known.keys()
        if not missing:
            break
        wanted = _visible(workspace, missing, live)
    shown: dict[str, Item] = {}
    for item in corrections_first(list(map(to_item, known.values()))):
        if "corrected_by" in item:
            correction = shown.get(item["corrected_by"])
            if not correction or section(correction) != section(item):
                continue
            if _is_surely_ended(known[item["id"]]):
                continue
        shown[item["id"]] = item
    return list(shown.values())


def _is_surely_ended(record: Record) -> bool:
    # A correction at the end of a chain has no link of its own from this row.
    confidence = record.links.get(record.corrected_by or "", max(record.links.values()))
    return record.store is Store.MEMORIES and confidence >= CERTAIN


def _visible(workspace: Workspace, ids: set[str], live: Filter) -> list[Record]:
    stores = filter(None, set(map(Store.of, ids)))
    reads = (Read(Filter(store, scopes=live.scopes, ids=sorted(ids))) for store in stores)
    return list(chain(*workspace.engine.read(*reads)))


def _sections(items: Iterable[Item]) -> Context:
    context = Context(ai_instructions=[], profiles=[], recent_memories=[])
    for item in items:
        context.setdefault(section(item), []).append(item)
    return context


def _documents_line(names: Sequence[str]) -> str:
    count = f"{len(names):,}" if len(names) <= _MOST_DOCUMENTS else f"Over {_MOST_DOCUMENTS:,}"
    noun = "document" if len(names) == 1 else "documents"
    folders = _main_folders(names)
    listed = [name[-_LONGEST_FOLDER:] for name, _ in folders.most_common(_MAIN_FOLDERS)]
    rest = " and elsewhere" if len(folders) > _MAIN_FOLDERS else ""
    return f"{count} synced {noun} can be searched with omni-recall, in {', '.join(listed)}{rest}."


def _main_folders(names: Sequence[str]) -> Counter[str]:
    """Sites and folders, with the deepest joined into their parents until few are left."""
    folders: Counter[tuple[str, ...]] = Counter()
    for folder, count in Counter(map(_folder, names)).items():
        folders[tuple(folder.split("/"))] += count
    while len(folders) > _MAIN_FOLDERS and (depth := max(map(len, folders))) > 1:
        joined: Counter[tuple[str, ...]] = Counter()
        for parts, count in folders.items():
            joined[parts[: depth - 1]] += count
        if len(joined) == 1 and not any(next(iter(joined))):
            break  # only the root of the file system would be left
        folders = joined
    return Counter({"/".join(parts) or "/": count for parts, count in folders.items()})


def _folder(name: str) -> str:
    """Of a URL, of PROJECT//PATH, or of a path."""
    if name.startswith(("http://", "https://")):
        return name.split("/")[2].partition("?")[0]
    path = name.replace("\\", "/").rpartition("//")[2]
    return path.rpartition("/")[0] or ("" if path.startswith("/") else "the project's root")
