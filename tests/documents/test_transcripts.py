import io
import json
import time
import zipfile
from compression import zstd
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni_recall.capture.transcripts import parse_transcript, read_transcript, unpacking
from omni_recall.errors import InputError

TIME = "2026-03-03T12:00:00.000Z"
DIALOGUE = [("user", "我们用 Postgres"), ("assistant", "Noted."), ("user", "Port 5432")]
quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def said(turns):
    return [(turn.role, turn.text) for turn in turns]


def claude(role, content, **extra):
    message = {"role": role, "content": content}
    return {"type": role, "sessionId": "S", "timestamp": TIME, "message": message, **extra}


def claude_session(dialogue):
    return lines(*(claude(*turn, uuid=str(place)) for place, turn in enumerate(dialogue)))


def codex(kind, **payload):
    return {"timestamp": TIME, "type": kind, "payload": payload}


def codex_rollout(dialogue, mode="legacy", **session):
    records = [codex("session_meta", id="C", **session)]
    context = [("developer", "Be brief"), ("user", "<environment_context>x</environment_context>")]
    for role, text in context + dialogue:
        content = [{"type": "input_text", "text": text}]
        records.append(codex("response_item", type="message", role=role, content=content))
        who = "user" if role == "user" else "agent"
        if (role, text) in context or mode == "no events":
            continue
        if mode == "legacy":
            records.append(codex("event_msg", type=f"{who}_message", message=text))
        else:
            item = {"type": f"{who.title()}Message", "content": [{"text": text}]}
            records.append(codex("event_msg", type="item_completed", item=item))
    return lines(*records)


def chatgpt(dialogue, name="G"):
    mapping, parent = {"root": {"parent": None, "message": None}}, "root"
    for place, (role, text, *extra) in enumerate(dialogue):
        content = {"content_type": "text", "parts": [{"asset_pointer": "file://x"}, text]}
        message = {"author": {"role": role}, "create_time": 1772539200, "content": content}
        mapping[str(place)] = {"parent": parent, "message": message | dict(*extra)}
        parent = str(place)
    edited = {"author": {"role": "user"}, "content": {"parts": ["an abandoned edit"]}}
    mapping["edit"] = {"parent": "root", "message": edited}
    return {"id": name, "current_node": parent, "mapping": mapping}


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in files.items():
            archive.writestr(name, json.dumps(value))
    return data.getvalue()


def messages(dialogue):
    return [{"role": role, "content": text} for role, text in dialogue]


def claude_ai(dialogue):
    listed = [
        {
            "uuid": str(place),
            "parent_message_uuid": str(place - 1),
            "sender": "human" if role == "user" else role,
            "created_at": TIME,
            "text": "thinking aloud",
            "content": [{"type": "thinking", "thinking": "aloud"}, {"type": "text", "text": text}],
        }
        for place, (role, text) in enumerate(dialogue)
    ]
    return {"uuid": "A", "chat_messages": listed}


def cursor(role, text):
    text = f"<rules>x</rules>\n<user_query>\n{text}\n</user_query>" if role == "user" else text
    return {"role": role, "message": {"content": [{"type": "text", "text": text}]}}


def vs_code(dialogue):
    start = {"type": "session.start", "data": {"sessionId": "V", "context": {"cwd": "/shop"}}}
    spoken = (
        {"type": f"{r}.message", "timestamp": TIME, "data": {"content": t}} for r, t in dialogue
    )
    return lines(start, *spoken)


def nested_zip(dialogue):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        inner = zipped({"conversations-000.json": [chatgpt(dialogue)]})
        archive.writestr("User Online Activity/Conversations__1-chatgpt-0001.zip", inner)
    return data.getvalue()


