"""Where this package is installed, and how another process starts it."""

import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_SCRIPT = PACKAGE.parent / "scripts" / "omni_ops.py"
CHECKOUT = PACKAGE.parent if _SCRIPT.exists() else None


def program() -> list[str]:
    """Works from any folder and with any PATH."""
    # Not `-m`, whose imports take milliseconds. `-P` keeps the package's folder off the path.
    entry = [str(_SCRIPT)] if CHECKOUT else ["-P", str(PACKAGE / "__main__.py")]
    return [sys.executable, *entry]
