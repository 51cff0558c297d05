"""The part of a long text that is worth showing: what matches a query, or else its start."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from omni_recall.text.terms import share_of_word, terms

GAP = "…"
_MOST_PLACES = 3
_LEAST_GAIN = 0.35  # of the best place's worth, for another place to be shown too
_MOST_QUERY = 4000
# Places to cut, best first: after a sentence or line, a clause, a word.
_BREAKS = (
    re.compile(r"(?<!\be\.g)(?<!\bi\.e)[.!?؟।][\"'”’)]*\s+|[。！？។။]+[”’」』）]*\s*|\n\s*"),
    re.compile(r"[,;:]\s+|[，；：、]"),
    re.compile(r"\s+"),
)


def excerpt(text: str, query: str | None, longest: int) -> str:
    """At most `longest` characters, in whole sentences or lines where they fit, with `GAP`
    wherever text is left out. Redact first: a secret that is cut is no longer recognised."""
    if len(text) <= longest:
        return text
    room = longest - 2 * len(f" {GAP}")
    wanted = set(terms(query[:_MOST_QUERY])) if query else set()
    pieces = list(_pieces(text if wanted else text[: 2 * longest], max(1, room * 2 // 3)))
    places = _best_places(pieces, wanted) or [0]
    chosen = _grown(pieces, places, room)
    parts = [
        (f"{GAP} " if index and index - 1 not in chosen else "")
        + (pieces[index] if index + 1 in chosen else f"{pieces[index].rstrip()} ")
        for index in sorted(chosen)
    ]
    shown = "".join(parts)
    return shown.rstrip() if len(pieces) - 1 in chosen else shown + GAP


def _pieces(text: str, longest: int, level: int = 0) -> Iterator[str]:
    """They add up to the text. Only a sentence that is too long is cut further."""
    if level == len(_BREAKS):
        step = max(1, longest // 4)
        yield from (text[start : start + step] for start in range(0, len(text), step))
        return
    start = 0
    for end in [*(found.end() for found in _BREAKS[level].finditer(text)), len(text)]:
        if end - start > longest:
            yield from _pieces(text[start:end], longest, level + 1)
        elif end > start:
            yield text[start:end]
        start = end


def _best_places(pieces: Sequence[str], wanted: set[str]) -> list[int]:
    """Each is the piece that adds most of the query to those before it."""
    if not wanted:
        return []
    held = {index: found for index, p in enumerate(pieces) if (found := wanted & set(terms(p)))}
    spread = Counter(term for found in held.values() for term in found)
    # A word that is all over the text does not say where to look.
    weights = {
        term: share_of_word(term) * math.log((len(pieces) + 1) / count)
        for term, count in spread.items()
    }
    places: list[int] = []
    least = 0.0
    while held and len(places) < _MOST_PLACES:
        gains = {index: math.fsum(weights[term] for term in found) for index, found in held.items()}
        best = max(gains, key=gains.__getitem__)
        if gains[best] <= least:
            break
        places.append(best)
        least = least or gains[best] * _LEAST_GAIN
        weights |= dict.fromkeys(held.pop(best), 0.0)
    return places


def _grown(pieces: Sequence[str], places: Sequence[int], room: int) -> set[int]:
    """The places that fit, then the pieces around them, with what follows before what leads up."""
    chosen: set[int] = set()
    for place in places:
        cost = len(pieces[place]) + (len(f" {GAP} ") if chosen else 0)
        if cost <= room or not chosen:
            chosen.add(place)
            room -= cost
    edges = [(place + step, step) for step in (1, -1) for place in places if place in chosen]
    while edges:
        index, step = edges.pop(0)
        if 0 <= index < len(pieces) and index not in chosen and len(pieces[index]) <= room:
            chosen.add(index)
            room -= len(pieces[index])
            edges.append((index + step, step))
    return chosen
