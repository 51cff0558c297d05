"""The prompt hook on personal facts. There is no opening, which would show so few all at once."""

from collections.abc import Iterator

from benchmarks.hooks import public_sets
from benchmarks.hooks.client import Session
from benchmarks.hooks.coding_set import Exchange
from benchmarks.hooks.scores import Score, Setup, recall
from benchmarks.hooks.store import of_history


def preferences(setup: Setup) -> Iterator[Score]:
    for history in public_sets.preferences(setup.data, setup.half):
        with of_history(history, setup.server) as store:
            for text, wanted, *_ in history.requests:
                shown = Session(store, store.folder()).prompt(text)
                if wanted:
                    yield Score("preferences shown", recall(shown, wanted), text, wanted, shown)
                else:
                    row = "preferences: other requests that bring something"
                    yield Score(row, bool(shown), text, [], shown, best=0)


def ikat(setup: Setup) -> Iterator[Score]:
    for history in public_sets.ikat(setup.data, setup.half):
        with of_history(history, setup.server) as store:
            session = Session(store, store.folder())
            so_far: list[str] = []
            for turn in history.requests:
                so_far = [*so_far, *session.prompt(turn.text)]
                session.record(Exchange(turn.text, turn.reply))
                for fact in turn.evidence:
                    row = "iKAT: facts shown by the turn that needs them"
                    yield Score(row, fact in so_far, turn.text, [fact], so_far)
        needed = {fact for turn in history.requests for fact in turn.evidence}
        for fact in set(so_far):
            yield Score("iKAT: shown facts ever needed", fact in needed)
