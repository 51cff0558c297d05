"""Precision and recall of the extraction rules on a model-labelled set of turns.

Usage: python -m benchmarks.extraction [--errors]
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

from omni_recall.capture.extraction.find import find_memories
from omni_recall.capture.transcripts import Turn

DATA = Path(__file__).parent / "data"


@dataclass(frozen=True, slots=True)
class Outcome:
    text: str
    language: str
    label: str | None
    found: list[str]


def outcomes(name: str) -> list[Outcome]:
    results = []
    for line in (DATA / f"extraction-{name}.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        earlier = [Turn("assistant", case["after"], None, "case", "0")] if "after" in case else []
        turn = Turn(case["role"], case["text"], None, "case", "1")
        found: list[str] = [each.category for each in find_memories([turn], earlier=earlier)]
        results.append(Outcome(case["text"], case["language"], case["label"], found))
    return results


def scores(results: list[Outcome]) -> tuple[float, float, float]:
    """Precision and recall of keeping a turn, and how often a rightly kept one has its label."""
    right = [result for result in results if result.label and result.found]
    return (
        len(right) / sum(bool(result.found) for result in results),
        len(right) / sum(bool(result.label) for result in results),
        sum(result.label in result.found for result in right) / len(right),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true", help="list the tuning half's errors")
    arguments = parser.parse_args()
    print("set     language  turns  precision  recall  right category")
    for name in ("tuning", "unseen", "later"):
        results = outcomes(name)
        for language in ("both", "en", "zh"):
            part = [result for result in results if language in ("both", result.language)]
            figures = "{:9.2f}  {:6.2f}  {:14.2f}".format(*scores(part))
            print(f"{name:6}  {language:8}  {len(part):5}  {figures}")
    for result in outcomes("tuning") if arguments.errors else []:
        if result.label not in result.found and (result.label or result.found):
            print(f"{result.label} but found {result.found}: {result.text!r}")


if __name__ == "__main__":
    main()
