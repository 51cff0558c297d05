"""Values that a name gives away: `DB_PASSWORD=…`, `--token …`, "my pw is …", 密碼是…."""

import re
from collections.abc import Iterator

from omni_recall.text.redaction import values
from omni_recall.text.redaction.scanning import Scan, Secret, compiled, places

_STEMS = ("pass", "pw", "secret", "token", "key", "cred", "_salt")
_WORD_STEMS = {
    b"pin": "pin",
    b"psw": "psw",
    b"psk": "psk",
    b"login": "login",
    b"logins": "login",
    b"log": "log in",
    b"account": "account",
    b"seed": "seed",
    b"recovery": "recovery",
    b"sessionid": "sessionid",
}
_CHINESE_STEMS = (
    "密",
    "秘",
    "口令",
    "令牌",
    "登入",
    "登录",
    "帳",
    "账",
    "金鑰",
    "權杖",
    "助记词",
    "助記詞",
    "私钥",
    "私鑰",
)
_NAMED = rf"""(?i)
    (?: (?P<phrase> pass[ _-]?phrase | (?:seed|recovery)[ _]phrase | 助[记記][词詞] )
      | (?P<password> pass(?:word|wd|code) | (?<=_)(?:pass|pwd?|psk) | 密[码碼] | 口令 )
      | (?P<short> (?<![a-z])(?:pass|pwd?|pword|psw|psk) )
      | (?P<pin> (?<![a-z])pin(?:\ ?(?:code|number|[码碼]))? )
      | (?P<login> (?<![a-z])(?:logins?(?:\ details)?|log\ in|account|creds|credentials?)
                | 登[入录] | [账帳][密号號] )
      | (?P<key> key(?:-data|_base)? )
      | secret | token | _salt | sessionid | [密秘私][钥鑰] | 金鑰 | 令牌 | 權杖 )
    (?![a-z]) (?:\ \([\w -]{{1,30}}\)(?=[:：]))?
    (?: (?P<assigned> (?:\\?['"`]\]?|\*\*)? [ \t]{{0,20}} (?::\ ?str\ ?)?
                      (?:=>|:=|[=:：＝]) (?![=:]) (?:\*\*(?!\*))? )
      | (?P<element> > (?=[^<>\n]{{1,200}}</) )
      | (?:\ (?:for|of|on|to|at|i\ use|we\ use)(?:\ [\w.@'/-]{{1,40}}){{1,5}}?)?
        (?: (?P<stated> (?:\ (?:(?:has\ been\ |was\ |is\ )?(?:changed|reset|set)\ to
                               |is|are|was|will\ be)|['’]s)
                        (?:\ (?:now|still|just|actually))? \b:? | :(?=\s) | \ (?:->|→|=) )
          | (?P<changed> \ (?:to|as)\b ) )
      | \ ?(?P<chinese> (?:已[经經]?|[现現]在|就|[还還]|都)?
                        (?:是|[为為]|(?:改|[换換]|[设設][置定]?|重[置設])[成为為]了?) ) [:：]?
      | (?=[ \t]) | (?<=[^\0-\x7f]) )
    [ \t]{{0,20}} (?:(?<=[:：])\r?\n[ \t]{{0,20}}(?=[!-~]{{1,200}}(?<!:)(?:\r?\n|$)))?
    (?P<value> {values.QUOTED} | <[^<>\n]{{1,60}}> | [!-~]{{1,200}} )
"""
_PAIR = rf"""
    [`"']?(?P<user>[\w.@+\\-]{{1,60}})[`"']?
    (?:\ ?/\ ?|:|\ and\ |,\ )(?P<value>{values.QUOTED}|[!-~]{{1,200}})
"""
_NAMES_A_PAIR = (
    r"(?i)(?:user(?:\ ?name)?|login|email|[账帳][号號户戶]|用[户戶]名)\ ?(?:/|and|&|和|:)?\ ?$"
)
_SECRET_KEY = r"""(?i)
    (?:api|access|secret|private|licen[sc]e|signing|encryption|master|account|app|auth|client
      |subscription|admin|service|role)[ _.-]?$
"""
_HARMLESS_KEY = r"""(?i)
    (?:cache|primary|foreign|public|pub|publishable|idempotency|partition|sort|object|row|gpg|pgp
      |host|s3|redis|dedupe?|lookup|hash|page|next|continuation|max)[ _.-]?$
"""
_OWNED = r"(?i)\b(?:my|our|his|her|wi-?fi|new)\ (?:[\w'-]+\ ){0,3}$"
_CLAUSE_END = (
    r"""[.,;!)"'`]*(?:[ \t]*(?:[\r\n\#(]|$|[^\0-\x7f])|(?<=[.,;!])\s|\ (?:and|but|so|-)\ )"""
)
# The next parameter, a closing tag or a closing quote.
_VALUE_END = r"""[&;][\w ]{1,30}= | </ | \\n | ["'`](?![\w!@\#$%^&*]) | [^!-~] | \Z"""
_LONGEST_JUDGED = 200
_MORE_WORDS = r"(?:\ (?!(?:and|but|so)\ (?:I|it|the|we|my|you)\b)[A-Za-z\d]{1,20}\b){1,23}"


