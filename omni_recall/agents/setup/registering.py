"""Plans every change before it makes any, so that one bad file leaves all as they were."""

from omni_recall.agents.setup.clients import Client, find_client
from omni_recall.agents.setup.entries import Launch, put_hooks, put_server
from omni_recall.agents.setup.settings_files import Change, edited
from omni_recall.agents.setup.skill import skill_changes
from omni_recall.agents.setup.variables import public_variables, secrets_change
from omni_recall.feedback import notice
from omni_recall.installation import program
from omni_recall.resident.console import Console


def set_up(
    name: str, console: Console, *, project: bool, remove: bool, dry_run: bool
) -> list[Change]:
    client = find_client(name, console, project)
    launch = None if remove else Launch(program(), public_variables(console))
    secrets = None if remove else secrets_change(console)
    changes = ([secrets] if secrets else []) + _client_changes(client, launch)
    if dry_run:
        return changes
    for change in changes:
        change.apply()
    if secrets:
        notice(f"Agents start without this shell's secrets, so those are now in {secrets.path}.")
    if changes and launch and client.advice:
        notice(client.advice)
    return changes


def _client_changes(client: Client, launch: Launch | None) -> list[Change]:
    changes = []
    if (text := edited(client.servers_file, lambda s: put_server(s, client, launch))) is not None:
        summary = f"add the server `{launch.shell_line()} mcp`" if launch else "remove the server"
        changes.append(Change(client.servers_file, text, summary))
    if (text := edited(client.hooks_file, lambda s: put_hooks(s, client, launch))) is not None:
        summary = f"{'add' if launch else 'remove'} the hooks {', '.join(client.events)}"
        changes.append(Change(client.hooks_file, text, summary))
    return changes + skill_changes(client.skills_folder, launch)
