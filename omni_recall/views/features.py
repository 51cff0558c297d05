"""Entries as short unit vectors, close together when they share a meaning or words."""

from collections.abc import Sequence

import numpy as np

from omni_recall.vectors import Vectors
from omni_recall.views.clusters import directions
from omni_recall.views.entries import Entry
from omni_recall.views.vocabulary import Vocabulary

_MEANING_DIMENSIONS = 32
_WORD_DIMENSIONS = 256
_WEIGHT_OF_WORDS = 0.7
_SAMPLE = 500


def features_of(entries: Sequence[Entry], vocabulary: Vocabulary) -> Vectors:
    """An entry without vectors is placed by its words alone."""
    return directions(np.hstack([_meanings(entries), _WEIGHT_OF_WORDS * _wordings(vocabulary)]))


def _meanings(entries: Sequence[Entry]) -> Vectors:
    """Principal components. They are centred, since a model finds all texts somewhat alike."""
    embedded = {
        row: entry.record.vectors
        for row, entry in enumerate(entries)
        if entry.record.vectors is not None and len(entry.record.vectors)
    }
    if not embedded:
        return np.zeros((len(entries), 0), np.float32)
    spread = list(embedded.values())[:: 1 + len(embedded) // _SAMPLE]
    sample = np.stack([vectors.mean(axis=0) for vectors in spread])
    centre = sample.mean(axis=0)
    axes = _main_axes(sample - centre)
    meanings = np.zeros((len(entries), len(axes)), np.float32)
    for row, vectors in embedded.items():
        meanings[row] = axes @ (vectors.mean(axis=0) - centre)
    return directions(meanings)


def _main_axes(points: Vectors) -> Vectors:
    """By subspace iteration: a full SVD finds every axis, and takes seconds on a busy machine."""
    axes = np.random.default_rng(0).permutation(points)[:_MEANING_DIMENSIONS].T
    for _ in range(4):
        axes = np.linalg.qr(points.T @ (points @ axes)).Q
    return axes.T


def _wordings(vocabulary: Vocabulary) -> Vectors:
    """TF-IDF folded into few columns, by rank, so that the commonest words never share one."""
    cells = {
        word: (
            rank % _WORD_DIMENSIONS,
            (-1) ** (rank // _WORD_DIMENSIONS) * vocabulary.rarity(word),
        )
        for rank, (word, count) in enumerate(vocabulary.frequency.most_common())
        if count > 1
    }
    wordings = np.zeros((len(vocabulary.words), _WORD_DIMENSIONS), np.float32)
    for row, words in enumerate(vocabulary.words):
        for column, weight in (cells[word] for word in words if word in cells):
            wordings[row, column] += weight
    return directions(wordings)
