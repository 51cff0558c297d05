"""Keeps a document's chunks among the memories, in step with its file or page."""
