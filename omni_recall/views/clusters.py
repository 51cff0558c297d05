"""Grouping unit vectors, and finding each one's neighbours, in time linear in their number."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from omni_recall.feedback import checkpoint
from omni_recall.vectors import Vectors

_SAMPLE = 600
_STARTS_PER_PART = 10
_FITTING = 0.15
_BLOCK = 1000
_NEIGHBOURS = 3
_RELATED = 0.4


def directions(vectors: Vectors) -> Vectors:
    """Unit rows. A zero row, such as a text that shares no word with another, stays zero."""
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    return scaled


def split(
    features: Vectors, members: Sequence[int], parts: int
) -> tuple[list[list[int]], list[int]]:
    """At most `parts` groups of these rows, largest first, and the rows that fit in none."""
    checkpoint()
    rows = np.array(members)
    points = features[rows]
    centres = _centres(points[:: 1 + len(rows) // _SAMPLE], parts)
    nearest = _nearest(points, centres)
    groups, outliers = [], []
    for part in np.unique(nearest):
        inside = nearest == part
        companions = directions(points[inside].sum(axis=0) - points[inside])
        fits = (points[inside] * companions).sum(axis=1) >= _FITTING
        groups.append(rows[inside][fits].tolist())
        outliers += rows[inside][~fits].tolist()
    return sorted(filter(None, groups), key=len, reverse=True), outliers


def _nearest(points: Vectors, centres: Vectors) -> NDArray[np.intp]:
    # Not `@`: thousands of small products stall in BLAS's threads when the cores are busy.
    closest: NDArray[np.intp] = np.vecdot(points[:, None], centres).argmax(axis=1)
    return closest


def _centres(points: Vectors, parts: int) -> Vectors:
    """Spherical k-means, seeded so that the same store gives the same map.

    It starts with too many centres and joins them, since a start with few misses small topics.
    """
    starts = np.random.default_rng(0).permutation(points)[: _STARTS_PER_PART * parts]
    sums = _group_sums(points, starts, rounds=2)
    return directions(_group_sums(points, _joined(sums, parts), rounds=6))


def _group_sums(points: Vectors, sums: Vectors, rounds: int) -> Vectors:
    for _ in range(rounds):
        nearest = _nearest(points, directions(sums))
        sums = np.stack([points[nearest == group].sum(axis=0) for group in range(len(sums))])
    return sums


def _joined(sums: Vectors, parts: int) -> Vectors:
    """A sum's length is how well its group agrees, so each join is the one that loses least."""
    products = sums @ sums.T
    barred = np.diag(np.full(len(sums), np.inf, np.float32))
    kept = list(range(len(sums)))
    while len(kept) > parts:
        squares = products.diagonal().clip(min=0)
        apart = np.add.outer(np.sqrt(squares), np.sqrt(squares))
        together = np.sqrt((np.add.outer(squares, squares) + 2 * products).clip(min=0))
        into, gone = divmod(int((apart - together + barred).argmin()), len(sums))
        sums[into] += sums[gone]
        products[into] += products[gone]
        products[:, into] += products[:, gone]
        barred[gone] = barred[:, gone] = np.inf
        kept.remove(gone)
    return sums[kept]


def neighbours(features: Vectors, order: Sequence[int]) -> dict[int, list[int]]:
    """The rows most like each row, among those near it in an order that keeps topics together."""
    found: dict[int, list[int]] = {}
    for start in range(0, len(order), _BLOCK):
        checkpoint()
        rows = np.array(order[start : start + _BLOCK])
        alike = features[rows] @ features[rows].T
        np.fill_diagonal(alike, 0)
        for _ in range(_NEIGHBOURS):
            (close,) = np.nonzero(alike.max(axis=1) >= _RELATED)
            best = alike.argmax(axis=1)[close]
            alike[close, best] = 0
            for row, other in zip(rows[close].tolist(), rows[best].tolist(), strict=True):
                found.setdefault(row, []).append(other)
    return found
