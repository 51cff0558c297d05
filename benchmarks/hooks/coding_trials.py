"""Trials on the coding projects: the prompt hook, corrections, and what `store` holds."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.hooks import public_sets
from benchmarks.hooks.client import Session
from benchmarks.hooks.coding_set import Project, Prompt, projects
from benchmarks.hooks.scores import Score, Setup, recall
from benchmarks.hooks.store import Store, of_projects
from omni_recall import Item, Memory

_STANDING = ("profile", "instruction")


def with_manual(setup: Setup) -> Iterator[Score]:
    return _prompts(setup, "manual synced", setup.manuals)


def without_manual(setup: Setup) -> Iterator[Score]:
    return _prompts(setup, "no manual", None)


def corrections(setup: Setup) -> Iterator[Score]:
    """With no manual, which could only hide the outdated fact."""
    row, every = "outdated fact without its correction, or above it", projects(setup.half)
    with _mixed(setup, every, None) as store:
        for project in every:
            folder = store.folder(project.name)
            opening = Session(store, folder).start()
            for new in (note.id for note in project.notes if note.corrects):
                misleads = _misleads(opening, new, project.ended_by(new))
                yield Score(f"{row}: in the opening", misleads, new, [new], best=0)
            for prompt in (each for each in project.prompts if each.kind == "corrected"):
                newer = [id for id in prompt.evidence if project.ended_by(id)]
                if not newer:
                    continue
                opened = Session(store, folder)
                opened.start()
                fetched = _fetch(store.memory(project.name), project.note(newer[0]).type, prompt)
                for place, shown in {
                    "a fresh conversation": Session(store, folder).ask(prompt),
                    "a prompt after the opening": opened.ask(prompt),
                    "`fetch`": store.labels(fetched),
                }.items():
                    misleads = any(_misleads(shown, new, project.ended_by(new)) for new in newer)
                    yield Score(f"{row}: {place}", misleads, prompt.text, newer, shown, best=0)


def holding(setup: Setup) -> Iterator[Score]:
    every = projects(setup.half)
    with of_projects(every, [], None, setup.server) as store:
        for project in every:
            memory = store.memory(project.name)
            for old, new, relation in project.pairs:
                if (kind := project.note(old).type) in _STANDING:
                    continue  # `store` does not write these
                outcome = memory.store(new, kind, scope="project")
                held, offered = outcome["status"] == "held", store.labels(outcome["similar"])
                if outcome["status"] == "stored" and outcome["id"]:
                    memory.forget(outcome["id"], purge=True)
                if relation == "correction":
                    row = "`store` holds a correction, and offers the note that it ends"
                    yield Score(row, held and old in offered, new, [old], offered)
                else:
                    yield Score(f"`store` holds a text: {relation}", held, new, [], offered, best=0)


def _mixed(
    setup: Setup, every: Sequence[Project], manuals: Path | None
) -> AbstractContextManager[Store]:
    turns = public_sets.background_turns(setup.data, setup.half)
    return of_projects(every, turns, manuals, setup.server)


def _prompts(setup: Setup, name: str, manuals: Path | None) -> Iterator[Score]:
    every = projects(setup.half)
    with _mixed(setup, every, manuals) as store:
        asked = [
            (project, prompt, Session(store, store.folder(project.name)).ask(prompt))
            for project in every
            for prompt in project.prompts
        ]
        stray = {
            text: Session(store, store.folder(every[number % len(every)].name)).prompt(text)
            for number, text in enumerate(public_sets.off_topic(setup.half))
        }
    asked.sort(key=lambda each: each[1].kind)
    for project, (text, kind, wanted, _), shown in asked:
        if wanted:
            right = recall(shown, wanted) > 0
            yield Score(f"coding, {name}: a right note is shown", right)
            yield Score(f"coding, {name}: share of the right notes shown", recall(shown, wanted))
            # An outdated note beside its correction is no noise.
            fitting = {*wanted, *(old for id in wanted for old in project.ended_by(id))}
            for id in shown:
                yield Score(f"coding, {name}: share of shown lines that are right", id in fitting)
            yield Score(f"  {name}, {kind}", right, text, wanted, shown)
    for _, (text, kind, wanted, _), shown in asked:
        if not wanted:
            yield Score(f"filler and unrelated prompts that bring anything, {name}", bool(shown))
            yield Score(f"  {name}, {kind}", bool(shown), text, [], shown, best=0)
    for text, shown in stray.items():
        row = f"off-topic queries that bring anything, {name}"
        yield Score(row, bool(shown), text, [], shown, best=0)


def _fetch(memory: Memory, kind: str, prompt: Prompt) -> list[Item]:
    standing = {"profile": memory.fetch_profile, "instruction": memory.fetch_instruction}
    return standing.get(kind, memory.fetch)(prompt.text, limit=10)


def _misleads(shown: Sequence[str], new: str, ended: Sequence[str]) -> bool:
    return next((id for id in shown if id == new or id in ended), new) != new
