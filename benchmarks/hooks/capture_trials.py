"""Hook to hook: conversations go in through `stop`, and a later prompt asks for what they held."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

from benchmarks.hooks import public_sets
from benchmarks.hooks.client import Session
from benchmarks.hooks.coding_set import Exchange
from benchmarks.hooks.conversation_set import Work, as_exchanges, real_prompts, works
from benchmarks.hooks.public_sets import History
from benchmarks.hooks.scores import Score, Setup, recall
from benchmarks.hooks.store import Store, empty


def chats(setup: Setup) -> Iterator[Score]:
    """An exchange counts for either of its turns. A note that was taken from one does not."""
    strays = real_prompts(setup.prompts) if setup.prompts else []
    for history in public_sets.longmemeval(setup.data, setup.half):
        with empty(setup.server) as store:
            exchange_of = _hold_chats(store, history)
            store.set_clock(history.asked_at)
            for text, evidence, *_ in history.requests:
                wanted = [exchange_of[turn] for turn in evidence]
                found = store.labels(store.memory().fetch(text, limit=10))
                share = sum(each in found for each in wanted) / len(wanted)
                yield Score("LongMemEval captured: recall@10", share, text, wanted, found)
                shown = Session(store, store.folder()).prompt(text)
                row = "LongMemEval captured: the prompt hook shows evidence"
                yield Score(row, recall(shown, wanted) > 0, text, wanted, shown)
                yield Score("  share of the evidence that it shows", recall(shown, wanted))
            for text in strays:
                shown = Session(store, store.folder()).prompt(text)
                row = "real coding prompts that bring something from those chats"
                yield Score(row, bool(shown), text, [], shown, best=0)


def coding_conversations(setup: Setup) -> Iterator[Score]:
    every = works(setup.half)
    with empty(setup.server) as store:
        store.add_rows(public_sets.background_turns(setup.data, setup.half))
        for work in every:
            for exchanges in work.conversations:
                store.now += timedelta(days=1)
                yield from _after_compaction(_hold(store, work.name, exchanges), work, exchanges)
        store.now += timedelta(days=1)
        scores = [score for work in every for score in _later_prompts(store, work)]
    yield from sorted(scores, key=lambda score: (score.row.startswith(" ") and score.row) or "")


def _later_prompts(store: Store, work: Work) -> Iterator[Score]:
    for text, kind, wanted, answer, outdated in work.prompts:
        session = Session(store, store.folder(work.name))
        shown = session.prompt(text)
        if not wanted:
            row = "coding conversations: unrelated prompts that bring anything"
            yield Score(row, bool(shown), text, [], shown, best=0)
            continue
        right = _holds(session.context, answer) and recall(_sources(shown), wanted) > 0
        yield Score("coding conversations: what was settled is shown", right)
        yield Score(f"  {kind}", right, text, wanted, shown)
        opened = Session(store, store.folder(work.name))
        seen, opening = opened.start(), opened.context
        seen += opened.prompt(text)
        right = _holds(opening + opened.context, answer) and recall(_sources(seen), wanted) > 0
        yield Score("coding conversations: the same, by the opening or the prompt", right)
        yield Score("coding conversations: lines shown for it", len(shown))
        found = store.labels(items := store.memory(work.name).fetch(text, limit=10))
        for item in (item for item in items if store.label(item["id"]) in wanted):
            row = "coding conversations: a right exchange is marked as outdated"
            yield Score(row, "corrected_by" in item, text, wanted, found, best=0)
        yield Score("coding conversations: `fetch` recall@10", recall(found, wanted))
        for place, labels in {"hook": shown, "`fetch`": found}.items() if outdated else ():
            first = next((each for each in _sources(labels) if each in (*wanted, *outdated)), None)
            row = f"coding conversations: an old value without the new, or above it: {place}"
            yield Score(row, first in outdated, text, wanted, labels, best=0)


def _after_compaction(
    session: Session, work: Work, exchanges: Mapping[str, Exchange]
) -> Iterator[Score]:
    session.start("compact")
    answers = {p.answer for p in work.prompts if not exchanges.keys().isdisjoint(p.evidence)}
    for answer in sorted(answers):
        row = "coding conversations: restored after a compaction"
        yield Score(row, _holds(session.context, answer), answer)


def _hold(store: Store, project: str, exchanges: Mapping[str, Exchange]) -> Session:
    session = Session(store, store.folder(project))
    for label, exchange in exchanges.items():
        store.now += timedelta(seconds=10)
        store.label_now(label)
        session.record(exchange)
        session.stop(exchange.assistant)
    return session


def _hold_chats(store: Store, history: History) -> dict[str, str]:
    """Returns the label of each turn's exchange."""
    conversations, exchange_of = as_exchanges(history.memories)
    for time, exchanges in conversations:
        store.set_clock(time)
        _hold(store, store.folder().name, exchanges)
    return exchange_of


def _sources(labels: list[str]) -> list[str]:
    return [label.removeprefix("note of ") for label in labels]


def _holds(context: str, answer: str) -> bool:
    return " ".join(answer.split()).replace("<", "&lt;") in context
