"""Fits the ranker's weights and the local model's calibration, and writes them into the package.

python -m benchmarks.fit DATA_FOLDER [--manuals FOLDER] [--cache FILE] [--map]

It needs the manuals that benchmarks.hooks does, and with --map, Debian's wordnet-base.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.corpora import ALL_NOTES, OWN_SETS
from benchmarks.examples import Example, Search, examples
from benchmarks.fitting_sets import fitting_sets
from benchmarks.models import MODELS, remembered
from benchmarks.query_map import fit_query_map
from omni_recall.embeddings.local import LocalEmbedder
from omni_recall.records import Kind
from omni_recall.search import scoring
from omni_recall.search.calibration import measure
from omni_recall.search.context import Column
from omni_recall.search.scoring import AllWeights, Cut, Mode, Weights

MODES: tuple[Mode, ...] = ("hybrid", "keywords", "vectors")
# Set by design, since no set can teach them: an identifier outweighs a likeness, and importance
# only breaks near ties.
FIXED = {"identifier": 5.0, "importance": 0.4}
_LEAST = {"words": 0.5}  # among short notes, coverage would take its whole weight and more
# The groups that teach the order of results, and what one of their questions counts for.
RANKING_GROUPS = {"locomo": 1.0, "locomo, a message a sentence": 0.7, "cmrc": 0.2}
RANKING_GROUPS |= dict.fromkeys(OWN_SETS, 1.0)
_ALSO_RANKING = {"longmemeval": 3.0, "coding": 1.0, "preferences": 1.0, "ikat": 0.5}
_ALSO_RANKING |= {"notes among 5,000": 0.5, "chats": 2.0}
_WORK = [
    f"{group}, as prompts"
    for group in (
        *("work", "wordy work", "one conversation", "one plain conversation"),
        *("work among other work", "work among chats", "work among 3,000"),
    )
]
_ALSO_RANKING |= dict.fromkeys(_WORK, 0.5)

# In the cut, against an answer lost: an off-topic query answered, and a wrong row beside an answer.
# The first is raised for any group in which too few such queries find nothing.
OFF_TOPIC_COST, WRONG_ROW_COST, WRONG_ROW_AT_A_PROMPT = 0.25, 0.4, 0.15
LEAST_SILENT = 0.82
LEAST_SILENT_BY_GROUP = {
    "coding": 0.8,
    # These requests lie close to the stored preferences, and iKAT's turns to facts needed later.
    "preferences": 0.66,
    "preferences among coding": 0.6,
    "ikat": 0.0,
    # Among thousands of notes, silence costs too many answers.
    "notes among 5,000": 0.75,
    "notes among 40,000": 0.68,
    "coding among 2,000": 0.7,
    # A prompt meets every kind at once, and each adds to its chance of bringing something.
    **dict.fromkeys(("longmemeval, as prompts", "manual, as prompts", "3 pages, as prompts"), 0.97),
    "chats": 0.75,
    "chats, as prompts": 0.94,
    "brief chats, as prompts": 0.87,
    "few chats, as prompts": 0.8,
    # New work in a project is near its old work, and a line too many costs less than a dead end.
    **dict.fromkeys(_WORK, 0.62),
}
# Losses count for more where silence comes cheaply, and in the stores that users live in.
LOSS_COSTS = {"locomo, no names asked": 3.0, "3 notes": 3.0, "15 notes": 2.0}
LOSS_COSTS |= {
    "coding": 4.0,
    "preferences": 3.0,
    "notes among 5,000": 2.0,
    "notes among 40,000": 3.0,
    **dict.fromkeys(_WORK, 4.0),
    "one plain conversation, as prompts": 12.0,
    **dict.fromkeys(("wordy work, as prompts", "work among 3,000, as prompts"), 12.0),
    **dict.fromkeys(("wordy work", "work among chats", "work among 3,000"), 3.0),
}
_SMALL, _ROUNDS = 20, 40
_PENALTY, _CONTEXT_PENALTY, _CUT_PENALTY = 0.15, 0.5, 0.01


class _Case(NamedTuple):
    """A row that should lie above the cut if its stake is positive, and otherwise below it."""

    stake: float
    score: float
    features: list[float]
    silence_of: int | None = None  # the number of the off-topic example that it would answer


def fit(data: Sequence[Example]) -> dict[Kind, Weights]:
    # Too few questions are asked of chunks, so they share the turns' weights for context.
    others = [each for each in data if each.kind in (Kind.CONVERSATION, Kind.DOCUMENT)]
    in_context = _fit_order(others, _CONTEXT_PENALTY, {})
    # Few questions about notes name a date, so those weights start from the turns'.
    prior = {name: in_context[name] for name in ("on date", "near date") if name in in_context}
    alone = _fit_order([each for each in data if each.kind is Kind.NOTE], _PENALTY, prior)
    # Of exchanges they are too few to teach anything, so there they are taken as they are.
    captured = [each for each in data if each.kind is Kind.CAPTURED]
    exchanges = _fit_order(captured, _PENALTY, {}, given=prior) if captured else {}
    fitted = {}
    for kind in Kind:
        if not (own := [each for each in data if each.kind is kind]):
            continue
        weights = {Kind.NOTE: alone, Kind.CAPTURED: exchanges}.get(kind, in_context)
        signals = {name: w for name, w in weights.items() if name in own[0].searches[0].signals}
        asked = _fit_cut([each for each in own if not each.prompt], signals)
        fitted[kind] = Weights(signals, asked, _fit_cut([e for e in own if e.prompt], signals))
    return fitted


def _fit_order(
    data: Sequence[Example],
    penalty: float,
    prior: dict[str, float],
    given: Mapping[str, float] = {},
) -> dict[str, float]:
    """A softmax over each question's candidates should pick its evidence. The penalty pulls each
    weight to its prior, or to 0."""
    worth = RANKING_GROUPS | _ALSO_RANKING
    data = [each for each in data if each.group in worth and each.searches[0].credit.any()]
    searches = [each.searches[0] for each in data]
    names = list(dict.fromkeys(name for search in searches for name in search.signals))
    fixed = {name: weight for name, weight in {**FIXED, **given}.items() if name in names}
    free = [name for name in names if name not in fixed]
    columns = {
        name: np.concatenate([s.signals.get(name, 0 * s.credit) for s in searches])
        for name in names
    }
    table = np.column_stack([columns[name] for name in free])
    offset = sum(weight * columns[name] for name, weight in fixed.items())
    wanted = np.concatenate([each.searches[0].credit * worth[each.group] for each in data])
    sizes = [len(search.credit) for search in searches]
    starts = np.cumsum([0, *sizes[:-1]])
    mass = np.add.reduceat(wanted, starts)
    expected = np.array([prior.get(name, 0) for name in free])

    def loss(weights: Column) -> tuple[float, Column]:
        scores = table @ weights + offset
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        odds = np.exp(scores)
        totals = np.add.reduceat(odds, starts)
        away = weights - expected
        value = mass @ np.log(totals) - wanted @ scores + penalty * away @ away
        slope = (odds * np.repeat(mass / totals, sizes) - wanted) @ table + 2 * penalty * away
        return value, slope

    bounds = [(_LEAST.get(name), None) for name in free]
    start, options = np.ones(len(free)), {"ftol": 1e-6}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return _named(free, best.x) | fixed


def scores_of(search: Search, signals: dict[str, float]) -> Column:
    return scoring.total({name: w * search.signals[name] for name, w in signals.items()})


def _cases(number: int, example: Example, signals: dict[str, float]) -> Iterator[_Case]:
    """Evidence among the results should lie above the chance level, and wrong rows below it."""
    right: dict[str, _Case] = {}
    wrong = []
    for search in example.searches:
        scores = scores_of(search, signals)
        lags = scoring.lag(scores, search.size, example.prompt)
        top = np.argsort(-scores)[: 3 if example.prompt else 10]
        cases = [
            _Case(search.credit[n], scores[n], [*search.chance_features.values(), lags[n]])
            for n in top
        ]
        for index, case in zip(top, cases, strict=True):
            id = search.ids[index]
            if case.stake and (id not in right or right[id].score < case.score):
                right[id] = case
        wrong += [case for case in cases if not case.stake][:1]
    found = sorted(right.values(), key=lambda case: -case.score)
    if found and (example.prompt or example.kind is Kind.DOCUMENT):  # one right row will do
        found = [found[0]._replace(stake=1.0), *(c._replace(stake=0.2) for c in found[1:3])]
    cost = LOSS_COSTS.get(example.group, 1)
    yield from (case._replace(stake=cost * case.stake) for case in found)
    if example.off_topic:
        yield from (case._replace(stake=-OFF_TOPIC_COST, silence_of=number) for case in wrong)
    elif wrong and (example.prompt or example.searches[0].size <= _SMALL):
        yield wrong[0]._replace(
            stake=-(WRONG_ROW_AT_A_PROMPT if example.prompt else WRONG_ROW_COST)
        )


def _fit_cut(data: Sequence[Example], signals: dict[str, float]) -> Cut:
    asked = Counter((each.group, each.off_topic) for each in data)
    rows, answering = [], defaultdict(lambda: defaultdict(list))
    for number, each in enumerate(data):
        for case in _cases(number, each, signals):
            if case.silence_of is not None:
                answering[each.group][number].append(len(rows))
            rows.append(
                [case.stake / asked[each.group, each.off_topic], case.score, *case.features]
            )
    table = np.array(rows)
    stakes, scores, features = table[:, 0], table[:, 1], table[:, 2:]

    def loss(weights: Column) -> tuple[float, Column]:
        errors = np.sign(stakes) * (features @ weights - scores)
        shrunk = np.append(0, weights[1:])  # the base is free
        value = np.abs(stakes) @ np.logaddexp(0, errors) + _CUT_PENALTY * shrunk @ shrunk
        return value, (stakes * expit(errors)) @ features + 2 * _CUT_PENALTY * shrunk

    weights = np.zeros(features.shape[1])
    # Below 0, the last weight, of the lag, would reverse the order.
    # Nor may the exchanges' chance level fall with size: a year has far more than any set.
    names = list(data[0].searches[0].chance_features)
    rising = ("store size", "large store") if data[0].kind is Kind.CAPTURED else ()
    bounds = [(0 if name in rising else None, None) for name in names] + [(0, None)]
    raised = dict.fromkeys(answering, 1.0)
    for step in range(_ROUNDS):
        weights = minimize(loss, weights, jac=True, method="L-BFGS-B", bounds=bounds).x
        below = scores < features @ weights
        for group, by_example in answering.items():
            silent = np.mean([below[places].all() for places in by_example.values()])
            shortfall = LEAST_SILENT_BY_GROUP.get(group, LEAST_SILENT) - silent
            factor = max(1 / raised[group], np.exp(3 * shortfall * (1 - step / _ROUNDS)))
            raised[group] *= factor
            stakes[[place for places in by_example.values() for place in places]] *= factor
    return Cut(_named(names, weights[:-1]), round(float(weights[-1]), 2))


def _shared(one: str, other: str) -> bool:
    """Whether questions from `one` would leak into a fit that scores `other`."""
    return one == other or (one == ALL_NOTES and other in OWN_SETS)


class Folds:
    """For each origin of questions, the weights fitted on all the others."""

    def __init__(self, options: argparse.Namespace, exchanges: bool = False) -> None:
        """The weights of exchanges are slow to fit, and only the package's own fit needs them."""
        self.examples = examples(fitting_sets(options.data, options.manuals, exchanges), MODES)
        self._fitted: dict[str, AllWeights] = {}

    def without(self, origin: str) -> AllWeights:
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
    parser.add_argument("data", type=Path, help="holds locomo-tuning.json and the other sets")
    parser.add_argument("--manuals", type=Path, default=Path("/usr/share/doc"))
    parser.add_argument("--cache", type=Path, help="a file that keeps model outputs between runs")
    return parser


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--map", action="store_true", help="fit the query map again too")
    options, package = parser.parse_args(), Path(scoring.__file__).parent
    if options.map:
        np.save(package / "query_map.npy", np.ascontiguousarray(fit_query_map(), "<f2"))
    with remembered(options.cache):
        (package / "local_model.json").write_text(measure(LocalEmbedder(MODELS)).to_json() + "\n")
        weights = Folds(options, exchanges=True).without("nothing")
    fields = {m: {kind: asdict(w) for kind, w in by_kind.items()} for m, by_kind in weights.items()}
    text = json.dumps(fields, indent=2)
    (package / "weights.json").write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
