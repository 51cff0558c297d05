"""Long-term memory for AI agents. Start with `omni_recall.open()`."""

# Every shell call imports this module, so it imports nothing until a name is asked for.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from os import PathLike

    from omni_recall.api.memory import Memory as Memory
    from omni_recall.results import *  # noqa: F403
    from omni_recall.storage.workspace import Clock


def __getattr__(name: str) -> object:
    """`Memory`, and the classes in `results`."""
    if name[:1].isupper():
        from importlib import import_module

        module = import_module(".api.memory" if name == "Memory" else ".results", __name__)
        if getattr(found := getattr(module, name, None), "__module__", "") == module.__name__:
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def open(
    home: str | PathLike[str] | None = None,
    *,
    backend: str | None = None,
    url: str | None = None,
    provider: str | None = None,
    passphrase: str | None = None,
    cwd: str | PathLike[str] | None = None,
    environment: Mapping[str, str] | None = None,
    clock: Clock | None = None,
) -> Memory:
    """Opens the store that a shell call would reach. Each argument outranks its setting.

    `cwd` decides the project and anchors relative paths; `clock` returns an aware datetime.
    """
    import os
    from pathlib import Path

    from omni_recall.api.connections import Connections
    from omni_recall.api.memory import Memory
    from omni_recall.config.loading import load_settings
    from omni_recall.records import Origin
    from omni_recall.resident.console import working_folder

    given = {
        "OMNI_RECALL_HOME": home and os.fspath(home),
        "OMNI_RECALL_BACKEND": backend or (url and "postgres"),
        "OMNI_RECALL_DB_URL": url,
        "OMNI_RECALL_PROVIDER": provider,
        "OMNI_RECALL_KEY": passphrase,
    }
    variables = dict(os.environ if environment is None else environment)
    variables |= {name: str(value) for name, value in given.items() if value}
    folder = Path(working_folder(), cwd or "")
    connections = Connections(clock)
    workspace = connections.workspace(load_settings(variables, folder))
    # A URL that one program passes says nothing about where the user's memory is.
    return Memory(
        workspace, folder, Origin.PYTHON, variables, owns=connections, remember_backend=not url
    )
