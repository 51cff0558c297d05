from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.extraction import WRITTEN_TURNS, measure, read_prompts
from benchmarks.fit_notes import fit_worth, labelled
from benchmarks.models import MODELS
from omni_recall.capture.extraction.classifier import fitted_weights
from omni_recall.capture.extraction.find import find_memories
from omni_recall.capture.transcripts import Turn
from omni_recall.embeddings.local import LocalEmbedder
from omni_recall.errors import ModelError
from omni_recall.text.folding import simplified
from omni_recall.text.pastes import split_paste

TIME = datetime(2026, 3, 3, 7, tzinfo=timezone(timedelta(hours=8)))
ACCEPTED = "User accepted the assistant's proposal: "


MANUAL = (
    "Artifacts are stored in the tool's own cache.\n\nWe use one folder for each branch.\n\n"
    "Always run the cleaner from the project's root.\n\nNever delete the lock file by hand."
)


def turn(text, role="user", conversation="c", **more):
    return Turn(role, text, TIME, conversation, text, **more)


@pytest.fixture(params=["model", "no model"])
def found(request):
    embedder = LocalEmbedder(MODELS) if request.param == "model" else None

    def find(text, offer="", **more):
        findings = find_memories([turn(offer, "assistant"), turn(text, **more)], embedder=embedder)
        return [(finding.category, finding.content) for finding in findings]

    return find


@pytest.mark.parametrize(
    ("text", "category", "content"),
    [
        ("ok so we chose Go. Run the tests.", "decision", "User: we chose Go."),
        ("I live in Oslo, what should I wear?", "fact", "User: I live in Oslo"),
        ("No. The port is 8081.", "correction", "User: The port is 8081."),
        (
            "I tried Deno. I prefer it to Node.",
            "preference",
            "User: I tried Deno. I prefer it to Node.",
        ),
        ("Remind me to pay tomorrow", "task", "User: Remind me to pay tomorrow (2026-03-04)"),
        ("The tax is due next week", "task", "User: The tax is due next week (said on 2026-03-03)"),
        ("提醒我后天交房租", "task", "用户：提醒我后天（2026-03-05）交房租"),
        ("我喜欢用 TypeScript，有什么框架推荐？", "preference", "用户：我喜欢用 TypeScript"),
        ("提醒我後天繳房租", "task", "用户：提醒我後天（2026-03-05）繳房租"),
        ("why is this slow, I'm on Windows 10", "fact", "User: I'm on Windows 10"),
        (
            "stop putting that trailer in my commits",
            "preference",
            "User: stop putting that trailer in my commits",
        ),
        (
            "Remind me to renew the certificate tomorrow",
            "task",
            "User: Remind me to renew the certificate tomorrow (2026-03-04)",
        ),
        ("You are my coach. I live in Ghent. Never be polite.", "fact", "User: I live in Ghent."),
        ("Remember the password is hunter2", "fact", "User: Remember the password is [redacted]"),
    ],
)
def test_a_finding_reads_alone(found, text, category, content):
    assert found(text) == [(category, content)]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("The link step fails. I'm on Fedora 42. Look at the log. Fix it. Rerun.", "Fedora 42"),
        ("The log says timeout. We decided to use etcd for locks.", "etcd for locks"),
        ("wtf. dont ever push without askin me", "dont ever push without askin me"),
        ("I want to use SQLModel can you sketch the tables", "I want to use SQLModel"),
        ("Git rules:\n- Never push to release\n\nTask:\n- Add a footer", "Never push to release"),
        ("这个命令跑不了。我用的是 Windows。换一个。", "我用的是 Windows"),
    ],
)
def test_what_lasts_is_picked_out_of_a_task(found, text, kept):
    ((_, content),) = found(text)
    assert kept in content


def test_a_reply_carries_what_it_answers(found):
    offer = "I suggest a queue for email. Want me to implement it?"
    assert found("Yes, do that", offer) == [("decision", ACCEPTED + "I suggest a queue for email.")]
    assert found("the second one", "1. Poll\n2. **Push**") == [("decision", ACCEPTED + "Push")]
    assert found("No, it's 81", "The port is 80.") == [
        ("correction", "User: No, it's 81 (in reply to: The port is 80.)")
    ]
    assert found("no thanks", offer) == []
    assert found("yes", "There are two stray files. Want me to remove them?") == []
    assert found("1", "1. Run the tests\n2. Commit") == []
    assert found("沒問題", "我建議把佇列換成 Kafka。") == [
        ("decision", "用户同意了助手的提议：我建議把佇列換成 Kafka。")
    ]


def test_an_answer_to_a_tools_question_carries_the_question(found):
    assert found("Valkey (Recommended)", question="Which cache should we use?") == [
        ("decision", "User: Valkey (in reply to: Which cache should we use?)")
    ]
    assert found("Yes", question="Shall I continue?") == []
    assert found("", question="Which cache should we use?") == []
    assert "hunter2" not in str(found("hunter2", question="What should be the database password?"))


