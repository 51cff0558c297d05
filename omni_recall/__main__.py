"""The entry point. A warm call ends here, having imported nothing that Python had not."""

import os
import sys

from omni_recall.resident import client
from omni_recall.resident.console import Terminal


def main() -> None:
    arguments, terminal = sys.argv[1:], Terminal()
    try:
        if arguments[:1] == ["hook"]:
            from omni_recall.agents.hook_client import guard

            guard(arguments, terminal)
        elif arguments == ["mcp"]:  # spared the command table, which would delay its start
            from omni_recall.agents.mcp import serve

            return serve(terminal)
        status = client.call(arguments, terminal)
        if status is not None:
            os._exit(status)  # nothing is buffered, and Python's teardown takes milliseconds
        import gc

        gc.disable()  # imports make no garbage, and what they make need not be traversed again
        from omni_recall.cli.run import run_alone

        gc.freeze()
        gc.enable()
        sys.exit(run_alone(arguments, terminal))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        sys.exit(141)
    except OSError as error:
        sys.exit(f"ERROR: The system refused: {error.strerror}.")


if __name__ == "__main__":
    main()
