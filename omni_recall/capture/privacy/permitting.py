"""Applies what the screening found, with pauses and secrets: takes back what was stored, and
withholds what must not be."""

from collections.abc import Sequence
from functools import partial

from omni_recall.capture.forgetting import originals
from omni_recall.capture.identity import retraction_key, taken
from omni_recall.capture.options import Options
from omni_recall.capture.pauses import Pauses
from omni_recall.capture.privacy.redacting import redacted
from omni_recall.capture.privacy.retracting import bar_turns, erase_turns, hide_fact
from omni_recall.capture.privacy.screening import WITHHELD, Heard, Screened
from omni_recall.capture.transcripts import Turn
from omni_recall.feedback import remark
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.text.redaction import MARK


def take_back(workspace: Workspace, screened: Screened, options: Options) -> None:
    erased = 0
    if screened.retracted:
        taken_back = (each.turn for each in screened.heard if each.identity in screened.retracted)
        screened.retracted |= originals(workspace, list(taken_back))
        erased = retrying(partial(erase_turns, workspace, options.scope, screened.retracted))
    hidden = hide_facts(workspace, screened)
    if erased or hidden:
        remark(f"As the conversation asked, {erased} row(s) were erased and {hidden} forgotten.")


def hide_facts(workspace: Workspace, screened: Screened) -> int:
    hidden = 0
    for request, subject in screened.subjects:
        asked_at = request.turn.time or workspace.clock()
        hidden += retrying(partial(hide_fact, workspace, subject, request.identity, asked_at))
    return hidden


def permitted(workspace: Workspace, screened: Screened, options: Options) -> list[Heard]:
    """Withholds what was taken back, here or in a copy, or said in a pause, and the replies."""
    # An earlier run may have read the turn that opened the exchange.
    names = {name for each in screened.heard for name in (each.identity, each.opened_by)}
    keys = retrying(partial(taken, workspace, [*map(retraction_key, names)]))
    barred = screened.retracted | {name for name in names if retraction_key(name) in keys}
    pauses = Pauses(workspace.settings.storage.data_folder, [options.scope, *options.project])
    paused = pauses.all() if options.exchanges else []

    def was_paused(turn: Turn) -> bool:
        return options.paused or any(turn.time and pause.covers(turn.time) for pause in paused)

    silenced = set(barred)  # exchanges, from that turn on
    private: set[str] = set()
    heard = []
    for each in screened.heard:
        if was_paused(each.turn) or (each.turn.role == "user" and not each.turn.text):
            private |= {each.identity, each.opened_by} - {WITHHELD}
        if each.identity in barred or each.identity in private:
            silenced.add(each.opened_by)
        heard.append(each.withheld() if each.opened_by in silenced else each)
    # A later run may read them, or the reply, without what shows that they were private.
    if options.exchanges and not options.dry_run and (new := private - barred):
        bar_turns(workspace, new)
    if withheld := sum(not each.turn.text for each in heard):
        remark(
            f"Left out {withheld} turn(s) that were private or not to be remembered. "
            "`sync-nsfw` stores a private fact encrypted."
        )
    passed = {each.opened_by for each in heard if is_too_old(each.turn, options)}
    passed |= _copied(heard) if options.exchanges else set()
    return [each.withheld() if each.opened_by in passed else each for each in heard]


def _copied(heard: Sequence[Heard]) -> set[str]:
    """The exchanges that a fork has dated anew. Only the original's dates show which of them were
    paused or taken back, so they are left to it. A last, unanswered prompt may be a new one."""
    copies = [each for each in heard if each.turn.copied_from and not each.turn.mid_work]
    return {each.opened_by for each in copies[:-1]}


def is_too_old(turn: Turn, options: Options) -> bool:
    return bool(options.since and turn.time and turn.time < options.since)


def without_secrets(
    heard: list[Heard], said: Sequence[Turn], earlier: Sequence[Turn]
) -> list[Heard]:
    """`said` has the text of the withheld turns too, which may give a secret away."""
    turns = [each.turn if each.turn.text else turn for each, turn in zip(heard, said, strict=True)]
    pairs = list(zip(heard, redacted(turns, earlier), strict=True))
    kept = [(each.turn.text, turn.text) for each, turn in pairs if each.turn.text]
    if secrets := sum(after.count(MARK) - before.count(MARK) for before, after in kept):
        remark(
            f"Replaced {secrets} secret(s) in the conversation with {MARK}. "
            "`sync-vault KEY -` stores one encrypted."
        )
    return [each._replace(turn=turn) if each.turn.text else each.withheld() for each, turn in pairs]
