"""What a trial is given, what it yields, and how that is printed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.hooks.coding_set import Half

_QUOTED = 200


class Setup(NamedTuple):
    data: Path
    manuals: Path
    half: Half
    server: str | None  # the URL of a Postgres, or None for SQLite
    crowd: int
    prompts: Path | None  # real ones, typed to a coding agent


class Score(NamedTuple):
    """One case of one row of the table, which shows their mean."""

    row: str
    value: float
    text: str = ""  # what was asked; a case without it is never listed as a miss
    wanted: Sequence[str] = ()
    shown: Sequence[str] = ()
    best: float = 1


def recall(shown: Sequence[str], wanted: Sequence[str]) -> float:
    return len(set(shown) & set(wanted)) / len(set(wanted))


def by_row(scores: Iterable[Score]) -> dict[str, list[Score]]:
    rows = defaultdict(list)
    for score in scores:
        rows[score.row].append(score)
    return rows


def print_scores(half: Half, engines: Mapping[str, Sequence[Score]]) -> None:
    columns = [by_row(scores) for scores in engines.values()]
    print(f"| {half} half | cases | {' | '.join(engines)} |\n|{'---|' * (2 + len(engines))}")
    for row, cases in columns[0].items():
        means = (
            f"{sum(case.value for case in found) / len(found):.3f}" if found else ""
            for found in (column.get(row) for column in columns)
        )
        print(f"| {row} | {len(cases)} | {' | '.join(means)} |")


def print_misses(scores: Iterable[Score]) -> None:
    missed = (score for score in scores if score.text and score.value != score.best)
    for row, cases in by_row(missed).items():
        print(f"\n{row}")
        for case in cases:
            print(f"  {case.text[:_QUOTED]!r} wanted {list(case.wanted)}, got {list(case.shown)}")
