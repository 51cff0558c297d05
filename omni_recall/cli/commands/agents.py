"""Plugging into agents: the MCP server, hooks, and registering both with a client."""

from pathlib import Path
from typing import Annotated

from omni_recall.cli.output import counted
from omni_recall.cli.table import Argument, DryRun, Reply, command
from omni_recall.errors import RecallError
from omni_recall.resident.call import Call


@command("mcp", "Serve memory to an MCP client on stdin and stdout")
def mcp(call: Call) -> None:
    from omni_recall.agents.mcp import serve

    serve(call.console)


@command("hook", "Answer an agent's hook, given its JSON on stdin", "prompt < event.json")
def hook(
    call: Call,
    event: Annotated[str, Argument("session-start, prompt, stop or pre-compact", "required")],
) -> None:
    from omni_recall.agents.hooks.handling import handle

    handle(event, call.console, call.connections)


@command("setup", "Register the MCP server, hooks and skill with an agent", "claude-code --dry-run")
def setup(
    call: Call,
    client: Annotated[str, Argument("claude-code, codex or cursor", "required")],
    project: Annotated[bool, Argument("for this project only, not for the user", "switch")] = False,
    remove: Annotated[bool, Argument("take the registration out again", "switch")] = False,
    dry_run: DryRun = False,
) -> Reply:
    from omni_recall.agents.setup.registering import set_up

    changes = set_up(client, call.console, project=project, remove=remove, dry_run=dry_run)
    files = [{"path": str(change.path), "change": change.summary} for change in changes]
    if not changes:
        status, heading = "unchanged", f"SKIP: {client} is {'not' if remove else 'already'} set up"
    elif dry_run:
        status, heading = "planned", "Plan: nothing was changed."
    elif remove:
        status, heading = "removed", f"SUCCESS: removed omni-recall from {client}"
    else:
        status, heading = "registered", f"SUCCESS: set up {client}; restart it"
    lines = (f"  {file['path']}: {file['change']}" for file in files)
    advice = [] if remove else _about_conversations(call, client)
    return Reply({"status": status, "files": files}, "\n".join([heading, *lines, *advice]))


def _about_conversations(call: Call, client: str) -> list[str]:
    from omni_recall.capture.backfill import finding
    from omni_recall.cli.backfill_report import what_is_kept

    try:
        lines = [what_is_kept(call.memory.settings, call.memory.keeps_conversations)]
    except RecallError as error:  # the client is set up all the same
        return [f"Nothing will be kept until this is mended: {error}"]
    variables, cwd = call.console.environment, Path(call.console.cwd)
    if client in finding.CLIENTS and (past := finding.of_client(client, variables, cwd)):
        lines.append(
            f"Found {counted(len(past), 'past transcript')}. To remember those too, "
            f"run `omni-recall backfill {client}`."
        )
    return lines


@command("pause", "Turn the hooks off for this project")
def pause(call: Call) -> Reply:
    if not call.memory.pause():
        return Reply({"status": "unchanged"}, "SKIP: this project is paused already")
    text = "SUCCESS: paused this project; hooks show and keep nothing until `omni-recall resume`"
    return Reply({"status": "paused"}, text)


@command("resume", "Turn the hooks on again for this project")
def resume(call: Call) -> Reply:
    if not call.memory.resume():
        return Reply({"status": "unchanged"}, "SKIP: this project is not paused")
    text = "SUCCESS: resumed this project; what was said in the pause is never kept"
    return Reply({"status": "resumed"}, text)
