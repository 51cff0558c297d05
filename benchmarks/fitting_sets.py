"""What the weights are fitted on. Of each set with two halves, only the tuning half is here."""

import json
import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import corpora
from benchmarks.captured_sets import captured_sets
from benchmarks.corpora import DATA, Corpus, Memory, Question
from benchmarks.hooks import coding_set, manuals, public_sets
from benchmarks.hooks.public_sets import History
from omni_recall.documents.reader import read_documents
from omni_recall.records import Kind

_SMALL = 20
_TIME = "2026-01-01T00:00:00Z"


def fitting_sets(folder: Path, manual_folder: Path, exchanges: bool) -> list[Corpus]:
    projects = [_project(project) for project in coding_set.projects("tuning")]
    chats = [
        _history(each, "longmemeval", Kind.CONVERSATION)
        for each in public_sets.longmemeval(folder, "tuning")
    ]
    books = [_manual(name, manual_folder) for name in manuals.MANUALS]
    books += [page for book in books for page in _few_pages(book)]
    (passages,) = corpora.cmrc(folder)
    captured = list(captured_sets(folder, projects)) if exchanges else []
    asked = [*corpora.everything(folder), *chats, *books, replace(passages, kind=Kind.DOCUMENT)]
    chance = random.Random(0)
    return [
        *(_with_off_topic(corpus, chance) for corpus in asked),
        *(c if c.prompts else _with_off_topic(c, chance) for c in captured),
        *(replace(c, prompts=True) for c in _prompted(folder, projects, chats + books, chance)),
    ]


def _prompted(
    folder: Path, projects: list[Corpus], others: list[Corpus], chance: random.Random
) -> Iterator[Corpus]:
    """Each store also comes in other sizes and company, or size would stand in for subject."""
    crowd = corpora.filler(40_000)[::20]
    for project in projects:
        yield project
        yield corpora.among(project, crowd, "coding among 2,000")
        for few in corpora.samples(project, 10, 6):
            yield replace(few, group="coding, 10 notes")
    for number, history in enumerate(public_sets.preferences(folder, "tuning")):
        yield (user := _history(history, "preferences", Kind.NOTE))
        yield corpora.among(user, projects[number % 4].memories, "preferences among coding")
    for history in public_sets.ikat(folder, "tuning"):
        yield _history(history, "ikat", Kind.NOTE)
    for corpus in corpora.own_sets():
        yield replace(_with_off_topic(corpus, chance), group=f"{corpus.group}, as prompts")
    for number, corpus in enumerate(others):
        # Nothing in a chat or a manual is what these prompts need.
        stray = [prompt._replace(evidence=[]) for prompt in projects[number % 4].questions]
        if corpus.group == "longmemeval":
            stray += [prompt._replace(evidence=[]) for prompt in projects[3 - number].questions]
        questions = corpus.questions + stray
        yield replace(corpus, group=f"{corpus.group}, as prompts", questions=questions)


def _with_off_topic(corpus: Corpus, chance: random.Random) -> Corpus:
    texts = public_sets.off_topic("tuning")
    if len(corpus.memories) <= _SMALL:
        texts = chance.sample(texts, 8)
    return replace(corpus, questions=corpus.questions + [Question(t, [], "") for t in texts])


def _project(project: coding_set.Project) -> Corpus:
    notes = [Memory(note.id, note.content, "notes", note.created_at) for note in project.notes]
    # Whatever finds an outdated note brings its correction.
    prompts = [
        Question(
            text=prompt.text,
            evidence=[each for id in prompt.evidence for each in (id, *project.ended_by(id))],
            kind=prompt.kind,
            before=" ".join(prompt.before or ()),
        )
        for prompt in project.prompts
    ]
    return Corpus("coding", project.name, notes, prompts)


def _history(history: History, group: str, kind: Kind) -> Corpus:
    questions, before = [], ""
    for request in history.requests:
        questions.append(Question(request.text, request.evidence, request.kind, before))
        before = f"{request.text} {request.reply}" if request.reply else ""
    return Corpus(group, history.name, history.memories, questions, kind, asked_at=history.asked_at)


def _manual(name: str, root: Path) -> Corpus:
    """Any chunk of the page that a question names counts as its answer."""
    folder = root / manuals.MANUALS[name].folder
    chunks = [
        Memory(f"{page}#{position}", chunk.text, page, _TIME)
        for path in manuals.pages(name, root)
        for page in [path.relative_to(folder).as_posix()]
        for document in read_documents(path)
        for position, chunk in enumerate(document.chunks)
    ]
    lines = map(json.loads, (DATA / "manual-questions.jsonl").read_text("utf-8").splitlines())
    questions = [
        Question(line["text"], [c.id for c in chunks if c.source == line["page"]], "manual")
        for line in lines
        if line["manual"] == name
    ]
    return Corpus("manual", name, chunks, questions, Kind.DOCUMENT)


def _few_pages(book: Corpus) -> Iterator[Corpus]:
    """A project's own docs are far smaller than a manual."""
    for start in range(0, len(book.questions), 3):
        questions = book.questions[start : start + 3]
        wanted = {id for question in questions for id in question.evidence}
        chunks = [chunk for chunk in book.memories if chunk.id in wanted]
        yield replace(book, group="3 pages", memories=chunks, questions=questions)
