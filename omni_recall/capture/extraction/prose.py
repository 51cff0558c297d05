"""The sentences that a speaker wrote, without the code, logs and quotations pasted among them."""

import re

LONGEST_SENTENCE = 500  # a longer one is pasted data, and the cap bounds every cue's time

_FENCED = re.compile(r"(```|~~~).*?(?:\1|\Z)", re.DOTALL)
_PASTED_LINE = re.compile(
    r"""
    ^(?: \ {4}(?![ ]{0,8}[-*]\ ) | \t | \ {0,3}(?:[>$#|{}<+]|//|/\*|--|@@|\[?\d{4}-\d\d-\d\d[T ]\d)
       | \[?\d\d:\d\d:\d\d | \[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL|FAILED)\b
       | (?:npm|error|warning|fatal|hint|note|remote)(?::|\ ERR|\ WARN)
       | [\w.]{0,80}(?:Error|Exception|Warning): | [\w./-]{1,200}:\d+: )
    | [{};]$
    """,
    re.VERBOSE,
)
_BULLET = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+|^\d{1,2}、")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\b[DM]r\.)\s+|(?<=[。！？])"
)


def sentences(text: str) -> list[str]:
    lines = (line.rstrip() for line in _FENCED.sub("\n", text).splitlines())
    written = (_BULLET.sub("", line.strip()) for line in lines if not _PASTED_LINE.search(line))
    return [
        " ".join(sentence.replace("’", "'").replace("**", "").split())
        for line in written
        for sentence in _SENTENCE_END.split(line)
        if 0 < len(sentence.strip()) <= LONGEST_SENTENCE
    ]
