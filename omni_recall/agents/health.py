"""What `doctor` says of the registrations, and of how the hooks last ran."""

import os
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from omni_recall.agents.hooks.failures import Failures
from omni_recall.agents.setup.clients import CLIENTS, Client, find_client
from omni_recall.agents.setup.entries import Launch, registered_hooks, registered_server
from omni_recall.agents.setup.settings_files import read_settings
from omni_recall.agents.setup.variables import PUBLIC, SECRET
from omni_recall.config.loading import load_settings
from omni_recall.config.settings import Settings
from omni_recall.config.variables import NAME, load_variables, settings_text
from omni_recall.errors import SettingsError
from omni_recall.records import Json
from omni_recall.resident.console import Console
from omni_recall.results import Check

_FRESH_SECONDS = 3600


def check_hooks(console: Console) -> list[Check]:
    checks = []
    for failure in Failures(console).latest():
        failing = failure.fatal and time.time() - failure.time < _FRESH_SECONDS
        when = f"{datetime.fromtimestamp(failure.time):%Y-%m-%d %H:%M}"
        detail = f"`hook {failure.event}` {'failed' if failure.fatal else 'noted'} at {when}: "
        clears = " This clears when that hook next succeeds, or in an hour." if failing else ""
        checks.append(Check("hooks", not failing, detail + failure.cause + clears))
    return checks or [Check("hooks", True, "no failure on record")]


def check_registrations(console: Console, settings: Settings) -> list[Check]:
    none = f"none; `omni-recall setup CLIENT` adds one for {', '.join(CLIENTS)}"
    return list(_registrations(console, settings)) or [Check("registrations", True, none)]


def _registrations(console: Console, settings: Settings) -> Iterator[Check]:
    for name in CLIENTS:
        user, project = (find_client(name, console, project) for project in (False, True))
        places = {name: user}
        if project.servers_file != user.servers_file:  # they are one in the home folder
            places[f"{name} --project"] = project
        for words, client in places.items():
            try:
                if detail := _describe(client, console, settings):
                    yield Check("registrations", True, f"{words}: {detail}")
            except SettingsError as error:
                cause = " ".join(str(error).split())
                yield Check("registrations", False, f"{cause} Run `omni-recall setup {words}`.")


def _describe(client: Client, console: Console, settings: Settings) -> str | None:
    servers = _launches(client.servers_file, client, registered_server)
    hooks = _launches(client.hooks_file, client, registered_hooks)
    if not servers and not hooks:
        return None
    homes = {_home(launch, client.servers_file, console, settings) for launch in servers}
    homes |= {_home(launch, client.hooks_file, console, settings) for launch in hooks}
    others = "".join(f", for the store in {home}" for home in homes - {settings.config_folder})
    counted = f"{len(hooks)} of {len(client.events)} hooks"
    return f"{'the' if servers else 'no'} server and {counted}{others}"


def _launches(
    path: Path, client: Client, find: Callable[[Json, Client], list[Launch]]
) -> list[Launch]:
    """A broken file that does not name omni-recall is not this program's concern."""
    text = settings_text(path) or ""
    named = any(name in text for name in (NAME, "omni_recall", "omni_ops"))
    return find(read_settings(path), client) if named else []


def _home(launch: Launch, path: Path, console: Console, settings: Settings) -> Path:
    """The config folder that it reaches when started without this shell's settings."""
    if gone := [word for word in launch.words if os.path.isabs(word) and not os.path.exists(word)]:
        raise SettingsError(f"{path} starts {gone[0]}, which is gone.")
    bare = {n: v for n, v in console.environment.items() if n not in (*PUBLIC, *SECRET)}
    variables, cwd = {**bare, **launch.variables}, Path(console.cwd)
    home = load_variables(variables, cwd)[1]
    if home == settings.config_folder:
        reached = load_settings(variables, cwd)
        if reached.storage != settings.storage:
            raise SettingsError(f"{path} reaches another store than this shell does.")
        if (reached.passphrase, reached.embeddings.token) != (
            settings.passphrase,
            settings.embeddings.token,
        ):
            raise SettingsError(f"{path} starts without this shell's passphrase or token.")
    return home
