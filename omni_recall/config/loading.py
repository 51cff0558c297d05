"""Resolves settings. Strongest first: the environment, .env, config.toml."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import platformdirs

from omni_recall.config.config_file import check_choice, read_config
from omni_recall.config.settings import (
    BACKENDS,
    LLMHUB_URL,
    MAX_EXCHANGES,
    OLLAMA_URL,
    PROVIDERS,
    Embeddings,
    Hygiene,
    Settings,
    Storage,
    postgres_marker,
)
from omni_recall.config.variables import NAME, load_variables
from omni_recall.errors import SettingsError
from omni_recall.records import digest

_PASSWORD_PLACEHOLDER = ":[YOUR-PASSWORD]@"


def load_settings(environment: Mapping[str, str], cwd: Path) -> Settings:
    return settings_from(*load_variables(environment, cwd))


def settings_from(variables: Mapping[str, str], folder: Path) -> Settings:
    config = read_config(folder / "config.toml")
    embeddings = _embeddings(variables, config)
    hygienic = "memory.hygiene" in config
    return Settings(
        config_folder=folder,
        storage=_storage(variables, config, folder),
        embeddings=embeddings,
        hygiene=Hygiene(
            compact=config.get("memory.hygiene.compact", hygienic),
            archive=config.get("memory.hygiene.archive", hygienic),
            max_memories=config.get("memory.hygiene.max_memories"),
            max_exchanges=config.get("memory.hygiene.max_exchanges", MAX_EXCHANGES),
        ),
        passphrase=variables.get("OMNI_RECALL_KEY") or variables.get("SUPABASE_SALT"),
        legacy_salt=variables.get("SUPABASE_SALT"),
        max_recall_items=config.get("memory.max_recall_items", 20),
        recall_threshold=config.get("memory.recall_relevance_threshold", 0.5),
        chat_model=config.get("memory.extraction.model"),
        chat_url=config.get("memory.extraction.base_url", embeddings.llmhub_url),
        conversations=config.get("memory.capture.conversations"),
        mcp_vault=config.get("memory.mcp.vault", False),
        mcp_sensitive=config.get("memory.mcp.sensitive", False),
    )


def _data_folder(variables: Mapping[str, str], config_folder: Path) -> Path:
    if "MEMO_DIR" in variables:
        return Path(variables["MEMO_DIR"])
    own_home = "OMNI_RECALL_HOME" in variables
    # A subfolder, since some platforms give config and data one folder and the key stays apart.
    return (config_folder if own_home else platformdirs.user_data_path(NAME, False)) / "data"


def _storage(variables: Mapping[str, str], config: Mapping[str, Any], folder: Path) -> Storage:
    data = _data_folder(variables, folder)
    url = variables.get("OMNI_RECALL_DB_URL") or config.get("memory.postgres.url")
    password = variables.get("SUPABASE_PASSWORD")
    backend = (
        variables.get("OMNI_RECALL_BACKEND")
        or ("postgres" if "OMNI_RECALL_DB_URL" in variables else config.get("memory.backend"))
        or ("postgres" if url else _unchosen_backend(folder, password))
    )
    check_choice(backend, BACKENDS, "OMNI_RECALL_BACKEND")
    if backend == "postgres":
        if not url:
            raise SettingsError(
                f"The postgres back end needs a URL. Set OMNI_RECALL_DB_URL in {folder / '.env'}."
            )
        if _PASSWORD_PLACEHOLDER in url and not password:
            raise SettingsError(
                "The database URL still holds [YOUR-PASSWORD]. Set SUPABASE_PASSWORD to fill it in."
            )
        libpq = tuple(sorted(pair for pair in variables.items() if pair[0].startswith("PG")))
        url = url.replace(_PASSWORD_PLACEHOLDER, "@")
        return Storage(backend, data, url=url, password=password, libpq=libpq, shareable=True)
    if backend == "memory":
        return Storage(backend, data)
    key, name = ("markdown", "memory") if backend == "markdown" else ("sqlite", "memory.db")
    shareable = backend == "markdown"  # through git or a synced folder
    if not (chosen := config.get(f"memory.{key}.path")):
        return Storage(backend, data, data / name, shareable=shareable)
    path = folder / Path(chosen).expanduser()
    marker = data / f"sqlite-{digest(str(path))[:16]}-in-use" if key == "sqlite" else None
    return Storage(backend, data, path, in_use_marker=marker, shareable=shareable)


def _unchosen_backend(folder: Path, password: str | None) -> str:
    if password:
        raise SettingsError(
            "SUPABASE_PASSWORD is set, but no database URL. Set OMNI_RECALL_DB_URL to the "
            "project's connection string, or choose a back end in config.toml."
        )
    if (marker := postgres_marker(folder)).exists():
        raise SettingsError(
            f"Your memories are in Postgres ({marker.read_text('utf-8').strip()}), but this call "
            f'has no OMNI_RECALL_DB_URL.\nPut it in {folder / ".env"}, or set backend = "sqlite" '
            "in config.toml to use a separate local store."
        )
    return "sqlite"


def _embeddings(variables: Mapping[str, str], config: Mapping[str, Any]) -> Embeddings:
    token = variables.get("LLMHUB_TOKEN", "").strip() or None
    configured = config.get("memory.embeddings.provider")
    chosen = variables.get("OMNI_RECALL_PROVIDER") or configured or (token and "llmhub")
    provider = chosen or "local"
    check_choice(provider, PROVIDERS, "OMNI_RECALL_PROVIDER")
    # The table describes its own provider, not one that the environment puts in its place.
    table = config if configured in (None, provider) else {}
    model = table.get("memory.embeddings.model")
    base_url = {provider: table.get("memory.embeddings.base_url")}
    folder = variables.get("OMNI_RECALL_MODEL_DIR")
    return Embeddings(
        provider=provider,
        chosen=bool(chosen or model),
        model=variables.get("LLMHUB_EMBEDDING_MODEL", model) if provider == "llmhub" else model,
        dimension=table.get("memory.embeddings.dimension"),
        token=token,
        llmhub_url=variables.get("LLMHUB_BASE_URL") or base_url.get("llmhub") or LLMHUB_URL,
        ollama_url=base_url.get("ollama") or OLLAMA_URL,
        timeout=config.get("memory.embeddings.timeout", 10.0),
        model_folder=Path(folder) if folder else None,
        cache=platformdirs.user_cache_path(NAME, False) / "models",
    )
