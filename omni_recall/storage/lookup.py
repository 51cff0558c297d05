"""Finds rows of any store by id."""

from collections.abc import Sequence

from omni_recall.backends.engine import Filter
from omni_recall.errors import NotFoundError, RecallError, UsageError
from omni_recall.exchanges import both_turn_ids, turn_ids
from omni_recall.records import SEARCHABLE_STATES, Kind, Record, State, Store, storable
from omni_recall.storage.encrypted_rows import read_decrypted
from omni_recall.storage.workspace import Workspace


def load(workspace: Workspace, ids: Sequence[str], *, opened: bool = True) -> list[Record]:
    """In the order asked for. A vault key also answers to its bare name, and an exchange with one
    turn to the id of the other."""
    if not ids:
        raise UsageError("No id was given.")
    ids = list(dict.fromkeys(map(full_id, ids)))
    found = existing(workspace, ids, opened)
    absent = [each for each in ids if each not in found and Store.of(each) is Store.MEMORIES]
    for row in existing(
        workspace, [id for each in absent for id in turn_ids(each)], False
    ).values():
        for each in both_turn_ids([row]):
            found.setdefault(each, row)
    if missing := [record_id for record_id in ids if record_id not in found]:
        name = missing[0].removeprefix(Store.VAULT.prefix)[:80]
        raise NotFoundError(f"Nothing has the id {name!r}. Use an id as `fetch` prints it.")
    return [found[record_id] for record_id in ids]


def load_unsealed(workspace: Workspace, ids: Sequence[str]) -> list[Record]:
    records = load(workspace, ids)
    for record in records:
        if record.state is State.SEALED and record.unlock_at:
            raise RecallError(
                f"{record.id} is a time capsule, sealed until "
                f"{record.unlock_at.astimezone():%Y-%m-%d}. "
                f"`capsule unseal {record.id} --force` opens it early."
            )
    return records


def load_visible(workspace: Workspace, ids: Sequence[str]) -> list[Record]:
    records = load_unsealed(workspace, ids)
    for record in records:
        if record.state not in SEARCHABLE_STATES:
            raise RecallError(f"{record.id} is {record.state}. Run `recover {record.id}` first.")
    return records


def existing(workspace: Workspace, ids: Sequence[str], opened: bool) -> dict[str, Record]:
    found: dict[str, Record] = {}
    for store in Store:
        if wanted := [record_id for record_id in ids if Store.of(record_id) is store]:
            where = Filter(store, None, ids=wanted)
            rows = workspace.read(where)
            if rows and opened and store.encrypted:
                rows = read_decrypted(workspace, where)
            found |= {row.id: row for row in rows}
    return found


def with_both_turns(workspace: Workspace, records: Sequence[Record]) -> list[Record]:
    """The records, and after them the other turn of any exchange that they hold half of."""
    known = {record.id: record for record in records}
    others = [each for each in both_turn_ids(records) if each not in known]
    found = existing(workspace, others, opened=False).values()
    return [*known.values(), *(row for row in found if row.kind is Kind.CAPTURED)]


def full_id(given: str) -> str:
    given = storable(given)
    return given if Store.of(given) else Store.VAULT.prefix + given
