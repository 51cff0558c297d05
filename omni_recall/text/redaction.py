"""Replaces keys, tokens and passwords with a mark. Every pattern runs in linear time."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

MARK = "[redacted]"

# ASCII, so that a Chinese character beside a key counts as a word boundary.
_FLAGS = re.ASCII | re.IGNORECASE
_KNOWN_SHAPES = re.compile(
    r"""
    -----BEGIN[A-Z0-9 ]{0,30}PRIVATE\ KEY[A-Z ]{0,10}-----
        .*?(?:-----END[A-Z0-9 ]{0,50}-----|\Z)
    | (?<![\w-])(?:
        sk-(?=[a-z_-]{0,40}[A-Z0-9])[\w-]{16,}
      | (?:[sr]k_(?:live|test)|whsec|sb_secret|github_pat)_\w{10,}
      | (?:gh[pousr]|hf|npm|gsk|sbp|dop_v1|shpat|lin_api)_[A-Za-z0-9]{20,}
      | (?:glpat|xox[abeprs]|xapp|GOCSPX)-[\w-]{10,}
      | (?:xai|pplx|pypi)-[A-Za-z0-9]{24}[\w-]*
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | (?:LTAI|AKID)[A-Za-z0-9]{12,}
      | (?:AIza|ya29\.)[\w-]{30,}
      | SG\.[\w-]{16,}\.[\w-]{16,}
      | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
      | AGE-SECRET-KEY-\w{20,}
      | \d{8,10}:AA[\w-]{30,}
    )
    """,
    re.ASCII | re.DOTALL | re.VERBOSE,
)
_BY_POSITION = tuple(
    re.compile(pattern, _FLAGS)
    for pattern in (
        r"(://[^\s:/@]{0,100}:)[^\s/]{1,200}(?=@)",
        r"(https?://)\w{20,200}(?=@)",
        r"(\bauthorization['\"]?: ?['\"]?(?:bearer|basic|token) )[\w.~+/=-]{8,}",
        r"(\bbearer )(?=[a-z_.-]{0,40}\d)[\w.~+/=-]{12,}",
        r"([?&](?:key|sig|signature|x-amz-signature)=)[\w%.~+/=-]{16,}",
        r"(hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]+",
        r"(\bcurl [^\n]{0,200}?(?:-u|--user) ['\"]?[\w.@-]{1,100}:)[^\s'\"]+",
        r"(\bmysql\w{0,5} [^\n]{0,200}?(?<= )(?-i:-p)|\bsshpass -p ?)\S+",
    )
)
_NAMED = re.compile(
    r"""
    (?: (?P<password> pass(?:word|wd|phrase|code) | (?<![a-z])pwd | _pass | \bpin(?:\ code)?
                    | 密码 | 口令 )
      | secret | token | credentials? | (?<![a-z])key | (?:api|access|secret|private)key
      | _salt | 密钥 | 秘钥 | 令牌 )
    (?: (?P<assigned> ['"`*]{0,2} [ \t]{0,20} (?:=>|:=|[=:：]) (?![=:]) )
      | (?:\ (?:for|of|on|to)(?:\ [\w.@'-]{1,40}){1,4}?)?
        (?: (?P<stated> (?:\ (?:is|was|(?:has\ been\ |was\ )?(?:changed|reset|set)\ to)|'s)
                        (?:\ (?:now|still|just))? \b:? )
          | \ to\b | : )
      | \ ?(?P<stated_in_chinese> (?:已经?|现在|就|还|都)?
                                  (?:是|为|(?:改|换|设置?|重置)[成为]了?) ) [:：]?
      | (?=[ \t]) | (?<=[码令钥牌]) )
    (?:\*\*)? \s{0,4}
    # Looked at, not consumed: a harmless value may hold the next name.
    (?= (?P<value> "[^"\n]{1,200}" | '[^'\n]{1,200}' | `[^`\n]{1,200}`
                 | “[^”\n]{1,200}” | 「[^」\n]{1,200}」 | <[a-z _-]{1,40}> | [!-~]{1,200} ) )
    """,
    _FLAGS | re.VERBOSE,
)
_REST_OF_WORD = re.compile(r"[!-~]*")
_NEXT_PARAMETER = re.compile(r"[&;]\w+=")
_QUOTES = "\"'`“”「」"
# A pointer to a secret: a variable, a placeholder, a path or a call.
_REFERENCE = re.compile(
    r"\[redacted|\[vault:|\$\{|\$[A-Z_]+$|<[\w -]+>$|\{\{|\*+$|[~.]?/[a-z.][\w.-]*/|https?://"
    r"|(?:os|process|self|settings|config|env)\.|[a-z_.]+[(\[]|[A-Z]+(?:_[A-Z]+)+$|[A-Z]+-\d+$"
)
_PARTICIPLE = re.compile(r"[a-z]{2,20}(?:ed|ing|ly|able) (?!and\b|but\b|so\b)[a-z]")  # "stored in"
_ORDINARY_WORD = re.compile(
    r"""
    expired | required | missing | an? | the | in | on | at | for | to | from | under | with | not
    | no | too | very | also | only | always | never | now | still | just | my | y?our | this | that
    | what | where | same | wrong | (?:in)?correct | (?:in)?valid | empty | blank | null | none
    | weak | strong | long | short | fine | ok | set | reset | sent | kept | shown | hidden | read
    | lost | optional | different | case-sensitive | true | false | str | bool | text | undefined
    """,
    _FLAGS | re.VERBOSE,
)


class Secret(NamedTuple):
    start: int
    end: int
    kind: str  # such as "password" or "token"


def find_secrets(text: str) -> list[Secret]:
    """In order, and not overlapping. A span is the value alone, without its quotes."""
    found = [Secret(*match.span(), "token") for match in _KNOWN_SHAPES.finditer(text)]
    for pattern in _BY_POSITION:
        found += (Secret(match.end(1), match.end(), "secret") for match in pattern.finditer(text))
    found += _named(text)
    apart: list[Secret] = []
    for secret in sorted(found):
        if apart and secret.start < apart[-1].end:
            apart[-1] = apart[-1]._replace(end=max(secret.end, apart[-1].end))
        elif not text.startswith(("[redacted", "[vault:"), secret.start):
            apart.append(secret)
    return apart


def replace_secrets(text: str, stand_in: Callable[[str, str], str]) -> str:
    """`stand_in` is given each secret's value and kind."""
    parts: list[str] = []
    position = 0
    for start, end, kind in find_secrets(text):
        parts += text[position:start], stand_in(text[start:end], kind)
        position = end
    return "".join(parts) + text[position:]


def redact(text: str) -> str:
    return replace_secrets(text, lambda value, kind: MARK)


def _named(text: str) -> Iterator[Secret]:
    position = 0
    while named := _NAMED.search(text, position):
        start, end = named.span("value")
        value = named["value"]
        quoted = len(value) > 2 and value[0] in _QUOTES and value[-1] in _QUOTES
        if not quoted:
            value = _NEXT_PARAMETER.split(value)[0].rstrip(".,;)}" + _QUOTES)
        position = start
        if _is_secret(named, value.strip(_QUOTES), quoted):
            longer = not quoted and end - start == 200 and _REST_OF_WORD.match(text, end)
            position = longer.end() if longer else start + len(value)
            yield Secret(
                start + quoted, position - quoted, "password" if named["password"] else "token"
            )


def _is_secret(named: re.Match[str], value: str, quoted: bool) -> bool:
    if not value or _REFERENCE.match(value):
        return False
    has_digit = any(character.isdigit() for character in value)
    if named["password"]:
        if named["assigned"] or named["stated"] or named["stated_in_chinese"]:
            prose = _ORDINARY_WORD.fullmatch(value) or _PARTICIPLE.match(named.string, named.end())
            return quoted or "=" in named[0] or not prose
        return (has_digit or quoted) and len(value) >= 4 and not re.fullmatch(r"[\d.]+\.\d+", value)
    if value.isdigit():
        return len(value) >= 16
    if named[0].lower().startswith("key"):  # most keys are no secret: cache keys, primary keys
        prefix = named.string[max(0, named.start() - 12) : named.start()]
        if not re.search(r"(?i)(?:api|access|secret|private|license|signing|encryption).$", prefix):
            return has_digit and bool(re.fullmatch(r"[\w+/=-]{20,}", value))
    if named["assigned"] and ("=" in named[0] or quoted):
        return len(value) >= 6
    return len(value) >= 20 or (has_digit and len(value) >= 8)
