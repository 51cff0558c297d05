"""How many extracted notes are worth keeping, and how many of those worth keeping are extracted.

python -m benchmarks.extraction [PROMPTS] [--errors]

PROMPTS has a JSON object on each line: "text" is a user's prompt, "keep" lists its parts that are
worth a note, and "after", if there is one, is what the assistant had said. Without it, the
model-written turns in data/ are used.
"""

import argparse
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from benchmarks.models import MODELS
from omni_recall.capture.extraction.find import find_memories
from omni_recall.capture.transcripts import Turn
from omni_recall.embeddings.embedder import Embedder
from omni_recall.embeddings.local import LocalEmbedder

WRITTEN_TURNS = Path(__file__).parent / "data" / "extraction-turns.jsonl"
_LABEL = re.compile(r"^(?:User|用户)[^:：]*[:：]")


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    keep: list[str]
    after: str = ""
    repo: str = ""


@dataclass(slots=True)
class Tally:
    notes: int = 0
    wanted: int = 0
    wrong: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)

    def add(self, prompt: Prompt, notes: list[str]) -> None:
        # An answer's note is worded from the question, so it is judged by its turn.
        whole = bool(prompt.after and prompt.keep)
        self.notes += len(notes)
        self.wanted += len(prompt.keep)
        self.wrong += [n for n in notes if not (whole or any(says(n, k) for k in prompt.keep))]
        self.missed += [k for k in prompt.keep if not any(whole or says(n, k) for n in notes)]

    @property
    def precision(self) -> float:
        return 1 - len(self.wrong) / self.notes if self.notes else 0

    @property
    def recall(self) -> float:
        return 1 - len(self.missed) / self.wanted if self.wanted else 0

    def __str__(self) -> str:
        right, found = self.notes - len(self.wrong), self.wanted - len(self.missed)
        return (
            f"precision {self.precision:.2f} ({right} of {self.notes} notes), "
            f"recall {self.recall:.2f} ({found} of {self.wanted})"
        )


def read_prompts(path: Path) -> list[Prompt]:
    """A prompt that was sent again counts once, as its notes would be stored once."""
    rows = map(json.loads, path.read_text(encoding="utf-8").rstrip("\n").split("\n"))
    prompts = (
        Prompt(row["text"], row["keep"], row.get("after") or "", row.get("repo", ""))
        for row in rows
    )
    return list({(each.repo, each.text, each.after): each for each in prompts}.values())


def letters(text: str) -> str:
    return re.sub(r"\W", "", text.lower())


def says(note: str, wanted: str) -> bool:
    """Whether they share most of the shorter one's letters, in one run."""
    one, other = letters(_LABEL.sub("", note)), letters(wanted)
    shared = SequenceMatcher(None, one, other, autojunk=False).find_longest_match().size
    return shared > 0.7 * min(len(one), len(other)) > 0


def measure(prompts: Iterable[Prompt], embedder: Embedder | None) -> Tally:
    tally = Tally()
    for prompt in prompts:
        earlier = [Turn("assistant", prompt.after, None, "case", "0")]
        turn = Turn("user", prompt.text, None, "case", "1")
        tally.add(prompt, [each.content for each in find_memories([turn], None, earlier, embedder)])
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", nargs="?", type=Path, default=WRITTEN_TURNS)
    parser.add_argument("--errors", action="store_true", help="list the wrong and missed notes")
    given = parser.parse_args()
    prompts = read_prompts(given.prompts)
    print(f"{len(prompts)} prompts")
    for name, embedder in (("built-in model", LocalEmbedder(MODELS)), ("no model", None)):
        tally = measure(prompts, embedder)
        print(f"{name}: {tally}")
        if given.errors:
            print(*(f"  wrong: {note!r}" for note in tally.wrong), sep="\n")
            print(*(f"  missed: {part!r}" for part in tally.missed), sep="\n")


if __name__ == "__main__":
    main()
