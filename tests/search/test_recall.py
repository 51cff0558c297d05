"""Recall on the shipped, model-labelled sets, through `fetch` with the real model and weights."""

import pytest

from benchmarks.corpora import OFF_TOPIC, own_sets
from benchmarks.trials import ask, loaded, mean
from omni_recall.search.scoring import WEIGHTS
from tests.conftest import ENGINES, on

MEASURES = ("recall@5", "recall@1 with no threshold", "off-topic queries that return nothing")
# Each leaves room for one or two questions, since vectors differ a little between processors.
FLOORS = {
    "coding-agent": (0.89, 0.85, 0.87),
    "everyday-facts": (0.81, 0.66, 0.75),
    "chinese-diary": (0.89, 0.77, 0.74),
    "messaging-chat": (0.71, 0.29, 0.96),
}


@on(*ENGINES)
@pytest.mark.parametrize("corpus", own_sets(), ids=lambda corpus: corpus.group)
def test_recall_and_silence_stay_above_their_floors(corpus, backend, request):
    server = request.getfixturevalue("postgres_url") if backend == "postgres" else None
    with loaded(corpus, WEIGHTS, server) as memory:
        figures = (
            mean(answer.recall(5) for answer in ask(memory, corpus.questions)),
            mean(answer.recall(1) for answer in ask(memory, corpus.questions, threshold=0)),
            mean(not answer.ids for answer in ask(memory, OFF_TOPIC)),
        )
    for measure, figure, floor in zip(MEASURES, figures, FLOORS[corpus.group], strict=True):
        assert figure >= floor, measure
