"""Offers the tools that the settings allow."""

import os
from collections.abc import Awaitable, Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any

import anyio.to_thread
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ToolAnnotations

from omni_recall.agents.mcp import PROJECT_VARIABLE
from omni_recall.agents.mcp.results import ToolListener, tool_result
from omni_recall.agents.mcp.tools import Tools
from omni_recall.config.loading import load_settings
from omni_recall.config.variables import NAME
from omni_recall.errors import RecallError, SettingsError
from omni_recall.feedback import listening
from omni_recall.resident.console import Console
from omni_recall.resident.remote import remote_memory

Tool = Callable[..., Mapping[str, Any]]

_LONGEST_ERROR = 1200
_INSTRUCTIONS = (
    "The user's long-term memory. Search it before answering about past work and when stuck. "
    "Remember decisions, fixes and preferences as they happen, and tell the user what you stored."
)


def _hints(reads: bool = False, destroys: bool = False, repeatable: bool = True) -> ToolAnnotations:
    return ToolAnnotations(
        read_only_hint=reads,
        destructive_hint=destroys,
        idempotent_hint=repeatable,
        open_world_hint=False,
    )


def build_server(console: Console) -> MCPServer[Any]:
    environment = console.environment
    named = os.path.join(console.cwd, environment.get(PROJECT_VARIABLE, ""))
    folder = Path(named if os.path.isdir(named) else console.cwd)
    try:
        settings = load_settings(environment, folder)
        sensitive, vault = settings.mcp_sensitive, settings.mcp_vault
    except SettingsError:  # each call reports it, where the model can read it
        sensitive = vault = False
    home = Path(environment.get("HOME") or Path.home())
    tools = Tools(remote_memory(environment, str(folder)), folder, home, sensitive, vault)
    offered: dict[Tool, ToolAnnotations] = {
        tools.search: _hints(reads=True),
        tools.get: _hints(reads=True),
        tools.context: _hints(reads=True),
        tools.remember: _hints(repeatable=False),
        tools.update: _hints(destroys=True),
        tools.forget: _hints(destroys=True),
        tools.sync_document: _hints(destroys=True),
    }
    if tools.sensitive:
        offered[tools.search_sensitive] = _hints(reads=True)
        offered[tools.remember_sensitive] = _hints()
    if tools.vault:
        offered[tools.read_vault] = _hints(reads=True)
    server: MCPServer[Any] = MCPServer(NAME, instructions=_INSTRUCTIONS, log_level="WARNING")
    for tool, hints in offered.items():
        description = " ".join((tool.__doc__ or "").split())
        server.tool(description=description, annotations=hints)(_reporting(tool))
    return server


def _reporting(tool: Tool) -> Callable[..., Awaitable[CallToolResult]]:
    def run(listener: ToolListener, arguments: dict[str, Any]) -> CallToolResult:
        try:
            with listening(listener):
                return tool_result(tool(**arguments), listener, arguments.get("query"))
        except RecallError as error:  # the SDK hides the text of any exception but its own
            raise ToolError(str(error)[:_LONGEST_ERROR]) from None
        except KeyboardInterrupt:
            raise ToolError("The call was cancelled.") from None

    @wraps(tool)
    async def call(**arguments: Any) -> CallToolResult:
        # The SDK would run a plain function on a thread that it cannot tell to stop.
        listener = ToolListener()
        try:
            return await anyio.to_thread.run_sync(run, listener, arguments, abandon_on_cancel=True)
        finally:
            listener.cancelled = True

    return call
