"""The command table."""

from omni_recall.cli.commands import agents, edit, maintenance, recall, sync_fetch, transfer
from omni_recall.cli.table import Command

COMMANDS = {
    value.name: value
    for module in (sync_fetch, edit, recall, transfer, agents, maintenance)
    for value in vars(module).values()
    if isinstance(value, Command)
}
