"""Recall through the public `fetch`, beside two baselines, and what each signal is worth.

python -m benchmarks.recall DATA_FOLDER [--deep] [--postgres] [--cache FILE]
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from benchmarks import corpora
from benchmarks.baselines import baselines
from benchmarks.corpora import Corpus
from benchmarks.fit import RANKING_GROUPS, Folds, arguments, scores_of
from benchmarks.models import remembered
from benchmarks.trials import Answer, ask, loaded, mean, print_table
from omni_recall.records import SHOWN_KINDS
from omni_recall.search import scoring

Results = dict[str, dict[str, list[Answer]]]  # by ranker, then by group


def depth(group: str) -> int:
    return 10 if group.startswith("locomo") else 1 if group == "cmrc" else 5


def trial(corpus: Corpus, folds: Folds, deep: bool, server: str | None) -> dict[str, list[Answer]]:
    answers, weights = baselines(corpus), folds.without(corpus.origin)
    for name, settings in {
        "`embeddings` back end": {"backend": "embeddings"},
        "keywords only": {"provider": "none"},
    }.items():
        with loaded(corpus, weights, None, **settings) as memory:
            answers[name] = ask(memory, corpus.questions)
    for engine, url in {"SQLite": None, **({"Postgres": server} if server else {})}.items():
        with loaded(corpus, weights, url) as memory:
            if not url:
                answers["threshold 0"] = ask(memory, corpus.questions, threshold=0)
            answers[f"**default**, {engine}"] = ask(memory, corpus.questions)
            if deep and corpus.group in ("locomo", "cmrc", *corpora.OWN_SETS):
                answers[f"**`--deep`**, {engine}"] = ask(memory, corpus.questions, deep=True)
    return answers


def print_by_kind(results: Results, group: str) -> None:
    kinds = sorted({answer.question.kind for answer in results["threshold 0"][group]})
    k = depth(group)
    rows: dict[str, Sequence[float]] = {
        ranker: [
            mean(a.recall(k) for a in answers[group] if kind in (a.question.kind, "all"))
            for kind in ("all", *kinds)
        ]
        for ranker, answers in results.items()
    }
    print_table([f"{group}, recall@{k}", "all", *kinds], rows)


def print_by_group(results: Results, groups: Sequence[str]) -> None:
    rows: dict[str, Sequence[float]] = {
        ranker: [mean(a.recall(depth(group)) for a in answers[group]) for group in groups]
        for ranker, answers in results.items()
    }
    print_table(["recall", *(f"{group} @{depth(group)}" for group in groups)], rows)


def print_ablation(folds: Folds) -> None:
    """The weighted sum alone, with no threshold, and one weight at a time set to 0."""
    rows: dict[str, Sequence[float]] = {}
    names = (name for kind in SHOWN_KINDS for name in scoring.WEIGHTS["hybrid"][kind].signals)
    for dropped in ("nothing", *dict.fromkeys(names)):
        recalls = defaultdict(list)
        for each in folds.examples["hybrid"]:
            if each.group in RANKING_GROUPS and not each.off_topic:
                weights, (search,) = folds.without(each.origin)["hybrid"][each.kind], each.searches
                kept = {name: w for name, w in weights.signals.items() if name != dropped}
                best = np.argsort(-scores_of(search, kept))[: depth(each.group)]
                recalls[each.group].append(search.credit[best].sum())
        rows[dropped] = [mean(recalls[group]) for group in RANKING_GROUPS]
    print_table(["without", *(f"{group} @{depth(group)}" for group in RANKING_GROUPS)], rows)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--deep", action="store_true", help="also with the cross-encoder")
    parser.add_argument("--postgres", action="store_true", help="also on a new local Postgres")
    options = parser.parse_args()
    with ExitStack() as stack:
        stack.enter_context(remembered(options.cache))
        server = None
        if options.postgres:
            from tests.postgres_server import postgres

            server = stack.enter_context(postgres())
        everything = corpora.everything(options.data)
        folds = Folds(options)
        tried = [corpus for corpus in everything if corpus.group in RANKING_GROUPS]
        tried += [corpora.misspelt(corpus) for corpus in tried if corpus.group == "coding-agent"]
        results: Results = defaultdict(lambda: defaultdict(list))
        for corpus in tried:
            for ranker, answers in trial(corpus, folds, options.deep, server).items():
                results[ranker][corpus.group] += answers
    print_by_group(results, list(dict.fromkeys(corpus.group for corpus in tried)))
    print_by_kind(results, "locomo")
    print_by_kind(results, "coding-agent")
    print_ablation(folds)


if __name__ == "__main__":
    main()
