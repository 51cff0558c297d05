"""The sentences that a speaker wrote, without the code, logs and quotations pasted among them."""

import re

from omni_recall.text.pastes import is_output, split_paste

LONGEST_SENTENCE = 500  # a longer one is pasted data, and the cap bounds every cue's time

_BULLET = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+|^\d{1,2}、")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\b[DM][rs]\.)(?<!\bMrs\.)\s+"
    r"|(?<=[。！？])"
)
# Its items say nothing alone: "Tech stack:", then a name on each line.
_STACK = re.compile(
    r"^((?:(?:our|my|the) )?(?:(?:tech(?:nology)? )?stack|project|environment):"
    r"|技[术術][栈棧][：:])"
    r"((?:\n ?[-*•] .{1,60}$)+)",
    re.IGNORECASE | re.MULTILINE,
)
QUOTED = re.compile(r'"[^"]*"|“[^“”]*”|「[^「」]*」|`[^`]*`')


def sentences(text: str) -> list[str]:
    own_words = QUOTED.sub(_if_inline, split_paste(text)[0].replace('"""', '"'))
    lines = (
        line for line in _STACK.sub(_on_one_line, own_words).splitlines() if not is_output(line)
    )
    return [
        " ".join(sentence.replace("’", "'").replace("**", "").split())
        for line in lines
        for sentence in _SENTENCE_END.split(_BULLET.sub("", line.strip()))
        if 0 < len(sentence.strip()) <= LONGEST_SENTENCE
    ]


def _on_one_line(listing: re.Match[str]) -> str:
    items = (_BULLET.sub("", line.strip()) for line in listing[2].strip().splitlines())
    return f"{listing[1]} {', '.join(items)}"


def _if_inline(quotation: re.Match[str]) -> str:
    """Cut into sentences, a longer quotation would pass for the speaker's own."""
    inside = quotation[0][1:-1].strip()
    return "\n" if "\n" in inside or _SENTENCE_END.search(inside[:-1]) else quotation[0]
