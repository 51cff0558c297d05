"""The process that an agent waits for. Whatever happens, it exits 0 within the deadline.

The work is done in another process, which answers with one line, empty if it has nothing to say,
and may then go on working. A warm call imports only what is built in.
"""

import _thread
import os
import time

from omni_recall.resident import client
from omni_recall.resident.console import Captured, Console

DEADLINE_SECONDS = 3
LARGEST_INPUT = 32 << 20
_WORKER = "OMNI_RECALL_HOOK_WORKER"
_STDIN_OPEN = "Its stdin was never closed. Pipe the client's JSON into it."
_TOO_SLOW = (
    f"No answer came within {DEADLINE_SECONDS} s. If the model was still downloading, that goes "
    "on in the background; otherwise check that the database and embedding service respond."
)


def guard(arguments: list[str], terminal: Console) -> None:
    """Ends the process, unless it was asked for help or is itself the worker."""
    if "--help" in arguments or "-h" in arguments or _WORKER in terminal.environment:
        return
    hook = _Hook(arguments, terminal)
    try:
        hook.run()
    except BaseException as error:  # any other exit status could block the agent
        hook.fail(f"Unexpected {type(error).__name__}. Run the hook's command in a shell.")


class _Hook(Captured):
    def __init__(self, arguments: list[str], terminal: Console) -> None:
        super().__init__(terminal.environment, terminal.cwd)
        self._arguments, self._terminal = arguments, terminal
        self._delay = _STDIN_OPEN
        self._ending = _thread.allocate_lock()  # the answer or the deadline, never both

    def run(self) -> None:
        _thread.start_new_thread(self._watch, ())
        self._given = self._terminal.read_input(LARGEST_INPUT + 1)
        self._delay = _TOO_SLOW
        if client.call(self._arguments, self) is None:
            self._ask_worker()
        self.fail((self.error and self.error[1]) or "It crashed.")

    def write_output(self, data: bytes) -> None:
        self._ending.acquire()
        try:
            self._terminal.write_output(data if data.strip() else b"")
        finally:
            os._exit(0)

    def fail(self, cause: str) -> None:
        self._ending.acquire()
        try:
            _thread.start_new_thread(_exit_after, (1,))  # the disk may be what hangs
            from omni_recall.agents.hooks.failures import Failures

            Failures(self).record(" ".join(self._arguments[1:]), cause)
            self._terminal.write_error(f"omni-recall hook: {cause.strip()}\n".encode())
        finally:
            os._exit(0)

    def _watch(self) -> None:
        time.sleep(DEADLINE_SECONDS)
        self.fail(self._delay)

    def _ask_worker(self) -> None:
        """With no resident process, a process of its own lets the work outlive this one."""
        import subprocess
        from contextlib import suppress
        from tempfile import TemporaryFile

        from omni_recall.installation import program

        with TemporaryFile() as errors:
            worker = subprocess.Popen(
                [*program(), *self._arguments],
                env=self.environment | {_WORKER: "1", "OMNI_RECALL_RESIDENT": "0"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )
            assert worker.stdin and worker.stdout
            with suppress(BrokenPipeError), worker.stdin:  # it refused the arguments
                worker.stdin.write(self._given)
            if answer := worker.stdout.readline():
                self.write_output(answer)
            errors.seek(0)
            self.error = "", errors.read().decode(errors="replace").removeprefix("ERROR: ")


def _exit_after(seconds: float) -> None:
    time.sleep(seconds)
    os._exit(0)
