"""The resident process's entry point: the server, with the command line as its handler."""

import gc
import os
import socket
import sys

from omni_recall.cli.run import run
from omni_recall.resident.server import Server


def main() -> None:
    descriptor, path = sys.argv[1:3]
    sys.setswitchinterval(0.0002)  # so that a long import lets a short call through
    gc.freeze()  # what is imported stays, and need not be traversed again
    gc.set_threshold(20_000)  # a search makes thousands of tuples, and no cycles
    gc.enable()  # the launcher turned it off for the imports
    Server(socket.socket(fileno=int(descriptor)), path, run).serve()
    os._exit(0)
