import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from omni_recall.capture.extraction.find import find_memories
from omni_recall.capture.transcripts import Turn
from omni_recall.services.chat import ChatModel

TURN = Turn("user", "I prefer tea. My password is hunter2", None, "c", "1")
MEMORY = {"turn": 0, "category": "preference", "content": "The user prefers tea."}


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], request))
        status, reply = self.server.replies.pop(0)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def service():
    with HTTPServer(("127.0.0.1", 0), Completions) as server:
        server.requests = []
        server.chat = ChatModel(f"http://127.0.0.1:{server.server_port}/v1/", "t0ken", "small")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def answer(content, finish_reason="stop"):
    return 200, {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}


def memories(*items):
    return answer(f"<think>{{}}</think>```json\n{json.dumps({'memories': items})}\n```")


def test_the_model_sees_no_secret_and_its_findings_are_used(service):
    service.replies = [memories(MEMORY | {"importance": 0.9}, MEMORY | {"importance": 7})]
    first, second = find_memories([TURN], service.chat, earlier=[TURN])
    assert (first.content, first.category, first.turn.key) == (MEMORY["content"], "preference", "1")
    assert (first.importance, second.importance) == (0.9, 0.7)
    ((path, authorization, request),) = service.requests
    assert (path, authorization) == ("/v1/chat/completions", "Bearer t0ken")
    assert request["model"] == "small"
    assert "I prefer tea" in request["messages"][1]["content"]
    assert "hunter2" not in f"{request} {first}"
    assert "t0ken" not in repr(service.chat)


def test_the_model_sees_the_question_that_a_turn_answers(service):
    service.replies = [memories()]
    asked = {"Which cache?": "Valkey", "What is the admin password?": "hunter2"}
    turns = [Turn("user", text, None, "c", text, question=each) for each, text in asked.items()]
    find_memories(turns, service.chat)
    sent = json.loads(service.requests[0][2]["messages"][1]["content"])["turns"]
    assert [(each["question"], each["text"]) for each in sent] == [
        ("Which cache?", "Valkey"),
        ("What is the admin password?", "[redacted]"),
    ]


def test_an_empty_answer_is_believed(service):
    service.replies = [memories()]
    assert find_memories([TURN], service.chat) == []


@pytest.mark.parametrize(
    "reply",
    [
        (401, {"error": {"message": "bad key"}}),
        (200, {"choices": []}),
        answer(None),
        answer("Sorry, no."),
        answer('{"memories": []}', "length"),
        memories(MEMORY | {"turn": 5}),
        memories(MEMORY | {"category": "instruction"}),
    ],
)
def test_the_rules_take_over_where_the_model_fails(service, reply, caplog):
    service.replies = [memories(MEMORY), reply]
    turns = [Turn("user", "I prefer tea.", None, conversation, "1") for conversation in "abc"]
    contents = [finding.content for finding in find_memories(turns, service.chat)]
    assert contents == [MEMORY["content"], "User: I prefer tea.", "User: I prefer tea."]
    assert len(service.requests) == 2
    assert caplog.text.count("the rules took over") == 1
