"""Transcripts to turns: what the user and the assistant said, and nothing else."""

from omni_recall.capture.transcripts.reading import parse_transcript, read_transcript
from omni_recall.capture.transcripts.turns import Transcript, Turn
from omni_recall.capture.transcripts.unpacking import MAX_BYTES

__all__ = ["MAX_BYTES", "Transcript", "Turn", "parse_transcript", "read_transcript"]
