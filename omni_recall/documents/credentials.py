"""Tells a file that is a credential, which is skipped, from a document that mentions one."""

import re
from pathlib import Path

from omni_recall import files
from omni_recall.text.redaction import MARK, redact

_LARGEST = 1 << 18  # in bytes; anything longer is a document, and is redacted
_ALWAYS = re.compile(
    r"\.env(\.(?!example$|sample$).*)?|.*\.(env|key|pem|p8|p12|pfx|ppk|jks|keystore|kubeconfig)"
    r"|id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|credentials|kubeconfig|\.?htpasswd|[._]netrc"
    r"|\.(pgpass|git-credentials|npmrc|pypirc|dockercfg|s3cfg|my\.cnf|vault-token)",
    re.IGNORECASE,
)
_SECRET_FOLDER = re.compile(
    r"\.?(secrets?|credentials?|creds|passwords|tokens|keys)|\.(ssh|aws|kube|docker|gnupg)",
    re.IGNORECASE,
)
_SECRET_NAME = re.compile(
    r"(?<![a-z])(pass(word|wd|phrase)?|pwd?|secret|token|cred(ential)?|(api)?key|kubeconfig"
    r"|shadow|(recovery|backup).codes?)s?(?![a-z])",
    re.IGNORECASE,
)
_PROSE_SUFFIX = re.compile(r"\.(md\w*|markdown|mkd|[qr]md|x?html?|rst|a(scii)?doc|org|tex)", re.I)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY|PuTTY-User-Key-File-\d")
_OPENS_WITH_KEY = re.compile(rf"\s*(?:{_PRIVATE_KEY.pattern})")
_KUBECONFIG = re.compile(r"^users:\s.{0,2000}?^\s+(token|client-key-data|password):", re.M | re.S)
# Five words in a row, or ten Chinese or Japanese characters.
_SENTENCE = re.compile(
    r"(?<!\S)(?:[^\W\d_]{1,30}[,;]?[ \n]){4}[^\W\d_]|[\u3040-\u30ff\u4e00-\u9fff]{10}"
)
_ARMOUR = re.compile(r"-----[A-Z0-9 ]{1,60}-----")
_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=-]{20,}", re.ASCII)
_WORDS_JOINED = re.compile(r"(?:(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,8}|\d{1,8})(?:[-_/]|$))+")
_PASSWORD_LIKE = re.compile(r"(?<!\S)(?=\S{0,80}\d)(?=\S{0,80}[A-Za-z])\S{6,}")


def is_credential_name(path: Path) -> bool:
    return bool(_ALWAYS.fullmatch(path.name))


def holds_only_credentials(path: Path, data: bytes) -> bool:
    codec = files.marked_codec(data) or "utf-8"
    text = data[:_LARGEST].decode(codec, "replace").lstrip("\ufeff").strip()
    if _OPENS_WITH_KEY.match(text):
        return True
    if not text or len(data) > _LARGEST:
        return False
    if _is_one_token(text):
        return True
    if _PROSE_SUFFIX.fullmatch(path.suffix) or path.stem.lower() == "readme":
        return False
    if key := _PRIVATE_KEY.search(text):
        # A preamble has a sentence at most, where a manual explains its sample.
        after = text[text.rfind("-----") :] if "-----END" in text else ""
        explained = _SENTENCE.search(after) or len(text[: key.start()].split()) > 60
        return not (explained and _SENTENCE.search(_ARMOUR.sub("", text)))
    in_secret_folder = any(_SECRET_FOLDER.fullmatch(name) for name in path.parent.parts[-2:])
    lines = [line for line in text.splitlines() if not line.lstrip().startswith("#")]
    if _SENTENCE.search("\n".join(lines)):
        # A passphrase is a few words on one line, with no full stop.
        is_passphrase = len(lines) == 1 and len(text.split()) <= 8 and text[-1].isalnum()
        return is_passphrase and in_secret_folder and not path.suffix
    if in_secret_folder or _KUBECONFIG.search(text):
        return True
    if _SECRET_NAME.search(path.name):
        return len(text.split()) == 1 or bool(_PASSWORD_LIKE.search(text)) or redact(text) != text
    return False


def _is_one_token(text: str) -> bool:
    if len(text.split(maxsplit=1)) > 1:
        return False
    return redact(text) == MARK or bool(
        _TOKEN.fullmatch(text) and not _WORDS_JOINED.fullmatch(text)
    )
