"""Groups turns into exchanges, and stores those that no earlier run has."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial

from omni_recall.backends.engine import Changes, Filter
from omni_recall.capture import identity
from omni_recall.capture.privacy.screening import WITHHELD, Heard
from omni_recall.capture.rows import Rows
from omni_recall.capture.transcripts import Turn
from omni_recall.capture.trimming import ends, replys_words, users_words
from omni_recall.exchanges import ASSISTANT, USER, labelled, turn_ids
from omni_recall.records import EXTRACT_SOURCE, SEARCHABLE_STATES, Kind, Record, State, Store
from omni_recall.storage.batch import Batch
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.transfer.importing import add_records

# An agent may write its summary, call one more tool, and close with "Saved."
_SUMMARY = 300  # characters


@dataclass(slots=True)
class Exchange:
    id: str
    heard: list[Heard] = field(default_factory=list)

    @property
    def began_earlier(self) -> bool:
        return self.heard[0].identity != self.heard[0].opened_by

    def turns(self, role: str) -> list[Turn]:
        return [each.turn for each in self.heard if each.turn.role == role and each.turn.text]

    def reply(self) -> list[Turn]:
        """The closing text, after any summary that it merely follows up."""
        spoken = self.turns("assistant")
        if not spoken or spoken[-1].mid_work:
            return []
        is_summary = len(spoken) > 1 and len(spoken[-2].text) > _SUMMARY + 2 * len(spoken[-1].text)
        return spoken[-2:] if is_summary else spoken[-1:]


def exchanges_of(heard: Sequence[Heard]) -> list[Exchange]:
    found: dict[str, Exchange] = {}
    for each in heard:
        id = identity.exchange_id(each.opened_by)
        if found and each.opened_by == WITHHELD and not each.turn.text:
            # Such turns all have one id, but must keep their places: a "yes" may follow.
            id = next(reversed(found))
        found.setdefault(id, Exchange(id)).heard.append(each)
    return list(found.values())


class ExchangeKeeper:
    """For one run. It first finds out what became of any of these exchanges that were stored."""

    def __init__(
        self,
        workspace: Workspace,
        rows: Rows,
        exchanges: Sequence[Exchange],
        undated_identity: Callable[[Turn], str],
    ) -> None:
        self._workspace, self._rows = workspace, rows
        self._exchanges = exchanges
        # A hook takes a reply from its own input when the transcript lags. If that lacks the
        # prompt too, the reply stands alone until the whole exchange is read.
        self._stand_ins = {
            exchange.id: turn_ids(identity.exchange_id(undated_identity(reply[-1])))[1]
            for exchange in self._exchanges
            if rows.path and (reply := exchange.reply())
        }
        self._stored: dict[str, Record] = {}
        self._gone: set[str] = set()
        if self._exchanges:
            retrying(self._look_up)

    def untaken(self) -> list[Heard]:
        """The turns that notes may be taken from: the others have been read, or are not wanted."""
        return [
            each.withheld()
            if self._is_withdrawn(exchange) or self._is_stored(exchange, each)
            else each
            for exchange in self._exchanges
            for each in exchange.heard
        ]

    def without_withdrawn(self, heard: Sequence[Heard]) -> list[Heard]:
        """For `extract`, which may find more in a stored exchange than a hook did."""
        gone = {each.heard[0].opened_by for each in self._exchanges if self._is_withdrawn(each)}
        return [each.withheld() if each.opened_by in gone else each for each in heard]

    def keep(self, dry_run: bool) -> int:
        """Returns how many exchanges are new."""
        wanted = [each for each in self._exchanges if not self._is_withdrawn(each)]
        records = [record for exchange in wanted for record in self._records(exchange)]
        new = [record for record in records if record.id not in self._stored]
        if not dry_run:
            add_records(self._workspace, new, "Storing")
            retrying(partial(self._complete, wanted))
            self._mark_for_forks(wanted)
        begun = {turn_ids(id)[0] for id in self._stored}
        return len({turn_ids(record.id)[0] for record in new} - begun)

    def _look_up(self) -> None:
        keys = [key for exchange in self._exchanges for key in self._keys(exchange)]
        self._stored, self._gone = identity.look_up(self._workspace, keys)
        self._gone.update(
            row.id for row in self._stored.values() if row.state not in SEARCHABLE_STATES
        )
        # A note may have been taken, and forgotten, while its exchange was not being kept.
        times = [each.turn.time for exchange in self._exchanges for each in exchange.heard]
        forgotten = Filter(Store.MEMORIES, (State.FORGOTTEN,), source=EXTRACT_SOURCE)
        if len(dated := [time for time in times if time]) == len(times):
            forgotten = forgotten.during((min(dated), max(dated) + timedelta(seconds=1)))
        for note in self._workspace.read(forgotten):
            self._gone.update([*note.capture_keys, str(note.metadata.get("exchange"))])

    def _keys(self, exchange: Exchange) -> Iterator[str]:
        """Whatever would show that it is not to be stored."""
        yield from turn_ids(exchange.id)
        if exchange.id in self._stand_ins:
            yield self._stand_ins[exchange.id]
        for turn in (each.turn for each in exchange.heard if each.turn.text):
            if turn.time:
                yield self._rows.record(exchange.id, turn, "", Kind.NOTE, "").capture_keys[0]
        if copied_from := exchange.heard[0].turn.copied_from:
            yield self._wording_key(copied_from, exchange)

    def _is_withdrawn(self, exchange: Exchange) -> bool:
        return not self._gone.isdisjoint(self._keys(exchange))

    def _is_stored(self, exchange: Exchange, heard: Heard) -> bool:
        said, reply = turn_ids(exchange.id)
        if heard.turn.role == "user":
            return said in self._stored and not exchange.began_earlier
        return reply in self._stored

    def _records(self, exchange: Exchange) -> Iterator[Record]:
        said, reply = exchange.turns("user"), exchange.reply()
        contents = (
            ends("\n".join(labelled(USER, users_words(turn)) for turn in said)),
            labelled(ASSISTANT, replys_words("\n\n".join(turn.text for turn in reply))),
        )
        for id, turns, content in zip(turn_ids(exchange.id), (said, reply), contents, strict=True):
            if turns:
                yield self._rows.record(id, turns[0], content, Kind.CAPTURED, "conversation")

    def _complete(self, exchanges: Sequence[Exchange]) -> None:
        """Adds what the user said since an earlier run, and drops replies that stood alone."""
        later = {
            record.id: record.content
            for exchange in exchanges
            if exchange.began_earlier
            for record in self._records(exchange)
            if record.id == exchange.id and record.id in self._stored
        }
        stand_ins = {self._stand_ins.get(each.id) for each in exchanges}.intersection(self._stored)
        if not (ids := [*later, *filter(None, stand_ins)]):
            return
        batch = Batch(self._workspace)
        for row in self._workspace.read(Filter(Store.MEMORIES, ids=ids)):
            if row.id not in later:
                batch.delete(row)
            elif later[row.id] not in row.content and not row.history:
                batch.write(replace(row, content=ends(f"{row.content}\n{later[row.id]}")))
        batch.commit()

    def _mark_for_forks(self, exchanges: Sequence[Exchange]) -> None:
        marks = [
            self._wording_key(conversation, exchange)
            for exchange in exchanges
            if identity.is_redated_by_forks(conversation := exchange.heard[0].turn.conversation)
            and exchange.heard[0].turn.text
        ]
        if marks:
            self._workspace.engine.commit(Changes(tombstones=marks))

    def _wording_key(self, conversation: str, exchange: Exchange) -> str:
        return identity.wording_key("exchange", conversation, exchange.heard[0].turn)
