"""The words that entries are about, and the few that name a group of them."""

import math
import re
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from omni_recall.feedback import checkpoint
from omni_recall.text.terms import CJK, STOP_WORDS, terms, words
from omni_recall.views.entries import Entry

_CHARACTERS_READ = 1000
_ENTRIES_READ_FOR_A_NAME = 300
_LONGEST_WORD = 24
_LONGEST_PHRASE = 6
_POSSESSIVE = re.compile(r"['’]s\b")
_CJK_RUN = re.compile(f"[{CJK}]+")
# A pair of characters that holds one of these is seldom a word.
_PARTICLES = frozenset("的了是之于在和与也都就很我你他她它们这那个把被吗呢吧不要每")
_FILLER = """
always never every must one two three first last next new now still really like likes prefer
prefers decided use uses used using user get got keep keeps make made need needs want wants feel
felt good well better instead without today day days time hey thanks yeah wow
用户 喜欢 决定 今天 可以 因为 所以
"""
_DULL_WORDS = STOP_WORDS | frozenset(_FILLER.split())


class Vocabulary:
    """Entries are referred to by their position in the sequence given."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._texts = [entry.record.text[:_CHARACTERS_READ] for entry in entries]
        self._keywords = {word.casefold() for entry in entries for word in entry.record.keywords}
        self.words = [
            _subject_words(text, entry.record.keywords)
            for text, entry in zip(self._texts, entries, strict=True)
        ]
        self.frequency = Counter(chain.from_iterable(self.words))

    def rarity(self, word: str) -> float:
        return math.log(1 + len(self.words) / self.frequency[word])

    def name(self, members: Sequence[int], length: int, taken: Sequence[str] = ()) -> list[str]:
        """Up to `length` words that recur in these entries and set them apart from the rest."""
        sample = members[:: math.ceil(len(members) / _ENTRIES_READ_FOR_A_NAME)]
        counts = Counter(chain.from_iterable(self.words[member] for member in sample))

        def weight(word: str) -> float:
            share_here = min(1, counts[word] * len(members) / len(sample) / self.frequency[word])
            chosen_by_user = 2 if word in self._keywords else 1
            return counts[word] * self.rarity(word) * share_here * chosen_by_user

        recurring = [word for word, count in counts.items() if count > 1]
        name: list[str] = []
        said = set(terms(" ".join(taken)))
        for word in sorted(recurring, key=weight, reverse=True):
            if not said.isdisjoint(terms(word)):
                continue
            texts = [self._texts[member] for member in sample if word in self.words[member]]
            is_fragment = _CJK_RUN.fullmatch(word) and word not in self._keywords
            name.append(_whole_phrase(word, texts) if is_fragment else _as_written(word, texts))
            said.update(terms(name[-1]))
            if len(name) == length:
                break
        return name


def _subject_words(text: str, keywords: Sequence[str]) -> tuple[str, ...]:
    checkpoint()
    found = (
        word
        for word in words(_POSSESSIVE.sub("", text))
        if 1 < len(word) <= _LONGEST_WORD
        and word[0].isalpha()
        and "'" not in word
        and word not in _DULL_WORDS
        and _PARTICLES.isdisjoint(word)
    )
    return tuple(dict.fromkeys(map(sys.intern, chain(map(str.casefold, keywords), found))))


def _as_written(word: str, texts: Sequence[str]) -> str:
    """With its capitals, unless it is ever written without them."""
    spellings = re.findall(rf"\b{re.escape(word)}\b", "\n".join(texts), re.IGNORECASE | re.ASCII)
    return str(max(spellings, default=word))


def _whole_phrase(phrase: str, texts: Sequence[str]) -> str:
    """Grows a pair of characters by the neighbours that it nearly always has: 数据 to 数据库."""
    joined = "\n".join(texts)
    for side in (".%s", "%s."):
        while len(phrase) < _LONGEST_PHRASE:
            longer = Counter(re.findall(side % phrase, joined))
            best = max(longer, key=longer.__getitem__, default="")
            usual = longer[best] > 0.7 * joined.count(phrase)
            if not (usual and _CJK_RUN.fullmatch(best) and _PARTICLES.isdisjoint(best)):
                break
            phrase = best
    return phrase
