"""What the user asks not to have remembered: the request, its reach, and taking back notes."""
