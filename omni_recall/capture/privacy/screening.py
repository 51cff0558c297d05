"""Follows a conversation turn by turn, and decides which turns may be remembered."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from omni_recall.capture.privacy.opt_outs import OptOut, back_on_record, opt_out
from omni_recall.capture.privacy.wording import SIMPLIFIED
from omni_recall.capture.transcripts import Turn
from omni_recall.feedback import checkpoint
from omni_recall.text.private import without_private
from omni_recall.text.terms import words

_CONTRACTIONS = {"'m": " am", "'ve": " have", "'re": " are"}
_FEWEST_WORDS = 2
WITHHELD = "withheld"  # in place of such a turn's identity


@dataclass(slots=True)
class Discretion:
    """What one run leaves for the next, about one conversation. It holds no text."""

    off_record: bool = False
    skips_next: bool = False
    withholding: bool = False  # the exchange in progress
    answered: bool = True
    exchange: list[str] = field(default_factory=list)  # the identities of its turns
    unclosed: str = ""  # the identity of its first turn, until the closing text comes
    conversation: str = ""  # its name, for a turn that a hook takes ahead of the transcript
    lines_with_secrets: list[int] = field(default_factory=list)  # their offsets in the transcript
    told_secret: bool = False  # the latest prompt, as the prompt hook saw it

    def hear(self, text: str, mid_work: bool = False) -> tuple[str, OptOut | None]:
        """Takes in a turn of the user's. Returns what may be kept of it, and what it asks."""
        if self.off_record and (start := back_on_record(text)) is not None:
            self.off_record, self.answered, text = False, True, text[start:]
        request = opt_out(text)
        hidden = bool(request) or self.off_record or self.skips_next
        hidden = hidden or (mid_work and self.withholding)
        # One reply may answer several turns, and repeat any of them.
        self.withholding = hidden or (self.withholding and not self.answered)
        self.answered = False
        self.skips_next = bool(request and request.next)
        self.off_record = self.off_record or bool(request and request.onward)
        return "" if hidden else text, request


class Heard(NamedTuple):
    turn: Turn  # if it is withheld, it has no text
    identity: str
    opened_by: str  # the identity of its exchange's first turn

    def withheld(self) -> Heard:
        return self._replace(turn=replace(self.turn, text="", question=""))


@dataclass(slots=True)
class Screened:
    heard: list[Heard] = field(default_factory=list)
    retracted: set[str] = field(default_factory=set)  # identities, perhaps from earlier runs
    subjects: list[tuple[Heard, str]] = field(default_factory=list)  # facts to forget
    ended: set[str] = field(default_factory=set)  # threads of which nothing earlier may stay


def thread_of(turn: Turn) -> str:
    """A coding agent's file is one conversation, though resuming it changes the session id."""
    kind = turn.conversation.partition(":")[0]
    return kind if kind in ("claude-code", "codex") else turn.conversation


def screen(
    turns: Sequence[Turn],
    identities: Sequence[str],
    discretion_of: Callable[[Turn], Discretion],
    undated_identity: Callable[[Turn], str],
) -> Screened:
    """`undated_identity` names a reply that a hook took before the transcript had it."""
    screened = Screened()
    exchanges: dict[str, list[tuple[str, list[str]]]] = {}  # what the user said, and its turns
    for turn, identity in zip(turns, identities, strict=True):
        checkpoint()
        discretion = discretion_of(turn)
        if turn.role == "assistant":
            text = "" if discretion.withholding else without_private(turn.text)
            heard = Heard(replace(turn, text=text), identity, discretion.unclosed or identity)
            discretion.answered = True
            if text:  # of what is withheld, not even a digest is left for the next run
                discretion.exchange += identity, undated_identity(turn)
            if turn.mid_work:
                discretion.unclosed = heard.opened_by
            elif identity != undated_identity(turn):  # or the transcript has yet to close it
                discretion.unclosed = ""
        else:
            text, request = discretion.hear(turn.text, turn.mid_work)
            joins = turn.mid_work and bool(discretion.unclosed)
            if not joins:
                discretion.unclosed = identity if text else WITHHELD
            heard = Heard(replace(turn, text=text), identity, discretion.unclosed)
            so_far = exchanges.setdefault(thread_of(turn), [])
            if request:
                screened.retracted.update(discretion.exchange if request.previous or joins else ())
                screened.retracted.update(_named_exchanges(request, so_far))
                screened.subjects += ((heard, subject) for subject in request.subjects)
                if request.everything:
                    screened.ended.add(thread_of(turn))
            if not joins:
                discretion.exchange = []
            discretion.exchange += [identity] if text else []
            so_far.append((turn.text, discretion.exchange))
        screened.heard.append(heard)
    return screened


def _named_exchanges(request: OptOut, so_far: list[tuple[str, list[str]]]) -> Iterator[str]:
    for said, identities in so_far if request.everything or request.subjects else ():
        if request.everything or any(states(said, subject) for subject in request.subjects):
            yield from identities


def states(text: str, subject: str) -> bool:
    """Whether the text has the subject's very words, in order. Anything looser is a guess."""
    wanted = _plain_words(subject)
    return len(wanted) >= _FEWEST_WORDS and f" {' '.join(wanted)} " in (
        f" {' '.join(_plain_words(text))} "
    )


def _plain_words(text: str) -> list[str]:
    text = text.translate(SIMPLIFIED)
    return words(re.sub(r"'(?:m|ve|re)\b", lambda short: _CONTRACTIONS[short[0]], text))
