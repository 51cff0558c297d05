"""The lines of Codex's session files."""

from dataclasses import replace
from datetime import timedelta

from omni_recall.capture.transcripts.dialogue import Dialogue, blocks_of
from omni_recall.capture.transcripts.turns import (
    Checkout,
    Turn,
    as_object,
    conversation_id,
    folder_of,
    parse_json,
    parse_time,
    texts_of,
    turns_of,
)
from omni_recall.records import Json, storable

_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_COPYING = timedelta(seconds=2)  # a fork dates the lines that it copies as it writes them
_ROLES = {
    "user_message": "user",
    "agent_message": "assistant",
    "UserMessage": "user",
    "AgentMessage": "assistant",
}
_TASK_STARTS = ("task_started", "turn_started")
_TASK_ENDS = ("task_complete", "turn_complete", "turn_aborted")
_LATE_ANSWERS = "send_user_message_question_reply"  # to questions that the agent did not wait for
_NOTE, _NO_OPTION = "user_note: ", "None of the above"


def is_codex(line: Json) -> bool:
    return "payload" in line and line.get("type") in _LINE_TYPES


def checkout_of(first_line: Json) -> Checkout | None:
    git = as_object(as_object(first_line.get("payload")).get("git"))
    if not isinstance(remote := git.get("repository_url"), str):
        return None
    return Checkout(storable(remote), str(git.get("commit_hash")))


def _is_subagent(session: Json) -> bool:
    """Its "user" is another agent."""
    return "subagent" in as_object(session.get("source"))


class Codex:
    """Codex writes each message twice: as an event, and as model input. That is mixed with
    injected context, so it serves only where there are no events."""

    def __init__(self, events: Dialogue, first_line: Json, origin: str) -> None:
        self._events, self.model_input = events, Dialogue(events.offset)
        self._session, self._origin = as_object(first_line.get("payload")), origin
        self._started = parse_time(first_line.get("timestamp"))
        self._folder = folder_of(self._session)
        self._in_task = self._working = self.has_events = False
        self._questions: dict[str, list[Json]] = {}  # by call

    def read(self, line: Json) -> None:
        if _is_subagent(self._session):
            return
        self.model_input.offset = self._events.offset
        payload = as_object(line.get("payload"))
        if line["type"] == "event_msg":
            self._read_event(line, payload)
        elif line["type"] == "response_item":
            self._read_model_input(line, payload)
        elif line["type"] == "turn_context" and self._in_task:
            self._folder = folder_of(payload) or self._folder

    def _read_event(self, line: Json, event: Json) -> None:
        if event.get("type") in _TASK_STARTS:
            self._in_task, self._working = True, False
            self._folder = folder_of(self._session)
            self._events.begin_reply()
        elif event.get("type") in _TASK_ENDS:
            self._in_task = self._working = False
            self._events.end_reply()
        message = as_object(event.get("item")) if event.get("type") == "item_completed" else event
        role = _ROLES.get(str(message.get("type")))
        turns = self._message_turns(line, role, message.get("message", message.get("content")))
        if not turns:
            return
        self.has_events = True
        if role == "assistant":
            _add_reply(self._events, turns, message.get("phase"))
            self._working = self._in_task and message.get("phase") == "commentary"
            return
        if not self._in_task:
            self._events.begin_reply()
        elif not self._working:
            self._events.end_reply()
        self._events.add(turns, mid_work=self._working)
        self._working = self._in_task

    def _read_model_input(self, line: Json, item: Json) -> None:
        kind, call = str(item.get("type")), str(item.get("call_id"))
        if kind.endswith("_call"):
            self._working = self._in_task
            self._events.call_tool()
            self.model_input.call_tool()
            if item.get("name") == "request_user_input":
                self._questions[call] = blocks_of(_decoded(item.get("arguments")).get("questions"))
        elif kind == "function_call_output" and call in self._questions:
            turns = self._answers(line, self._questions.pop(call), _decoded(item.get("output")))
            self._events.add(turns, mid_work=True)
            self.model_input.add(turns, mid_work=True)
        elif turns := self._message_turns(line, item.get("role"), item.get("content")):
            if item["role"] == "assistant":
                _add_reply(self.model_input, turns, item.get("phase"))
            else:
                self.model_input.begin_reply()
                self.model_input.add(turns)

    def _answers(self, line: Json, questions: list[Json], output: Json) -> list[Turn]:
        turns = []
        for question in questions:
            answer = as_object(as_object(output.get("answers")).get(str(question.get("id"))))
            parts = [part.removeprefix(_NOTE) for part in texts_of(answer.get("answers"))]
            if len(parts) > 1 and parts[0] == _NO_OPTION:
                del parts[0]
            if not question.get("isSecret"):
                turns += self._turns(line, "user", parts, question.get("question"))
        return turns

    def _message_turns(self, line: Json, role: object, content: object) -> list[Turn]:
        text = "".join(texts_of(content)).strip()
        if role != "user" or not text.startswith(f"<{_LATE_ANSWERS}>"):
            return self._turns(line, role, content)
        listed = text.removeprefix(f"<{_LATE_ANSWERS}>").removesuffix(f"</{_LATE_ANSWERS}>")
        return [
            turn
            for each in blocks_of(parse_json(listed))
            for turn in self._turns(line, role, each.get("answer"), each.get("question"))
        ]

    def _turns(self, line: Json, role: object, content: object, asked: object = "") -> list[Turn]:
        conversation = conversation_id("codex", self._session.get("id"), self._origin)
        question = "".join(texts_of(asked))
        place = f"{self._events.offset}{question}"
        turns = turns_of(role, content, line.get("timestamp"), conversation, place, question)
        return [
            replace(turn, folder=self._folder, copied_from=self._copied_from(turn))
            for turn in turns
        ]

    def _copied_from(self, turn: Turn) -> str | None:
        parent = self._session.get("forked_from_id")
        if not (isinstance(parent, str) and self._started and turn.time):
            return None
        copied = turn.time - self._started < _COPYING
        return conversation_id("codex", parent, self._origin) if copied else None


def _add_reply(dialogue: Dialogue, turns: list[Turn], phase: object) -> None:
    dialogue.add(turns, mid_work=phase == "commentary")
    if phase == "final_answer":
        dialogue.end_reply()


def _decoded(text: object) -> Json:
    return as_object(parse_json("".join(texts_of(text))))
