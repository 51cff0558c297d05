"""What to search for, given a prompt that was written for an agent and not for a search box."""

import re
from itertools import takewhile

from omni_recall.text.filler import subject_size

_LONGEST_READ = 20_000  # characters from each end of a prompt
_LONGEST_QUERY, _LONGEST_ERROR, _BORROWED = 600, 240, 200
_MOST_POINTS, _MOST_ERRORS = 4, 2
_SLASH_COMMAND = re.compile(r"\s*/[\w:-]+(?:\s|$)")

_FENCE = ("```", "~~~")
_PLAIN_WORD = re.compile(
    r"[(\"'“]?(?:[^\W\d_][^\W\dA-Z_]*|[A-Z]{2,5}s?)(?:['’-][^\W\d_]+)*[)\"'”]?[.,;:!?]*"
)
_CHINESE_RUN = re.compile(r"[\u4e00-\u9fff]{2}")
_LIST_MARK = re.compile(r"(?:^|(?<=\s))(?:[-*•]|\d[.)])\s+|(?<![\d.])\d[、）]")
_OUTPUT_START = re.compile(
    r"\s{2}|\t|[\[$#>{}<=|+]|--|\d{2,4}[-:/]\d|\w{3} +\d+ \d\d:"
    r"|Traceback |at \S+\(|[\w.]+(?:Error|Exception)\b"
)
# Plain words that a program printed: "ninja: build stopped", "FATAL ERROR: disk full".
_REPORT = re.compile(
    r"(?:[A-Z]+ )?(?:[A-Z]{3,}|\w*\.[\w.]+|[a-z]+\d*(?=: .*:)|error|fatal|warning): "
)
_FRAME = re.compile(
    r"\s*(?:File \"|at [\w$<(/]|Traceback |raise |throw |from /|#\d+ +0x)|.*above exception"
)
_TROUBLE = re.compile(
    r"error|exception|fail|fatal|panic|denied|refused|forbidden|invalid|unable|unexpected|missing"
    r"|timed? ?out|exceed|not\b|n't|\bno\b|\bERR\b|错误|失败|异常|无法|超时",
    re.IGNORECASE,
)
_WARNING = re.compile(r"warn|警告", re.IGNORECASE)
# Times, addresses and the like differ at each run, so no memory holds them.
_NOISE = re.compile(
    r"\S*\d\d:\d\d:\d\d\S*|\b\d{4}-\d\d-\d\d\b|\b0x\w{6,}|\b(?=\w*\d)[0-9a-f]{12,}\b|https?://\S{40,}"
)
_WORD = re.compile(r"[^\W\d_]{2,}")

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
    request, paste = _split_paste(prompt)
    if paste:
        errors = _telling_lines(paste)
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
    parts = _POINT_BREAK.split(_LIST_MARK.sub("\n", request))
    points = [_ends(part) for part in parts if subject_size(part) >= _BARE]
    if len(points) > _MOST_POINTS:
        points = points[: _MOST_POINTS // 2] + points[-_MOST_POINTS // 2 :]
    return points if len(points) > 1 else []


def _split_paste(prompt: str) -> tuple[str, list[str]]:
    """The user's own words, which stand before and after a paste, and the paste's lines."""
    lines = [line for line in prompt.splitlines() if line.strip()]
    if any(line.lstrip().startswith(_FENCE) for line in lines):
        own: list[str] = []
        pasted: list[str] = []
        inside = False
        for line in lines:
            if line.lstrip().startswith(_FENCE):
                inside = not inside
            else:
                (pasted if inside else own).append(line)
        return "\n".join(own), pasted
    start = len(list(takewhile(_is_prose, lines)))
    end = len(lines) - len(list(takewhile(_is_prose, reversed(lines[start:]))))
    if sum(not _is_prose(line) for line in lines[start:end]) <= max(1, (end - start) // 3):
        return prompt.strip(), []
    return "\n".join(lines[:start] + lines[end:]), lines[start:end]


def _is_prose(line: str) -> bool:
    if _OUTPUT_START.match(line) and not _LIST_MARK.match(line.lstrip()):
        return False
    words = _LIST_MARK.sub("", line[:_LONGEST_QUERY]).split()
    plain = sum(bool(_PLAIN_WORD.fullmatch(word) or _CHINESE_RUN.search(word)) for word in words)
    return plain >= 0.6 * len(words) and not _REPORT.match(line)


def _telling_lines(paste: list[str]) -> list[str]:
    """What went wrong, in as many words as possible. Failing that, the lines with most words."""
    distinct: dict[tuple[str, ...], str] = {}
    in_frame = False  # a frame's source lines are indented under it
    for line in paste:
        in_frame = bool(_FRAME.match(line)) or (in_frame and line[0].isspace())
        if not in_frame:
            text = " ".join(_NOISE.sub("", line[: 2 * _LONGEST_ERROR]).split())[:_LONGEST_ERROR]
            distinct.setdefault(tuple(_WORD.findall(text)), text)

    def worth(text: str) -> tuple[bool, bool, int]:
        troubled = bool(_TROUBLE.search(text))
        plain = sum(bool(_PLAIN_WORD.fullmatch(word)) for word in text.split())
        return troubled and plain > 1, bool(_WARNING.search(text)) and not troubled, plain

    return sorted(distinct.values(), key=worth)[::-1][:_MOST_ERRORS]  # of equals, the last
