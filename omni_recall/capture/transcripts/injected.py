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
# Gemini CLI escapes what a hook adds.
_ESCAPED = re.compile(
    r"(?<!`)&lt;(omni-recall-memories)\b.*?(?:&lt;(?:/|&#x2F;)\1&gt;|(?=</\w+_context>)|\Z)",
    re.DOTALL,
)
# What hooks, schedules and other agents send. People use some of these names in their own markup.
_ENVELOPES = (
    "hook_context|session_context|hook_prompt|scheduled-task|codex_internal_context"
    "|teammate-message|cross-session-message|agent-message|non-user-message|coordinator-task"
    "|codex_delegation|agent_message_board_notification"
)
_ENVELOPED = re.compile(rf"(?<!`)<({_ENVELOPES})(?:\s[^<>]*)?>.*?(</\1>|\Z)", re.DOTALL)
_HEARTBEAT = re.compile(r"<heartbeat>\s*<automation_id>")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_WHOLLY_INJECTED = (
    "<command-name>",
    "<command-message>",
    "[Request interrupted by user",
    "# AGENTS.md instructions",
    "<skill>",
    "Another Claude session sent a message",
    "Stop hook feedback:",
)
# Codex's editor extension puts open files and selections above this heading.
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)


def without_injected(text: str) -> str:
    text = _COLOUR_CODE.sub("", with_line_feeds(storable(text)))
    text = _ESCAPED.sub("", _FRAMED.sub("", text))
    text = _ENVELOPED.sub(_unless_mentioned, text).strip()
    if text.startswith(_WHOLLY_INJECTED) or _HEARTBEAT.match(text):
        return ""
    return _REQUEST_HEADING.split(text)[-1].strip()


def _unless_mentioned(envelope: re.Match[str]) -> str:
    """A tag inside a sentence that is never closed is someone talking about it."""
    opens_line = envelope.start() == 0 or envelope.string[envelope.start() - 1] == "\n"
    return "" if envelope[2] or opens_line else envelope[0]
