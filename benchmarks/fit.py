"""Fits the ranker's weights and the local model's calibration, and writes them into the package.

python -m benchmarks.fit DATA_FOLDER [--cache FILE]
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import corpora
from benchmarks.corpora import ALL_NOTES, OWN_SETS, Corpus, Question
from benchmarks.models import MODELS, remembered
from omni_recall.backends.engine import Changes, Filter, Put
from omni_recall.backends.sqlite.engine import SqliteEngine
from omni_recall.embeddings.embedder import embed_passages, embed_query
from omni_recall.embeddings.local import LocalEmbedder
from omni_recall.records import Record, Store
from omni_recall.search import scoring
from omni_recall.search.calibration import calibrate, measure
from omni_recall.search.context import Column
from omni_recall.search.finder import Request, gather
from omni_recall.search.indexing import index_entry
from omni_recall.search.scoring import Mode, Weights
from omni_recall.search.signals import Signals
from omni_recall.storage.kinds import with_kinds

MODES: tuple[Mode, ...] = ("hybrid", "keywords", "vectors")
# Set by design, since no set can teach them: an identifier outweighs a likeness, importance only
# breaks near ties, a turn gives back what context and its form add by chance, and "what do I…"
# asks for a note about the user, which matters only in stores larger than those sets.
FIXED = {"identifier": 5.0, "importance": 0.4, "turn": -3.5, "about the user": 2.0}
# The groups that teach the order of results, and what one of their questions counts for.
RANKING_GROUPS = {"locomo": 1.0, "locomo, a message a sentence": 0.7, "cmrc": 0.2}
RANKING_GROUPS |= dict.fromkeys(OWN_SETS, 1.0)
# In the cut, against an answer lost: an off-topic query answered, and a wrong row beside an answer
# in a small store. The first is raised for any group in which too few such queries find nothing.
OFF_TOPIC_COST, WRONG_ROW_COST, LEAST_SILENT = 0.25, 0.4, 0.82
# Losses count for more where silence comes cheaply: in conversations and in new, small stores.
LOSS_COSTS = {"locomo, no names asked": 3.0, "3 notes": 3.0, "15 notes": 2.0}
_SMALL = 20
_PENALTY, _CUT_PENALTY = 0.15, 0.01


@dataclass(frozen=True)
class Example:
    """One query's candidates."""

    group: str
    origin: str
    size: int
    signals: Signals
    chance_features: dict[str, float]
    credit: Column  # each row's share of the question's evidence
    off_topic: bool


def examples(stores: Sequence[Corpus], modes: Sequence[Mode]) -> dict[Mode, list[Example]]:
    embedder, chance = LocalEmbedder(MODELS), random.Random(0)
    found: dict[Mode, list[Example]] = {mode: [] for mode in modes}
    for corpus in stores:
        engine = SqliteEngine(None)
        vectors = embed_passages(embedder, [memory.content for memory in corpus.memories])
        records = [
            Record(
                f"m-{m.id}", m.content, datetime.fromisoformat(m.created_at), m.source, vectors=v
            )
            for m, v in zip(corpus.memories, vectors, strict=True)
        ]
        records = with_kinds([replace(record, kind_pending=True) for record in records])
        engine.commit(Changes(puts=[Put(record, index_entry(record)) for record in records]))
        off_topic = corpora.OFF_TOPIC
        if len(records) <= _SMALL:
            off_topic = chance.sample(off_topic, 8)
        for question in (*corpus.questions, *off_topic):
            for mode in modes:
                found[mode] += _example(engine, embedder, corpus, question, mode)
        engine.close()
    return found


def _example(
    engine: SqliteEngine, embedder: LocalEmbedder, corpus: Corpus, question: Question, mode: Mode
) -> Iterator[Example]:
    embed = None if mode == "keywords" else partial(embed_query, embedder)
    now = datetime.now(UTC)
    request = Request(question.text, 10, 0, now, embed, calibrate(embedder), mode == "vectors")
    if evidence := gather(engine, Filter(Store.MEMORIES), request):
        signals = evidence.signals(by_meaning=mode != "keywords")
        chance_features = evidence.chance_features()
        if mode == "vectors":
            signals = {name: signals[name] for name in ("meaning", "importance")}
        answers = np.array([row.id[2:] in question.evidence for row in evidence.rows])
        credit = answers / max(1, len(question.evidence))
        size, off_topic = len(corpus.memories), not question.evidence
        yield Example(
            corpus.group, corpus.origin, size, signals, chance_features, credit, off_topic
        )


def fit(data: Sequence[Example]) -> Weights:
    signals = _fit_order(data, list(data[0].signals))
    chance, behind = _fit_cut(data, signals)
    return Weights(signals, chance, behind)


