import gzip
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

import pytest
import requests
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from omni_recall.documents import web
from omni_recall.documents.reader import read_documents
from omni_recall.documents.transport import Transport
from omni_recall.errors import InputError, RecallError, UsageError

PUBLIC = "93.184.216.34"  # only ever given to the stubbed sockets below
COOKIE = "session=SECRET"


def reply(body, *headers, status=200):
    return "\r\n".join([f"HTTP/1.0 {status} X", *headers, "", ""]).encode() + body


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.headers)
        path, _, target = self.path.partition("?")
        with suppress(OSError):
            if path == "/to":
                self.wfile.write(reply(b"", f"Location: {unquote(target)}", status=302))
            else:
                self.wfile.write(self.server.replies.get(unquote(path), reply(b"hello")))
            while path == "/drip" and not self.server.closing.wait(0.02):
                self.wfile.write(b"a")


@contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.seen, server.replies, server.closing = [], {}, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


@pytest.fixture
def site():
    with serving() as server:
        yield server


@pytest.fixture
def network(site, monkeypatch):
    """Made-up DNS answers. Every connection is noted, and goes to the loopback site instead."""
    answers, dialled = {}, []

    def look_up(host, port, **_):
        return [(0, 0, 0, "", (address, port)) for address in answers.get(host, [PUBLIC])]

    def connect(address, timeout):
        dialled.append(address[0])
        connection = socket.socket()
        connection.connect(site.server_address)
        return connection

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(socket, "create_connection", connect)
    return answers, dialled


@pytest.fixture
def sent(monkeypatch):
    """The URL and cookie of each request, with no socket at all."""
    requested = []

    def get(_, url, headers):
        requested.append((url, headers.get("Cookie")))
        response = requests.Response()
        response.status_code, response._content, response._content_consumed = 200, b"# T\nx", True
        if target := url.partition("/to?")[2]:
            response.status_code, response.headers["Location"] = 302, unquote(target)
        return response

    monkeypatch.setattr(Transport, "get", get)
    return requested


def fetch(url, **options):
    (document,) = read_documents(url, **options)
    return document


def via(origin, target):
    return f"{origin}/to?{quote(target, safe='')}"


def test_a_pages_location_holds_no_token(site):
    site.replies["/a"] = reply(b"text")
    first, second = (
        fetch(f"{site.url}/a?v=1&access_token={token}&key={token * 5}")
        for token in ("x1y2z", "p3q4r")
    )
    assert first.location.startswith(f"{site.url}/a?v=1&key=[redacted")
    assert "x1y2z" not in repr(first) and first.location != second.location


def test_a_page_is_read_in_its_declared_charset(site):
    page = gzip.compress("<nav>菜单</nav><h1>部署</h1>端\0口".encode("gbk"))
    headers = ('Content-Type: text/HTML; charset="GB2312"', "Content-Encoding: gzip")
    site.replies["/页"] = reply(page, *headers)
    document = fetch(site.url.replace("//", "//me:p%40ss@") + "/页?v=1#part", cookie=COOKIE)
    assert (document.location, document.title) == (f"{site.url}/页?v=1", "部署")
    assert document.chunks[0].text == "部署\n端口"
    assert site.seen[0]["Authorization"] == "Basic bWU6cEBzcw=="
    assert site.seen[0]["Cookie"] == COOKIE
    assert fetch(via(site.url, "/页")).chunks == document.chunks


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (reply(b"SECRET", status=403), "HTTP 403.*cookie"),
        (reply(b"", status=404), "HTTP 404"),
        (reply(b"%PDF-1.7"), "PDF"),
        (reply(b"<script>draw()</script>", "Content-Type: text/html"), "no text"),
        (reply(b"cut off", "Content-Length: 99"), "broken"),
        (reply(b"SECRET", "Content-Encoding: gzip"), "broken"),
        (b"SECRET\r\n", "broken"),
        (reply(b"", "Location: /a", status=302), "more than 10"),
        (reply(b"", "Location: file:///SECRET", status=302), "not a web address"),
        (reply(b"", "Location: http://[SECRET", status=302), "not a web address"),
    ],
)
def test_failures_name_their_cause_and_no_secret(site, answer, cause):
    site.replies["/a"] = answer
    with pytest.raises(InputError, match=cause) as caught:
        fetch(site.url.replace("//", "//me:SECRET@") + "/a", cookie=COOKIE)
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize("url", ["http://", "http://me:SECRET/x@h/", "http://[x", "ftp://h/a"])
def test_a_malformed_url_is_not_repeated(sent, url):
    with pytest.raises(UsageError, match="not a valid URL") as caught:
        fetch(url)
    assert "SECRET" not in str(caught.value) and not sent


