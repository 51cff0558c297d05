"""The MCP server."""

import gc

from omni_recall.resident.console import Console

PROJECT_VARIABLE = "OMNI_RECALL_PROJECT"  # for a client that starts its servers elsewhere


def serve(console: Console) -> None:
    gc.disable()  # the SDK builds hundreds of models as it is imported, and none is garbage
    from omni_recall.agents.mcp.server import build_server

    server = build_server(console)
    gc.freeze()
    gc.enable()
    server.run()