TEXT_FORMATS = {
    "claude.ai": lambda dialogue: lines([claude_ai(dialogue)]),
    "cursor": lambda dialogue: lines(*(cursor(*turn) for turn in dialogue)),
    "vs code": vs_code,
    "claude": claude_session,
    "codex legacy": codex_rollout,
    "codex paginated": lambda dialogue: codex_rollout(dialogue, "paginated"),
    "codex without events": lambda dialogue: codex_rollout(dialogue, "no events"),
    "chatgpt": lambda dialogue: lines([chatgpt(dialogue)]),
    "array": lambda dialogue: json.dumps(messages(dialogue), indent=2).encode(),
    "object": lambda dialogue: lines({"messages": messages(dialogue)}),
    "lines": lambda dialogue: lines(*messages(dialogue)),
    "plain": lambda dialogue: "".join(f"{r.title()}: {t}\n" for r, t in dialogue).encode(),
}
FORMATS = TEXT_FORMATS | {
    "zst": lambda dialogue: zstd.compress(codex_rollout(dialogue)),
    "nested zip": nested_zip,
    "claude.ai zip": lambda dialogue: zipped({"conversations.json": [claude_ai(dialogue)]}),
    "zip": lambda dialogue: zipped({"conversations.json": [chatgpt(dialogue)]}),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "对话 1"


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_a_grown_file_yields_only_what_is_new(write, path):
    assert said(parse_transcript(write(DIALOGUE))) == DIALOGUE
    path.write_bytes(write(DIALOGUE[:2]))
    first = read_transcript(path)
    path.write_bytes(write(DIALOGUE))
    second = read_transcript(path, first.bookmark)
    assert said(second.turns) == DIALOGUE[2:]
    assert second.earlier == first.turns[-1:]
    assert first.turns + second.turns == read_transcript(path).turns
    assert read_transcript(path, second.bookmark).turns == []
    assert "Port" not in second.bookmark


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_a_rewritten_file_starts_over(write, path):
    path.write_bytes(write(DIALOGUE))
    bookmark = read_transcript(path).bookmark
    for other in (DIALOGUE[2:], DIALOGUE[::-1], DIALOGUE[::-1] * 2):
        path.write_bytes(write(other))
        assert said(read_transcript(path, bookmark).turns) == other


@pytest.mark.parametrize("write", TEXT_FORMATS.values(), ids=TEXT_FORMATS)
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gbk"])
def test_files_as_people_save_them(write, codec):
    data = ("\r\n" + write(DIALOGUE).decode().replace("\n", "\r\n")).encode(codec)
    assert said(parse_transcript(data, "gbk" if codec == "gbk" else None)) == DIALOGUE


@pytest.mark.parametrize("write", [claude_session, TEXT_FORMATS["plain"]])
def test_an_unnamed_legacy_encoding_is_refused(write):
    with pytest.raises(InputError, match="--encoding"):
        parse_transcript(write(DIALOGUE).decode().encode("gbk"))


def test_a_half_written_line_waits_for_the_next_read(tmp_path):
    path, data = tmp_path / "session.jsonl", claude_session(DIALOGUE)
    turns, bookmark = [], None
    for size in range(len(data) + 1):
        path.write_bytes(data[:size])
        transcript = read_transcript(path, bookmark)
        turns, bookmark = turns + transcript.turns, transcript.bookmark
    assert turns == read_transcript(path).turns
    assert said(turns) == DIALOGUE


def test_claude_code_keeps_only_what_was_said():
    recalled = '<omni-recall-memories scope="x">\n- I prefer tea\n</omni-recall-memories>'
    data = lines(
        {"type": "summary", "summary": "x"},
        claude("user", [{"type": "tool_result", "content": "output", "text": "output"}]),
        *(claude("user", "x", **{flag: True}) for flag in ("isMeta", "isSidechain")),
        claude("user", "x", isCompactSummary=True),
        claude("user", "<command-name>/clear</command-name>"),
        claude("user", "<local-command-stdout>ok</local-command-stdout>"),
        claude("user", "[Request interrupted by user]"),
        claude("user", "<omni-recall-memories>\n- cut short"),
        claude("user", f"{recalled}\nHello <system-reminder>x</system-reminder>"),
        claude("assistant", [{"type": "thinking"}, {"type": "text", "text": "`<bash-input>` hi"}]),
    )
    turns = parse_transcript(data)
    assert said(turns) == [("user", "Hello"), ("assistant", "`<bash-input>` hi")]
    assert turns[0].time == datetime(2026, 3, 3, 12, tzinfo=UTC)
    assert turns[0].conversation == "claude-code:S"


@pytest.fixture
def in_shanghai(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CST-8")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("written", [TIME, "2026-03-03T20:00:00", 1772539200, 1772539200000])
def test_a_time_is_zoned_local_or_counted_from_1970(in_shanghai, written):
    (turn,) = parse_transcript(lines({"role": "user", "content": "Hello", "timestamp": written}))
    assert turn.time == datetime(2026, 3, 3, 12, tzinfo=UTC)


def test_codex_drops_editor_context_and_subagents():
    asked = [("user", "# Context from my IDE setup:\nopen.py\n## My request for Codex:\nHello")]
    (turn,) = parse_transcript(codex_rollout(asked))
    assert (turn.text, turn.conversation) == ("Hello", "codex:C")
    assert parse_transcript(codex_rollout(asked, source={"subagent": "review"})) == []


def test_chatgpt_keeps_the_visible_branch_of_every_file():
    hidden = {"metadata": {"is_visually_hidden_from_conversation": True}}
    noise = [("tool", "x"), ("assistant", "x", {"recipient": "python"}), ("user", "x", hidden)]
    files = {
        "export/conversations-001.json": [chatgpt(DIALOGUE[1:], "B")],
        "export/conversations-000.json": [chatgpt(noise + DIALOGUE[:1], "A")],
        "export/shared_conversations.json": [{"id": "x"}],
    }
    turns = parse_transcript(zipped(files))
    assert said(turns) == DIALOGUE
    assert [turn.conversation for turn in turns] == ["chatgpt:A", "chatgpt:B", "chatgpt:B"]


REFUSED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was "
    "a file edit, the new_string was NOT written to the file). "
)
BECAUSE = REFUSED + "To tell you how to proceed, the user said:\n"


def call(name="Bash"):
    return claude("assistant", [{"type": "tool_use", "id": "T", "name": name}])


def result(text, error=False, **extra):
    block = {"type": "tool_result", "tool_use_id": "T", "content": text, "is_error": error}
    return claude("user", [block], **extra)


def queued(text, **extra):
    fields = {"type": "queued_command", "commandMode": "prompt", "prompt": text, **extra}
    return {"type": "attachment", "sessionId": "S", "timestamp": TIME, "attachment": fields}


def reply(text, stop_reason):
    line = claude("assistant", [{"type": "text", "text": text}])
    line["message"]["stop_reason"] = stop_reason
    return line


def slash(arguments, first="message"):
    tags = f"<command-{first}>x</command-{first}>\n<command-args>{arguments}</command-args>"
    return claude("user", tags)


def marked(turns):
    return [(turn.text, turn.mid_work, *filter(None, [turn.question])) for turn in turns]


ANSWERS = {
    "questions": [],
    "answers": {"Which port?": "8080", "TLS?": "Yes", "Logs?": "[No preference]"},
    "annotations": {"TLS?": {"notes": "only outside"}},
}
CLAUDE_AT_WORK = [
    slash("set it up") | {"cwd": "/shop"},
    reply("Looking.", "tool_use"),
    call(),
    queued("use pnpm", source_uuid="Q"),
    result(BECAUSE + "no pip\n\nNote: The user's next message may contain a correction.", True),
    claude("user", "use pnpm", uuid="Q"),
    call("AskUserQuestion"),
    result("Your questions have been answered", toolUseResult=ANSWERS),
    reply("Done.", "end_turn") | {"cwd": "/shop/web"},
    claude("user", "<task-notification>built</task-notification>"),
    call(),
    reply("It built.", "end_turn"),
]
QUESTIONS = [{"id": "p", "question": "Which port?"}, {"id": "k", "question": "Key?", "isSecret": 1}]
CHOSEN = {"p": {"answers": ["None of the above", "user_note: 8080"]}, "k": {"answers": ["hunter2"]}}
LATE = "send_user_message_question_reply"
CODEX_AT_WORK = [
    codex("session_meta", id="C", cwd="/shop"),
    codex("event_msg", type="task_started"),
    codex("event_msg", type="user_message", message="set it up"),
    codex("event_msg", type="agent_message", message="Looking.", phase="commentary"),
    codex("response_item", type="function_call", name="shell", call_id="1"),
    codex(
        "response_item",
        type="function_call_output",
        call_id="1",
        output=json.dumps({"answers": CHOSEN}),
    ),
    codex("event_msg", type="user_message", message="use pnpm"),
    codex(
        "response_item",
        type="function_call",
        name="request_user_input",
        call_id="2",
        arguments=json.dumps({"questions": QUESTIONS}),
    ),
    codex(
        "response_item",
        type="function_call_output",
        call_id="2",
        output=json.dumps({"answers": CHOSEN}),
    ),
    codex(
        "event_msg",
        type="user_message",
        message=f'<{LATE}>[{{"question": "TLS?", "answer": "Yes"}}]</{LATE}>',
    ),
    codex("event_msg", type="agent_message", message="Done.", phase="final_answer"),
    codex("event_msg", type="task_complete"),
    codex("event_msg", type="task_started"),
    codex("turn_context", cwd="/blog"),
    codex("event_msg", type="user_message", message="thanks"),
]


def test_claude_code_at_work():
    turns = parse_transcript(lines(*CLAUDE_AT_WORK))
    assert marked(turns) == [
        ("set it up", False),
        ("Looking.", True),
        ("use pnpm", True),
        ("no pip", True),
        ("8080", True, "Which port?"),
        ("Yes\n\nonly outside", True, "TLS?"),
        ("Done.", False),
        ("It built.", False),
    ]
    assert (turns[0].folder, turns[-2].folder) == ("/shop", "/shop/web")


def test_codex_at_work():
    turns = parse_transcript(lines(*CODEX_AT_WORK))
    assert marked(turns) == [
        ("set it up", False),
        ("Looking.", True),
        ("use pnpm", True),
        ("8080", True, "Which port?"),
        ("Yes", True, "TLS?"),
        ("Done.", False),
        ("thanks", False),
    ]
    assert [turn.folder for turn in turns] == ["/shop"] * 6 + ["/blog"]


@quick
@given(st.sampled_from([CLAUDE_AT_WORK, CODEX_AT_WORK]), st.sets(st.integers(0, 15)))
def test_work_read_in_pieces_is_the_same(tmp_path_factory, records, cuts):
    path = tmp_path_factory.getbasetemp() / "pieces.jsonl"
    turns, bookmark = [], None
    for cut in [*sorted(cuts), None]:
        path.write_bytes(lines(*records[:cut]))
        transcript = read_transcript(path, bookmark)
        turns, bookmark = turns + transcript.turns, transcript.bookmark
    assert turns == read_transcript(path).turns


def test_a_text_with_no_stop_reason_closes_until_a_call_follows(path):
    records = [claude("user", "go"), reply("Looking.", None), call(), reply("Done.", None)]
    path.write_bytes(lines(*records[:2]))
    bookmark = read_transcript(path).bookmark
    path.write_bytes(lines(*records, claude("user", "more"), call()))
    later = read_transcript(path, bookmark)
    assert marked(later.earlier + later.turns) == [
        ("Looking.", True),
        ("Done.", False),
        ("more", False),
    ]


def test_queued_words_count_once_under_the_user_lines_key():
    typed = claude("user", "use pnpm", uuid="U")
    (alone,) = parse_transcript(lines(typed))
    for records in ([queued("use pnpm"), typed], [typed, queued("use pnpm")]):
        assert [turn.key for turn in parse_transcript(lines(*records))] == [alone.key]
    again = parse_transcript(lines(queued("use pnpm"), reply("Done.", "end_turn"), typed))
    assert [turn.text for turn in again] == ["use pnpm", "Done.", "use pnpm"]


def test_answers_are_read_from_the_result_when_nothing_else_has_them():
    told = 'User has answered your questions: "Port?"="80", "Say "hi"?"="No, never". You can go on.'
    turns = parse_transcript(lines(call("AskUserQuestion"), result(told)))
    assert marked(turns) == [("80", True, "Port?"), ("No, never", True, 'Say "hi"?')]


@pytest.mark.parametrize(
    "records",
    [
        [call(), result(BECAUSE + "use pip")],
        [call(), result("Exit code 1\n" + BECAUSE + "use pip", True)],
        [call("mcp__x__y"), result(BECAUSE + "use pip", True)],
        [call(), result(REFUSED + "STOP what you are doing.", True)],
        [call(), result('User has answered your questions: "Port?"="80".', toolUseResult=ANSWERS)],
        [call("AskUserQuestion"), result("x", toolUseResult=ANSWERS | {"afkTimeoutMs": 60000})],
        [queued("x", commandMode="task-notification"), queued("x", origin={"kind": "peer"})],
        [queued("x") | {"isSidechain": True}, queued("x", isMeta=True)],
        [claude("user", "x", origin={"kind": "peer"}), claude("user", "x", turnOrigin="scheduled")],
        [claude("user", '<teammate-message teammate_id="a">\nx\n</teammate-message>')],
        [claude("user", "Another Claude session sent a message:\nx")],
        [slash(""), slash("opus", first="name")],
        [codex("event_msg", type="user_message", message='<hook_prompt id="1">x</hook_prompt>')],
    ],
    ids=range(13),
)
def test_only_the_user_speaks_as_the_user(records):
    assert parse_transcript(lines(*records)) == []


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("<hook_context>&lt;omni-recall-memories&gt;\n- tea</hook_context>\n\nHi", "Hi"),
        ("Hi &lt;omni-recall-memories&gt;\n- tea\n&lt;/omni-recall-memories&gt;", "Hi"),
        ("Hi\n<session_context>\ncut short", "Hi"),
        ("Why is <hook_context> escaped?", None),
        ('See <pasted_content id="1">log</pasted_content id="1">', None),
    ],
)
def test_injected_text_goes_and_pastes_stay_marked(text, kept):
    assert said(parse_transcript(lines(claude("user", text)))) == [("user", kept or text)]


