"""Trials through `fetch`: long conversations, passages, small sets, and notes in a crowd."""

from collections.abc import Iterator, Sequence

from benchmarks import corpora
from benchmarks.baselines import baselines
from benchmarks.hooks import public_sets
from benchmarks.hooks.public_sets import History
from benchmarks.hooks.scores import Score, Setup, recall
from benchmarks.hooks.store import Store, empty, of_history
from omni_recall.records import Json

_RESULTS_READ = 50  # enough, as a rule, to meet five conversations
_CHUNKS_A_DOCUMENT = 50


def longmemeval(setup: Setup) -> Iterator[Score]:
    for history in public_sets.longmemeval(setup.data, setup.half):
        with of_history(history, setup.server) as store:
            for text, wanted, _, _, sessions in history.requests:
                yield _recall(store, "LongMemEval pooled: recall@10 by turn", text, wanted, 10)
                turns = store.labels(store.memory().fetch(text, limit=_RESULTS_READ))
                first = list(dict.fromkeys(turn.partition(":")[0] for turn in turns))[:5]
                row = "LongMemEval pooled: all evidence conversations in the first five"
                yield Score(row, recall(first, sessions) == 1, text, sessions, first)


def locomo(setup: Setup) -> Iterator[Score]:
    histories = public_sets.locomo(setup.data, setup.half)
    yield from _histories(setup, "LoCoMo: recall@10", histories, 10)
    row = "LoCoMo, speaker only in metadata: recall@10"
    yield from _histories(setup, row, histories, 10, speaker_apart=True)


def cmrc(setup: Setup) -> Iterator[Score]:
    return _histories(setup, "CMRC: recall@1", public_sets.cmrc(setup.data, setup.half), 1)


def small_sets(setup: Setup) -> Iterator[Score]:
    """These have no halves."""
    for corpus in corpora.own_sets():
        with empty(setup.server) as store:
            store.add_rows(corpus.memories)
            for text, wanted, *_ in corpus.questions:
                row = f"{corpus.group}: recall@5 at threshold 0"
                yield _recall(store, row, text, wanted, 5, threshold=0)
        for answer in baselines(corpus)["plain cosine"]:
            yield Score(f"  {corpus.group}, plain cosine", answer.recall(5))


def crowd(setup: Setup) -> Iterator[Score]:
    """The same sentences as notes and as chunks, so that each is embedded once. No halves."""
    notes = corpora.merged([c for c in corpora.own_sets() if c.group != "messaging-chat"])
    others = corpora.filler(setup.crowd)
    for kind in ("chunks", "notes"):
        with empty(setup.server) as store:
            if kind == "chunks":
                store.add_lines(_chunk(number, row) for number, row in enumerate(others))
            else:
                store.add_rows(others)
            store.add_rows(notes.memories)
            row = f"notes among {setup.crowd:,} other {kind}: recall@10"
            for text, wanted, *_ in notes.questions:
                yield _recall(store, row, text, wanted, 10)


def _histories(
    setup: Setup, row: str, histories: Sequence[History], k: int, speaker_apart: bool = False
) -> Iterator[Score]:
    for history in histories:
        with of_history(history, setup.server, speaker_apart) as store:
            for request in history.requests:
                yield _recall(store, row, request.text, request.evidence, k)


def _recall(
    store: Store, row: str, text: str, wanted: Sequence[str], k: int, threshold: float = 0.5
) -> Score:
    shown = store.labels(store.memory().fetch(text, limit=10, threshold=threshold))[:k]
    return Score(row, recall(shown, wanted), text, wanted, shown)


def _chunk(number: int, row: corpora.Memory) -> Json:
    """As an export writes it."""
    document, position = divmod(number, _CHUNKS_A_DOCUMENT)
    return {
        "omni_recall": 1,
        "id": f"m-{number:016x}",
        "content": row.content,
        "source": f"{document}.md",
        "created_at": row.created_at,
        "importance": 0.5,
        "document": f"/manual/{document}.md",
        "position": position,
    }
