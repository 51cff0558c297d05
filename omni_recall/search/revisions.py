"""Finds where a conversation changed its mind: "actually no, make it 500" after the 250.

Exchanges have no stored links, so that capturing one costs the same in any store. They are
compared when they are read.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from omni_recall.exchanges import PASTED, halves
from omni_recall.records import Record, split_label
from omni_recall.search.subjects import LIKELY, PROBABLE
from omni_recall.text.excerpts import excerpt
from omni_recall.text.filler import subject_size, subject_terms
from omni_recall.text.folding import simplified
from omni_recall.text.terms import CJK, terms

_READ, _MATCHING = 2000, 400  # characters of each turn, and of the part that a query found
_TERSE, _SAME_SUBJECT, _SHORT = 5, 2, 40  # words
_DIGIT = re.compile(r"\d")
_SENTENCE_END = re.compile(r"[.!?]\s|[\n。！？]")
_CONFIRMATION, _BRIEF = 80, 160  # bytes, and characters
_CHANGES_COURSE = re.compile(
    r"\b(?:actually|instead|after all|second thoughts?|scratch that|revert|undo|switch)\b"
    r"|不对|算了|[改换][成为回用]|撤[销回]|回滚"
)
_OBJECTS = re.compile(
    r"^\W*(?:(?:hm+|oh|ok|u[hm]+)\W+)?(?:no|nope|nah|wait)\b(?! (?:problem|worries|need))"
    r"|\b(?:rather|too \w+|(?:make|change|set|put) (?:it|that|them) (?:to |an? |back|\d))"
    r"|不行|等[下等]|还是|太.{1,2}了|[改调][到]"
)
_SETS = re.compile(r"\bnow\b|[a-z] to `?\d|现在|改|[提降砍调升涨]到")
# A number by itself, with the words before and after it: "port 80", "size to 5", "2 MB".
_QUANTITY = re.compile(
    r"(?:\b([a-z]{3,})`?(?: (?:is|to|of|at|now)){0,2}[ =:`]+)?"
    rf"(?<![a-z\d.#:/-])(\d+(?:[.,:]\d+)*)(?=`? ?(%|[{CJK}]|[a-z]+(?![\d-]))?)"
)
_UNTELLING = frozenset(terms("now every take set add added 现在"))
_MEASURES = {
    unit: measure
    for measure, units in {
        "short time": "ms s sec second min minute h hour 秒 分",
        "long time": "day week month 天 周",
        "size": "kb kib mb mib gb gib",
    }.items()
    for unit in terms(units)
}


class Sequels(NamedTuple):
    """The ids of the exchanges that may revise one."""

    following: list[str]  # next in its conversation
    later: dict[str, bool]  # best for the query first, each with whether it answers by itself


class _Value(NamedTuple):
    number: str
    measure: str
    sentence: str


class _Said:
    def __init__(self, record: Record, query: str | None = None) -> None:
        turns = [split_label(half)[1].partition(PASTED)[0] for half in halves(record.content)]
        if query:
            turns = [excerpt(turn, query, _MATCHING) for turn in turns]
        self.record = record
        self.prompt, self.reply = (simplified(turn[:_READ]).casefold() for turn in turns)

    @cached_property
    def values(self) -> list[_Value]:
        sentences = filter(_DIGIT.search, _SENTENCE_END.split(f"{self.prompt}\n{self.reply}"))
        return [
            _Value(number, _measure(before, after), sentence)
            for sentence in sentences
            for before, number, after in _QUANTITY.findall(sentence)
        ]

    def sets(self, value: _Value) -> bool:
        """As against a measurement or an example."""
        is_the_answer = len(self.reply) <= _BRIEF and self.reply.startswith(value.sentence)
        return is_the_answer or bool(_SETS.search(value.sentence))

    def words_near(self, value: _Value) -> set[str]:
        """A short exchange is all about its value; a long one may mention it in passing."""
        return self.subject if len(self.subject) <= _SHORT else _subject(value.sentence)

    @cached_property
    def subject(self) -> set[str]:
        return _subject(f"{self.prompt}\n{self.reply}")

    def changes_a_value(self, older: _Said, least_shared: int) -> bool:
        """It gives another number for the same measure, among some of the same words."""
        known = {(old.number, old.measure) for old in older.values if old.measure}
        return bool(known) and any(
            len(self.words_near(new) & older.words_near(old)) >= least_shared
            for new in self.values
            if new.measure and (new.number, new.measure) not in known
            for old in older.values
            if old.measure == new.measure and self.sets(new)
        )

    def takes_back(self, previous: _Said) -> bool:
        """A prompt with little subject of its own, or a reply that only confirms, is about the
        exchange just before."""
        objects = bool(_OBJECTS.search(self.prompt) or _CHANGES_COURSE.search(self.prompt))
        if not (objects or (_QUANTITY.search(self.prompt) and previous.values)):
            return False
        is_terse = subject_size(self.prompt) <= _TERSE
        if (objects and is_terse) or len(self.reply.encode()) <= _CONFIRMATION:
            return True
        return self.changes_a_value(previous, 0 if is_terse else _SAME_SUBJECT)

    def revises(self, older: _Said, answers: bool) -> float:
        """The confidence, for an exchange of any later time. `answers` says that the query which
        found the older one finds this one too."""
        if self.changes_a_value(older, _SAME_SUBJECT):
            return LIKELY
        if answers and len(self.prompt) <= _BRIEF and _CHANGES_COURSE.search(self.prompt):
            return PROBABLE if len(self.subject & older.subject) >= 2 * _SAME_SUBJECT else 0
        return 0


def with_revisions(exchanges: Sequence[Record]) -> list[Record]:
    """Takes one conversation's exchanges in order, and marks those that the next took back."""
    said = list(map(_Said, exchanges))
    return [
        replace(each.record, corrected_by=after.record.id)
        if after and after.takes_back(each)
        else each.record
        for each, after in zip(said, [*said[1:], None], strict=False)
    ]


class Reviser:
    """For one search, whose exchanges mostly have the same sequels."""

    def __init__(self, records: Mapping[str, Record]) -> None:
        self._records = records
        self._said = cache(lambda id: _Said(records[id]))

    def linked(self, found: Record, query: str, sequels: Sequels) -> Record:
        """The exchange that a query found, with links to what revises it."""
        links: dict[str, float] = {}
        said = previous = _Said(found, query)
        for each in (self._said(id) for id in sequels.following if id in self._records):
            if not each.takes_back(previous):
                break
            links[each.record.id], previous = LIKELY, each
        for id, answers in sequels.later.items():
            if id in self._records and (confidence := self._said(id).revises(said, answers)):
                links.setdefault(self._records[id].id, confidence)
                break
        return replace(found, links=links)


def _measure(before: str, after: str) -> str:
    """What a number measures: its unit, or else the word before it."""
    unit = after if after == "%" else "".join((terms(after) or terms(before))[:1])
    return _MEASURES.get(unit, unit)


def _subject(text: str) -> set[str]:
    """Of Chinese, only pairs of characters: any two texts share single ones."""
    words = subject_terms(text) - _MEASURES.keys() - _UNTELLING
    return {word for word in words if len(word) > 1 and not word[0].isdigit()}
