"""What every call does first: upgrade the store, index new rows and open due capsules."""

from omni_recall.backends.engine import Engine
from omni_recall.errors import ReadOnlyError
from omni_recall.storage.indexing import index_new_rows
from omni_recall.storage.workspace import Workspace
from omni_recall.stores.capsules import open_due


def catch_up(workspace: Workspace) -> None:
    """If the store cannot be written, that is done to a copy, which the call then reads."""

    def is_behind(engine: Engine) -> bool:
        facts = engine.facts()
        return facts.unindexed or bool(facts.next_unlock and facts.next_unlock <= workspace.clock())

    def bring_up_to_date(engine: Engine) -> None:
        if is_behind(engine):
            there = workspace.on(engine)
            index_new_rows(there)
            open_due(there)
            workspace.links_checked.clear()

    try:
        bring_up_to_date(workspace.source)
        workspace.engine = workspace.source
    except ReadOnlyError as refusal:
        from omni_recall.storage.read_only import Copier

        copier = workspace.keep(Copier, Copier)
        workspace.engine = copier.copy(workspace.source, str(refusal), bring_up_to_date, is_behind)
