"""JSON over HTTP to a model service, with the retries that OpenAI-compatible services expect."""

import random
import time
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import orjson
import requests

from omni_recall.errors import InputRejectedError, ModelError
from omni_recall.feedback import checkpoint

ATTEMPTS = 3
CONNECT_SECONDS = 5.0
LONGEST_WAIT_SECONDS = 120.0
_RETRIED_STATUSES = (408, 409, 429)

_session = requests.Session()


def post_json(
    url: str,
    payload: dict[str, Any],
    token: str | None,
    timeout: float = 60.0,
    patience: float = LONGEST_WAIT_SECONDS,
) -> Any:
    """Waits `timeout` for each reply, and starts no retry after `patience` seconds."""
    host = urlsplit(url).netloc.rpartition("@")[2]
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    deadline = time.monotonic() + patience
    attempt = 0
    while True:
        attempt += 1
        wait = 0.25 * 2**attempt * random.uniform(0.75, 1)
        try:
            reply = _session.post(
                url, json=payload, headers=headers, timeout=(CONNECT_SECONDS, timeout)
            )
        except (requests.RequestException, UnicodeError) as error:
            # The library's own message can quote the URL or a header, and so a secret.
            slow = isinstance(error, requests.Timeout)
            failure = f"{host} {'did not answer in time' if slow else 'is out of reach'}"
        else:
            if reply.ok:
                return _parse(reply, host)
            message, out_of_credit = _refusal(reply)
            message = message.replace(token, "[token]") if token else message
            failure = f"{host} answered {reply.status_code}: {' '.join(message.split())[:200]}"
            if reply.status_code in (400, 413, 422):
                raise InputRejectedError(failure)
            temporary = reply.status_code in _RETRIED_STATUSES or reply.status_code >= 500
            if out_of_credit or not temporary:
                raise ModelError(failure)
            wait = _requested_wait(reply) or wait
        if attempt == ATTEMPTS or time.monotonic() + wait > deadline:
            raise ModelError(failure)
        time.sleep(wait)
        checkpoint()


def _parse(reply: requests.Response, host: str) -> Any:
    try:
        return orjson.loads(reply.content)
    except orjson.JSONDecodeError:
        raise ModelError(f"{host} did not answer with JSON; check its base URL") from None


def _refusal(reply: requests.Response) -> tuple[str, bool]:
    """The service's reason, and whether it is a spent quota, which no retry mends."""
    try:
        error = reply.json()["error"]
    except ValueError, KeyError, TypeError:
        return reply.reason or "", False
    if not isinstance(error, dict):
        return str(error), False
    spent = "insufficient_quota" in (error.get("type"), error.get("code"))
    return str(error.get("message", reply.reason)), spent


def _requested_wait(reply: requests.Response) -> float | None:
    after = reply.headers.get("retry-after", "")
    try:
        if milliseconds := reply.headers.get("retry-after-ms"):
            return max(0.0, float(milliseconds) / 1000)
        if after[:1].isdigit():
            return float(after)
        return max(0.0, parsedate_to_datetime(after).timestamp() - time.time())
    except ValueError:
        return None
