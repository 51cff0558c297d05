"""Downloading a page: redirects, who sees the credentials, and the size limit."""

import re
import string
from base64 import b64encode
from dataclasses import dataclass
from email.message import Message
from urllib.parse import SplitResult, quote, unquote, unquote_to_bytes, urljoin, urlsplit

import requests
from urllib3.exceptions import HTTPError

from omni_recall import feedback
from omni_recall.documents.formats import MAX_DOCUMENT_BYTES
from omni_recall.documents.locations import url_location
from omni_recall.documents.transport import Transport
from omni_recall.errors import InputError, UsageError
from omni_recall.records import storable

MAX_SECONDS = 60.0
MAX_REDIRECTS = 10

_HEADERS = {
    "User-Agent": "omni-recall",
    "Accept": "text/html, text/markdown, text/plain, */*;q=0.5",
    "Accept-Encoding": "gzip",
}
_DEFAULT_PORTS = {"http": 80, "https": 443}
_GITHUB_BLOB = re.compile(r"/([^/]+/[^/]+)/blob/(.+)")


@dataclass(frozen=True, slots=True)
class Page:
    location: str
    file_name: str
    data: bytes
    media_type: str
    charset: str | None


def download(url: str, cookie: str | None) -> Page:
    given = _parse(url.strip())
    if not given:
        # The text is not repeated: it may hold a password.
        raise UsageError("That is not a valid URL. Give one such as https://example.com/page.")
    named = _without_credentials(given)
    location = url_location(url)
    credentials = _credentials(given, cookie)
    try:
        with Transport(MAX_SECONDS) as transport:
            response = _follow(transport, named, credentials)
            with response:
                data = _body(response)
    except InputError as error:
        raise InputError(f"Cannot fetch {location}: {error}") from None
    # The libraries' own messages can quote headers and redirect targets, so none is passed on.
    except requests.exceptions.SSLError:
        raise InputError(
            f"Cannot fetch {location}: TLS failed or its certificate is not trusted. "
            "Save the page and sync the file."
        ) from None
    except requests.RequestException, HTTPError:
        raise InputError(
            f"Cannot fetch {location}: the connection failed or the reply was broken. "
            "Check the address and try again."
        ) from None
    header = Message()
    header["Content-Type"] = response.headers.get("Content-Type", "")
    file_name = storable(unquote(urlsplit(location).path.rstrip("/").rpartition("/")[2]))
    return Page(location, file_name, data, header.get_content_type(), header.get_content_charset())


def _parse(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in _DEFAULT_PORTS and parts.hostname and parts.port != 0
    except ValueError:
        return None
    # Parsers disagree on which host a backslash leaves, and the cookie depends on the host.
    return parts if valid and "\\" not in parts.netloc and storable(url) == url else None


def _without_credentials(url: SplitResult) -> SplitResult:
    host = url.netloc.rpartition("@")[2].lower()
    return url._replace(netloc=host, path=url.path or "/", fragment="")


def _credentials(url: SplitResult, cookie: str | None) -> dict[str, str]:
    headers = {}
    if cookie := (cookie or "").strip():
        if not (cookie.isascii() and cookie.isprintable()):
            raise UsageError("The cookie must be one line of ASCII, such as 'name=value; id=7'.")
        headers["Cookie"] = cookie
    if url.username or url.password:
        login = unquote_to_bytes(f"{url.username}:{url.password or ''}")
        headers["Authorization"] = "Basic " + b64encode(login).decode()
    return headers


def _raw_if_on_github(url: SplitResult, signed_in: bool) -> SplitResult:
    blob = url.netloc in ("github.com", "www.github.com") and _GITHUB_BLOB.fullmatch(url.path)
    if not blob:
        return url
    if signed_in:  # only the named host may see the cookie; it redirects to a signed raw link
        return url._replace(path=f"/{blob[1]}/raw/{blob[2]}", query="")
    return urlsplit(f"https://raw.githubusercontent.com/{blob[1]}/{blob[2]}")


def _may_see_credentials(url: SplitResult, named: SplitResult) -> bool:
    here, there = ((u.scheme, u.port or _DEFAULT_PORTS[u.scheme]) for u in (url, named))
    upgraded = (there, here) == (("http", 80), ("https", 443))
    return url.hostname == named.hostname and (here == there or upgraded)


def _follow(
    transport: Transport, named: SplitResult, credentials: dict[str, str]
) -> requests.Response:
    url = _raw_if_on_github(named, signed_in=bool(credentials))
    for _ in range(MAX_REDIRECTS + 1):
        feedback.checkpoint()
        headers = _HEADERS | credentials if _may_see_credentials(url, named) else _HEADERS
        response = transport.get(url.geturl(), headers)
        if not response.is_redirect:
            return response
        response.close()
        url = _redirect_target(url, response.headers["Location"])
    raise InputError(f"it redirects more than {MAX_REDIRECTS} times. It may need a cookie.")


def _redirect_target(url: SplitResult, header: str) -> SplitResult:
    # Headers arrive as Latin-1; quoting gives back the bytes that the server sent.
    quoted = quote(header, safe=string.punctuation, encoding="latin-1")
    try:
        target = _parse(urljoin(url.geturl(), quoted))
    except ValueError:
        target = None
    if not target:
        raise InputError("it redirects to something that is not a web address. Check the link.")
    return _without_credentials(target)


def _body(response: requests.Response) -> bytes:
    if response.status_code not in (200, 203):
        denied = response.status_code in (401, 403)
        fix = "If it needs a login, pass a current cookie." if denied else "Check the address."
        raise InputError(f"the server answered HTTP {response.status_code}. {fix}")
    data = bytearray()
    for part in response.iter_content(1 << 16):  # inflated a part at a time
        feedback.checkpoint()
        data += part
        if len(data) > MAX_DOCUMENT_BYTES:
            raise InputError(f"it is over the limit of {MAX_DOCUMENT_BYTES >> 20} MB. Sync a part.")
    return bytes(data)
