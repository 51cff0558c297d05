import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pytest
from platformdirs import user_cache_path

from omni_recall.backends.engine import Changes, Filter, Put
from omni_recall.backends.sqlite.engine import SqliteEngine
from omni_recall.embeddings.local import LocalEmbedder
from omni_recall.records import Record, Store
from omni_recall.search.calibration import Calibration, calibrate, measure
from omni_recall.search.finder import Request, find
from omni_recall.search.indexing import index_entry
from omni_recall.vectors import unit

LOCAL = LocalEmbedder(user_cache_path("omni-recall") / "models")
NOW = datetime(2025, 6, 18, tzinfo=UTC)
FACTS = [
    "The user always orders oat-milk flat whites",
    "Deploys to production are frozen on Fridays",
    "The staging database is reset every Monday",
]


def noise(text, size=256):
    seed = int.from_bytes(hashlib.sha256(text.encode()).digest())
    return np.random.default_rng(seed).standard_normal(size, np.float32)


@dataclass
class Model:
    vector: object
    provider: str = "other"
    model: str = "other"

    def embed(self, texts, *, query=False):
        return unit(np.array([self.vector(text) for text in texts], np.float32))


# The local model's geometry, with every cosine squeezed above 0.85.
SQUEEZED = Model(lambda text: np.append(LOCAL.embed([text])[0], np.float32(2)))
HASHES = [
    Model(noise),
    Model(lambda text: sum(map(noise, text.lower().split()))),
    Model(lambda text: np.ones(8)),
]


def search(model, query, waiting=()):
    engine = SqliteEngine(None)
    records = [
        Record(f"m-{number}", fact, NOW, vectors=model.embed([fact]))
        for number, fact in enumerate(FACTS)
    ]
    records += [Record("m-waiting", text, NOW) for text in waiting]
    engine.commit(Changes(puts=[Put(record, index_entry(record)) for record in records]))
    request = Request([query], 5, 0.5, NOW, lambda text: model.embed([text])[0], calibrate(model))
    hits = find(engine, [Filter(Store.MEMORIES)], request)
    engine.close()
    return {hit.record.content: hit.similarity for hit in hits}


def likeness(model, first, second):
    one, other = model.embed([first, second])
    return calibrate(model).likeness(float(one @ other))


def test_the_built_in_calibration_is_what_its_texts_measure():
    built_in, measured = calibrate(LOCAL), measure(LOCAL)
    assert built_in.gap == pytest.approx(measured.gap, abs=0.01)
    assert built_in.centres == pytest.approx(measured.centres, abs=0.01)


def test_a_calibration_survives_json():
    text = measure(HASHES[0]).to_json()
    assert Calibration.from_json(text).to_json() == text


@pytest.mark.parametrize("model", [LOCAL, SQUEEZED])
def test_likeness_reads_the_same_under_any_model(model):
    port = "The staging port is 8080"
    assert likeness(model, port, "The staging port is 8081") >= 0.9
    assert 0.7 <= likeness(model, port, "Staging runs behind an nginx proxy on that port") < 0.9
    assert likeness(model, port, "My sister keeps bees") < 0.5


def test_similarity_reads_the_same_under_any_model():
    query = "what do I like to drink"
    assert list(search(LOCAL, query)) == FACTS[:1]
    assert search(SQUEEZED, query) == pytest.approx(search(LOCAL, query), abs=0.02)


@pytest.mark.parametrize("model", HASHES)
def test_a_model_without_meaning_leaves_keywords_working(model):
    assert list(search(model, "when are deploys frozen")) == [FACTS[1]]
    assert search(model, FACTS[2])[FACTS[2]] >= 0.8
    assert search(model, "boiling point of nitrogen") == {}
    assert calibrate(model).likeness(1.0) == 1.0


def test_a_row_that_awaits_its_vector_competes_by_keywords():
    printer = "The printer is on the second floor"
    assert next(iter(search(LOCAL, "where is the printer", [printer]))) == printer
    assert list(search(LOCAL, "what do I like to drink", [printer])) == FACTS[:1]
