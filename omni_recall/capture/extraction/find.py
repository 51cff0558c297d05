"""Finds what is worth keeping in turns, by a chat model if there is one, else by the rules."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from omni_recall import feedback
from omni_recall.capture.extraction.by_model import find_by_model
from omni_recall.capture.extraction.classifier import Classifier
from omni_recall.capture.extraction.findings import Finding
from omni_recall.capture.extraction.rules import find_by_rules
from omni_recall.capture.transcripts import Turn
from omni_recall.embeddings.embedder import Embedder
from omni_recall.errors import ModelError
from omni_recall.services.chat import ChatModel
from omni_recall.text.redaction import MARK, find_secrets, redact

_BATCH_CHARACTERS = 12_000
_BATCH_TURNS = 40


def find_memories(
    turns: Sequence[Turn],
    chat: ChatModel | None = None,
    earlier: Sequence[Turn] = (),
    embedder: Embedder | None = None,
    from_assistant: bool = True,
) -> list[Finding]:
    """`earlier` is `Transcript.earlier`: context that yields no findings of its own.

    A turn without text was withheld. It stays, so that a "yes" after it accepts nothing older.
    `embedder` is the built-in model, if the store uses it. Where whole exchanges are kept, they
    hold what the assistant found, and `from_assistant` is false.
    """
    classifier = Classifier(embedder)
    last = {turn.conversation: _redacted(turn) for turn in earlier}
    findings: list[Finding] = []
    done = 0
    for batch in _batches(map(_redacted, turns)):
        previous = last.get(batch[0].conversation)
        if chat:
            try:
                if spoken := [turn for turn in batch if turn.text]:
                    findings += find_by_model(spoken, previous, chat)
            except ModelError as error:
                reason = str(error).rstrip(".")
                feedback.notice(f"The chat model failed ({reason}), so the rules took over.")
                chat = None
        if not chat:
            for turn, before in zip(batch, [previous, *batch], strict=False):
                findings += find_by_rules(turn, before, classifier)
        last[batch[0].conversation] = batch[-1]
        feedback.progress("Extracting", done := done + len(batch), len(turns))
    return [each for each in findings if from_assistant or each.turn.role == "user"]


def _redacted(turn: Turn) -> Turn:
    text, question = redact(turn.text), redact(turn.question)
    # "hunter2" is a secret only as the answer to "What is the password?"
    if question and text:
        subject = question.rstrip("?？:： ")
        if find_secrets(f"{subject}: {text}") or find_secrets(f"{subject} is {text}"):
            text = MARK
    return replace(turn, text=text, question=question)


def _batches(turns: Iterable[Turn]) -> Iterator[list[Turn]]:
    """Runs of one conversation, each small enough for one request."""
    batch: list[Turn] = []
    size = 0
    for turn in turns:
        full = size + len(turn.text) > _BATCH_CHARACTERS or len(batch) == _BATCH_TURNS
        if batch and (full or turn.conversation != batch[0].conversation):
            yield batch
            batch, size = [], 0
        batch.append(turn)
        size += len(turn.text)
    if batch:
        yield batch