@pytest.mark.parametrize("cookie", ["a=SECRET\r\nX-Evil: 1", "a=SECRET\n b", "a=SECRET中"])
def test_a_cookie_cannot_add_headers(site, cookie):
    with pytest.raises(RecallError, match="one line") as caught:
        fetch(site.url, cookie=cookie)
    assert "SECRET" not in str(caught.value) and not site.seen


@pytest.mark.parametrize(
    ("origin", "target", "cookie"),
    [
        ("https://a.test", "/page", COOKIE),
        ("https://a.test", "https://A.test:443/", COOKIE),
        ("http://a.test", "https://a.test/", COOKIE),
        ("https://a.test", "http://a.test/", None),
        ("https://a.test", "https://a.test:8443/", None),
        ("https://a.test", "https://sub.a.test/", None),
        ("https://a.test", "https://a.test@b.test/", None),
    ],
)
def test_the_cookie_goes_to_the_named_host_only(sent, origin, target, cookie):
    fetch(via(origin, target), cookie=COOKIE)
    assert [each for _, each in sent] == [COOKIE, cookie]


def test_github_blob_links_are_read_raw(sent):
    url = "https://github.com/o/r/blob/main/docs/a.md"
    assert fetch(url + "#L3").location == url
    assert fetch(url, cookie=COOKIE).chunks[0].headings == ("T",)
    assert sent == [
        ("https://raw.githubusercontent.com/o/r/main/docs/a.md", None),
        ("https://github.com/o/r/raw/main/docs/a.md", COOKIE),
    ]


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.0.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1", "0.0.0.0"),
        *("::1", "fe80::1", "fd00::1", "::ffff:127.0.0.1", "64:ff9b::a00:1"),
    ],
)
def test_a_public_url_cannot_redirect_to_a_private_address(network, address):
    answers, dialled = network
    answers["inner.test"] = [PUBLIC, address]
    with pytest.raises(InputError, match="private address"):
        fetch(via("http://public.test", "http://inner.test/"))
    assert dialled == [PUBLIC]


def test_a_private_url_may_redirect_but_not_back_in_through_a_public_one(network):
    answers, dialled = network
    answers.update({"inner.test": ["10.0.0.1"], "link.test": ["169.254.0.1"]})
    assert fetch(via("http://inner.test", "/a")).chunks[0].text == "hello"
    for target in (via("http://public.test", "http://inner.test/"), "http://link.test/"):
        with pytest.raises(InputError, match="private address"):
            fetch(via("http://inner.test", target))
    assert dialled == ["10.0.0.1"] * 3 + [PUBLIC, "10.0.0.1"]


def test_a_compressed_bomb_is_refused(site):
    site.replies["/a"] = reply(gzip.compress(b"a" * (1 << 20)) * 1000, "Content-Encoding: gzip")
    with pytest.raises(InputError, match="limit of 64 MB"):
        fetch(site.url + "/a")


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX-Slow: ", reply(b"body")])
def test_a_slow_drip_meets_the_time_limit(site, monkeypatch, start):
    monkeypatch.setattr(web, "MAX_SECONDS", 0.2)
    site.replies["/drip"] = start
    with pytest.raises(InputError, match=r"took over 0\.2 seconds"):
        fetch(site.url + "/drip")


def test_tls_certificates_are_checked(tmp_path, monkeypatch):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=localhost")
    validity = (datetime(2020, 1, 1), datetime(2120, 1, 1))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, *validity)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, SHA256())
    )
    pem = tmp_path / "localhost.pem"
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    pem.write_bytes(certificate.public_bytes(Encoding.PEM) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with serving(context) as site:
        url = f"https://localhost:{site.server_port}/"
        with pytest.raises(InputError, match="certificate"):
            fetch(url)
        monkeypatch.setattr(requests.adapters, "DEFAULT_CA_BUNDLE_PATH", str(pem))
        assert fetch(url).chunks[0].text == "hello"
        with pytest.raises(InputError, match="certificate"):
            fetch(url.replace("localhost", "127.0.0.1"))
        monkeypatch.setattr(web, "MAX_SECONDS", 0.3)
        with pytest.raises(InputError, match="took over"):
            fetch(url + "drip")
