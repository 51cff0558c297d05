"""The mind map's data: a tree of named topics, and each entry's closest relatives."""

import math
from collections.abc import Sequence

from omni_recall.records import Json
from omni_recall.views.clusters import neighbours, split
from omni_recall.views.entries import Entry
from omni_recall.views.features import features_of
from omni_recall.views.vocabulary import Vocabulary

_MOST_SUBTOPICS = 9
_WORDS_IN_A_NAME = 2
# By depth, the most entries that a topic holds without being split. Deeper ones are never split.
_SPLIT_ABOVE = (7, 60, 150, 150)


def mindmap_data(entries: Sequence[Entry]) -> Json:
    """Entries come most prominent first, and topics refer to them by position."""
    if not entries:
        return {"entries": []}
    entries = sorted(entries, key=lambda entry: entry.prominence, reverse=True)
    vocabulary = Vocabulary(entries)
    features = features_of(entries, vocabulary)
    order: list[int] = []

    def contents(members: list[int], depth: int, said: list[str]) -> Json:
        groups: list[list[int]] = []
        outliers = members
        if depth < len(_SPLIT_ABOVE) and len(members) > _SPLIT_ABOVE[depth]:
            parts = min(_MOST_SUBTOPICS, round(math.sqrt(len(members))))
            groups, outliers = split(features, members, parts)
        if len(groups) == (0 if outliers else 1):  # a lone subtopic would only repeat its parent
            order.extend(members)
            return {"members": members}
        topics = []
        for group in groups:
            name = vocabulary.name(group, _WORDS_IN_A_NAME, taken=said)
            topics.append({"words": name, **contents(group, depth + 1, said + name)})
        if outliers:
            topics.append({"words": ["Other"], **contents(outliers, depth + 1, said)})
        return {"topics": topics}

    topics = contents(list(range(len(entries))), 0, [])
    shown = [entry.as_json() for entry in entries]
    for row, related in neighbours(features, order).items():
        shown[row]["related"] = related
    return {"entries": shown, "topics": topics}