def test_claude_ai_keeps_the_last_branch_and_parts_a_reply_at_its_tool_call():
    conversation = claude_ai([*DIALOGUE[:2], ("assistant", "Looking.")])
    retried = conversation["chat_messages"][2]
    retried["parent_message_uuid"] = "0"
    retried["content"] += [{"type": "tool_use"}, {"type": "text", "text": "Found."}]
    older = {"uuid": "B", "chat_messages": [{"sender": "human", "text": "Hi", "content": []}]}
    turns = parse_transcript(lines([conversation, older]))
    assert marked(turns) == [
        (DIALOGUE[0][1], False),
        ("Looking.", True),
        ("Found.", False),
        ("Hi", False),
    ]
    assert (turns[0].conversation, turns[0].time.year) == ("claude-ai:A", 2026)


@pytest.mark.parametrize("text", ["[WIP] we chose Go", "42", "{x} is a set", "Notes\nUser: admin"])
def test_plain_text_is_one_turn(text):
    assert said(parse_transcript(text.encode())) == [("user", text)]


def test_every_zstandard_frame_is_read():
    frames = map(zstd.compress, claude_session(DIALOGUE * 20).splitlines(keepends=True))
    assert said(parse_transcript(b"".join(frames))) == DIALOGUE * 20


def test_nul_and_lone_surrogates_are_dropped():
    (turn,) = parse_transcript(rb'{"role": "user", "content": "a\u0000b\ud83dc"}')
    assert turn.text == "abc"


