from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.extraction import outcomes, scores
from omni_recall.capture.extraction.find import find_memories
from omni_recall.capture.transcripts import Turn

TIME = datetime(2026, 3, 3, 7, tzinfo=timezone(timedelta(hours=8)))
ACCEPTED = "User accepted the assistant's proposal: "


def turn(text, role="user", conversation="c"):
    return Turn(role, text, TIME, conversation, text)


def found(text, offer=""):
    findings = find_memories([turn(offer, "assistant"), turn(text)])
    return [(finding.category, finding.content) for finding in findings]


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
        ("Remember the password is hunter2", "fact", "User: Remember the password is [redacted]"),
    ],
)
def test_a_finding_reads_alone(text, category, content):
    assert found(text) == [(category, content)]


def test_a_reply_carries_what_it_answers():
    offer = "I suggest a queue for email. Want me to implement it?"
    assert found("Yes, do that", offer) == [("decision", ACCEPTED + "I suggest a queue for email.")]
    assert found("the second one", "1. Poll\n2. **Push**") == [("decision", ACCEPTED + "Push")]
    assert found("No, it's 81", "The port is 80.") == [
        ("correction", "User: No, it's 81 (in reply to: The port is 80.)")
    ]
    assert found("no thanks", offer) == []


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
    ],
)
def test_what_is_pasted_unsure_or_dangling_is_left(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("name", "language", "floors"),
    [
        ("tuning", "en", (1, 1, 1)),
        ("tuning", "zh", (1, 1, 0.96)),
        ("unseen", "en", (0.97, 0.97, 0.95)),
        ("unseen", "zh", (1, 1, 1)),
        # Written after the rules, so the fairest measure of them.
        ("later", "en", (0.77, 0.65, 0.94)),
        ("later", "zh", (1, 0.61, 1)),
    ],
)
def test_precision_recall_and_categories_stay_above_their_floors(name, language, floors):
    figures = scores([outcome for outcome in outcomes(name) if outcome.language == language])
    assert all(figure >= floor for figure, floor in zip(figures, floors, strict=True)), figures


PIECES = ["I prefer ", "tomorrow", "明天", "no, ", "it ", "?", "。", "\n", "yes", "1. ", "{}", "ı"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join)


@settings(derandomize=True, deadline=None, database=None)
@given(TEXTS, TEXTS)
def test_any_text_gives_well_formed_findings(offer, text):
    for finding in find_memories([turn(offer, "assistant"), turn(text)]):
        assert "\n" not in finding.content
        assert 0 < finding.importance <= 1
