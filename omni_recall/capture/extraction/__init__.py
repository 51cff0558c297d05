"""Finds what is worth keeping in a conversation."""
