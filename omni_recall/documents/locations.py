"""How a page's address is stored, and how several files are named in a notice."""

import re
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from omni_recall.records import digest
from omni_recall.text.redaction import find_secrets, replace_secrets

_MOST_NAMED = 5
# These grant access or date a grant. They change from link to link while the page stays the same.
_ACCESS_PARAMETER = re.compile(
    r"(?!(?:next|page|continuation))(?:.*[_-])?"
    r"(?:(?:access|auth|api|private)?token|(?:api|access|secret|private|auth)[_-]?key(?:id)?"
    r"|secret|passw(?:or)?d|pwd|sig|signature|jwt|auth|authorization|credentials?|hmac"
    r"|(?:j|php)?sess(?:ion)?_?id)|x-(?:amz|goog)-.*|expires|awsaccesskeyid|key-pair-id",
    re.IGNORECASE,
)


def is_url(text: str) -> bool:
    return text.lstrip().lower().startswith(("http://", "https://"))


def url_location(url: str) -> str:
    """Without its login, its fragment or any token."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return ""
    parameters = [
        _masked(parameter)
        for parameter in parts.query.split("&")
        if not _ACCESS_PARAMETER.fullmatch(unquote(parameter.partition("=")[0]))
    ]
    host = parts.netloc.rpartition("@")[2].lower()
    path = re.sub(r"(?i);jsessionid=[^/;]*", "", parts.path) or "/"
    page = replace_secrets(f"{parts.scheme}://{host}{path}", _stand_in)
    return f"{page}?{query}" if (query := "&".join(parameters)) else page


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _masked(parameter: str) -> str:
    name, equals, value = parameter.partition("=")
    if not find_secrets(f"?{unquote(parameter)}"):
        return parameter
    return f"{name}={_stand_in(value, 'token')}" if equals else _stand_in(name, "token")


def _stand_in(value: str, kind: str) -> str:
    """The value may be all that tells two pages apart, so a short hash takes its place."""
    return value if value.startswith("[redacted") else f"[redacted-{digest(value)[:6]}]"
