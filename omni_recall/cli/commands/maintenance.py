"""Looking after a store and the process that serves it."""

from typing import Annotated

from omni_recall.api.health import attempt
from omni_recall.cli.output import counted, left_out
from omni_recall.cli.table import Argument, DryRun, Reply, command
from omni_recall.resident import control
from omni_recall.resident.call import Call
from omni_recall.results import Check


@command("init", "Set up the database, or upgrade it in place")
def init(call: Call) -> Reply:
    report = call.memory.init()
    upgraded = (
        f"; indexed {report['indexed']} existing rows and encrypted {report['resealed']}"
        if report["indexed"] or report["resealed"]
        else ""
    )
    model = f"with the {report['model']}" if report["model"] else "for keyword search"
    return Reply(report, f"SUCCESS: {report['location']} is ready {model}{upgraded}")


def _pause(call: Call) -> str:
    return "hooks are off in this project until `resume`" if call.memory.is_paused() else ""


@command("doctor", "Check the set-up, and say how to mend what fails")
def doctor(call: Call) -> Reply:
    from omni_recall.agents.health import check_hooks, check_registrations

    checks = [attempt("settings", lambda: f"read from {call.memory.settings.config_folder}")]
    if checks[0].ok:
        checks += call.memory.check()
        checks += check_registrations(call.console, call.memory.settings)
        if (pauses := attempt("pause", lambda: _pause(call))).detail:
            checks.append(pauses)
    checks += check_hooks(call.console)
    running = "; ".join(
        f"running as process {status['pid']}, {status['calls']} calls in {status['seconds']} s"
        for status in control.statuses(call.console)
    )
    checks.append(Check("resident process", True, running or "not running"))
    lines = (f"{'ok  ' if check.ok else 'FAIL'} {check.name}: {check.detail}" for check in checks)
    healthy = all(check.ok for check in checks)
    data = {"ok": healthy, "checks": [check._asdict() for check in checks]}
    return Reply(data, "\n".join(lines), 0 if healthy else 1)


@command("reembed", "Move to the configured embedding model, or finish doing so")
def reembed(call: Call) -> Reply:
    report = call.memory.reembed()
    text = f"SUCCESS: embedded {report['embedded']} with the {report['model']}"
    return Reply(report, text + left_out(report, "reembed"))


@command("reindex", "Build the keyword index again")
def reindex(call: Call) -> Reply:
    count = call.memory.reindex()
    return Reply({"indexed": count}, f"SUCCESS: indexed {counted(count, 'row')}")


@command("hygiene", "Fold duplicates, compact old clusters and archive the faded", "--dry-run")
def hygiene(call: Call, dry_run: DryRun = False) -> Reply:
    report = call.memory.hygiene(dry_run=dry_run)
    folded, compacted = (
        sum(len(g["ids"]) for g in report[step]) for step in ("folded", "compacted")
    )
    counts = (
        f"{counted(folded, 'duplicate')} folded, {compacted:,} compacted into "
        f"{counted(len(report['compacted']), 'summary', 'summaries')}, "
        f"{len(report['archived']):,} archived"
    )
    exchanges = len(report.get("archived_exchanges", ()))
    old = counted(exchanges, "old exchange")
    if not dry_run:
        also = f". Archived {old} too, which keywords still find" if exchanges else ""
        return Reply(report, f"SUCCESS: {counts}. `recover` lists them{also}")
    plan = [
        f"Plan: {counts}. Nothing was changed.",
        *([f"archive {old}; --json lists them"] if exchanges else []),
        *(f"fold {', '.join(group['ids'])} into {group['into']}" for group in report["folded"]),
        *(f"compact {', '.join(group['ids'])}" for group in report["compacted"]),
        *(f"archive {record_id}" for record_id in report["archived"]),
    ]
    return Reply(report, "\n".join(plan))


@command("rotate-key", "Re-encrypt the vault and sensitive memories under a new key")
def rotate_key(
    call: Call,
    passphrase: Annotated[
        str | None, Argument("- reads it from stdin (a new key file line)", stdin=True)
    ] = None,
) -> Reply:
    count = call.memory.rotate_key(passphrase)
    then = ". Now set OMNI_RECALL_KEY to the new passphrase" if passphrase else ""
    return Reply({"resealed": count}, f"SUCCESS: re-encrypted {counted(count, 'row')}{then}")


@command("stop", "End the resident process")
def stop(call: Call) -> Reply:
    pids = control.stop(call.console)
    text = f"SUCCESS: stopped process {', '.join(map(str, pids))}"
    return Reply({"stopped": pids}, text if pids else "SKIP: no resident process is running")
