"""Embeds for a store in its own vector space, and carries on without when the model is away."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import compress

import orjson

from omni_recall.backends.engine import Changes, Engine
from omni_recall.embeddings.embedder import Embedder, embed_passages, embed_query
from omni_recall.embeddings.providers import (
    configured_model,
    is_configured,
    make_embedder,
    private_embedder,
)
from omni_recall.embeddings.second_model import SecondModel, second_model
from omni_recall.errors import InputRejectedError, ModelError, ReadOnlyError
from omni_recall.feedback import notice
from omni_recall.records import Kind, Record
from omni_recall.search.calibration import Calibration, built_in, calibrate, is_built_in
from omni_recall.storage.workspace import Workspace
from omni_recall.vectors import Vectors, VectorSpace


class Vectorizer:
    """Lasts for one call. After one failure it stops asking, and `failure` says why."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._settings = workspace.settings.embeddings
        facts = workspace.engine.facts()
        self.space = facts.space  # what a write of its vectors must assume
        self._vector_space = facts.vector_space
        self._embedder: Embedder | None = None
        self.failure: str | None = None
        # Even a service on loopback may be a proxy for one elsewhere.
        provider = (facts.vector_space or self._settings).provider
        self.takes_captured = provider == "local" or bool(workspace.settings.conversations)

    @property
    def active(self) -> bool:
        return self._settings.provider != "none" and not self.failure

    def records(self, records: Sequence[Record]) -> list[Vectors | None]:
        """The only way from a row's text to a model, so that no caller can send a captured turn
        to a service unless the user has allowed it."""
        allowed = [self.takes_captured or record.kind is not Kind.CAPTURED for record in records]
        made = iter(self._texts([record.text for record in compress(records, allowed)]))
        return [next(made) if is_allowed else None for is_allowed in allowed]

    def built_in(self) -> Embedder | None:
        """The default local model, if it is the one that this store embeds with."""
        settings, space = self._settings, self._vector_space
        if not self.active or (space or settings).provider != "local":
            return None
        embedder = make_embedder(settings, space)
        return embedder if is_built_in(embedder) else None

    def query(self, query: str) -> Vectors | None:
        return self._attempt(lambda embedder: self._sized(embed_query(embedder, query)))

    def calibration(self) -> Calibration | None:
        return self._attempt(
            lambda embedder: self._workspace.keep(self.space, lambda: self._calibrate(embedder))
        )

    def second_model(self) -> SecondModel | None:
        """It goes with the default model. Whoever gave that as a folder wants no download."""
        if self.failure or not (self._embedder and is_built_in(self._embedder)):
            return None
        return second_model(self._settings.cache, may_download=not self._settings.model_folder)

    def _texts(self, texts: Sequence[str]) -> Sequence[Vectors | None]:
        if not texts:
            return []
        return self._attempt(lambda embedder: self._each(embedder, texts)) or [None] * len(texts)

    def _attempt[Result](self, step: Callable[[Embedder], Result]) -> Result | None:
        if not self.active:
            return None
        try:
            self._embedder = self._embedder or self._connect()
            return step(self._embedder)
        except ReadOnlyError as error:  # it has no vectors, and cannot be given any
            self.failure = str(error).rstrip(".")
            return None
        except ModelError as error:
            self.failure = str(error)
            notice(
                f"Embedding failed: {error}. Search uses keywords meanwhile; "
                "text is stored all the same and embedded later."
            )
            return None

    def _connect(self) -> Embedder:
        settings, space = self._settings, self._vector_space
        if space is None:
            self._workspace.engine.require_writable(vectors_only=True)
        embedder = make_embedder(settings, space)
        if space is None:
            self._vector_space = space = measure_space(embedder)
            self.space = adopt_space(self._workspace, embedder, space, replacing=None)
        elif settings.chosen and not is_configured(space, settings):
            notice(
                f"This store keeps the {space}, not the configured {settings.provider} model "
                f"{configured_model(settings)}. Run `omni-recall reembed` to change it."
            )
        return embedder

    def _each(self, embedder: Embedder, texts: Sequence[str]) -> list[Vectors | None]:
        try:
            return [self._sized(vectors) for vectors in embed_passages(embedder, texts)]
        except InputRejectedError as error:
            # One text that the service refuses must not hold back the others. If it refuses
            # any text at all, this raises.
            measure_space(embedder)
            if len(texts) == 1:
                notice(f"Embedding failed for one text, which is found by keywords only: {error}.")
                return [None]
        half = len(texts) // 2
        return self._each(embedder, texts[:half]) + self._each(embedder, texts[half:])

    def _sized(self, vectors: Vectors) -> Vectors:
        if (space := self._vector_space) and vectors.shape[-1] != space.dimensions:
            raise ModelError(
                f"this store has the {space}, but got {vectors.shape[-1]} dimensions; "
                "restore that model, or run `omni-recall reembed`"
            )
        return vectors

    def _calibrate(self, embedder: Embedder) -> Calibration:
        engine = self._workspace.engine
        if is_built_in(embedder):
            self.second_model()  # downloaded with the first, and not while a hook waits
            return calibrate(embedder)
        if stored := stored_calibration(engine, self.space):
            return stored
        measured = calibrate(embedder)  # an upgraded database has vectors but no calibration
        meta = {_calibration_key(self.space): measured.to_json()}
        with suppress(ReadOnlyError):
            engine.commit(Changes(meta=meta, assumes={"space": self.space}))
        return measured


class PrivateVectorizer(Vectorizer):
    """Always the local model, whatever the store uses."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.takes_captured = True

    def texts(self, texts: Sequence[str]) -> Sequence[Vectors | None]:
        return self._texts(texts)

    def _connect(self) -> Embedder:
        self._vector_space, self.space = None, "private"
        return private_embedder(self._settings)

    def _calibrate(self, embedder: Embedder) -> Calibration:
        return calibrate(embedder)


def stored_calibration(engine: Engine, space: str | None) -> Calibration | None:
    stored = engine.meta(_calibration_key(space))
    return Calibration.from_json(stored) if stored else None


def known_calibration(workspace: Workspace) -> Calibration | None:
    """That of the stored vectors, without asking any model."""
    facts = workspace.engine.facts()
    if facts.vector_space and is_built_in(facts.vector_space):
        return built_in()
    return stored_calibration(workspace.engine, facts.space) if facts.space else None


def _calibration_key(space: str | None) -> str:
    # By model, so that a caller who has yet to learn of a `reembed` cannot get the next one's.
    return f"calibration {space}"


def measure_space(embedder: Embedder) -> VectorSpace:
    return VectorSpace(embedder.provider, embedder.model, embedder.embed(["size"]).shape[1])


def adopt_space(
    workspace: Workspace, embedder: Embedder, space: VectorSpace, replacing: str | None
) -> str:
    """Makes this the store's model. Every vector of another goes in the same transaction."""
    name = orjson.dumps(asdict(space)).decode()
    meta = {"space": name, _calibration_key(name): calibrate(embedder).to_json()}
    workspace.engine.commit(
        Changes(meta=meta, assumes={"space": replacing}, dimensions=space.dimensions)
    )
    return name
