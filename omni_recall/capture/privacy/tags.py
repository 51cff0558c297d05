"""For the hooks, which import it from here."""

from omni_recall.text.private import without_private

__all__ = ["without_private"]
