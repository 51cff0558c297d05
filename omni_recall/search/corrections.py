"""A correction ranks above what it corrects: "the port is 8081" above "the port is 8080"."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist

from omni_recall.records import Record
from omni_recall.search.calibration import Calibration
from omni_recall.search.context import Column
from omni_recall.search.query import Query
from omni_recall.search.signals import Evidence
from omni_recall.text.dates.vocabulary import CHINESE_NUMERALS, WEEKDAY
from omni_recall.text.terms import terms

Pairs = NDArray[np.bool_]

_NEARLY_THE_SAME, _SAME_POINT, _SAME_SUBJECT = 0.9, 0.8, 0.74  # likeness
# An older row that leads by more than this in `meaning` was singled out by the query. Where both
# may hold ("the user likes jazz" does not correct "the user likes cats"), it takes less.
_LEAD_IF_SURE, _LEAD_IF_UNSURE = 0.45, 0.18
_CHANGE = re.compile(
    r"\b(?:correction|actually|instead|no longer|(?:is|are) now|changed|switched|moved|renamed)\b"
    r"|更正|改[到为成用]|换[到成]|搬到|不再|现在是"
)
_COMPARED_CHARACTERS = 400
_STATEMENT_BYTES = 300
_SEARCHED_CHARACTERS = 4000
_VALUES = re.compile(
    rf"\b(?:not|no longer|never|always|now|{WEEKDAY}s?)\b|n't"
    rf"|[\W\d不没{CHINESE_NUMERALS}]"
)


def write_order(record: Record) -> tuple[float, int]:
    return (record.updated_at or record.created_at).timestamp(), record.seq


def find_corrections(
    evidence: Evidence,
    indexes: list[int],
    records: Sequence[Record],
    calibration: Calibration | None,
) -> Pairs:
    """True at [newer, older] where the first must not rank below the second."""
    texts = [record.content[:_COMPARED_CHARACTERS].casefold() for record in records]
    eligible = _eligible(records, evidence.dates["on date"][indexes])
    worded_alike = eligible & _worded_alike(texts)
    likeness = _likeness(records, calibration)
    announces_change = np.array([bool(_CHANGE.search(text)) for text in texts])[:, None]
    # People talk of one subject again and again, and long texts on one subject are all alike,
    # without the later correcting the earlier.
    short = np.array([len(text.encode()) < _STATEMENT_BYTES for text in texts])
    statements = eligible & _both(short & ~evidence.threads.is_turn[indexes])

    nearly_the_same = likeness >= _NEARLY_THE_SAME
    changes_same_subject = announces_change & (likeness >= _SAME_SUBJECT)
    sure_by_wording = worded_alike & (nearly_the_same | announces_change)
    sure_by_meaning = statements & (nearly_the_same | changes_same_subject)
    same_point = worded_alike | (likeness >= _SAME_POINT)

    meaning = evidence.meaning[indexes]
    older_leads_by = meaning - meaning[:, None]
    sure = (sure_by_wording | sure_by_meaning) & (older_leads_by <= _LEAD_IF_SURE)
    likely = statements & same_point & (older_leads_by <= _LEAD_IF_UNSURE)
    pairs: Pairs = _differ_in_a_value(texts, worded_alike) | sure | likely
    return pairs & ~_singled_out(evidence.query, records, pairs)


def _eligible(records: Sequence[Record], on_date: Column) -> Pairs:
    """The first is newer, neither is part of a document, and the query's date fits it no worse."""
    oldest_first = sorted(range(len(records)), key=lambda index: write_order(records[index]))
    recency = np.argsort(oldest_first)
    newer: Pairs = recency[:, None] > recency
    notes = _both(np.array([record.document is None for record in records]))
    return newer & notes & (on_date[:, None] >= on_date)


def _both(flags: NDArray[np.bool_]) -> Pairs:
    return flags[:, None] & flags


def _involved(pairs: Pairs) -> list[int]:
    return list(np.flatnonzero(pairs.any(axis=0) | pairs.any(axis=1)))


def _worded_alike(texts: Sequence[str]) -> Pairs:
    lengths = np.array([len(text) for text in texts])
    shared = cdist(texts, texts, scorer=LCSseq.similarity)
    shorter, longer = np.minimum.outer(lengths, lengths), np.maximum.outer(lengths, lengths)
    alike: Pairs = (shared >= 0.8 * shorter) & (shared >= 0.55 * longer)
    return alike


def _differ_in_a_value(texts: Sequence[str], among: Pairs) -> Pairs:
    """The same words but for a number, a weekday or a negation."""
    templates = np.arange(len(texts))  # the first text that is the same without its values
    first_with: dict[str, int] = {}
    for index in _involved(among):
        templates[index] = first_with.setdefault(_VALUES.sub("", texts[index]), index)
    same: Pairs = among & (templates[:, None] == templates)
    return same


def _likeness(records: Sequence[Record], calibration: Calibration | None) -> Column:
    """Between the rows that were read with their vectors; 0 elsewhere."""
    likeness = np.zeros((len(records), len(records)))
    known = {n: record.vectors[0] for n, record in enumerate(records) if record.vectors is not None}
    if calibration and known:
        vectors = np.array([*known.values()])
        likeness[np.ix_([*known], [*known])] = calibration.likenesses(vectors @ vectors.T)
    return likeness


def _singled_out(query: Query, records: Sequence[Record], among: Pairs) -> Pairs:
    """The older holds a word of the query that the newer lacks."""
    # Not pairs of Chinese characters: a 不 put between two of them breaks the pair.
    words = [term for term in query.terms if term not in query.pairs]
    held = np.zeros((len(records), len(words)))
    for index in _involved(among):
        found = set(terms(records[index].text[:_SEARCHED_CHARACTERS]))
        held[index] = [word in found for word in words]
    return (1 - held) @ held.T > 0