@pytest.mark.parametrize("cut", [b'{"cut', '{"中'.encode()[:-1]])
def test_a_damaged_line_is_reported_and_the_rest_is_read(caplog, cut):
    data = claude_session(DIALOGUE).replace(b"\n", b"\n%b\n" % cut, 1)
    assert said(parse_transcript(data)) == DIALOGUE
    assert "1 damaged line" in caplog.text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'[{"role": "user", "con', "not valid JSON"),
        (b'[{"role": "user", "content": "a"},]', "not valid JSON"),
        (b'[{"role": "user", "content": "a"}] []', "not valid JSON"),
        (b'[{"role": "user", "content": "a"}', "not valid JSON"),
        (b"[" * 100_000, "nested too deep"),
        (b'{"name": "left-pad"}', "not a transcript"),
        (b'[{"name": "left-pad"}]', "not a transcript"),
        (lines({"sessionId": "G", "kind": "main"}, {"type": "user", "content": "hi"}), "known"),
        (lines({"type": "system", "sessionId": "Q"}, {"type": "user", "message": {}}), "known"),
        (lines({"type": "click"}, {"type": "scroll", "payload": {}}), "known format"),
        (lines({"role": "user", "parts": ["hi"]}, {"role": "model", "parts": []}), "known format"),
        (b'[{"role": "human", "text": "hi"}]', "not a transcript"),
        (b"%PDF-1.7 I prefer tea", "binary"),
        ("I prefer tea".encode("utf-16-le"), "--encoding"),
        (zipped({"notes.json": []}), "no conversations.json"),
        (FORMATS["zip"](DIALOGUE)[:-30], "damaged"),
        (unpacking.ZSTD_MARK + b"\xff" * 20, "damaged"),
        (FORMATS["zst"](DIALOGUE)[:-10], "damaged"),
    ],
    ids=range(18),
)
def test_bad_input_names_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        parse_transcript(data)


