"""Chooses the embedder for a store."""

from omni_recall.config.settings import LLMHUB_URL, Embeddings
from omni_recall.embeddings.embedder import Embedder
from omni_recall.embeddings.local import LOCAL_MODEL, LocalEmbedder
from omni_recall.errors import ModelError
from omni_recall.vectors import VectorSpace

_DEFAULT_MODELS = {
    "local": LOCAL_MODEL,
    "llmhub": "text-embedding-3-small",
    "ollama": "nomic-embed-text",
    "none": "",
}


def configured_model(settings: Embeddings) -> str:
    return settings.model or _DEFAULT_MODELS[settings.provider]


def is_configured(space: VectorSpace, settings: Embeddings) -> bool:
    same_model = (space.provider, space.model) == (settings.provider, configured_model(settings))
    return same_model and settings.dimension in (None, space.dimensions)


def make_embedder(settings: Embeddings, space: VectorSpace | None = None) -> Embedder:
    """The embedder of a store's own vector space, or the configured one for a store without."""
    provider, model, dimensions = settings.provider, configured_model(settings), settings.dimension
    if space and not is_configured(space, settings):
        provider, model, dimensions = space.provider, space.model, None
    if provider == "local":
        folder = settings.model_folder if model == (settings.model or LOCAL_MODEL) else None
        return LocalEmbedder(settings.cache, model, folder, dimensions)
    from omni_recall.embeddings.remote import LlmHub, Ollama

    if provider == "ollama":
        return Ollama(settings.ollama_url, None, model, dimensions, settings.timeout)
    if not settings.token and settings.llmhub_url == LLMHUB_URL:
        raise ModelError(f"{model} needs LLMHUB_TOKEN; set it, or run `reembed` to change model")
    return LlmHub(settings.llmhub_url, settings.token, model, dimensions, settings.timeout)


def private_embedder(settings: Embeddings) -> Embedder:
    """For sensitive text, which never leaves this machine."""
    own_model = settings.provider == "local" and settings.model not in (None, LOCAL_MODEL)
    return LocalEmbedder(settings.cache, folder=None if own_model else settings.model_folder)
