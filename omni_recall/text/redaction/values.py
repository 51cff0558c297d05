"""Tells a secret value from what stands in its place: a placeholder, a variable, code or prose."""

from omni_recall.text.redaction.scanning import compiled

QUOTED = r"""
    "(?:[^"\\\n\0]|\\.){1,200}" | '[^'\n\0]{1,200}' | `[^`\n\0]{1,200}` | \\"[^"\\\n\0]{1,200}\\"
  | “[^”\n\0]{1,200}” | ‘[^’\n\0]{1,200}’ | 「[^」\n\0]{1,200}」 | 『[^』\n\0]{1,200}』
"""
_PLACEHOLDER = r"""
    \$[{(] | \$[A-Z_][A-Z_\d]*$ | \$[a-z_]+$ | \$\d$ | \$env: | %\w+%$ | %\(?\w*\)?[sr]$ | \{\{
  | \{% | <[^<>]*>$ | <[a-z]+$ | \{[\w.]*\}?$ | \[[\w .=-]*\]?$ | \#\{
  | :[a-z_]+$ | --?[a-z][a-z-]*(?:=|$) | [A-Z]+(?:_[A-Z]+)+$ | [A-Z]+-\d+$ | [\ -/:-@\[-`{-~]+$
  | [~.]{0,2}/[a-z.][\w.-]*(?:/|$) | [A-Za-z]:\\ | [a-z]{2,12}:// | arn:
  | [\w/.-]+\.(?i:pem|key|json|txt|ya?ml|env|crt|html|py|conf|p12)$
  | (?i: .{0,200}?(?:x{4}|\*{3}|\.{3}|…|•{3}) | x+$ | (?:your|insert|enter)(?:[ _-]|[a-z]*$)
       | .{0,60}[ _-]here$ | (?:redacted|placeholder|example|todo|tbd|n/a|none|null|string)$
       | (?:(?:my|the|a|new|old|raw|user|some|db|api|access|secret)[ _-]?){0,2}
         (?:pass(?:word|wd|phrase)?|pwd|secret|token|key)$ )
  | 你的 | 您的
"""
_CODE = r"""
    (?:[A-Za-z_][A-Za-z_.]*|[a-z]+[._][\w.]+)[(\[](?:$|[\w'"(\[)*]) | [(\[{]
  | [bfru]['"] | [a-z]+(?:_[a-z]+)+\d?$
  | [a-z_]+(?:\.[A-Za-z_]{2,}\d?)+$ | [A-Z][A-Za-z]+(?:\.[A-Za-z_]+)+$
  | [A-Za-z]*(?:Password|Token|Secret|Key|Str|String|Field|Input)$
  | (?i:(?:var)?char\(|(?:str|string|bytes|bool|boolean|int|text|any|null|none|nil|undefined
                         |true|false|yes|no|on|off|await|new|lambda|optional)$)
"""
_UUID = r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
_DIGEST = r"(?i)(?:sha\d+[:-]).+|[\da-f]{40}|[\da-f]{64}"
# Versions, dates, sizes and the names of algorithms.
_TECHNICAL = r"""(?ix)
    v?\d+(?:\.\d+)+ | \d{4}-\d\d-\d\d.* | \d+(?:-\d+|\+) | \d+-?(?:bits?|bytes?|char\w*|digits?)
  | (?:scram-|hmac-|pbkdf2[_-])?(?:md|sha|aes|rsa|utf|base|argon|pbkdf|oauth|[hre]s|ed)
    -?\d+[\w-]{0,9}
  | 1password | [2m]fa | erc-?\d+[\w-]*
"""
FUNCTION_WORDS = frozenset(
    """
    a an the in on at for to from under with without by of as into via per is are was were be
    been has have had not no or if when that which what where who how it its this these those
    than can will must should may and but so
    """.split()  # noqa: SIM905
)
_ORDINARY_WORDS = FUNCTION_WORDS | frozenset(
    """
    too very also only always never now still just my your our their his her same wrong right
    correct incorrect valid invalid empty blank null none weak strong long short fine ok okay
    good bad set unset reset sent kept shown hidden read lost known unknown given written
    forgotten stolen broken chosen taken found made held left gone different case-sensitive true
    false missing working failing changing expiring pending leaking mandatory necessary safe
    unsafe secure insecure secret private public present absent simple complex easy hard old new
    random unique temporary plain plaintext cleartext important here there somewhere elsewhere
    something anything nothing everything mine yours stale current ready due up out down back
    about like being getting going longer shorter stronger weaker identical similar common
    default one all some any more less best better enough terrible awful either both neither
    please see use ask enter again below above inside prompt numeric login authentication
    """.split()  # noqa: SIM905
)


def unquoted(value: str) -> tuple[int, int]:
    """The span of the value inside its quotes, if it has any."""
    if compiled(QUOTED).fullmatch(value):
        width = 2 if value[0] == "\\" else 1
        return width, len(value) - width
    return 0, len(value)


def is_placeholder(value: str) -> bool:
    return not value.strip() or bool(compiled(_PLACEHOLDER).match(value))


def is_code(value: str) -> bool:
    return bool(compiled(_CODE).match(value))


def is_technical(value: str) -> bool:
    return bool(compiled(_TECHNICAL).fullmatch(value))


def is_identifier(value: str) -> bool:
    return bool(compiled(_UUID).fullmatch(value) or compiled(_DIGEST).fullmatch(value))


def is_ordinary_word(word: str) -> bool:
    """One that describes a password, as in "the password is expired"."""
    word = word.lower()
    described = r"[a-z-]{3,}(?:[^e]ed|[ai]ble|ive|ly|less|ful|ous|ional|ient|numeric)|used"
    return word in _ORDINARY_WORDS or bool(compiled(described).fullmatch(word))


def looks_chosen(value: str) -> bool:
    """Unlike any word: it has a digit, a symbol or capitals inside it."""
    if len(value) < 4 or is_technical(value):
        return False
    return bool(compiled(r"\d|[A-Za-z][@#$%^&*!+~]+[A-Za-z]|[a-z][A-Z].*[a-z][A-Z]").search(value))


def looks_generated(value: str, shortest: int) -> bool:
    """As a machine makes them, and not words joined into a name."""
    if len(value) < shortest or " " in value or is_technical(value):
        return False
    if value.isdigit():
        return len(value) >= 16
    changes = compiled(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z]{2}|[A-Z][a-z]?[A-Z])")
    return len(changes.findall(value)) >= 2 or bool(
        compiled(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]+").fullmatch(value)
    )
