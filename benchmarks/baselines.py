"""Plain cosine search and rank fusion, on the product's own vectors and terms."""

import math
from collections import Counter

import numpy as np

from benchmarks.corpora import Corpus
from benchmarks.models import MODELS
from benchmarks.trials import Answer
from omni_recall.embeddings.embedder import embed_passages, embed_query
from omni_recall.embeddings.local import LocalEmbedder
from omni_recall.text.terms import terms

_FUSION_K = 60


def baselines(corpus: Corpus) -> dict[str, list[Answer]]:
    embedder = LocalEmbedder(MODELS)
    texts = [memory.content for memory in corpus.memories]
    passages = embed_passages(embedder, texts)
    vectors, starts = np.concatenate(passages), np.cumsum([0, *map(len, passages[:-1])])
    counts = [Counter(terms(text)) for text in texts]
    lengths = np.array([row.total() for row in counts])
    damping = 1.2 * (0.25 + 0.75 * lengths / lengths.mean())

    answers: dict[str, list[Answer]] = {"plain cosine": [], "rank fusion of cosine and BM25": []}
    for question in corpus.questions:
        cosines = np.maximum.reduceat(vectors @ embed_query(embedder, question.text), starts)
        bm25 = np.zeros(len(texts))
        for term in set(terms(question.text)):
            held = np.array([row[term] for row in counts])
            rarity = math.log((len(texts) + 1) / (np.count_nonzero(held) + 0.5))
            bm25 += rarity * held / (held + damping)
        by_cosine, by_bm25 = (
            1 / (_FUSION_K + 1 + (-x).argsort().argsort()) for x in (cosines, bm25)
        )
        for found, scores in zip(
            answers.values(), (cosines, by_cosine + by_bm25 * (bm25 > 0)), strict=True
        ):
            ids = [corpus.memories[place].id for place in np.argsort(-scores)[:10]]
            found.append(Answer(question, ids, []))
    return answers
