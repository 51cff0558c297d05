"""Asks a corpus's questions through the public `fetch`."""

import json
import math
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

import omni_recall
from benchmarks.corpora import Corpus, Question
from omni_recall import Memory
from omni_recall.search import scoring
from omni_recall.search.scoring import AllWeights


class Answer(NamedTuple):
    question: Question
    ids: list[str]
    similarities: list[float]

    def recall(self, k: int) -> float:
        return len(set(self.ids[:k]) & set(self.question.evidence)) / len(self.question.evidence)


@contextmanager
def loaded(
    corpus: Corpus, weights: AllWeights, server: str | None = None, **settings: Any
) -> Iterator[Memory]:
    """`server` is the URL of a Postgres in which to make a database."""
    with ExitStack() as stack:
        if server:
            from tests.postgres_server import new_database

            settings["url"] = stack.enter_context(new_database(server))
        home = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(patch.dict(scoring.WEIGHTS, weights))
        memory = stack.enter_context(omni_recall.open(home, environment={}, **settings))
        # The id travels in the metadata, which the ranker does not read.
        lines = (
            {"content": content, "source": source, "created_at": time, "metadata": {"row": id}}
            for id, content, source, time in corpus.memories
        )
        memory.import_file("\n".join(map(json.dumps, lines)).encode())
        yield memory


def ask(memory: Memory, questions: Sequence[Question], **options: Any) -> list[Answer]:
    answers = []
    for question in questions:
        items = memory.fetch(question.text, limit=10, **options)
        ids = [item["metadata"]["row"] for item in items]
        answers.append(Answer(question, ids, [item["similarity"] for item in items]))
    return answers


def mean(values: Iterable[float]) -> float:
    listed = list(values)
    return sum(listed) / len(listed) if listed else math.nan


def print_table(header: Sequence[str], rows: Mapping[str, Sequence[float]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for name, values in rows.items():
        cells = ("" if math.isnan(value) else f"{value:.3f}" for value in values)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