@pytest.mark.parametrize(
    "data",
    [
        lines({"type": "file-history-snapshot"}, {"type": "queue-operation", "sessionId": "S"}),
        lines(claude("user", "<command-name>/clear</command-name>")),
        codex_rollout([]),
        vs_code([]),
        lines([claude_ai([])]),
    ],
    ids=range(5),
)
def test_a_known_format_may_have_no_turns_yet(data):
    assert parse_transcript(data) == []


def test_a_missing_file_or_a_folder_is_named(path):
    for unreadable in (path, path.parent):
        with pytest.raises(InputError, match="Cannot read"):
            read_transcript(unreadable)


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_input_past_the_limit_is_refused(write, path, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_BYTES", 1 << 20)
    path.write_bytes(write([("user", "a" * (1 << 20))]))
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_transcript(path)


def assert_clean_or_refused(data):
    try:
        turns = parse_transcript(data)
    except InputError:
        return
    for turn in turns:
        assert turn.role in ("user", "assistant")
        assert turn.text.strip()
        assert b"\0" not in (turn.text + turn.conversation + turn.key).encode()
        assert turn.time is None or turn.time.utcoffset() is not None


JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters(exclude_categories=()), max_size=5)
    | st.sampled_from(["user", "root", "0", 10**400, "0001-01-01T00:00+23:00"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("text"), inner),
    max_leaves=3,
)


