"""Runs the real command, as an agent would."""

import json
import os
import subprocess
import sys
from pathlib import Path

from omni_recall.resident import control
from omni_recall.resident.console import Captured

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, str(ROOT / "scripts" / "omni_ops.py")]
_SETTINGS = ("OMNI_RECALL_", "SUPABASE_", "LLMHUB_", "MEMO_DIR", "ORT_", "PYTHONDONTWRITEBYTECODE")


def clean_environment(**variables):
    """This machine's environment without its owner's omni-recall settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}
    return kept | {name: str(value) for name, value in variables.items()}


class Shell:
    def __init__(self, home, cwd, **variables):
        self.home, self.cwd = Path(home), Path(cwd)
        self.environment = clean_environment(OMNI_RECALL_HOME=home, **variables)

    def start(self, *arguments, cwd=None, **variables):
        return subprocess.Popen(
            [*COMMAND, *map(str, arguments)],
            env=self.environment | variables,
            cwd=cwd or self.cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def run(self, *arguments, stdin=b"", **options):
        process = self.start(*arguments, **options)
        out, err = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin, 180)
        return subprocess.CompletedProcess(
            arguments, process.returncode, out.decode(), err.decode()
        )

    def __call__(self, *arguments, **options):
        """The output of a command that must succeed."""
        result = self.run(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options))

    def fails(self, *arguments, status=1, **options):
        """The message of a command that must fail as the rules say."""
        result = self.run(*arguments, **options)
        assert (result.returncode, result.stdout) == (status, ""), result
        assert "Traceback" not in result.stderr and "Unexpected" not in result.stderr, result
        return result.stderr

    def stop(self):
        """As `omni-recall stop` does, without the cost of starting it."""
        control.stop(Captured(self.environment, str(self.cwd)))


def residents(shell):
    return [
        status["pid"] for status in control.statuses(Captured(shell.environment, str(shell.cwd)))
    ]
