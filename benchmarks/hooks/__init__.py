"""What the hooks show, in stores that mix notes, conversations and manuals."""