def slots(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], list | dict):
            yield from slots(value[key])


@quick
@given(st.sampled_from(sorted(TEXT_FORMATS.keys() - {"plain", "array"})), st.data())
def test_any_value_in_any_field(name, data):
    records = [json.loads(line) for line in FORMATS[name](DIALOGUE).splitlines()]
    for _ in range(4):
        holder, key = data.draw(st.sampled_from(list(slots(records))))
        holder[key] = data.draw(JSON_VALUES)
    assert_clean_or_refused("\n".join(map(json.dumps, records)).encode())


@quick
@given(st.sampled_from([CLAUDE_AT_WORK, CODEX_AT_WORK]), st.data())
def test_any_value_in_any_field_of_work(records, data):
    records = json.loads(json.dumps(records))
    for _ in range(4):
        holder, key = data.draw(st.sampled_from(list(slots(records))))
        holder[key] = data.draw(JSON_VALUES)
    assert_clean_or_refused("\n".join(map(json.dumps, records)).encode())


@quick
@given(st.sampled_from(list(FORMATS)), st.integers(0, 2000), st.integers(0, 9), st.binary())
def test_any_damage_to_the_bytes(name, place, cut, noise):
    data = FORMATS[name](DIALOGUE)
    place %= len(data)
    assert_clean_or_refused(data[:place] + noise + data[place + cut :])


@quick
@given(
    st.sampled_from(sorted(FORMATS.keys() - {"plain"})),
    st.text(st.characters(exclude_characters="\0\r", codec="utf-8")),
)
def test_any_text_round_trips(name, text):
    dialogue = [("user", f"a{text}z"), ("assistant", f"a{text}z")]
    assert said(parse_transcript(FORMATS[name](dialogue))) == dialogue


@pytest.mark.parametrize("end", ["\r", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "User: one\nmore\nAssistant: two\n",
        '{"role": "user", "content": "one\\rmore"}\n\n{"role": "assistant", "content": "two"}\n',
        '[\n{"role": "user", "content": "one\\nmore"},\n{"role": "assistant", "content": "two"}\n]',
    ],
)
def test_every_line_end_reads_alike(text, end):
    turns = parse_transcript(text.replace("\n", end).encode())
    assert [(t.role, t.text) for t in turns] == [("user", "one\nmore"), ("assistant", "two")]


def test_an_array_under_the_wrong_suffix_with_a_padded_role_and_colours(tmp_path):
    path = tmp_path / "chat.jsonl"
    path.write_text(json.dumps([{"role": " User ", "content": "\x1b[1;32mhello\x1b[0m"}]))
    assert [turn.text for turn in read_transcript(path).turns] == ["hello"]
