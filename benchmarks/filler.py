"""Filler for large stores: real, varied sentences from the docstrings of installed Python code."""

import re
import sysconfig
from pathlib import Path

_DOCSTRING = re.compile(r'"""(.*?)"""', re.DOTALL)
_SENTENCE = re.compile(r"(?<!\S)[A-Z][a-z]+ [\w ,'`()-]{20,200}\.(?!\S)")


def docstring_sentences(count: int, folders: tuple[str, ...] = ("stdlib", "purelib")) -> list[str]:
    found: dict[str, None] = {}
    for folder in folders:
        root = Path(sysconfig.get_path(folder))
        for path in sorted(root.rglob("*.py")):
            if {"omni_recall", "site-packages"}.isdisjoint(path.relative_to(root).parts):
                for docstring in _DOCSTRING.findall(path.read_text(errors="ignore")):
                    found |= dict.fromkeys(_SENTENCE.findall(" ".join(docstring.split())))
    sentences, size = list(found), len(found)
    # Where they run out, two sentences make another memory.
    pairs = (
        f"{sentences[n % size]} {sentences[(n * 7919 + n // size) % size]}"
        for n in range(count - size)
    )
    return [*sentences[:: max(1, size // count)][:count], *pairs]
