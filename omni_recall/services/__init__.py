"""Model services over HTTP."""
