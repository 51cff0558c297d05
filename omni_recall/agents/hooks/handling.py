"""Runs a hook: answers the waiting client first, then does what can be done without it."""

from omni_recall.agents.hooks import EVENTS, capturing, recalling
from omni_recall.agents.hooks.conversations import Conversation
from omni_recall.agents.hooks.failures import Failures
from omni_recall.agents.hooks.opening import opening
from omni_recall.agents.hooks.payload import Payload, read_payload
from omni_recall.api.connections import Connections
from omni_recall.api.memory import Memory
from omni_recall.config.loading import settings_from
from omni_recall.errors import RecallError, UsageError
from omni_recall.feedback import Listener, listening
from omni_recall.records import Origin
from omni_recall.resident.console import Console

_EMPTIED_BY = ("clear", "compact")


class _Unattended(Listener):
    """Carries on when the client has gone, and leaves notices for `doctor`."""

    def __init__(self, event: str, failures: Failures) -> None:
        self._event, self._failures = event, failures

    def notice(self, message: str) -> None:
        self._failures.record(self._event, message, fatal=False)

    def remark(self, message: str) -> None:
        pass


def handle(event: str, console: Console, connections: Connections) -> None:
    if event not in EVENTS:
        raise UsageError(f"{event[:40]!r} is not an event. Use one of: {', '.join(EVENTS)}.")
    failures = Failures(console)
    failures.clear(event)
    try:
        with listening(_Unattended(event, failures)):
            _run(read_payload(event, console), console, connections)
    except Exception as error:  # the client may have gone, and with it any other way to tell
        failures.record(event, _cause(error))
        raise


def _run(payload: Payload, console: Console, connections: Connections) -> None:
    settings = settings_from(*console.variables())
    conversation = Conversation(settings.storage.data_folder, payload.session)

    def open_memory() -> Memory:
        return Memory(
            connections.workspace(settings), payload.folder, Origin.HOOK, console.environment
        )

    def answer(recalled: recalling.Recalled) -> None:
        conversation.add_shown(recalled.ids)  # first, since the next hook may follow at once
        try:
            console.write_output(payload.answer(recalled.text, recalled.notice))
        except ConnectionError:  # too late, so nothing was shown
            conversation.reset_shown(conversation.shown() - set(recalled.ids))

    if payload.event == "session-start":
        memory = open_memory()
        if payload.source == "compact":
            capturing.catch_up(memory, payload, conversation)
        if payload.source in _EMPTIED_BY:
            conversation.empty_context()
        paused = memory.is_paused()
        answer(recalling.NOTHING if paused else opening(memory, payload, conversation))
        conversation.prune_others()
        if not paused:
            recalling.warm_up(memory)
    elif payload.event == "prompt":
        answer(recalling.relevant(memory := open_memory(), payload, conversation))
        if payload.from_cursor:
            capturing.capture_prompt(memory, payload, conversation)
    else:
        answer(recalling.NOTHING)
        if not payload.from_cursor:
            capturing.capture_transcript(open_memory(), payload, conversation)


def _cause(error: Exception) -> str:
    if isinstance(error, RecallError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Check its permissions."
    # The exception's own text might quote a secret.
    return f"Unexpected {type(error).__name__}. Run `extract` or `fetch` with OMNI_RECALL_DEBUG=1."
