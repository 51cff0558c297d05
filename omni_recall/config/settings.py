"""Everything that can be configured, resolved."""

from dataclasses import dataclass, field
from pathlib import Path

BACKENDS = ("sqlite", "postgres", "markdown", "embeddings", "memory")
PROVIDERS = ("local", "llmhub", "ollama", "none")
VIEWS = ("panorama", "mindmap", "portrait")
LLMHUB_URL = "https://llmhub.ltd/v1"
OLLAMA_URL = "http://localhost:11434"
MAX_EXCHANGES = 100_000  # about a year of heavy use


@dataclass(frozen=True, slots=True)
class Storage:
    """Where the rows are. Settings with equal storage share one engine."""

    backend: str
    data_folder: Path
    path: Path | None = None  # the SQLite file or the Markdown folder
    url: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    libpq: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # the PG* variables
    # Exists once a configured SQLite file has been used, so that its absence is noticed.
    in_use_marker: Path | None = None
    shareable: bool = False  # other machines may write to it too

    @property
    def backups(self) -> Path:
        return self.data_folder / "backups"

    @property
    def persistent(self) -> bool:
        return bool(self.path or self.url)

    @property
    def project_names(self) -> Path | None:
        return self.data_folder / "projects" if self.persistent else None

    @property
    def default_views(self) -> dict[str, Path]:
        # Not the working directory, where a page of private memories could get committed.
        return {view: self.data_folder / f"{view}.html" for view in VIEWS}


IN_MEMORY = Storage("memory", Path())


@dataclass(frozen=True, slots=True)
class Embeddings:
    provider: str  # for a new store, or for `reembed`
    chosen: bool  # set by the user, and not merely the default
    model: str | None
    dimension: int | None
    token: str | None = field(repr=False)
    llmhub_url: str
    ollama_url: str
    timeout: float
    model_folder: Path | None  # stands in for the download
    cache: Path


@dataclass(frozen=True, slots=True)
class Hygiene:
    compact: bool = False  # in the daily run; the command always does both
    archive: bool = False
    max_memories: int | None = None
    max_exchanges: int = MAX_EXCHANGES  # live ones; the daily run always keeps to it


@dataclass(frozen=True, slots=True)
class Settings:
    config_folder: Path
    storage: Storage
    embeddings: Embeddings
    hygiene: Hygiene
    passphrase: str | None = field(repr=False)
    legacy_salt: str | None = field(repr=False)
    max_recall_items: int
    recall_threshold: float
    chat_model: str | None
    chat_url: str
    conversations: bool | None  # None keeps them only where they stay on this machine
    mcp_vault: bool
    mcp_sensitive: bool

    @property
    def vectors_only(self) -> bool:
        return self.storage.backend == "embeddings"

    @property
    def key_file(self) -> Path:
        return self.config_folder / "omni-recall.key"


def postgres_marker(config_folder: Path) -> Path:
    """Exists once Postgres has been used, so that a call without its URL fails loudly."""
    return config_folder / "postgres-in-use"


def is_local_host(host: str) -> bool:
    loopback = host.startswith("127.") and host.replace(".", "").isdigit()
    return loopback or host.lower() in ("", "localhost", "::1") or host.startswith(("/", "@"))
