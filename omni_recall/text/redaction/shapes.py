"""Secrets that their own form gives away: a maker's prefix, a key block, a URL or a header."""

from collections.abc import Iterator

from omni_recall.text.redaction.scanning import Scan, Secret, compiled, places
from omni_recall.text.redaction.values import is_placeholder, looks_generated

# A kind, the runs of letters of which one must be in the text, and the pattern.
_PREFIXED = (
    ("api_key", "sk", r"sk-(?=[a-z_-]{0,40}[A-Z0-9])[\w-]{16,}"),
    ("stripe_key", "sk rk whsec", r"(?:[sr]k_(?:live|test)|whsec)_\w{10,}"),
    ("supabase_key", "sb sbp", r"sb_secret_[\w-]{10,}|sbp_[A-Za-z0-9]{20,}"),
    ("github_token", "ghp gho ghu ghs ghr pat", r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{10,}"),
    ("gitlab_token", "glpat glrt", r"gl(?:pat|rt)-[\w-]{10,}"),
    ("hugging_face_token", "hf", r"hf_[A-Za-z0-9]{20,}"),
    ("npm_token", "npm", r"npm_[A-Za-z0-9]{20,}"),
    ("api_key", "gsk dop shpat lin ntn", r"(?:gsk|dop_v1|shpat|lin_api|ntn)_[A-Za-z0-9]{20,}"),
    ("slack_token", "xoxa xoxb xoxe xoxp xoxr xoxs xapp", r"(?:xox[abeprs]|xapp)-[\w-]{10,}"),
    ("api_key", "xai pplx pypi", r"(?:xai|pplx|pypi)-[A-Za-z0-9]{24}[\w-]*"),
    ("google_token", "gocspx ya", r"GOCSPX-[\w-]{10,}|ya29\.[\w-]{30,}"),
    ("sendgrid_key", "sg", r"SG\.[\w-]{16,}\.[\w-]{16,}"),
    ("token", "hvs dckr", r"(?:hvs\.|dckr_pat_)[\w-]{20,}"),
    ("private_key", "age", r"AGE-SECRET-KEY-\w{20,}"),
)
# These prefixes run straight into the key, so they are no word of their own.
_RUN_IN = {
    "AKIA": ("aws_key", r"AKIA[A-Z0-9]{16}\b"),
    "ASIA": ("aws_key", r"ASIA(?=[A-Z]{0,15}\d)[A-Z0-9]{16}\b"),
    "LTAI": ("access_key", r"LTAI[A-Za-z0-9]{12,}"),
    "AKID": ("access_key", r"AKID[A-Za-z0-9]{12,}"),
    "AIza": ("google_key", r"AIza[\w-]{30,}"),
    "eyJ": ("jwt", r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    ":AA": ("telegram_token", r"\d{8,10}:AA[\w-]{30,}"),
}
# In these the secret is the one group.
_PLACED = (
    ("token", "authorization", r"""(?i)authorization['"]?\]?\ ?[:=,]\ ?['"]?
        (?:bearer|basic|token|bot|apikey)\ (?!(?:auth|cred|token|header))([\w.~+/=-]{8,})"""),
    ("token", "bearer", r"(?i)\bbearer\ (?=[a-z_.-]{0,40}\d)([\w.~+/=-]{12,})"),
    ("token", "key sig signature",
        r"(?i)[?&](?:key|sig|(?:x-amz-|x-goog-)?signature)=(?=[a-z_-]{0,40}\d)([\w%.~+/=-]{16,})"),
    ("webhook", "slack discord",
        r"(?:hooks\.slack\.com/services/|discord\.com/api/webhooks/)([\w/-]{16,})"),
    ("password", "identified", r"(?i)\bidentified\ (?:with\ \w{1,40}\ )?by\ '([^'\n\0]{1,200})'"),
    ("password", "requirepass masterauth",
        r"""(?m)(?:^|--|set\ )(?:requirepass|masterauth)\ ["']?([^\s"'\0]{1,200})"""),
    ("password", "machine", r"\bmachine\s+\S{1,200}\s+login\s+\S{1,200}\s+password\s+([!-~]+)"),
    ("password", "jdbc sqlplus", r"(?:jdbc:oracle:\w{1,9}:|\bsqlplus\ )\w{1,60}/([^\s@\0]{1,99})@"),
    ("password", "tcp", r"(?<![\w.-])[\w.-]{1,60}:([^\s@\0]{1,100})@tcp\("),
    ("password", "password pw", r"""(?<![!-~])(?=[!-~]{0,60}\d)(?=[!-~]{0,60}[A-Za-z])
        ([!-~]{6,60})\ [ia]s\ (?:my|our|the)\ (?:\w{1,20}\ )?(?:password|pw)
        (?!\w|\ (?!for\ )\w)"""),
    ("token", "auths", r'"auth":\ ?"([\w+/=]{12,})"'),
    ("private_key", "putty", r"Private-Lines:\ \d+\s+((?:[\w+/=]{4,}\s+)*[\w+/=]{4,})(?=\s)"),
)  # fmt: skip
_WORDS = frozenset(word for rule in (*_PREFIXED, *_PLACED) for word in rule[1].encode().split())
# An escaped line break, as in JSON, is a boundary too.
_BOUNDARY = r"(?:(?<![\w-])|(?<=\\n))"

# Lines may be broken by escapes or indented, and a block may have been cut short.
_KEY_BLOCK = r"""
    -----BEGIN[A-Z0-9 ]{0,30}PRIVATE\ KEY[A-Z ]{0,10}-----
    (?: (?P<body>(?:[^-\0]|-(?!----))*+)-----END[A-Z0-9 ]{0,50}-----
      | (?:(?:\s|\\[rn])*+(?:[A-Za-z-]{1,20}:\ [^\n\\\0]{1,80}|[A-Za-z0-9+/=]{16,}))++
        (?:(?:\r?\n|\\n)[A-Za-z0-9+/=]+(?![^\r\n"]))? )
"""
_KEY_BODY = r"[A-Za-z0-9+/]{32}|^(?:(?:\s|\\[rn])++[A-Za-z0-9+/=]{4,}+)++(?:\s|\\[rn])*+$"
_URL_PASSWORD = r"""://(?:[^\s:/@\0]{0,100}(?:@[\w.-]{1,60})?:([^\s/"<>\0]{1,200})|(\w{20,200}))@"""
_COOKIE_HEADER = r"""(?i)cookie["']?(?::|\ ?=|(?=\ ["']))\ ?["']?([^\n"']{1,4000})"""
_COOKIE = r"(?<![^\s;])([\w.-]{1,60})=([^\s;,`\0]+)"
_SESSION_COOKIE = r"(?i)sess|sid|auth|token|jwt|login|remember"


def known_shapes(scan: Scan) -> Iterator[Secret]:
    text = scan.text
    if "PRIVATE KEY" in text:
        yield from _key_blocks(text)
    for prefix, (kind, pattern) in _RUN_IN.items():
        if prefix in text:
            yield from _prefixed(text, kind, pattern)
    if present := {word.decode() for word in scan.words & _WORDS}:
        for kind, words, pattern in _PREFIXED:
            if not present.isdisjoint(words.split()):
                yield from _prefixed(text, kind, pattern)
        for kind, words, pattern in _PLACED:
            if not present.isdisjoint(words.split()):
                found = compiled(pattern).finditer(text)
                yield from (Secret(*m.span(1), kind) for m in found if not is_placeholder(m[1]))
    if "@" in text:
        for url in compiled(_URL_PASSWORD).finditer(text):
            if url[1] and not is_placeholder(url[1].strip("[]")):
                yield Secret(*url.span(1), "password")
            elif url[2] and looks_generated(url[2], 20):
                yield Secret(*url.span(2), "token")
    if b"cookie" in scan.words:
        yield from _cookies(scan)


def _prefixed(text: str, kind: str, pattern: str) -> Iterator[Secret]:
    for match in compiled(f"{_BOUNDARY}(?:{pattern})").finditer(text):
        if not compiled(r"(?i)x{8}|[_-]your[_-]|[_-]here$").search(match[0]):
            yield Secret(*match.span(), kind)


def _key_blocks(text: str) -> Iterator[Secret]:
    for block in compiled(_KEY_BLOCK).finditer(text):
        body = block["body"]
        # Prose or code that only names the two lines has no line of base64 between them.
        if body is None or compiled(_KEY_BODY).search(body):
            yield Secret(*block.span(), "private_key")


def _cookies(scan: Scan) -> Iterator[Secret]:
    end = 0
    for place in places(scan.lower, ("cookie",)):
        if place >= end and (header := compiled(_COOKIE_HEADER).match(scan.text, place)):
            start, end = header.span(1)
            for cookie in compiled(_COOKIE).finditer(header[1]):
                value = cookie[2].rstrip(".")
                shortest = 6 if compiled(_SESSION_COOKIE).search(cookie[1]) else 20
                if looks_generated(value, shortest) and not is_placeholder(value):
                    first = start + cookie.start(2)
                    yield Secret(first, first + len(value), "cookie")
