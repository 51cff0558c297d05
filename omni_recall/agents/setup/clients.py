"""Where each client keeps its settings, and which hooks it has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from omni_recall.agents.hooks import EVENTS
from omni_recall.agents.mcp import PROJECT_VARIABLE
from omni_recall.errors import UsageError
from omni_recall.resident.console import Console
from omni_recall.scopes import project_root

CLIENTS = ("claude-code", "codex", "cursor")


@dataclass(frozen=True, slots=True)
class Client:
    servers_file: Path
    hooks_file: Path
    skills_folder: Path
    events: Mapping[str, str]  # the client's name for each of ours
    grouped_hooks: bool = True
    server_variables: Mapping[str, str] = field(default_factory=dict)
    advice: str | None = None


def find_client(name: str, console: Console, project: bool) -> Client:
    cwd, variables = Path(console.cwd), console.environment
    base = (project_root(cwd) or cwd) if project else Path(variables.get("HOME") or Path.home())

    def moved(variable: str) -> Path | None:
        return cwd / variables[variable] if variables.get(variable) and not project else None

    if name == "claude-code":
        own = moved("CLAUDE_CONFIG_DIR")
        folder = own or base / ".claude"
        return Client(
            (own or base) / (".mcp.json" if project else ".claude.json"),
            folder / ("settings.local.json" if project else "settings.json"),
            folder / "skills",
            EVENTS,
            advice="Claude Code will ask you to approve the project's server." if project else None,
        )
    if name == "codex":
        folder = moved("CODEX_HOME") or base / ".codex"
        return Client(
            folder / "config.toml",
            folder / "hooks.json",
            base / ".agents" / "skills",
            EVENTS,
            advice="Codex runs new hooks once you have trusted them: type /hooks in it."
            + (" It reads a project's files only if you trust the project." if project else ""),
        )
    if name == "cursor":
        folder = base / ".cursor"
        return Client(
            folder / "mcp.json",
            folder / "hooks.json",
            folder / "skills",
            {"session-start": "sessionStart", "prompt": "beforeSubmitPrompt"},
            grouped_hooks=False,
            server_variables={PROJECT_VARIABLE: "${workspaceFolder}"},
        )
    raise UsageError(f"{name[:40]!r} is not a client. Use one of: {', '.join(CLIENTS)}.")
