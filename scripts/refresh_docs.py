"""Rewrites docs/COMMANDS.md from the command table, and the examples' output from a real run.

    python scripts/refresh_docs.py

It needs the `test` extra. Examples run on a scratch SQLite store, and a page whose output still
matches is left alone.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from omni_recall.cli import help
from omni_recall.cli.commands import COMMANDS
from tests.console_examples import PAGES, Terminal, replay, with_output
from tests.shell import ROOT

REFERENCE = ROOT / "docs" / "COMMANDS.md"
_OPENING = """\
# Command reference

<!-- Written by scripts/refresh_docs.py from the command table. Do not edit. -->

This is what `omni-recall COMMAND --help` prints. A default is in parentheses after its argument's
description. [Commands by example](CLI_USAGE_EXAMPLES.md) has the rules that all commands share.

| Command | What it does |
|---|---|
"""


def reference() -> str:
    index = "".join(
        f"| [`{name}`](#{name.replace(' ', '-')}) | {command.summary} |\n"
        for name, command in COMMANDS.items()
    )
    sections = "".join(
        f"\n## {name}\n\n```text\n{help.details(command)}\n```\n"
        for name, command in COMMANDS.items()
    )
    return _OPENING + index + sections


def _refreshed(page: Path) -> str:
    text = page.read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder, Terminal(Path(folder)) as terminal:
        steps = replay(text, terminal)
    return text if all(step.matches for step in steps) else with_output(text, steps)


def _write(page: Path, text: str) -> None:
    if not page.exists() or page.read_text("utf-8") != text:
        page.write_text(text, "utf-8")
        print(f"Rewrote {page.relative_to(ROOT)}")


def main() -> None:
    _write(REFERENCE, reference())
    for page in PAGES:
        _write(page, _refreshed(page))


if __name__ == "__main__":
    main()