def test_a_root_cause_is_a_note_only_if_final_and_not_kept_otherwise():
    cause = "The root cause was a missing index on orders."
    reply = turn(f"Fixed. {cause}", "assistant")
    assert [each.content for each in find_memories([reply])] == [f"Assistant: {cause}"]
    assert find_memories([reply], from_assistant=False) == []
    assert find_memories([turn(cause, "assistant", mid_work=True)]) == []
    assert find_memories([turn(f"Let me see whether t{cause[1:]}", "assistant")]) == []


@pytest.mark.parametrize(
    "text",
    ["請記住，我對芒果過敏。", "我們決定改用 Redis 當快取。", "以後都用繁體中文回覆", "先別動測試"],
)
def test_both_chinese_scripts_behave_alike(found, text):
    notes = found(text)
    assert [(name, simplified(content)) for name, content in notes] == found(simplified(text))
    assert [content for _, content in notes] == ([] if "先" in text else [f"用户：{text}"])


def test_a_model_that_fails_is_asked_once():
    class Broken:
        calls = 0

        def embed(self, texts):
            self.calls += 1
            raise ModelError("it does not load")

    model = Broken()
    findings = find_memories([turn("I hate ORMs."), turn("I'm on Windows.")], embedder=model)
    assert (len(findings), model.calls) == (2, 1)


def test_a_proposal_counts_from_an_earlier_read_but_not_another_conversation():
    offer = turn("I suggest a queue for email.", "assistant")
    assert len(find_memories([turn("yes")], earlier=[offer])) == 1
    assert find_memories([offer, turn("yes", conversation="other")]) == []


@pytest.mark.parametrize(
    "text",
    [
        "We decided to drop it.",
        "```\nAlways use tabs in this repo\n```",
        "> I prefer tea",
        'The test string is "I prefer tea"',
        "Translate this.\nI prefer tea.",
        "Maybe we decided to use Go",
        "don't touch the tests yet",
        "always sort the invoices by date",
        "A customer wrote: I live in Graz. We use Sage for payroll. Draft a reply.",
        "# Heron\n\nHeron is a log viewer. We use Rust for speed.\n\n## Usage\nRun it.",
        "Add an export button. It should always be visible and must never block the page.",
        "Act as a quiz master. Always ask one question at a time. Never use emojis.",
        "For this task only, I have rules. Never use semicolons.",
        "你現在是一個面試官。以後都用英文回答。",
        'Kim said "I live in Oslo. I prefer tea. We use Rust." Reply to her.',
        f"Is this guide any use here?\n\n{MANUAL}",
        f"<pasted_content id=1>{MANUAL}</pasted_content id=1>",
        "Here is the email from Kim: " + " ".join(MANUAL.split()),
    ],
)
def test_what_is_pasted_unsure_or_for_one_task_is_left(found, text):
    assert found(text) == []


def test_a_paste_of_prose_is_told_by_the_words_that_present_it():
    own, paste = split_paste(f"The docs say:\n{MANUAL}\nIs that still true?")
    assert (own, paste) == ("The docs say:\nIs that still true?", MANUAL.split("\n\n"))


@pytest.mark.parametrize(
    "prompt",
    [
        f"Here are my rules:\n{MANUAL}",
        f"Make these changes to this page:\n{MANUAL}",
        "Our stack:\n- Next.js 14\n- MongoDB\n- S3\nIMPORTANT: keep it\nNOTE: it is old",
        "here is the message:\nKeyError: 'id'\n" + "It only happens after a restart. " * 4 + "Odd.",
        "升级到 MySQL 8 和 Redis 7\n再把 CI 的 Node 换成 v22",
    ],
)
def test_the_users_own_lists_are_no_paste(prompt):
    assert split_paste(prompt) == (prompt, [])


@pytest.mark.parametrize(("embedder", "recall"), [(LocalEmbedder(MODELS), 0.7), (None, 0.6)])
def test_precision_and_recall_stay_above_their_floors(embedder, recall):
    tally = measure(read_prompts(WRITTEN_TURNS), embedder)
    assert tally.precision >= 0.95 and tally.recall >= recall, str(tally)


def test_the_weights_are_those_of_the_written_sentences():
    """If not, run `python -m benchmarks.fit_notes`."""
    fitted, kept = fit_worth(labelled())[0], fitted_weights().alone
    assert max(abs(fitted.get(name, 0) - kept.get(name, 0)) for name in fitted | kept) < 0.06


PIECES = ["I prefer ", "tomorrow", "明天", "no, ", "it ", "?", "。", "\n", "yes", "1. ", "{}", "ı"]
PIECES += ["The docs say:", "後天", '"', "```", ", "]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join)


@settings(derandomize=True, deadline=None, database=None)
@given(TEXTS, TEXTS)
def test_any_text_gives_well_formed_findings(offer, text):
    for finding in find_memories(
        [turn(offer, "assistant"), turn(text), turn(text, question=offer)]
    ):
        assert "\n" not in finding.content
        assert 0 < finding.importance <= 1
