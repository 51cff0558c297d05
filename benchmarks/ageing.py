"""What strength and hygiene cost in recall, on conversations aged by a year.

python -m benchmarks.ageing DATA_FOLDER
"""

import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

import omni_recall
from benchmarks import corpora
from benchmarks.corpora import Corpus
from benchmarks.trials import mean, print_table
from omni_recall.results import Item
from tests.helpers import lines


def trial(corpus: Corpus, results: dict[str, list[float]], sizes: dict[str, int]) -> None:
    now = datetime.now().astimezone()

    def measure(name: str, search: Callable[[str], list[Item]]) -> None:
        for question in corpus.questions:
            found = {item["metadata"].get("id") for item in search(question.text)}
            results[name].append(len(found & {*question.evidence}) / len(question.evidence))
        sizes[name] += len(json.dumps(memory.fetch_full_context(), ensure_ascii=False))

    with (
        tempfile.TemporaryDirectory() as home,
        omni_recall.open(home, environment={}, clock=lambda: now) as memory,
    ):
        memory.import_file(
            lines(*(m._asdict() | {"metadata": {"id": m.id}} for m in corpus.memories))
        )
        # Using a tenth of the questions' answers leaves strengths uneven, as in a real store.
        for question in corpus.questions[::10]:
            memory.fetch(question.text, limit=3)
        now += timedelta(days=365)
        # Measuring must not count as use, or nothing would be left to fade.
        memory._workspace.uses.flush()
        memory._workspace.uses.add = lambda *_: None
        measure("`fetch`", lambda query: memory.fetch(query, limit=10))
        measure("`recall`", lambda query: memory.recall(query, limit=10))
        memory.hygiene()
        measure("`fetch` after `hygiene`", lambda query: memory.fetch(query, limit=10))


def main() -> None:
    for load in (corpora.locomo, corpora.cmrc):
        results: dict[str, list[float]] = defaultdict(list)
        sizes: dict[str, int] = defaultdict(int)
        for corpus in load(Path(sys.argv[1])):
            trial(corpus, results, sizes)
        rows = {name: [mean(results[name]), sizes[name] / sizes["`fetch`"]] for name in results}
        print_table([load.__name__, "recall@10", "size of `fetch-full-context`"], rows)


if __name__ == "__main__":
    main()
