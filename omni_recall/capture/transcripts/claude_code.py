"""The lines of Claude Code's session files."""

import re
from dataclasses import replace

from omni_recall.capture.transcripts.dialogue import Dialogue, Entry, blocks_of
from omni_recall.capture.transcripts.turns import (
    Turn,
    as_object,
    conversation_id,
    folder_of,
    texts_of,
    turns_of,
)
from omni_recall.records import Json

_NOT_SPOKEN = ("isSidechain", "isCompactSummary", "isApiErrorMessage")
_WITHOUT_SESSION = ("summary", "file-history-snapshot", "attachment")
_REPLY_ENDS = ("turn_duration", "stop_hook_summary")
_COMMAND = re.compile(r"\s*<command-(name|message)>.*?<command-args>(.*)</command-args>", re.DOTALL)
_SETTING = re.compile(r"[!-~]*")  # one word, as in `/model opus`
_REFUSAL = re.compile(
    r"(?:The user doesn't want to proceed with this tool use|Permission for this tool use was"
    r" denied)\.[^\n]*?(?:[Tt]he user said|reason for the rejection):(.*)",
    re.DOTALL,
)
_AFTER_REASON = "\n\nNote: The user's next message"
_NOT_A_REASON = "The user wants to clarify these questions"
_NO_ANSWER = ("[No preference]", "(notes only)")
_NO_REPLY = "No response requested."


def is_claude_code(line: Json) -> bool:
    if line.get("type") in ("user", "assistant"):
        return "content" in as_object(line.get("message"))
    return "type" in line and ("sessionId" in line or line["type"] in _WITHOUT_SESSION)


class ClaudeCode:
    def __init__(self, dialogue: Dialogue, origin: str) -> None:
        self._dialogue, self._origin = dialogue, origin
        # These three are about the present reply.
        self._prompt = ""
        self._queued: dict[str, tuple[Entry, object]] = {}  # by text, with its user line's uuid
        self._tools: dict[str, object] = {}  # the name of each call

    def read(self, line: Json) -> None:
        if any(line.get(flag) for flag in _NOT_SPOKEN):
            return
        message = as_object(line.get("message"))
        blocks = blocks_of(message.get("content"))
        results = [block for block in blocks if block.get("type") == "tool_result"]
        match line.get("type"):
            case "assistant":
                self._read_reply(line, message)
            case "user" if results:
                for result in results:
                    self._read_result(line, result)
                if _is_from_user(line):  # typed beside an approval
                    self._dialogue.add(self._turns(line, message.get("content")), mid_work=True)
            case "user":
                self._read_prompt(line, message.get("content"))
            case "attachment":
                self._read_attachment(line, as_object(line.get("attachment")))
            case "system" if line.get("subtype") in _REPLY_ENDS:
                self._dialogue.end_reply()

    def _read_reply(self, line: Json, message: Json) -> None:
        blocks = blocks_of(message.get("content"))
        calls = [block for block in blocks if block.get("type") == "tool_use"]
        self._tools.update((str(call.get("id")), call.get("name")) for call in calls)
        turns = [] if line.get("isMeta") else self._turns(line, message.get("content"), "assistant")
        self._dialogue.add(turn for turn in turns if turn.text != _NO_REPLY)
        # Each block of a message has its own line, so the reason is known before the call is.
        if calls or message.get("stop_reason") == "tool_use":
            self._dialogue.call_tool()
        elif message.get("stop_reason") == "end_turn":
            self._dialogue.end_reply()

    def _read_prompt(self, line: Json, content: object) -> None:
        if line.get("isMeta") and not _is_automatic(line):
            self._dialogue.end_reply()  # such as a skill's text, or a stop hook's objection
            return
        turns = self._turns(line, _without_command(content)) if _is_from_user(line) else []
        if turns and self._repeats_queued(turns[0], line):
            return
        self._dialogue.begin_reply()
        self._prompt, self._queued, self._tools = turns[0].text if turns else "", {}, {}
        self._dialogue.add(turns)

    def _repeats_queued(self, turn: Turn, line: Json) -> bool:
        if turn.text not in self._queued:
            return False
        entry, uuid = self._queued.pop(turn.text)
        if uuid and uuid == line.get("uuid"):
            return True
        last = self._dialogue.entries[-1].turn
        if last.role == "assistant" and not last.mid_work:
            return False  # it was answered, and the user says it again
        entry.turn = replace(turn, mid_work=True)  # earlier releases knew it by this line
        return True

    def _read_attachment(self, line: Json, attachment: Json) -> None:
        if (
            attachment.get("type") != "queued_command"
            or attachment.get("commandMode") not in ("prompt", None)
            or not (_is_from_user(attachment) and _is_from_user(line))
        ):
            return
        uuid = attachment.get("source_uuid")
        line = line | {"uuid": uuid} if uuid else line
        for turn in self._turns(line, _without_command(attachment.get("prompt"))):
            if turn.text != self._prompt and turn.text not in self._queued:
                self._dialogue.add([turn], mid_work=True)
                self._queued[turn.text] = self._dialogue.entries[-1], uuid

    def _read_result(self, line: Json, result: Json) -> None:
        call = str(result.get("tool_use_id"))
        tool = self._tools.get(call)
        if result.get("is_error"):
            # An MCP server words its own errors, so only the client's mark shows a refusal.
            if not str(tool).startswith("mcp__") or line.get("toolDenialKind"):
                reason = _reason("\n".join(texts_of(result.get("content"))))
                self._dialogue.add(self._turns(line, reason, part=call), mid_work=True)
        elif tool in ("AskUserQuestion", None):
            for question, answer in _answers(line, result, asked=tool is not None):
                turns = self._turns(line, answer, part=question, question=question)
                self._dialogue.add(turns, mid_work=True)

    def _turns(
        self, line: Json, content: object, role: str = "user", part: str = "", question: str = ""
    ) -> list[Turn]:
        """`part` tells apart the turns of one line."""
        conversation = conversation_id("claude-code", line.get("sessionId"), self._origin)
        place = f"{line.get('uuid', self._dialogue.offset)}{part}"
        turns = turns_of(role, content, line.get("timestamp"), conversation, place, question)
        return [replace(turn, folder=folder_of(line)) for turn in turns]


