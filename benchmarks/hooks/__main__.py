"""What the real hooks and `fetch` show, in stores that mix notes, conversations and manuals.

python -m benchmarks.hooks DATA_FOLDER [--manuals FOLDER] [--half tuning|unseen]
                           [--only TRIAL...] [--postgres] [--cache FILE] [--misses]
                           [--prompts FILE]

The manuals are Debian's: apt-get install python3.11-doc python-django-doc postgresql-doc-15 git-doc
Embedding them takes most of a first run, so give --cache. The trial `crowd` embeds 100,000
sentences, and runs only when --only names it. Tune on the tuning half alone.
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.hooks import capture_trials, coding_trials, fetch_trials, personal_trials
from benchmarks.hooks.scores import Score, Setup, print_misses, print_scores
from benchmarks.models import remembered

TRIALS: dict[str, Callable[[Setup], Iterator[Score]]] = {
    "manual": coding_trials.with_manual,
    "coding": coding_trials.without_manual,
    "corrections": coding_trials.corrections,
    "holding": coding_trials.holding,
    "chats": capture_trials.chats,
    "conversations": capture_trials.coding_conversations,
    "preferences": personal_trials.preferences,
    "ikat": personal_trials.ikat,
    "longmemeval": fetch_trials.longmemeval,
    "locomo": fetch_trials.locomo,
    "cmrc": fetch_trials.cmrc,
    "small": fetch_trials.small_sets,
    "crowd": fetch_trials.crowd,
}


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="holds locomo-tuning.json and the other sets")
    parser.add_argument("--manuals", type=Path, default=Path("/usr/share/doc"))
    parser.add_argument("--half", choices=("tuning", "unseen"), default="tuning")
    parser.add_argument(
        "--only", nargs="+", choices=TRIALS, default=[name for name in TRIALS if name != "crowd"]
    )
    parser.add_argument("--crowd", type=int, default=100_000, help="other rows in that trial")
    parser.add_argument("--prompts", type=Path, help="real coding prompts, for the trial `chats`")
    parser.add_argument("--postgres", action="store_true", help="also on a new local Postgres")
    parser.add_argument("--cache", type=Path, help="a file that keeps model outputs between runs")
    parser.add_argument("--misses", action="store_true", help="list the prompts that fail")
    given = parser.parse_args()
    if given.misses and given.half == "unseen":
        parser.error("--misses would show the unseen half. Use it with --half tuning.")
    return given


def main() -> None:
    given = options()
    with ExitStack() as stack:
        stack.enter_context(remembered(given.cache))
        servers: dict[str, str | None] = {"SQLite": None}
        if given.postgres:
            from tests.postgres_server import postgres

            servers["Postgres"] = stack.enter_context(postgres())
        scores = {}
        for engine, server in servers.items():
            setup = Setup(
                given.data, given.manuals.absolute(), given.half, server, given.crowd, given.prompts
            )
            scores[engine] = [score for name in given.only for score in TRIALS[name](setup)]
    print_scores(given.half, scores)
    if given.misses:
        print_misses(scores["SQLite"])


if __name__ == "__main__":
    main()
