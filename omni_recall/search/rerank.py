"""`--deep`: a cross-encoder reads the query beside each of the best rows, and reorders them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from omni_recall.embeddings.embedder import PASSAGE_BYTES
from omni_recall.embeddings.local import CrossEncoder
from omni_recall.records import Kind
from omni_recall.search.context import OFFSETS, Column
from omni_recall.search.signals import Evidence
from omni_recall.text.traits import has_chinese

DEPTH = 30
_ENGLISH = "cross-encoder/ms-marco-MiniLM-L6-v2"  # half the cost of the other
_MULTILINGUAL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
_WEIGHT = 0.35  # beside the ranker's margin; on its own it finds less than the ranker
_SHORT_TURN = 8  # terms
_CONTEXT_CHARACTERS = 150  # of each preceding turn
_FURTHEST_BEHIND = 15.0
_MOST_BYTES = 12_000  # bounds the time that long passages take


def preceding_turns(evidence: Evidence, index: int) -> list[str]:
    """For a turn too short to be read alone, the ids of the two before it."""
    rows, threads = evidence.rows, evidence.threads
    if not threads or evidence.kind is not Kind.CONVERSATION or rows[index].length >= _SHORT_TURN:
        return []
    before = threads.neighbours[index, np.isin(OFFSETS, (-2, -1))]
    return [rows[other].id for other in before if other >= 0]


def order(query: str, passages: Sequence[list[str]], margins: Column, cache: Path) -> list[int]:
    """The indexes of the first few passages, in the blend's order. They are given best first, each
    a row's text after any preceding turns."""
    texts = [
        "\n".join([*(turn[-_CONTEXT_CHARACTERS:] for turn in preceding), own])
        for *preceding, own in passages[:DEPTH]
    ]
    in_budget = np.cumsum([min(PASSAGE_BYTES, len(text.encode())) for text in texts]) <= _MOST_BYTES
    in_reach = margins[:DEPTH] >= margins[0] - _FURTHEST_BEHIND
    count = np.count_nonzero(in_budget & in_reach)
    if count <= 1:
        return []
    model = _MULTILINGUAL if has_chinese(query + "".join(texts[:count])) else _ENGLISH
    blend = margins[:count] + _WEIGHT * CrossEncoder(cache, model).score(query, texts[:count])
    return list(np.argsort(-blend, kind="stable"))
