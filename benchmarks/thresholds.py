"""Precision and recall of `fetch` at each threshold, and the default in stores of every size.

python -m benchmarks.thresholds DATA_FOLDER [--largest 100000] [--plot FILE] [--cache FILE]
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import corpora
from benchmarks.corpora import Corpus, Question
from benchmarks.fit import Folds, arguments
from benchmarks.hooks import public_sets
from benchmarks.models import remembered
from benchmarks.trials import Answer, ask, loaded, mean, print_table

MEASURES = ("precision", "recall@10", "off-topic queries that return nothing")
NOTES = ("coding-agent", "everyday-facts", "chinese-diary")
CURVES = {"conversations": ("locomo",), "Chinese passages": ("cmrc",), "notes": NOTES}
DEFAULT = 0.5


def cut(answer: Answer, threshold: float) -> Answer:
    kept = sum(similarity >= threshold for similarity in answer.similarities)
    return Answer(answer.question, answer.ids[:kept], answer.similarities[:kept])


def measures(answers: Sequence[Answer], threshold: float) -> list[float]:
    kept = [cut(answer, threshold) for answer in answers]
    asked = [answer for answer in kept if answer.question.evidence]
    return [
        mean(mean(id in a.question.evidence for id in a.ids) for a in asked if a.ids),
        mean(answer.recall(10) for answer in asked),
        mean(not answer.ids for answer in kept if not answer.question.evidence),
    ]


def largest_store(notes: Sequence[Corpus], size: int) -> Corpus:
    together = corpora.merged(notes)
    others = corpora.filler(size - len(together.memories))
    return corpora.among(together, others, f"notes among {size:,}")


def plot(curves: dict[str, list[Answer]], file: Path) -> None:
    figure, thresholds = Figure((11, 3.4), layout="constrained"), np.linspace(0.2, 0.85, 53)
    panels = figure.subplots(1, len(curves), sharey=True)
    for panel, (name, answers) in zip(panels, curves.items(), strict=True):
        panel.plot(thresholds, [measures(answers, at) for at in thresholds], label=MEASURES)
        panel.axvline(DEFAULT, color="grey", linestyle=":")
        panel.set(title=name, xlabel="threshold", ylim=(0, 1.02))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(file, dpi=100)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument(
        "--largest", type=int, default=100_000, help="memories in the largest store"
    )
    parser.add_argument("--plot", type=Path, help="where to write the plot")
    options = parser.parse_args()
    answers: dict[str, list[Answer]] = defaultdict(list)
    with remembered(options.cache):
        everything = corpora.everything(options.data)
        folds = Folds(options)
        notes = [corpus for corpus in everything if corpus.group in NOTES]
        for number, corpus in enumerate([*everything, largest_store(notes, options.largest)]):
            # The many small stores share the off-topic queries out among them.
            off_topic = [Question(text, [], "") for text in public_sets.off_topic("unseen")]
            if len(corpus.memories) <= 20:
                off_topic = off_topic[number % 8 :: 8]
            with loaded(corpus, folds.without(corpus.origin)) as memory:
                answers[corpus.group] += ask(memory, [*corpus.questions, *off_topic], threshold=0)

    curves = {name: [a for g in groups for a in answers[g]] for name, groups in CURVES.items()}
    for name, found in curves.items():
        rows = {f"{at / 10}": measures(found, at / 10) for at in (0, 3, 4, 5, 6, 7, 8)}
        print_table([f"threshold, {name}", *MEASURES], rows)
    print_table(
        [f"store, at {DEFAULT}", *MEASURES, "recall lost to the cut"],
        {
            group: [*(at := measures(found, DEFAULT)), measures(found, 0)[1] - at[1]]
            for group, found in answers.items()
        },
    )
    if options.plot:
        plot(curves, options.plot)


if __name__ == "__main__":
    main()
