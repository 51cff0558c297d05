"""Finds where a conversation changed its mind: "actually no, make it 500" after the 250.

Exchanges have no stored links, so that capturing one costs the same in any store. They are
compared when they are read.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from omni_recall.exchanges import halves
from omni_recall.records import Record, split_label
from omni_recall.text.filler import subject_size
from omni_recall.text.folding import simplified
from omni_recall.text.terms import CJK, terms

_READ = 1500  # characters of each turn
_TERSE = 6  # words of subject
_TAKES_BACK = re.compile(
    r"^\W*(?:\w+\W+){0,2}?(?:no|nope|nah|wait|hold on)\b(?! (?:problem|worries|need))"
    r"|\b(?:actually|instead|rather|after all|second thoughts?|scratch that|never ?mind"
    r"|(?:make|change|set|put) (?:it|that|them)|revert|undo|too \w+)\b"
    r"|不对|不行|算了|等[下等]|还是|[改换][成为回到用]|撤|回滚|太.{1,2}了"
)
# A number that stands by itself, and the word after it.
_QUANTITY = re.compile(rf"(?<![A-Za-z\d.#:/-])(\d+(?:[.,:]\d+)*) ?(%|[{CJK}]|[a-z]+(?![\d-]))?")


class _Said:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.prompt, self.reply = (
            simplified(split_label(half)[1][:_READ]).casefold() for half in halves(record.content)
        )

    @cached_property
    def quantities(self) -> set[tuple[str, str]]:
        found = _QUANTITY.findall(f"{self.prompt}\n{self.reply}")
        return {(number, "".join(terms(unit)) or "%" * (unit == "%")) for number, unit in found}

    @cached_property
    def is_terse(self) -> bool:
        return subject_size(self.prompt) <= _TERSE

    def has_other_value(self, older: "_Said") -> bool:
        """In a unit that both use."""
        units = {unit for _, unit in older.quantities - self.quantities if unit}
        return any(unit in units for _, unit in self.quantities - older.quantities)

    def takes_back(self, previous: "_Said") -> bool:
        """A prompt with little subject of its own is about the exchange before it."""
        gives_a_value = _QUANTITY.search(self.prompt) and previous.quantities
        signs = bool(_TAKES_BACK.search(self.prompt)) + self.has_other_value(previous)
        return signs + bool(gives_a_value) + self.is_terse >= 2 and bool(signs or gives_a_value)


def with_revisions(exchanges: Sequence[Record]) -> list[Record]:
    """Takes one conversation's exchanges in order, and marks those that the next took back."""
    said = list(map(_Said, exchanges))
    return [
        replace(each.record, corrected_by=after.record.id)
        if after and after.takes_back(each)
        else each.record
        for each, after in zip(said, [*said[1:], None], strict=False)
    ]
