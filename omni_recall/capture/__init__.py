"""Conversations: transcripts to turns, and turns to notes."""
