"""What is kept of a turn: the speaker's words, and of a paste or a listing only a trace."""

import re

from omni_recall.capture.transcripts import Turn
from omni_recall.exchanges import PASTED
from omni_recall.text.excerpts import GAP
from omni_recall.text.pastes import split_paste, telling_lines

LONGEST_TURN = 8000  # characters, half from each end
_WHOLE_PASTE, _TELLING_LINES, _LONGEST_QUESTION = 300, 3, 300
_CODE_LINES = 12
_FENCED = re.compile(r"^(?P<fence>```|~~~).*\n(?P<code>(?s:.*?))(?:^(?P=fence)|\Z)", re.MULTILINE)


def users_words(turn: Turn) -> str:
    own, pasted = split_paste(turn.text)
    if sum(map(len, pasted)) > _WHOLE_PASTE:
        pasted = telling_lines(pasted, _TELLING_LINES)
    parts = [
        f"(asked: {ends(turn.question, _LONGEST_QUESTION)})" if turn.question else "",
        ends(own),
        f"{PASTED}{' | '.join(map(str.strip, pasted))}]" if pasted else "",
    ]
    return " ".join(filter(None, parts))


def replys_words(text: str) -> str:
    """Long code is in the repository, and would only crowd out the words around it."""

    def shortened(block: re.Match[str]) -> str:
        lines = block["code"].splitlines()
        if len(lines) <= _CODE_LINES:
            return block[0]
        return "\n".join([block["fence"], *lines[: _CODE_LINES - 1], GAP, block["fence"]])

    return ends(_FENCED.sub(shortened, text))


def ends(text: str, longest: int = LONGEST_TURN) -> str:
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]} {GAP} {text[-half:]}"
