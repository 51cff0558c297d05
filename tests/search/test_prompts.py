"""From a prompt to its queries."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni_recall.text.prompts import is_follow_up, queries_for

TRACEBACK = """the export job died again
Traceback (most recent call last):
  File "/srv/app/jobs/export.py", line 41, in run
    upload(archive, bucket)
  File "/srv/app/.venv/lib/python3.11/site-packages/botocore/client.py", line 980, in _call
    raise error_class(parsed_response, operation_name)
botocore.exceptions.ClientError: Access denied when calling the PutObject operation
"""
LOG = "\n".join(
    [
        *(f"2027-01-02T03:04:{n:02d}Z INFO served /health in {n} ms" for n in range(40)),
        "2027-01-02T03:05:00Z ERROR could not renew the lease on the leader lock",
        *(f"2027-01-02T03:06:{n:02d}Z INFO served /health in {n} ms" for n in range(40)),
    ]
)


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        " \n",
        "yes",
        "continue",
        "ok, go ahead",
        "Thanks!",
        "👍",
        "2",
        "好的，繼續",
        "/review 12",
    ],
)
def test_filler_and_slash_commands_search_for_nothing(prompt):
    assert queries_for(prompt, "How do we deploy? With the release script.") == []


@pytest.mark.parametrize("prompt", ["redis?", "/srv/app is full", "部署", "yes, use Kafka"])
def test_a_short_prompt_with_a_subject_is_searched_for(prompt):
    assert queries_for(prompt) == [prompt]


@pytest.mark.parametrize("paste", [TRACEBACK, TRACEBACK.replace("\n", "\r\n")])
def test_a_traceback_is_searched_by_its_request_and_its_error(paste):
    whole, *_ = queries = queries_for(paste)
    assert "export job" in whole and "Access denied" in whole
    assert not any("site-packages" in query or "error_class" in query for query in queries)


@pytest.mark.parametrize("fence", ["", "```"])
def test_a_log_is_searched_by_what_went_wrong(fence):
    queries = queries_for(f"why is this happening\n{fence}\n{LOG}\n{fence}")
    assert "ERROR could not renew the lease on the leader lock" in queries


@pytest.mark.parametrize(
    ("prompt", "points"),
    [
        ("1. bump the redis client 2. rename the orders table", ["redis", "orders"]),
        ("- bump the redis client\n- rename the orders table", ["redis", "orders"]),
        ("bump the redis client, and also rename the orders table", ["redis", "orders"]),
        ("升级缓存客户端，另外把订单表改个名字", ["缓存", "订单"]),
    ],
)
def test_each_point_gets_a_query(prompt, points):
    _, *queries = queries_for(prompt)
    assert [[point for point in points if point in query] for query in queries] == [
        [point] for point in points
    ]


def test_only_a_follow_up_borrows_a_subject():
    before = "How do we deploy the billing service?"
    assert "billing" in queries_for("and on staging?", before)[0]
    assert not is_follow_up(alone := "write a parser for the vendor's invoice files")
    assert queries_for(alone, before) == [alone]


@settings(derandomize=True, max_examples=150)
@given(
    st.lists(st.text() | st.sampled_from([TRACEBACK, LOG, "```", "1. ", "另外", "word " * 400])),
    st.text(),
)
def test_any_prompt_gives_a_few_short_queries(lines, before):
    queries = queries_for("\n".join(lines), before)
    assert len(queries) == len(set(queries)) <= 5
    assert all(query.strip() and len(query) <= 1100 for query in queries)
