"""What `backfill` and `setup` say about conversations."""

from omni_recall.cli.output import counted
from omni_recall.config.settings import Settings
from omni_recall.results import BackfillReport

_LISTED = 10
_SETTING = "under [memory.capture] in config.toml"


def describe(report: BackfillReport, settings: Settings) -> str:
    lines = [_heading(report)]
    scopes = list(report["scopes"].items())
    for scope, count in scopes[:_LISTED]:
        lines.append(f"  {scope or 'global'}: {counted(count, 'conversation')}")
    if len(scopes) > _LISTED:
        lines.append(f"  and {counted(len(scopes) - _LISTED, 'more project')}")
    if paused := report["paused"]:
        names = ", ".join(scope or "global" for scope in paused)
        lines.append(
            f"Left out, since paused: {names}. After `resume` there, `backfill` takes what was "
            "said outside the pause."
        )
    if lost := report["lost_folders"]:
        lines.append(
            f"No project is known for {counted(len(lost), 'folder')} now gone, such as {lost[0]}. "
            + (
                "`--scope` names one for those conversations."
                if report["dry_run"]
                else "`--scope all` searches those conversations too."
            )
        )
    if not report["keeps_conversations"]:
        lines.append(f"{_not_kept(settings)} Then run `backfill` again.")
    return "\n".join(lines)


def failures(report: BackfillReport) -> list[str]:
    lines = [failure["cause"] for failure in report["failed"][:_LISTED]]
    if more := len(report["failed"]) - len(lines):
        lines.append(f"{counted(more, 'more file')} could not be read. `--json` names them all.")
    return lines


def what_is_kept(settings: Settings, keeps_conversations: bool) -> str:
    if not keeps_conversations:
        return _not_kept(settings)
    return (
        "Your conversations will be kept, without tool output or secrets. To stop that, run "
        f"`omni-recall pause` in a project, or set `conversations = false` {_SETTING}."
    )


def _heading(report: BackfillReport) -> str:
    found = f"{counted(report['exchanges'], 'exchange')} and {counted(report['notes'], 'note')}"
    read = (
        f"{counted(report['conversations'], 'conversation')} in {counted(report['files'], 'file')}"
    )
    rest = f"; {counted(report['unchanged'], 'file')} unchanged" if report["unchanged"] else ""
    if report["failed"]:
        rest += f"; {counted(len(report['failed']), 'file')} could not be read"
    if not report["files"]:
        status = "ERROR" if report["failed"] and not report["unchanged"] else "SKIP"
        nothing = "nothing was read" if report["paused"] else "found no transcripts"
        return f"{status}: {rest.removeprefix('; ') or nothing}"
    if report["dry_run"]:
        # It cannot tell what would repeat something else in the same run, such as a fork.
        return f"Would store up to {found} from {read}{rest}."
    if report["exchanges"] or report["notes"]:
        return f"SUCCESS: stored {found} from {read}{rest}"
    return f"SKIP: nothing new from {read}{rest}"


def _not_kept(settings: Settings) -> str:
    if settings.conversations is False:
        reason = "`conversations = false` is set"
    elif settings.storage.backend == "markdown":
        reason = "a Markdown folder may be synced or committed"
    else:
        reason = "the database is on another machine"
    return (
        f"Only notes are kept here, not conversations, since {reason}. "
        f"To keep them, set `conversations = true` {_SETTING}."
    )
