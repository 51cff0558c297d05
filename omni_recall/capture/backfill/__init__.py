"""Captures past conversations as the hooks would have."""
