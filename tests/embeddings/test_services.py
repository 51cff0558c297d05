import threading
from email.utils import formatdate

import numpy as np
import pytest

from omni_recall.embeddings.remote import LlmHub, Ollama
from omni_recall.errors import ModelError
from omni_recall.services import http
from tests.embedding_service import TOKEN, refusal, vector_for


@pytest.fixture
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr(http.time, "sleep", slept.append)
    return slept


def hub(service, token=TOKEN, timeout=10):
    return LlmHub(f"{service.url}/v1/", token, "text-embedding-3-small", None, timeout)


def altered(change):
    return lambda reply: (200, {}, {"data": change(reply["data"])})


def test_texts_go_in_batches_and_vectors_are_placed_by_index(service):
    service.fault = altered(lambda data: data[::-1])
    texts = [f"text {n}" for n in range(500)]
    vectors = hub(service).embed(texts)
    assert [len(request["input"]) for request in service.requests] == [192, 192, 116]
    assert np.allclose(vectors, [vector_for(text, 1536) for text in texts], atol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: [{k: v for k, v in entry.items() if v != 0} for entry in data[::-1]],
        lambda data: [{"embedding": entry["embedding"]} for entry in data],
    ],
    ids=["where it is 0", "everywhere"],
)
def test_the_index_may_be_left_out(service, change):
    service.fault = altered(change)
    texts = ["one", "two", "three"]
    assert np.allclose(hub(service).embed(texts), [vector_for(t, 1536) for t in texts], atol=1e-6)


def test_a_reply_whose_order_cannot_be_told_is_refused(service):
    service.fault = altered(lambda data: [{"embedding": [1]}, {"embedding": [2]}, data[2]])
    with pytest.raises(ModelError, match="no usable vectors"):
        hub(service).embed(["one", "two", "three"])


def test_a_plain_list_is_accepted_in_place_of_base64(service):
    service.fault = altered(lambda _: [{"index": 0, "embedding": [3, 4]}])
    assert np.allclose(hub(service).embed(["x"]), [[0.6, 0.8]])


@pytest.mark.parametrize("status", [408, 409, 429, 500, 503])
def test_a_passing_failure_is_retried_after_the_wait_asked_for(service, waits, status):
    service.faults = [
        refusal(status, {"retry-after-ms": 1500, "retry-after": 9}),
        refusal(status, {"retry-after": 2}),
    ]
    assert hub(service).embed(["x"]).shape == (1, 1536)
    assert waits == [1.5, 2]


@pytest.mark.parametrize(
    "fault",
    [
        refusal(429, type="insufficient_quota", code="credit_balance_exhausted"),
        refusal(429, code="insufficient_quota"),
        refusal(429, {"retry-after": 121}),
        refusal(429, {"retry-after": formatdate(2**32, usegmt=True)}),
        refusal(404),
    ],
)
def test_a_lasting_failure_is_not_retried(service, waits, fault):
    service.fault = fault
    with pytest.raises(ModelError):
        hub(service).embed(["x", "y", "z"])
    assert (len(service.requests), waits) == (1, [])


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data[:1],
        lambda data: [data[0], data[0]],
        lambda data: [data[0], {"index": 1, "embedding": [1.0]}],
        lambda data: [data[0], {"index": 1, "embedding": [0.0] * 1536}],
        lambda data: [data[0], {"index": 1, "embedding": [None] * 1536}],
        lambda data: None,
    ],
    ids=["short", "repeated", "ragged", "zero", "null", "none"],
)
def test_a_wrong_reply_is_an_error(service, change):
    service.fault = altered(change)
    with pytest.raises(ModelError):
        hub(service).embed(["x", "y"])


def test_a_stalled_service_times_out(service):
    release = threading.Event()
    service.fault = lambda reply: release.wait() and (200, {}, reply)
    with pytest.raises(ModelError, match="in time"):
        hub(service, timeout=0.1).embed(["x"])
    release.set()


@pytest.mark.parametrize(
    "token", ["sk-wrong-secret", "sk-wrong-secret\r\nX: y", "sk-wrong-secret密"]
)
def test_a_token_never_shows_in_an_error(service, waits, token):
    with pytest.raises(ModelError) as raised:
        hub(service, token).embed(["x"])
    assert "wrong-secret" not in str(raised.value)


def test_ollama_gets_nomic_prefixes_and_a_dimension_check(service):
    nomic = Ollama(service.url, None, "nomic-embed-text:latest", 1536, 10)
    nomic.embed(["a"]), nomic.embed(["b"], query=True)
    assert service.texts == ["search_document: a", "search_query: b"]
    with pytest.raises(ModelError, match=r"1536 dimensions.*768"):
        Ollama(service.url, None, "other", 768, 10).embed(["c"])
