"""How much an exchange seems to have settled: a choice, a cause, a dead end or a value."""

import re

from omni_recall.text.filler import subject_size
from omni_recall.text.folding import simplified

# Words that explain or conclude. They also point an excerpt at the sentences that do.
_EXPLAINS = re.compile(
    r"\b(?:because|so|cause[ds]?|instead|decided?|chose|reverted|tried|didn't|doesn't|can't|won't"
    r"|never|always|must|now|fixed|found|turn(?:s|ed) out)\b"
    r"|因为|所以|原因|导致|改[为成用]|决定|试[了过]|不行|不能|没用|回滚|撤|必须|现在",
    re.IGNORECASE,
)
_READ = 4000  # characters
_FULL_PROMPT, _FULL_REPLY = 6, 25  # words of subject


def explaining_words(text: str) -> str:
    return " ".join(dict.fromkeys(_EXPLAINS.findall(text[:_READ])))


def weight(prompt: str, reply: str) -> float:
    """Under a half for "run the tests", and 1 or more for an exchange that is worth a line."""
    prompt, reply = simplified(prompt[:_READ]), simplified(reply[:_READ])
    explains = len(set(_EXPLAINS.findall(f"{prompt}\n{reply}".lower())))
    gives_a_value = any(character.isdigit() for character in prompt)
    asks = min(1, subject_size(prompt) / _FULL_PROMPT)
    tells = min(1, subject_size(reply) / _FULL_REPLY)
    return asks + tells + 0.3 * min(3, explains) + 0.6 * gives_a_value
