"""Redacts a conversation. A secret that one turn gave away is also known where another repeats it
bare: "my password is X", and then "I have put X in .env"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from omni_recall.capture.transcripts import Turn
from omni_recall.feedback import checkpoint
from omni_recall.text.redaction import MARK, replace_secrets

_SHORTEST_REPEATED = 6  # a shorter value is too likely to be a word as well
_MOST_REMEMBERED = 64  # for each conversation, which keeps the work linear


def redacted(turns: Sequence[Turn], earlier: Sequence[Turn]) -> list[Turn]:
    """`earlier` holds turns of the first conversation that came before these."""
    secrets: dict[str, list[str]] = {}
    for turn in earlier if turns else ():
        _redact(turn.text, secrets.setdefault(turns[0].conversation, []))
    result: list[Turn] = []
    for turn in turns:
        checkpoint()
        known = secrets.setdefault(turn.conversation, [])
        question = _redact(turn.question, known)
        result.append(replace(turn, text=_redact(turn.text, known), question=question))
        if known and len(result) > 1:  # "use X", and then "the password is now X"
            result[-2] = replace(result[-2], text=_without(known, result[-2].text))
    return result


def _redact(text: str, known: list[str]) -> str:
    def learn(value: str, kind: str) -> str:
        if len(value) >= _SHORTEST_REPEATED and value not in known:
            known[:] = *known[1 - _MOST_REMEMBERED :], value
        return MARK

    return text and _without(known, replace_secrets(text, learn))


def _without(secrets: list[str], text: str) -> str:
    for value in sorted((each for each in secrets if each in text), key=len, reverse=True):
        if value.isascii() and value.isalpha() and value.islower():
            # A plain word, as in POSTGRES_PASSWORD=postgres, may be meant in its usual sense.
            text = re.sub(rf"(?<=[`\"'=:]){value}(?=[`\"'@\s]|$)", MARK, text)
        else:
            text = text.replace(value, MARK)
    return text
