"""`--deep`: a cross-encoder reads the query beside each of the best rows, and reorders them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from omni_recall.embeddings.embedder import PASSAGE_BYTES
from omni_recall.embeddings.local import CrossEncoder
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


def preceding_turns(evidence: Evidence, indexes: list[int]) -> dict[str, list[str]]:
    """For each turn too short to be read alone, the ids of the two before it."""
    rows, before = evidence.rows, evidence.threads.neighbours[:, np.isin(OFFSETS, (-2, -1))]
    return {
        rows[index].id: [rows[other].id for other in before[index] if other >= 0]
        for index in indexes[:DEPTH]
        if evidence.threads.is_turn[index] and rows[index].length < _SHORT_TURN
    }


def reranked(query: str, passages: Sequence[list[str]], margins: Column, cache: Path) -> Column:
    """The same margins, given best first, reassigned in the blend's order. So `similarity` keeps
    its meaning. A passage is a row's text, after any preceding turns."""
    texts = [
        "\n".join([*(turn[-_CONTEXT_CHARACTERS:] for turn in preceding), own])
        for *preceding, own in passages[:DEPTH]
    ]
    in_budget = np.cumsum([min(PASSAGE_BYTES, len(text.encode())) for text in texts]) <= _MOST_BYTES
    in_reach = margins[:DEPTH] >= margins[0] - _FURTHEST_BEHIND
    count = np.count_nonzero(in_budget & in_reach)
    reassigned = margins.copy()
    if count > 1:
        model = _MULTILINGUAL if has_chinese(query + "".join(texts[:count])) else _ENGLISH
        blend = margins[:count] + _WEIGHT * CrossEncoder(cache, model).score(query, texts[:count])
        reassigned[np.argsort(-blend, kind="stable")] = margins[:count]
    return reassigned
