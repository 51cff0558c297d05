"""Carries the shell's settings to commands that will start without its environment."""

from pathlib import Path

from omni_recall.agents.setup.settings_files import Change
from omni_recall.config.loading import load_settings
from omni_recall.config.variables import load_variables, settings_text
from omni_recall.errors import SettingsError
from omni_recall.resident.console import Console

_PATHS = ("OMNI_RECALL_HOME", "MEMO_DIR", "OMNI_RECALL_MODEL_DIR")
_PLAIN = (
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"),
    *("OMNI_RECALL_BACKEND", "OMNI_RECALL_PROVIDER", "LLMHUB_EMBEDDING_MODEL"),
    *("OMNI_RECALL_RESIDENT", "OMNI_RECALL_IDLE_SECONDS"),
)
_LIBPQ = (
    *("PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGOPTIONS"),
    *("PGSERVICE", "PGSERVICEFILE", "PGPASSFILE"),
    *("PGSSLMODE", "PGSSLROOTCERT", "PGSSLCERT", "PGSSLKEY"),
)
PUBLIC = (*_PATHS, *_PLAIN, *_LIBPQ)
SECRET = (
    *("OMNI_RECALL_DB_URL", "SUPABASE_PASSWORD", "OMNI_RECALL_KEY", "SUPABASE_SALT"),
    *("LLMHUB_TOKEN", "LLMHUB_BASE_URL"),  # a URL can hold a key
)


def public_variables(console: Console) -> dict[str, str]:
    """Those that may stand in a client's files, with paths made absolute."""
    given, cwd = console.environment, Path(console.cwd)
    names = PUBLIC if load_settings(given, cwd).storage.url else (*_PATHS, *_PLAIN)
    resolved, _ = load_variables(given, cwd)
    return {name: resolved[name] for name in names if given.get(name)}


def secrets_change(console: Console) -> Change | None:
    """Adds to the config folder's .env the secrets that only the environment holds."""
    given, cwd = console.environment, Path(console.cwd)
    secrets = {name: given[name] for name in SECRET if given.get(name)}
    storage = load_settings(given, cwd).storage
    if storage.url and not storage.password and given.get("PGPASSWORD"):
        secrets["SUPABASE_PASSWORD"] = given["PGPASSWORD"]  # which fills in any Postgres URL
    kept, folder = load_variables({n: v for n, v in given.items() if n not in SECRET}, cwd)
    path = folder / ".env"
    # Overwriting could lose the only copy of a passphrase, or move every other shell's memory.
    if clash := [name for name, value in secrets.items() if kept.get(name, value) != value]:
        raise SettingsError(
            f"This shell's {clash[0]} differs from the one in .env ({path}), which agents would "
            "use. Unset it, change that file, or give this store its own OMNI_RECALL_HOME."
        )
    if not (new := [name for name in secrets if name not in kept]):
        return None
    text = settings_text(path) or ""
    text += "\n" if text and not text.endswith("\n") else ""
    text += "".join(dotenv_line(name, secrets[name]) for name in new)
    return Change(path, text, f"keep {', '.join(new)}, readable by you alone", private=True)


def dotenv_line(name: str, value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace("'", "\\'")
    return f"{name}='{escaped}'\n"
