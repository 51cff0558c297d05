"""Runs the `console` blocks of a page in order, on one store, as a user at a terminal would.

A block holds `$ command` lines, each followed by its output. A command that fails must be followed
by `$ echo $?`. Ids are random, so each id on the page stands for the real one printed in its place.
"""

import contextlib
import math
import os
import pty
import re
import shlex
import subprocess
import tty
from dataclasses import dataclass

import platformdirs

from tests.agents.agent import repository
from tests.shell import COMMAND, ROOT, Shell

PAGES = [
    page
    for page in sorted((*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")))
    if "```console\n" in page.read_text("utf-8")
]
REFRESH = "If the change is meant, run `python scripts/refresh_docs.py`."

_SHOWN_HOME = "/home/me"
_SHOW_STATUS = "echo $?"
_BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.MULTILINE | re.DOTALL)
_STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_ID = re.compile(r"\b[mpis]-[0-9a-f]{16}\b")
_PROGRESS = re.compile(r"^[A-Z][\w ]*: \d+/\d+\n", re.MULTILINE)
_DECIMAL = re.compile(r"(-?\d+\.\d+)")
# Dates in 2024 are ones that an example gives. Others follow the clock.
_DATE = re.compile(r"\b(?!2024)\d{4}-\d\d(?:-\d\d)?(?:T[\d:]{8}\+00:00)?")
_VARIES = re.compile(
    r"(?<=process )\d+(?:, \d+ calls? in \d+ s)?"
    # The rest name or measure the engine.
    r"|^(?:Backend|Location|Size bytes) .*"
    r"|(?<=^ok   database: ).*"
    r"|(?<=^ok   schema: ).*"
    r"|(?<=^SUCCESS: )\S+(?= is ready)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Step:
    command: str
    shown: str
    printed: str  # with the page's ids in place of the real ones

    @property
    def matches(self):
        shown, printed = (_DECIMAL.split(self._steady(text)) for text in (self.shown, self.printed))
        if shown[::2] != printed[::2]:
            return False
        # The int8 model's scores differ a little from one processor to another.
        scores = zip(map(float, shown[1::2]), map(float, printed[1::2]), strict=True)
        return all(math.isclose(*pair, rel_tol=0.03, abs_tol=0.03) for pair in scores)

    def _steady(self, output):
        return _DATE.sub("DATE", _VARIES.sub("…", output))

    def __str__(self):
        return f"$ {self.command}\n--- shown\n{self.shown}--- printed\n{self.printed}"


class Terminal:
    """A new user, whose home is `folder`, at work in a git project inside it."""

    def __init__(self, folder, **variables):
        self.folder = folder.resolve()
        self.project = repository(self.folder / "shop")
        self.status = 0
        programs = self.folder / "bin"
        programs.mkdir()
        (programs / "omni-recall").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
        (programs / "omni-recall").chmod(0o755)
        self._shell = Shell(
            self.folder / "memory",
            self.project,
            HOME=self.folder,
            PATH=f"{programs}{os.pathsep}{os.environ['PATH']}",
            TZ="UTC",
            XDG_CACHE_HOME=platformdirs.user_cache_path(),  # shares the downloaded model
            CLAUDE_CONFIG_DIR="",
            CODEX_HOME="",
            **variables,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._shell.stop()

    def run(self, command):
        """Notices, then the result. Progress depends on timing, and is left out."""
        screen, stdout = pty.openpty()
        tty.setraw(stdout)
        process = subprocess.Popen(
            f"(exit {self.status}); {command}",
            shell=True,
            env=self._shell.environment,
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
        )
        os.close(stdout)
        result = b""
        with contextlib.suppress(OSError):  # how Linux reports the end of a terminal's output
            while part := os.read(screen, 1 << 16):
                result += part
        os.close(screen)
        notices = _PROGRESS.sub("", process.communicate(timeout=180)[1].decode())
        self.status = process.returncode
        output = (notices + result.decode()).replace(str(self.folder), _SHOWN_HOME)
        return output.removesuffix("\n") + "\n" if output else ""


def replay(page, terminal):
    """Runs the examples in a page's text, and returns a Step for each."""
    examples = [example for block in _BLOCK.findall(page) for example in _STEP.findall(block)]
    real_ids, steps = {}, []
    for command, shown in examples:
        assert terminal.status == 0 or command == _SHOW_STATUS, f"This failed:\n{steps[-1]}"
        printed = terminal.run(_ID.sub(lambda shown_id: real_ids[shown_id[0]], command))
        new_shown = _new_ids(shown, known=real_ids)
        new_real = _new_ids(printed, known=real_ids.values())
        # An id that the page does not show yet stands for itself.
        real_ids.update(zip(new_shown + new_real[len(new_shown) :], new_real, strict=False))
        for shown_id, real_id in real_ids.items():
            printed = printed.replace(real_id, shown_id)
        steps.append(Step(command, shown, printed))
    assert terminal.status == 0, f"This failed:\n{steps[-1]}"
    return steps


def _new_ids(output, known):
    return [found for found in dict.fromkeys(_ID.findall(output)) if found not in known]


def with_output(page, steps):
    """The page's text, showing what its steps printed."""
    outputs = (f"$ {step.command}\n{step.printed}" for step in steps)
    return _BLOCK.sub(lambda block: _STEP.sub(lambda _: next(outputs), block[0]), page)