def _is_from_user(fields: Json) -> bool:
    return not fields.get("isMeta") and not _is_automatic(fields)


def _is_automatic(fields: Json) -> bool:
    """Whether another agent, a finished task or a schedule sent this prompt."""
    return (
        as_object(fields.get("origin")).get("kind") not in ("human", "unclassified", None)
        or fields.get("promptSource") == "system"
        or fields.get("turnOrigin") in ("scheduled", "peer", "task_notification")
    )


def _without_command(content: object) -> list[str]:
    """Of a slash command, only the arguments are the user's words."""
    texts = []
    for text in texts_of(content):
        if not (command := _COMMAND.match(text)):
            texts.append(text)
        # The client's own commands are written name first, and prompts message first.
        elif command[1] == "message" or not _SETTING.fullmatch(command[2].strip()):
            texts.append(command[2])
    return texts


def _reason(error: str) -> str:
    refusal = _REFUSAL.match(error)
    reason = refusal[1].partition(_AFTER_REASON)[0].strip() if refusal else ""
    return "" if reason.startswith(_NOT_A_REASON) else reason


def _answers(line: Json, result: Json, asked: bool) -> list[tuple[str, object]]:
    """Each question with its answer. `asked` says that the call was seen."""
    outcome = as_object(line.get("toolUseResult"))
    if "answers" not in outcome and asked:
        told = "\n".join(texts_of(result.get("content")))
        return re.findall(r'(?:: |, )"([^\n]{1,1000}?)"="(.{0,5000}?)"(?=, "|\. |\.?$)', told, re.S)
    if "questions" not in outcome or outcome.get("afkTimeoutMs"):  # the client chose, unattended
        return []
    chosen, annotations = as_object(outcome.get("answers")), as_object(outcome.get("annotations"))
    answers: list[tuple[str, object]] = []
    for question in chosen | annotations:
        annotation = as_object(annotations.get(question))
        choice = chosen.get(question)
        if annotation.get("unanswered") or choice in _NO_ANSWER:
            choice = None
        answers.append((question, [", ".join(texts_of(choice)), annotation.get("notes")]))
    questions = texts_of([each.get("question") for each in blocks_of(outcome["questions"])])
    return [*answers, (" ".join(questions), outcome.get("response"))]
