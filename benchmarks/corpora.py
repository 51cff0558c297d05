"""Labelled stores and questions for the ranking benchmarks, and variants made from them."""

import json
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.filler import docstring_sentences
from benchmarks.models import MODELS
from omni_recall.embeddings.local import CrossEncoder
from omni_recall.records import Kind

DATA = Path(__file__).parent / "data"
OWN_SETS = ("coding-agent", "everyday-facts", "chinese-diary", "messaging-chat")
ALL_NOTES = "all notes"


class Memory(NamedTuple):
    id: str
    content: str
    source: str
    created_at: str


class Question(NamedTuple):
    text: str
    evidence: list[str]
    kind: str
    before: str = ""  # the exchange before a prompt


OFF_TOPIC = [
    Question(text, [], "off-topic")
    for text in (DATA / "off-topic-queries.txt").read_text("utf-8").splitlines()
]


@dataclass(frozen=True)
class Corpus:
    group: str  # corpora of one group are reported together
    origin: str  # what its questions come from; the fit that scores it leaves this out
    memories: list[Memory]
    questions: list[Question]
    kind: Kind = Kind.NOTE
    prompts: bool = False  # its questions are put to the agent, and not to the store
    asked_at: str | None = None


def load(path: Path, group: str, kind: Kind = Kind.NOTE) -> list[Corpus]:
    return [
        Corpus(
            group,
            corpus["name"],
            [Memory(**memory) for memory in corpus["memories"]],
            [Question(**question) for question in corpus["questions"]],
            kind,
        )
        for corpus in json.loads(path.read_text("utf-8"))
    ]


def locomo(folder: Path) -> list[Corpus]:
    return load(folder / "locomo-tuning.json", "locomo", Kind.CONVERSATION)


def cmrc(folder: Path) -> list[Corpus]:
    return load(folder / "cmrc-tuning.json", "cmrc")


def own_sets() -> list[Corpus]:
    kinds = dict.fromkeys(OWN_SETS, Kind.NOTE) | {"messaging-chat": Kind.CONVERSATION}
    return [
        corpus for name in OWN_SETS for corpus in load(DATA / f"{name}.json", name, kinds[name])
    ]


def scattered(conversation: Corpus) -> Corpus:
    """Each sentence as a message of its own, as in a messaging app. A cross-encoder picks the
    sentence of each evidence turn that counts as the answer."""
    pieces: dict[str, list[Memory]] = {}
    for turn in conversation.memories:
        speaker, said = turn.content.split(": ", 1)
        pieces[turn.id] = [
            turn._replace(id=f"{turn.id}.{number}", content=f"{speaker}: {sentence}")
            for number, sentence in enumerate(re.split(r"(?<=[.!?])\s+", said.strip()))
        ]
    judge = CrossEncoder(MODELS, "cross-encoder/ms-marco-MiniLM-L6-v2")

    def answer(question: str, turn: str) -> str:
        scores = judge.score(question, [piece.content for piece in pieces[turn]])
        return pieces[turn][scores.argmax()].id

    questions = [
        question._replace(evidence=[answer(question.text, turn) for turn in question.evidence])
        for question in conversation.questions
    ]
    memories = [piece for turn in pieces.values() for piece in turn]
    return replace(
        conversation, group="locomo, a message a sentence", memories=memories, questions=questions
    )


def unnamed(conversation: Corpus) -> Corpus:
    """The questions with "they" for the speakers' names, as an agent's questions often are."""
    names = "|".join({turn.content.split(":")[0] for turn in conversation.memories})
    questions = [
        question._replace(
            text=re.sub(
                rf"\b(?:{names})(?: and (?:{names}))?\b('s)?",
                lambda name: "their" if name[1] else "they",
                question.text,
            )
        )
        for question in conversation.questions
    ]
    return replace(conversation, group="locomo, no names asked", questions=questions)


def samples(corpus: Corpus, size: int, count: int) -> Iterator[Corpus]:
    """Small stores, each with the questions that it can answer."""
    chance = random.Random(size)
    for _ in range(count):
        memories = chance.sample(corpus.memories, size)
        held = {memory.id for memory in memories}
        questions = [q for q in corpus.questions if held.issuperset(q.evidence)]
        yield replace(corpus, group=f"{size} notes", memories=memories, questions=questions)


def among(corpus: Corpus, others: Sequence[Memory], group: str) -> Corpus:
    padding = [memory._replace(id=f"other {memory.id}") for memory in others]
    return replace(corpus, group=group, memories=padding + corpus.memories)


def merged(sets: Sequence[Corpus]) -> Corpus:
    memories = [m._replace(id=each.origin + m.id) for each in sets for m in each.memories]
    questions = [
        question._replace(evidence=[each.origin + id for id in question.evidence])
        for each in sets
        for question in each.questions
    ]
    return Corpus("notes", ALL_NOTES, memories, questions)


def filler(count: int) -> list[Memory]:
    return [
        Memory(str(number), text, "notes", "2024-06-01T00:00:00Z")
        for number, text in enumerate(docstring_sentences(count))
    ]


def misspelt(corpus: Corpus) -> Corpus:
    """The longest word of each question with a letter dropped, doubled or swapped."""
    chance, questions = random.Random(0), []
    for question in corpus.questions:
        if word := max(re.findall(r"\b[A-Za-z][a-z]{5,}\b", question.text), key=len, default=""):
            at = chance.randrange(2, len(word) - 1)
            slip = chance.choice(
                [word[at + 1], word[at] * 2 + word[at + 1], word[at + 1] + word[at]]
            )
            typed = word[:at] + slip + word[at + 2 :]
            questions.append(question._replace(text=question.text.replace(word, typed)))
    return replace(corpus, group=f"{corpus.group}, with a typo", questions=questions)


def everything(folder: Path) -> list[Corpus]:
    """Stores with questions, of every size."""
    conversations, own = locomo(folder), own_sets()
    notes = [corpus for corpus in own if corpus.group != "messaging-chat"]
    facts = next(corpus for corpus in own if corpus.group == "everyday-facts")
    crowd = filler(40_000)
    return [
        *conversations,
        *map(scattered, conversations),
        *cmrc(folder),
        *own,
        *map(unnamed, conversations),
        *(small for corpus in notes for small in samples(corpus, 3, 40)),
        *(small for corpus in notes for small in samples(corpus, 15, 10)),
        *(among(few, crowd[::80], "6 notes among 500") for few in samples(facts, 6, 10)),
        *(among(corpus, crowd[::8], "notes among 5,000") for corpus in notes),
        among(merged(notes), crowd, "notes among 40,000"),
    ]
