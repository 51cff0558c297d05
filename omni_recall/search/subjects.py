"""Judges whether two notes speak of the same thing, so that the later would end the earlier."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.resources import files
from string import digits
from typing import Literal

import numpy as np
import orjson
from rapidfuzz.distance import LCSseq, Postfix, Prefix

from omni_recall.records import DEFAULT_CATEGORY, Record
from omni_recall.search.calibration import Calibration
from omni_recall.text.dates.vocabulary import CHINESE_NUMERALS, NUMBER_WORDS, UNIT, WEEKDAY
from omni_recall.text.terms import CJK_CHARACTER, terms
from omni_recall.text.traits import is_chinese, is_plain_latin
from omni_recall.vectors import Vectors, unit

type Mode = Literal["hybrid", "keywords"]
type Features = dict[str, float]

# Fitted by benchmarks/corrections.py.
WEIGHTS: dict[Mode, Features] = orjson.loads(
    files(__package__).joinpath("subject_weights.json").read_bytes()
)

# Confidences.
FAINT = 0.03  # is linked, and comes with the best row at a prompt
POSSIBLE = 0.1  # is named in `corrected_by`
PLAUSIBLE = 0.17  # makes `store` hold a text
PROBABLE = 0.25  # ranks first if it answers the query too
LIKELY = 0.45  # ranks first, however the query is worded
CERTAIN = 0.8  # is proposed for merging

_COMPARED_CHARACTERS = 400
_STATEMENT_BYTES = 400
_RIVALS = 4
_USUAL_NEARNESS = 0.1  # stands in for the rivals that a small store lacks
_NEGATION = re.compile(r"\b(?:not|no longer|never|always|now)\b|n't|[不没]")
_VALUE = re.compile(rf"{_NEGATION.pattern}|\b{WEEKDAY}s?\b|[\W\d{CHINESE_NUMERALS}]")
_NUMBER = re.compile(
    rf"\d+(?:[.:,]\d+)*|\b(?:{'|'.join(NUMBER_WORDS)})\b|[两{CHINESE_NUMERALS}][{CHINESE_NUMERALS}百千]*"
)
_TIME = re.compile(rf"\b(?:{WEEKDAY}|{UNIT}|hour|minute|second)s?\b|\d:\d\d|[周天月点秒]|小时|分钟")
_NAME = re.compile(r"(?<=[^.!?] )[A-Z][\w-]+|(?<=[^\x00-\x7f])[A-Z][A-Za-z]+")
_CHANGE = re.compile(
    r"\b(?:correction|update|actually|instead|no longer|no more|any ?more|now|these days|since"
    r"|new|old|again|after all|left|quit|gone|stopped|dropped|gave up|t(?:ook|aken) over|sold"
    r"|(?:chang|switch|mov|renam|replac|migrat|upgrad|rais|increas|reduc|postpon|cancell?)(?:ed|es)"
    r"|(?:up|down|back|cut|lowered) to)\b"
    r"|更正|不再|现在|以后|已|[改换搬迁涨降][到为成用]|调[到整]|升级|推迟|取消"
)
# How extracted notes and standing rules open, whatever their subject.
_OPENER = re.compile(
    r"(?:(?:user|assistant): |(?:用[户戶]|助手)：)?"
    r"(?:(?:from now on|going forward|in future),? "
    r"|(?:以[后後]|今[后後]|[从從][现現]在(?:[开開]始|起))，?)?",
    re.IGNORECASE,
)
# What happened stays true, whatever happens next.
_EVENT = re.compile(
    r"\b(?:was|were|had|went|took|got|did|yesterday|today|ago)\b|^(?:\w+ )?\w{3,}ed\b|了|[今昨]天"
)
# One can like, or be allergic to, many things at once.
_ONE_OF_MANY = re.compile(
    r"\b(?:(?:dis)?like|love|enjoy|hate|want)s?\b|allergic|(?<!最)喜欢|讨厌|过敏"
)


class Wording:
    """What the judgement reads in one text."""

    def __init__(self, content: str) -> None:
        self._written = content[:_COMPARED_CHARACTERS]
        self.text = self._written.casefold()
        self.is_one_word = self.text.isascii() and len(self.text.split()) < 2  # and states nothing
        self.is_long = len(content.encode()) > _STATEMENT_BYTES

    @cached_property
    def terms(self) -> dict[str, float]:
        """In order, with weights: a Chinese word yields about three terms."""
        found = (term for term in terms(self._written) if not term.isdigit())
        return {term: 0.35 if CJK_CHARACTER.match(term) else 1.0 for term in found}

    @cached_property
    def template(self) -> str:
        """The text without its numbers, weekdays and negations."""
        return _VALUE.sub("", self.text)

    @cached_property
    def after_opener(self) -> Wording | None:
        rest = _OPENER.sub("", self._written, count=1)
        return None if rest == self._written else Wording(rest)

    @cached_property
    def numbers(self) -> set[str]:
        return set(_NUMBER.findall(self.text))

    @cached_property
    def names(self) -> set[str]:
        return set(_NAME.findall(self._written))

    @cached_property
    def chinese(self) -> bool:
        return is_chinese(self.text)

    @cached_property
    def is_calibrated(self) -> bool:
        """In other scripts, unrelated texts lie nearer each other than the calibration expects."""
        return self.chinese or is_plain_latin(self.text)

    @cached_property
    def announces_change(self) -> bool:
        return bool(_CHANGE.search(self.text))

    def shared_characters(self, other: Wording) -> float:
        return LCSseq.normalized_similarity(self.text, other.text)

    def is_worded_like(self, other: Wording) -> bool:
        shared = LCSseq.similarity(self.text, other.text)
        shorter, longer = sorted((len(self.text), len(other.text)))
        return shared >= 0.8 * shorter and shared >= 0.55 * longer

    def differs_in_a_value(self, other: Wording) -> bool:
        """The same words but for a number, a weekday or a negation, if they differ at all."""
        if self.text == other.text:
            return True
        same_words = self.template == other.template and self.is_worded_like(other)
        return same_words and not self.differs_at_the_start(other)

    def adds_to(self, other: Wording) -> bool:
        """Both say that something is liked, or the like, and neither takes anything back."""
        if any(each.announces_change or _NEGATION.search(each.text) for each in (self, other)):
            return False
        verbs = _ONE_OF_MANY.findall(self.text)
        return bool(verbs) and verbs == _ONE_OF_MANY.findall(other.text)

    def shares_only_an_opener(self, other: Wording) -> bool:
        """That alone brings two short texts near, in their words and in their vectors."""
        first, second = self.after_opener, other.after_opener
        if not (first and second) or first.announces_change or second.announces_change:
            return False
        # One Chinese character says too little.
        return all(len(term) == 1 for term in first.terms.keys() & second.terms.keys())

    def restates(self, older: Wording) -> bool:
        """Repeats it with a change."""
        if self.text == older.text or not self.is_worded_like(older):
            return False
        return self.template == older.template or self.announces_change

    def differs_at_the_start(self, other: Wording) -> bool:
        """As "Invoice 7 is paid" and "Invoice 9 is paid" do, which name different things."""
        if _NEGATION.findall(self.text) != _NEGATION.findall(other.text):
            return False
        opening = self.text[: Prefix.similarity(self.text, other.text)].rstrip(digits)
        start = len(self.text) - Postfix.similarity(self.text, other.text)
        ending = self.text[start:].lstrip(digits)
        return len(terms(opening)) <= len(terms(ending)) > 0


def confidences(
    record: Record,
    neighbours: Sequence[Record],
    later: Sequence[bool],
    calibration: Calibration | None,
) -> list[float]:
    """From 0 to 1 for each neighbour. `later` says which were written after the record."""
    own, found = Wording(record.content), []
    for other, features in zip(
        neighbours, compare(record, neighbours, later, calibration), strict=True
    ):
        wording = Wording(other.content)
        if own.differs_in_a_value(wording):
            found.append(1.0)
        elif own.adds_to(wording) or own.is_one_word or wording.is_one_word:
            found.append(0.0)
        elif own.is_long and wording.is_long and not own.is_worded_like(wording):
            found.append(0.0)  # long texts on one subject are all alike
        else:
            most = FAINT if own.shares_only_an_opener(wording) else 1.0
            found.append(min(most, confidence(features, WEIGHTS[mode_of(features)])))
    return found


def mode_of(features: Features) -> Mode:
    return "hybrid" if "likeness" in features else "keywords"


def confidence(features: Features, weights: Mapping[str, float]) -> float:
    odds = sum(weight * features[name] for name, weight in weights.items())
    return 1 / (1 + math.exp(-odds))


def compare(
    record: Record,
    neighbours: Sequence[Record],
    later: Sequence[bool],
    calibration: Calibration | None,
) -> list[Features]:
    own, wordings = Wording(record.content), [Wording(other.content) for other in neighbours]
    holders = Counter(term for wording in wordings for term in wording.terms)
    rows = [
        _by_wording(own, other, holders) if is_later else _by_wording(other, own, holders)
        for other, is_later in zip(wordings, later, strict=True)
    ]
    most_shared = max((row["shared terms"] for row in rows), default=0)
    for row, other in zip(rows, neighbours, strict=True):
        categories = {record.category, other.category} - {DEFAULT_CATEGORY}
        row["other category"] = len(categories) > 1
        row["terms behind the best"] = most_shared - row["shared terms"]
    if calibration is None or record.vectors is None or not own.is_calibrated:
        return rows
    vectors = {
        n: other.vectors[0]
        for n, other in enumerate(neighbours)
        if other.vectors is not None and wordings[n].is_calibrated
    }
    if not vectors:
        return rows
    matrix = np.array([*vectors.values(), record.vectors[0]])
    likenesses = calibration.likenesses(matrix[:-1] @ matrix[-1])
    # Less its language's mean, a vector keeps what is particular to its text.
    languages = [int(each.chinese) for each in (*(wordings[n] for n in vectors), own)]
    topics = unit(matrix - calibration.centres[languages])
    nearness = topics @ topics.T
    np.fill_diagonal(nearness, -1)
    for place, index in enumerate(vectors):
        near = float(nearness[-1, place])
        rivals = _nearest(np.delete(nearness[-1], place))
        rows[index] |= {
            "likeness": float(likenesses[place]),
            "nearness": near,
            "lead over the rivals": near - sum(rivals) / _RIVALS,
            "behind the best": max(0, rivals[0] - near),
            "near to many": sum(_nearest(nearness[place, :-1])) / _RIVALS,
        }
    return rows


def _nearest(nearness: Vectors) -> list[float]:
    return sorted([*nearness.tolist(), *[_USUAL_NEARNESS] * _RIVALS], reverse=True)[:_RIVALS]


def _by_wording(older: Wording, newer: Wording, holders: Counter[str]) -> Features:
    shared = older.terms.keys() & newer.terms.keys()
    # A term that many neighbours hold, such as "user", says little about the subject.
    rare = sum(older.terms[term] / math.sqrt(holders[term]) for term in shared)
    sizes = [max(1, sum(each.terms.values())) for each in (older, newer)]
    alike = older.is_worded_like(newer)
    changed = newer.announces_change
    one_of_many = _ONE_OF_MANY.search(older.text) and _ONE_OF_MANY.search(newer.text)
    return {
        "constant": 1,
        "shared terms": rare / math.sqrt(sizes[0] * sizes[1]),
        "any shared term": min(1, rare),
        "shared characters": older.shared_characters(newer),
        "worded alike": alike,
        "another subject in the same words": alike and older.differs_at_the_start(newer),
        "same opening": list(older.terms)[:1] == list(newer.terms)[:1],
        "announces a change": changed,
        "older tells of an event": bool(_EVENT.search(older.text)),
        "newer tells of an event": bool(_EVENT.search(newer.text)),
        "one of many": bool(one_of_many) and not changed,
        "numbers differ": bool(older.numbers - newer.numbers and newer.numbers - older.numbers),
        "only one has a number": bool(older.numbers) != bool(newer.numbers),
        "both give a time": bool(_TIME.search(older.text) and _TIME.search(newer.text)),
        "names differ": bool(older.names and newer.names - older.names),
        "other language": older.chinese != newer.chinese,
        "length": math.log(sizes[0] * sizes[1]) / 4,
    }
