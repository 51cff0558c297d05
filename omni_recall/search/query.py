"""What a query asks for, read from its words alone."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time

from omni_recall.text.dates.periods import asked_period, finest_date_terms
from omni_recall.text.folding import simplified
from omni_recall.text.spelling import possible_typos
from omni_recall.text.terms import CJK_CHARACTER, identifiers, share_of_word, terms
from omni_recall.text.traits import FIRST_PERSON, Trait, is_chinese

_LONGEST = 2000  # characters; a longer query is read by its start and its end
_MOST_TERMS = 128
_SELF = re.compile(r"\b(?:i|my|me)\b(?![/.]\w)|我(?!们)", re.IGNORECASE | re.ASCII)
_YOU = re.compile(r"\byour?\b|[你您]", re.IGNORECASE | re.ASCII)
# Chinese has no spaces, so its stop words are cut out here, where they cannot split a stored word.
_CHINESE_ASKING = re.compile(
    r"为什么|什么时候|什么|怎么样|怎么办|怎么|怎样|如何|哪[里儿些个一]?|多少|多久|是不是|有没有|是否|请问"
    r"|[我你他她]们?的?|[吗呢吧啥谁]"
)
_CHINESE_PARTICLES = frozenset("的了是在有和与都也就着过个这那")
_DATE_WORD = 0.25  # "May" in "the May release" may also be plain wording
# These frame a question and say little of its subject, even in a store where they are rare.
_LIGHT_WORD = 0.4
_LIGHT_TERMS = frozenset(
    terms(
        "like get go make take use know think want need say tell mention talk happen please user "
        "kind type sort thing something anything way many much long often time ever still really "
        "喜欢 用户 可以 知道 需要 应该 告诉 事情 东西 一下 做 去 要 会 能 说"
    )
)
_ASKS_FOR = {
    Trait.TIME: r"\bwhen\b|how long|(?:what|which) (?:year|month|day|date)|时候|哪[天年]|多久|何时",
    Trait.NAME: r"\b(?:where|who|which|names?|called|titles?)\b|谁|哪|叫什么",
    Trait.NUMBER: r"how (?:many|much|long|old|often)|多少|多大|几",
}


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    terms: dict[str, float]  # each with its weight; a whole word's is 1
    pairs: frozenset[str]  # terms that are two Chinese characters
    identifiers: frozenset[str]  # terms that must match as written
    possible_typos: dict[str, str]  # terms that may be misspelt, each with the word as typed
    bounds: tuple[datetime, datetime] | None  # of the period it names
    yearly: bool  # the same days of any year will do
    date_terms: tuple[str, ...]
    has_subject: bool  # asks for more than a date
    answer_traits: Trait  # what an answer is likely to hold
    chinese: bool
    first_person: bool
    about_self: bool  # says "I", not only "we"
    addresses_agent: bool  # says "you"


def read_query(text: str, now: datetime) -> Query:
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]}\n{text[-_LONGEST // 2 :]}"
    period, subject = asked_period(text, now.date())
    weights = _term_weights(subject)
    has_subject = bool(weights)
    if period:
        worded = [term for term in _term_weights(text) if not (term.isdecimal() and len(term) < 3)]
        weights = dict.fromkeys(worded, _DATE_WORD) | weights
    weights = weights or dict.fromkeys(terms(text), 1.0)
    if len(weights) > _MOST_TERMS:
        listed = list(weights.items())
        weights = dict(listed[: _MOST_TERMS // 2] + listed[-_MOST_TERMS // 2 :])
    exact = frozenset(identifiers(subject))
    lowered = simplified(text).lower()
    asked_for = [trait for trait, asks in _ASKS_FOR.items() if re.search(asks, lowered)]

    def midnight(day: date) -> datetime:
        return datetime.combine(day, time(), now.tzinfo)

    return Query(
        text=text,
        terms=weights | dict.fromkeys(sorted(exact)[:_MOST_TERMS], 1.0),
        pairs=frozenset(term for term in weights if len(term) == 2 and CJK_CHARACTER.match(term)),
        identifiers=exact,
        possible_typos={term: word for term, word in possible_typos(subject) if term in weights},
        bounds=period and (midnight(period.start), midnight(period.end)),
        yearly=bool(period and period.yearly),
        date_terms=tuple(finest_date_terms(period)) if period else (),
        has_subject=has_subject,
        answer_traits=Trait(sum(asked_for)),
        chinese=is_chinese(text),
        first_person=bool(FIRST_PERSON.search(text)),
        about_self=bool(_SELF.search(text)),
        addresses_agent=bool(_YOU.search(text)),
    )


def _term_weights(text: str) -> dict[str, float]:
    return {
        term: _term_weight(term)
        for term in terms(_CHINESE_ASKING.sub(" ", simplified(text)))
        if term not in _CHINESE_PARTICLES
    }


def _term_weight(term: str) -> float:
    return share_of_word(term) * (_LIGHT_WORD if term in _LIGHT_TERMS else 1.0)
