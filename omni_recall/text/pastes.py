"""Tells what a user typed from the code, logs and other text that they pasted."""

import re
from itertools import takewhile

_LONGEST_READ, _LONGEST_ERROR = 600, 240  # characters of a line

# Claude Code's marks. The closing one carries the paste's id too.
_MARKED = re.compile(r"<pasted_content\b[^<>]*>(.*?)(?:</pasted_content\b[^<>]*>|\Z)", re.DOTALL)
_FENCE = ("```", "~~~")
_PLAIN_WORD = re.compile(
    r"[(\"'“]?(?:[^\W\d_][^\W\dA-Z_]*|[A-Z]{2,5}s?)(?:['’-][^\W\d_]+)*[)\"'”]?[.,;:!?]*"
)
_CHINESE_RUN = re.compile(r"[\u4e00-\u9fff]{2}")
LIST_MARK = re.compile(r"(?:^|(?<=\s))(?:[-*•]|\d[.)])\s+|(?<![\d.])\d[、）]")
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


def split_paste(prompt: str) -> tuple[str, list[str]]:
    """The user's own words, which stand before and after a paste, and the paste's lines."""
    if marked := _MARKED.findall(prompt):
        own_words, unmarked = split_paste(_MARKED.sub("\n", prompt))
        return own_words, [*_lines("\n".join(marked)), *unmarked]
    lines = _lines(prompt)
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


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


def _is_prose(line: str) -> bool:
    if _OUTPUT_START.match(line) and not LIST_MARK.match(line.lstrip()):
        return False
    words = LIST_MARK.sub("", line[:_LONGEST_READ]).split()
    plain = sum(bool(_PLAIN_WORD.fullmatch(word) or _CHINESE_RUN.search(word)) for word in words)
    return plain >= 0.6 * len(words) and not _REPORT.match(line)


def telling_lines(paste: list[str], most: int) -> list[str]:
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

    return sorted(distinct.values(), key=worth)[::-1][:most]  # of equals, the last