def _fit_order(data: Sequence[Example], names: list[str]) -> dict[str, float]:
    """A softmax over each question's candidates should pick its evidence."""
    data = [each for each in data if each.group in RANKING_GROUPS and each.credit.any()]
    fixed = {name: weight for name, weight in FIXED.items() if name in names}
    free = [name for name in names if name not in fixed]
    columns = {name: np.concatenate([each.signals[name] for each in data]) for name in names}
    table = np.column_stack([columns[name] for name in free])
    offset = sum(weight * columns[name] for name, weight in fixed.items())
    wanted = np.concatenate([each.credit * RANKING_GROUPS[each.group] for each in data])
    sizes = [len(each.credit) for each in data]
    starts = np.cumsum([0, *sizes[:-1]])
    mass = np.add.reduceat(wanted, starts)

    def loss(weights: Column) -> tuple[float, Column]:
        scores = table @ weights + offset
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        odds = np.exp(scores)
        totals = np.add.reduceat(odds, starts)
        value = mass @ np.log(totals) - wanted @ scores + _PENALTY * weights @ weights
        slope = (odds * np.repeat(mass / totals, sizes) - wanted) @ table + 2 * _PENALTY * weights
        return value, slope

    best = minimize(loss, np.ones(len(free)), jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    return _named(free, best.x) | fixed


def _fit_cut(data: Sequence[Example], signals: dict[str, float]) -> tuple[dict[str, float], float]:
    """Evidence in the top ten should lie above the chance level, and wrong rows below it."""
    asked = Counter((each.group, each.off_topic) for each in data)
    rows: list[list[float]] = []
    off_topic = defaultdict(list)
    for each in data:
        scores = scoring.total({name: w * each.signals[name] for name, w in signals.items()})
        lags, top = scoring.lag(scores, each.size), np.argsort(-scores)[:10]
        cost = LOSS_COSTS.get(each.group, 1)
        cases = [(place, cost * each.credit[place]) for place in top if each.credit[place]]
        wrong = [place for place in top if not each.credit[place]]
        if each.off_topic:
            off_topic[each.group].append(len(rows))
            cases.append((wrong[0], -OFF_TOPIC_COST))
        elif wrong and each.size <= _SMALL:
            cases.append((wrong[0], -WRONG_ROW_COST))
        for place, stake in cases:
            share = stake / asked[each.group, each.off_topic]
            rows.append([share, scores[place], *each.chance_features.values(), lags[place]])
    table = np.array(rows)
    stakes, scores, features = table[:, 0], table[:, 1], table[:, 2:]

    def loss(weights: Column) -> tuple[float, Column]:
        errors = np.sign(stakes) * (features @ weights - scores)
        shrunk = np.append(0, weights[1:])  # the base is free
        value = np.abs(stakes) @ np.logaddexp(0, errors) + _CUT_PENALTY * shrunk @ shrunk
        return value, (stakes * expit(errors)) @ features + 2 * _CUT_PENALTY * shrunk

    weights = np.zeros(features.shape[1])
    # Below 0, the last weight, of the lag, would reverse the order.
    bounds = [(None, None)] * (len(weights) - 1) + [(0, None)]
    for _ in range(12):
        weights = minimize(loss, weights, jac=True, method="L-BFGS-B", bounds=bounds).x
        silent = scores < features @ weights
        for places in off_topic.values():
            stakes[places] *= 1.15 if silent[places].mean() < LEAST_SILENT else 1
    return _named(list(data[0].chance_features), weights[:-1]), round(float(weights[-1]), 2)


def _shared(one: str, other: str) -> bool:
    """Whether questions from `one` would leak into a fit that scores `other`."""
    return one == other or (one == ALL_NOTES and other in OWN_SETS)


class Folds:
    """For each origin of questions, the weights fitted on all the others."""

    def __init__(self, stores: Sequence[Corpus]) -> None:
        self.examples = examples(stores, MODES)
        self._fitted: dict[str, dict[Mode, Weights]] = {}

    def without(self, origin: str) -> dict[Mode, Weights]:
        if origin not in self._fitted:
            self._fitted[origin] = {
                mode: fit([each for each in data if not _shared(each.origin, origin)])
                for mode, data in self.examples.items()
            }
        return self._fitted[origin]


def _named(names: Sequence[str], weights: Column) -> dict[str, float]:
    return {name: w for name, w in zip(names, weights.round(2).tolist(), strict=True) if w}


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds locomo-tuning.json and cmrc-tuning.json")
    parser.add_argument("--cache", type=Path, help="a file that keeps model outputs between runs")
    return parser


def main() -> None:
    options = arguments(__doc__).parse_args()
    package = Path(scoring.__file__).parent
    with remembered(options.cache):
        (package / "local_model.json").write_text(measure(LocalEmbedder(MODELS)).to_json() + "\n")
        data = examples(corpora.everything(options.data), MODES)
    text = json.dumps({mode: asdict(fit(data[mode])) for mode in MODES}, indent=2)
    (package / "weights.json").write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
