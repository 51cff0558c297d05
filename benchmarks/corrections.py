"""Measures, and with --fit refits, the judgement that one note corrects another.

python -m benchmarks.corrections [--fit] [--cache FILE]

The pairs are data/corrections.txt and the tuning half of the coding projects; everyday-facts and
chinese-diary add notes that correct nothing. All are model-labelled.
Each store's figures come from weights that were fitted on the other stores.
"""

import argparse
import json
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.corpora import DATA, load
from benchmarks.hooks.coding_set import projects
from benchmarks.models import MODELS, remembered
from benchmarks.trials import mean, print_table
from omni_recall.embeddings.embedder import embed_passages
from omni_recall.embeddings.local import LOCAL_MODEL, LocalEmbedder
from omni_recall.records import DEFAULT_CATEGORY, Record
from omni_recall.search import subjects
from omni_recall.search.calibration import calibrate
from omni_recall.search.subjects import Features, Mode
from omni_recall.storage.links import NEIGHBOURS

_SIZES = (1, 5, 20, 100)  # of the store that a text arrives in
_RIDGE = 0.3
_RELATIONS = ("correction", "same-topic", "unrelated", "any other note")


class Case(NamedTuple):
    fact: str
    correction: str
    same_topic: str
    question: str


class Arrival(NamedTuple):
    text: str
    relation: str
    about: str  # the stored text that it has this relation to
    others: list[str]
    categories: Mapping[str, str] = {}  # by text


class Judged(NamedTuple):
    relation: str
    neighbours: list[Features]
    corrected: int | None  # among the neighbours


def cases() -> list[list[Case]]:
    """Those of each store."""
    blocks = (DATA / "corrections.txt").read_text("utf-8").split("\n\n")
    return [
        [Case(*line.split(" | ")) for line in block.splitlines() if not line.startswith("#")]
        for block in blocks
    ]


def arrivals() -> Iterator[list[Arrival]]:
    """Those of each store."""
    for store in cases():
        found = []
        for case in store:
            others = [other.fact for other in store if other is not case]
            found.append(Arrival(case.correction, "correction", case.fact, others))
            found.append(Arrival(case.same_topic, "same-topic", case.fact, others))
            # Without its fact, so that sounding like a correction is not enough.
            found.append(Arrival(case.correction, "unrelated", others[0], others[1:]))
        yield found
    for project in projects("tuning"):
        found, types = [], {note.content: note.type for note in project.notes}
        ended = {note.corrects for note in project.notes}
        pairs = [(n.corrects, n.content, "correction") for n in project.notes if n.corrects]
        for old, new, relation in [*pairs, *project.pairs]:
            current = [note for note in project.notes if note.id not in {old, *ended}]
            others = [note.content for note in current if note.content != new]
            about = project.note(old)
            # Writers do not always file a correction as they filed the fact.
            category = about.type if len(found) % 4 else "misfiled"
            found.append(Arrival(new, relation, about.content, others, types | {new: category}))
        plain = [note.content for note in project.notes if not note.corrects]
        yield found + _each_among_the_rest(plain, types)
    for name in ("everyday-facts", "chinese-diary"):
        (corpus,) = load(DATA / f"{name}.json", name)
        yield _each_among_the_rest([memory.content for memory in corpus.memories], {})


def _each_among_the_rest(texts: list[str], categories: Mapping[str, str]) -> list[Arrival]:
    """Most notes correct nothing."""
    return [
        Arrival(text, "any other note", texts[0], texts[1:place], categories)
        for place, text in enumerate(texts)
        if place
    ]


def judged(stores: Sequence[list[Arrival]], mode: Mode) -> Iterator[list[Judged]]:
    embedder, chance = LocalEmbedder(MODELS, LOCAL_MODEL, None, None), random.Random(0)
    calibration = calibrate(embedder) if mode == "hybrid" else None
    for store in stores:
        texts = sorted({text for each in store for text in (each.text, each.about, *each.others)})
        blank = Record("m", "", datetime.now(UTC))
        records = {
            text: replace(blank, content=text, vectors=vectors)
            for text, vectors in zip(texts, embed_passages(embedder, texts), strict=True)
        }
        found = []
        for text, relation, about, others, categories in store:
            for size in _SIZES:
                stored = [about, *chance.sample(others, min(size - 1, len(others)))]
                record, *known = (
                    replace(records[each], category=categories.get(each, DEFAULT_CATEGORY))
                    for each in (text, *stored)
                )
                near = _neighbours(record, known, mode)
                rows = subjects.compare(record, near, [False] * len(near), calibration)
                if any(subjects.mode_of(row) != mode for row in rows):
                    continue  # a text in mixed scripts, which the other weights judge
                ended = relation == "correction" and known[0] in near
                found.append(Judged(relation, rows, near.index(known[0]) if ended else None))
        yield found


def _neighbours(record: Record, stored: list[Record], mode: Mode) -> list[Record]:
    """As an engine offers them: the nearest, and those that share the most terms."""
    own = subjects.Wording(record.content).terms.keys()
    shared = [len(own & subjects.Wording(other.content).terms.keys()) for other in stored]
    chosen = {index for index in np.argsort(shared)[-NEIGHBOURS:] if shared[index]}
    if mode == "hybrid" and record.vectors is not None:
        vectors = np.array([other.vectors[0] for other in stored if other.vectors is not None])
        chosen.update(np.argsort(vectors @ record.vectors[0])[-NEIGHBOURS:])
    return [stored[index] for index in sorted(chosen)]


def fit(examples: Sequence[Judged]) -> Features:
    """Logistic regression by Newton's method."""
    rows = [row for each in examples for row in each.neighbours]
    labels = np.array(
        [n == each.corrected for each in examples for n in range(len(each.neighbours))]
    )
    inputs = np.array([[*row.values()] for row in rows], float)
    weights = np.zeros(inputs.shape[1])
    for _ in range(25):
        predicted = 1 / (1 + np.exp(-inputs @ weights))
        gradient = inputs.T @ (predicted - labels) + _RIDGE * weights
        curvature = (inputs.T * predicted * (1 - predicted)) @ inputs
        weights -= np.linalg.solve(curvature + _RIDGE * np.eye(len(weights)), gradient)
    return dict(zip(rows[0], weights.round(3).tolist(), strict=True))


def _confidence(example: Judged, weights: Features) -> float:
    """In the link to the corrected text, or for any other relation, in the likeliest link."""
    found = [subjects.confidence(row, weights) for row in example.neighbours]
    if example.relation != "correction":
        return max(found, default=0)
    return 0 if example.corrected is None else found[example.corrected]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true", help="write search/subject_weights.json")
    parser.add_argument("--cache", type=Path, help="a file that keeps model outputs between runs")
    given, fitted = parser.parse_args(), {}
    for mode in subjects.WEIGHTS:
        with remembered(given.cache):
            stores = list(judged(list(arrivals()), mode))
        scored: dict[str, list[float]] = {relation: [] for relation in _RELATIONS}
        for left_out in stores:
            weights = fit([each for store in stores if store is not left_out for each in store])
            for each in left_out:
                scored[each.relation].append(_confidence(each, weights))
        rows = {
            f"{cut}": [mean(value >= cut for value in values) for values in scored.values()]
            for cut in (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8)
        }
        print_table([f"{mode}, confidence at least", *_RELATIONS], rows)
        fitted[mode] = fit([each for store in stores for each in store])
    if given.fit:
        target = Path(subjects.__file__).with_name("subject_weights.json")
        target.write_text(json.dumps(fitted, indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main()
