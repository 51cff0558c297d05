"""What to search for, given a prompt that was written for an agent and not for a search box."""

import re

from omni_recall.text.filler import subject_size
from omni_recall.text.pastes import LIST_MARK, split_paste, telling_lines

_LONGEST_READ = 20_000  # characters from each end of a prompt
_LONGEST_QUERY, _BORROWED = 600, 200
_MOST_POINTS, _MOST_ERRORS = 4, 2
_SLASH_COMMAND = re.compile(r"\s*/[\w:-]+(?:\s|$)")

_POINT_BREAK = re.compile(
    r"\n|(?<=[?？。；;])|(?<=[a-z)][.!])\s|,? (?:and )?(?:also|then)\b,?|另外|还有|顺便|然后|，再",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"\b(?:it|its|that|those|them|they|there|this|these|one|same|still|again)\b"
    r"|^\W*(?:and|but|so|what about)\b|[它这那]|还是",
    re.IGNORECASE,
)
_BARE, _SHORT = 2, 6  # words of subject


def queries_for(prompt: str, before: str = "") -> list[str]:
    """The first stands for the whole prompt, and any others for a point or an error each. There
    is none for filler or a slash command. `before` is the exchange that a follow-up leans on."""
    if _SLASH_COMMAND.match(prompt):
        return []
    if len(prompt) > 2 * _LONGEST_READ:
        prompt = f"{prompt[:_LONGEST_READ]}\n{prompt[-_LONGEST_READ:]}"
    request, paste = split_paste(prompt)
    if paste:
        errors = telling_lines(paste, _MOST_ERRORS)
        queries = [" ".join([_ends(request), *errors]), *errors, _ends(request)]
    elif before and is_follow_up(request):
        queries = [f"{before[: 2 * _BORROWED]}\n{request}", request]
    else:
        queries = [_ends(request), *_points(request)]
    return list(dict.fromkeys(query.strip() for query in queries if subject_size(query)))


def is_follow_up(prompt: str) -> bool:
    """It says too little to be searched for alone, yet more than "go on"."""
    if len(prompt) > _LONGEST_QUERY or not (size := subject_size(prompt)):
        return False
    return size <= _BARE or (size <= _SHORT and bool(_POINTS_BACK.search(prompt)))


def _ends(text: str) -> str:
    """A long text's question tends to be at one of its ends."""
    half = _LONGEST_QUERY // 2
    return text if len(text) <= _LONGEST_QUERY else f"{text[:half]}\n{text[-half:]}"


def _points(request: str) -> list[str]:
    parts = _POINT_BREAK.split(LIST_MARK.sub("\n", request))
    points = [_ends(part) for part in parts if subject_size(part) >= _BARE]
    if len(points) > _MOST_POINTS:
        points = points[: _MOST_POINTS // 2] + points[-_MOST_POINTS // 2 :]
    return points if len(points) > 1 else []