def named_values(scan: Scan) -> Iterator[Secret]:
    text = scan.text
    found = places(scan.lower, _STEMS)
    if words := scan.words.intersection(_WORD_STEMS):
        found += places(scan.lower, {_WORD_STEMS[word] for word in words})
    if not text.isascii():
        found += places(text, _CHINESE_STEMS)
    end = 0
    for place in sorted(found):
        named = place >= end and compiled(_NAMED).match(text, place)
        if named and (secret := _Mention(named).secret()):
            end = secret.end
            yield secret


class _Mention:
    """A name, what links it to the next word, and that word."""

    def __init__(self, named: re.Match[str]) -> None:
        self.named, self.text = named, named.string
        self.before = self.text[max(0, named.start() - 40) : named.start()]
        self.is_flag = bool(compiled(r"(?<![\w-])--(?:[a-z]+-){0,3}$").search(self.before))
        self.is_stated = bool(named["stated"] or named["chinese"])
        self.is_assigned = bool(named["assigned"] or named["element"])
        self._take(*named.span("value"))

    def _take(self, start: int, end: int) -> None:
        inside, inside_end = values.unquoted(self.text[start:end])
        self.is_quoted = bool(inside)
        if inside:
            self.start, self.end = start + inside, start + inside_end
        else:
            stop = compiled(_VALUE_END).search(self.text, start, end + 30)
            end = end if self.text[start] == "<" or not stop else min(end, stop.start())
            self.start, self.end = start, start + len(self.text[start:end].rstrip(".,;:)}"))
        self.value = self.text[self.start : self.end]

    def secret(self) -> Secret | None:
        named = self.named
        if (self.is_stated or self.is_assigned or named["login"]) and self._take_pair():
            return Secret(self.start, self.end, "password")
        if (named["phrase"] or named["password"] or named["short"]) and (end := self._phrase_end()):
            return Secret(self.start, end, "passphrase")
        # Code has no "my password is", and no `NAME=value` in capitals.
        is_literal = (
            self.is_quoted
            or (self.is_stated and self._follows(_OWNED))
            or (
                named["assigned"] == "="
                and named[0].startswith("PASS")
                and self.value.isidentifier()
            )
        )
        if values.is_placeholder(self.value) or (not is_literal and values.is_code(self.value)):
            return None
        if named["pin"]:
            kind, is_secret = "pin", self._is_pin()
        elif named["phrase"] or named["password"] or named["short"]:
            kind, is_secret = "password", self._is_password()
        elif named["key"]:
            kind, is_secret = "api_key", self._is_key()
        elif named["login"]:
            kind, is_secret = "secret", named[0][0] in "cC" and self._is_token()
        else:
            kind = "secret" if named[0].lower().startswith("secret") else "token"
            is_secret = self._is_token() and not self._follows(_HARMLESS_KEY)
        if not is_secret:
            return None
        is_longer = not self.is_quoted and named.end() - self.start == _LONGEST_JUDGED
        stop = compiled(_VALUE_END).search(self.text, self.end) if is_longer else None
        return Secret(self.start, stop.start() if stop else self.end, kind)

    def _follows(self, pattern: str) -> bool:
        return bool(compiled(pattern).search(self.before))

    def _ends_clause(self, end: int) -> bool:
        return bool(compiled(_CLAUSE_END).match(self.text, end))

    def _take_pair(self) -> bool:
        """In "the login is ana / s3cret", the secret is the second of two."""
        if not (self.named["login"] or self._follows(_NAMES_A_PAIR)):
            return False
        start = self.named.start("value")
        lead = compiled(r"(?:with|as)\ ").match(self.text, start)
        pair = compiled(_PAIR).match(self.text, lead.end() if lead else start)
        if not pair or values.is_ordinary_word(pair["user"]):
            return False
        self._take(*pair.span("value"))
        value, linked = self.value, self.is_stated or self.is_assigned
        is_address = "/" in value or (value.isdigit() and self.text[self.start - 1] == ":")
        if not (is_address or values.is_placeholder(value) or values.is_code(value)):
            spaced = linked and " / " in pair[0] and self._ends_clause(self.end)
            if values.looks_chosen(value) and (linked or lead or "/" in pair[0]):
                return True
            if spaced and value.islower() and not values.is_ordinary_word(value):
                return True
        self._take(*self.named.span("value"))
        return False

    def _phrase_end(self) -> int | None:
        """Several words without quotes, up to the end of the clause."""
        if not (self.is_stated or self.is_assigned) or not self.value.isalnum() or self.is_quoted:
            return None
        more = compiled(_MORE_WORDS).match(self.text, self.end)
        if not more or not self._ends_clause(more.end()):
            return None
        first, *rest = (self.value + more[0]).lower().split()
        owned, is_phrase = self._follows(_OWNED), bool(self.named["phrase"])
        if values.looks_chosen(first) or not (is_phrase or (len(rest) >= 2 and owned)):
            plain = self.is_stated and len(rest) >= 3 and first.isalpha()
            if not plain:
                return None
        if len(rest) >= 11 and is_phrase and values.FUNCTION_WORDS.isdisjoint([first, *rest]):
            return more.end()
        ordinary = [values.is_ordinary_word(word) for word in (first, *rest)]
        if values.FUNCTION_WORDS.isdisjoint([first, *rest]):
            # "correct horse battery staple", but not "probably wrong again".
            is_odd = sum(ordinary) * 3 <= len(ordinary) and not first.endswith(("ed", "ing", "ly"))
        else:
            is_odd = owned and is_phrase and not ordinary[0] and not first.endswith("ing")
        return more.end() if is_odd else None

    def _is_pin(self) -> bool:
        linked = self.is_stated or self.is_assigned or self.named["pin"][:3].isupper()
        return linked and self.value.isdigit() and 4 <= len(self.value) <= 8

    def _is_password(self) -> bool:
        named, value = self.named, self.value
        linked = self.is_stated or self.is_assigned or self.is_flag
        if named["short"] and named["short"].lower() == "pass" and not self.is_flag:
            # Also a verb, a test's result and a round of a compiler.
            of_user = self._follows(r"(?i)\b(?:my|user(?:name)?|login|wi-?fi|admin|root|db)\b")
            return (
                (linked or self._follows(r",\ $"))
                and of_user
                and values.looks_chosen(value)
                and not value.isdigit()
            )
        if self.is_quoted:
            is_label = value.rstrip().endswith(":") or "password" in value.lower().split()
            in_sql = named[0].startswith("PASSWORD '") or self._follows(r"(?i)\bwith\ $")
            is_label |= self.is_stated and values.is_technical(value)
            told = linked or in_sql or named["changed"] == " to" or values.looks_chosen(value)
            return bool(told) and not is_label and not compiled(r"[,;)+]|\ ").match(value)
        if values.looks_chosen(value):
            return linked or (len(value) >= 6 and not value.startswith("#"))
        if self.is_flag and not self.is_assigned:
            return not values.is_ordinary_word(value) and self._ends_arguments()
        if "=" in (named["assigned"] or ""):
            return self._is_setting()
        if named["chinese"] and compiled(r"\ ?(?:加密|哈希|雜湊|格式)").match(self.text, self.end):
            return False
        if not linked or len(value) < 4 or values.is_ordinary_word(value):
            return False
        if not compiled(r"[\w!?@\#$%^&*+~-]+").fullmatch(value) or value[0].isdigit():
            return False
        owned = self._follows(_OWNED) and compiled(r"\ (?:for|now|btw|if)\b").match(
            self.text, self.end
        )
        return bool(owned or named["element"]) or self._ends_clause(self.end)

    def _ends_arguments(self) -> bool:
        """Else it is prose: "the --password option"."""
        if self.value.lower() in ("option", "flag", "argument", "switch", "parameter", "value"):
            return False
        in_command = self._follows(r"(?:^|\ )-{1,2}\w[^\n]*\ --[a-z-]*$")
        return (
            in_command
            or self._ends_clause(self.end)
            or self.text.startswith((" -", " \\"), self.end)
        )

    def _is_setting(self) -> bool:
        """`PASSWORD=word` in a shell or a config file, as against a variable in code."""
        if self._follows(r"[(,]\s*[a-z_]*$") and self.text.startswith((",", ")"), self.end):
            return False
        if self.named["assigned"] == "=":
            return self.text[self.start - 1] == "="
        is_variable = self._follows(r"(?:\w\.|\b(?:let|var|const)\ )\w*$")
        is_word = values.is_ordinary_word(self.value)
        return not is_variable and not is_word and self._ends_clause(self.end)

    def _is_key(self) -> bool:
        """Most keys are no secret."""
        if self._follows(_SECRET_KEY):
            return self._is_token()
        if self._follows(_HARMLESS_KEY) or values.is_identifier(self.value):
            return False
        is_opaque = compiled(r"(?=.*[A-Za-z\d]{16})[\w+/=-]+").fullmatch(self.value)
        return bool(is_opaque) and values.looks_generated(self.value, 20)

    def _is_token(self) -> bool:
        value = self.value
        if not (self.is_stated or self.is_assigned or self.is_flag):
            return values.looks_generated(value, 16) and not values.is_identifier(value)
        if values.looks_generated(value, 8):
            return True
        if " " in value or len(value) < 6 or value.isdigit():
            return False
        is_variable = self.named[0][:3].isupper() and "=" in (self.named["assigned"] or "")
        is_compound = self._follows(r"(?i)(?:[a-z]_|api|client|access|auth)$")
        if is_variable or (self.is_assigned and is_compound and self.is_quoted):
            return not value.isupper() or values.looks_chosen(value)
        is_name = compiled(r"(?:[a-z]+-)+v?\d+|\w+-[a-z]+|\d.*").fullmatch(value)
        return len(value) >= 10 and values.looks_chosen(value) and not is_name
