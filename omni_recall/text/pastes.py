"""Tells what a user typed from the code, logs and other text that they pasted."""

import re
from itertools import takewhile

from omni_recall.text.folding import simplified
from omni_recall.text.patterns import any_of

_LONGEST_READ, _LONGEST_ERROR = 600, 240  # characters of a line

# Claude Code's marks. The closing one carries the paste's id too.
_MARKED = re.compile(r"<pasted_content\b[^<>]*>(.*?)(?:</pasted_content\b[^<>]*>|\Z)", re.DOTALL)
_FENCE = ("```", "~~~")
_PLAIN_WORD = re.compile(
    r"[(\"'“]?(?:[^\W\d_][^\W\dA-Z_]*|[A-Z]{2,5}s?)(?:['’-][^\W\d_]+)*[)\"'”]?[.,;:!?]*"
)
# Scripts in which code and logs are not written, and some of which put no spaces between words.
_OTHER_SCRIPT = re.compile(r"[\u0590-\u0eff\u3040-\u30ff\u4e00-\u9fff]")
LIST_MARK = re.compile(r"(?:^|(?<=\s))(?:[-*•]|\d[.)])\s+|(?<![\d.])\d[、）]")
_OUTPUT_START = re.compile(
    r"\s{2}|\t|[\[$#>{}<=|+]|--|//|/\*|@@|\d{2,4}[-:/]\d|\w{3} +\d+ \d\d:"
    r"|Traceback |at \S+\(|[\w.]+(?:Error|Exception|Warning)\b|[\w./-]+:\d+[: ]"
    r"|(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL|FAILED|npm ERR|npm WARN)\b",
    re.ASCII,
)
# Plain words that a program printed: "ninja: build stopped", "FATAL ERROR: disk full".
_REPORT = re.compile(
    r"(?!(?:[A-Z]+ )?(?:IMPORTANT|REMEMBER|RULES?|NOTE|TODO|FYI|BTW):)(?:[A-Z]+ )?"
    r"(?:[A-Z]{3,}|\w*\.[\w.]+|[a-z]+\d*(?=: .*:)|error|fatal|warning|hint|remote): "
)
# Prose that somebody else wrote has no shape of its own. The words that present it give it away.
_WRITING = (
    r"(?:manual|man page|page|doc(?:s|ument|umentation)?|readme|guide|tutorial|article|post|paper"
    r"|e-?mail|letter|message|ticket|thread|transcript|text|passage|excerpt|paragraphs?|section"
    r"|changelog|release notes|policy|terms|review|essay|story)"
)
_CHINESE_WRITING = "(?:手册|文档|文件|说明|教程|文章|邮件|消息|讯息|原文|文字|段话|条款|聊天记录)"
_PRESENTS = any_of(
    rf"\b(?:here(?:'?s| is| are)|below is|the following|(?:copied|pasted|this is) from)"
    rf"(?: [\w'’-]+){{0,4}} {_WRITING}\b[^.!?:]{{0,60}}[.!?:]?$",
    rf"\b(?:this|these|from|per|according to)(?: [\w'’-]+){{0,3}} {_WRITING}\b[^.!?:]{{0,40}}:$",
    rf"\b(?:does|is|read|see|explain|check|summari[sz]e|translate|proofread|review|of|at) this"
    rf"(?: [\w-]+)? (?!page|section|message|text){_WRITING}\b[^.!?:]{{0,40}}[.?]?$",
    rf"\b{_WRITING} (?:below|says?|said|reads)\b[^.!?:]{{0,40}}[.!?:]?$",
    r"\b(?:wrote|sent (?:me|us)(?: this)?|(?:found|got|copied|pasted) this[^.!?:]{0,40}):$",
    rf"(?:下面|以下|这[篇段封份]).{{0,12}}{_CHINESE_WRITING}[^。！？：]{{0,20}}[。？：:]?$",
    rf"{_CHINESE_WRITING}.{{0,6}}(?:如下|写[着道的]|说的?)[：:]$",
)
# "Add this to the page:" and "this page should have:" lead to the user's own wishes.
_SPECIFIES = any_of(r"\b(?:should|must|needs?|want|add|make|create|change|fix)\b|需要|要求|添加")
_RESUMES = any_of(r"[?？]$|^(?:please|anyway|btw|by the way|also)\b|^(?:请|帮我|另外|对了)")
_COLON = re.compile(r": |：")
_SHORTEST_PRESENTED = 100  # bytes
_MOST_OPENING_LINES = 5
_WORDS_OF_A_SENTENCE = 10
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
        own_words, unmarked = _split_by_shape(_MARKED.sub("\n", prompt))
        return own_words, [*_lines("\n".join(marked)), *unmarked]
    if presented := _split_presented(prompt):
        own_words, paste = _split_by_shape(presented[0])
        return own_words, [*paste, *presented[1]]
    return _split_by_shape(prompt)


def is_output(line: str) -> bool:
    """Whether a line has the shape of code, a log or a quotation, even among the user's own."""
    line = line[:_LONGEST_READ]
    if line.rstrip().endswith(("{", "}", ");")):
        return True
    return not LIST_MARK.match(line.lstrip()) and bool(
        _OUTPUT_START.match(line) or _REPORT.match(line)
    )


def _split_presented(prompt: str) -> tuple[str, list[str]] | None:
    """Splits at words such as "here is the manual page:"."""
    lines = _lines(prompt)
    for place, line in enumerate(lines[:_MOST_OPENING_LINES]):
        colon = _COLON.search(line, 0, _LONGEST_READ)
        for end in (len(line), colon.end()) if colon else (len(line),):
            if not _presents(line[:end]):
                continue
            own = [*lines[:place], line[:end].rstrip()]
            paste = _lines(line[end:]) + lines[place + 1 :]
            if paste and not (paste[0].startswith("#") or _is_prose(paste[0])):
                return None  # code or a log, whose shape shows where it ends
            closing = []
            while len(paste) > 1 and _RESUMES.search(simplified(paste[-1].strip())):
                closing.append(paste.pop())
            own += reversed(closing)
            if len("".join(paste).encode()) >= _SHORTEST_PRESENTED:
                return "\n".join(own), paste
    return None


def _presents(words: str) -> bool:
    ending = simplified(words[-_LONGEST_READ:].rstrip())
    found = _PRESENTS.search(ending)
    return found is not None and not _SPECIFIES.search(ending, max(0, found.start() - 20))


def _split_by_shape(prompt: str) -> tuple[str, list[str]]:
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
    if is_output(line):
        return False
    words = LIST_MARK.sub("", line[:_LONGEST_READ]).split()
    plain = sum(bool(_PLAIN_WORD.fullmatch(word) or _OTHER_SCRIPT.search(word)) for word in words)
    # People fill their lists and long requests with names, paths and formulas.
    if LIST_MARK.match(line.lstrip()):
        return plain > 0 or len(words) <= 3
    return plain >= min(0.6 * len(words), _WORDS_OF_A_SENTENCE)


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
