"""Removes what tools add to a message: recalled memories, reminders, command output."""

import re

from omni_recall.files import with_line_feeds
from omni_recall.records import storable

_FRAMES = (
    "omni-recall-memories|system-reminder|task-notification|user-prompt-submit-hook"
    "|local-command-(?:stdout|stderr|caveat)|bash-(?:input|stdout|stderr)"
    "|ide_(?:opened_file|selection|diagnostics)|environment_context|user_instructions"
    "|user_shell_command|turn_aborted|subagent_notification"
)
# A frame that was cut short runs to the end. A tag in backticks is someone talking about it.
_FRAMED = re.compile(rf"(?<!`)<({_FRAMES})(?:\s[^<>]*)?>.*?(?:</\1>|\Z)", re.DOTALL)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_WHOLLY_INJECTED = (
    "<command-name>",
    "<command-message>",
    "[Request interrupted by user",
    "# AGENTS.md instructions",
    "<skill>",
)
# Codex's editor extension puts open files and selections above this heading.
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)


def without_injected(text: str) -> str:
    text = _COLOUR_CODE.sub("", with_line_feeds(storable(text)))
    text = _FRAMED.sub("", text).strip()
    if text.startswith(_WHOLLY_INJECTED):
        return ""
    return _REQUEST_HEADING.split(text)[-1].strip()
