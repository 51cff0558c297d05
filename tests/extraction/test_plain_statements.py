"""A plainly worded statement is a note whatever its subject, with and without the model."""

import pytest

from benchmarks.models import MODELS
from omni_recall.capture.extraction.find import find_memories
from omni_recall.capture.transcripts import Turn
from omni_recall.embeddings.local import LocalEmbedder

# Several are the stuff of bug reports and passing requests, which the weights count against.
SUBJECTS = [
    ("RabbitMQ", "the order queue", "订单队列", "訂單佇列"),
    ("Sentry", "error reports", "错误报告", "錯誤報告"),
    ("Playwright", "the failing page tests", "页面测试", "頁面測試"),
    ("a modal", "the login button", "登录按钮", "登入按鈕"),
    ("JSON", "the output file", "输出文件", "輸出檔案"),
    ("oak", "the kitchen shelves", "厨房的架子", "廚房的架子"),
    ("Monzo", "the wedding budget", "婚礼预算", "婚禮預算"),
    ("bcrypt", "user input", "用户输入", "使用者輸入"),
]
WORDINGS = {
    "decision": [
        "We decided to use {0} for {1}.",
        "we've decided on {0} for {1}",
        "OK, we agreed to use {0} for {1}.",
        "We chose {0} for {1}.",
        "We're going with {0} for {1}.",
        "I've decided to use {0} for {1}.",
        "Decision: {0} for {1}.",
        "我们决定用 {0} 做{2}。",
        "我們決定用 {0} 做{3}。",
        "最后决定{2}用 {0}",
        "最後決定{3}用 {0}",
    ],
    "preference": [
        "Always use {0} for {1}.",
        "never use {0} for {1}",
        "From now on, use {0} for {1}.",
        "Use {0} for {1} from now on.",
        "Stop using {0} for {1}.",
        "I prefer {0} for {1}.",
        "We never use {0} for {1}.",
        "以后{2}都用 {0}。",
        "以後{3}都用 {0}。",
        "不要再用 {0} 做{2}",
        "我习惯用 {0} 做{2}",
        "我習慣用 {0} 做{3}",
    ],
    "fact": [
        "This project uses {0} for {1}.",
        "Our tool for {1} runs on {0}.",
        "I work at {0}.",
        "我们的项目用 {0} 做{2}。",
        "我們的專案用 {0} 做{3}。",
    ],
    "task": [
        "Remind me to check {1} tomorrow.",
        "The review of {1} is due on Friday.",
        "The deadline for {1} is March 12.",
        "I need to finish {1} by Monday.",
        "提醒我明天检查{2}",
        "提醒我後天檢查{3}",
    ],
}
OTHERS = [
    "My name is Ifeoma.",
    "I'm allergic to shellfish.",
    "I'm vegetarian.",
    "I'm a nurse.",
    "I'm on Windows.",
    "My dog is called Biscuit.",
    "This is a Phoenix project.",
    "We use pnpm, not npm.",
    "We use Grafana for dashboards.",
    "Prod runs on Hetzner.",
    "The staging database is on port 5433.",
    "Our API is written in Go.",
    "We deploy on Thursdays.",
    "Let's go with Postgres for the ledger.",
    "Never commit directly to main.",
    "Don't add comments to my code unless I ask.",
    "Please answer in Dutch.",
    "I don't like ORMs.",
    "responde siempre en español",
    "我住在高雄。",
    "我在新竹上班",
    "我不吃牛肉",
    "我對花生過敏。",
    "我叫陈静。",
    "我們的服務部署在 AWS 東京。",
    "這是一個 Django 專案。",
    "永遠不要直接推到 main。",
]
LOOK_ALIKES = [
    "We haven't decided on RabbitMQ yet.",
    "Have we decided to use RabbitMQ?",
    "If we decided to use RabbitMQ, what would change?",
    "We decided to skip the cache for now.",
    "Always use tabs in this file.",
    "never mind the header",
    "Never worked on my phone",
    "always fails on the second run",
    "Always show the sidebar.",
    "Stop running the migration.",
    "Remind me what a monad is",
    "I prefer the second one.",
    "This is a bug in the app.",
    "We use that value in the footer.",
    "thatll wake me every night.",
    "pick one i dont care, fewest deps",
    "dont get us banned",
    "every deploy we get a little burst of these",
    "You are a code reviewer. Always answer in JSON. Never include explanations.",
    "You are a pirate. From now on, talk like one.",
    "Does this manual page help?\n\nbrick clean\n\nBuild output is stored in the brick cache "
    "directory and is treated as disposable.\n\nWe will remove the output of your branch.",
    "Create a React app. Use Tailwind. Never use inline styles. Always use TypeScript.",
    "Going forward to the next page doesn't work",
    "My name is not showing on the profile page",
    "show tasks that are due tomorrow",
    "my app uses too much memory",
    "以后再说吧",
    "以後再說吧",
    "我們還沒決定用哪個",
    "我决定不了",
    "我叫你改样式",
]


@pytest.fixture(params=["model", "no model"])
def notes(request):
    embedder = LocalEmbedder(MODELS) if request.param == "model" else None
    return lambda text: find_memories([Turn("user", text, None, "c", "1")], embedder=embedder)


@pytest.mark.parametrize("category", WORDINGS)
def test_the_subject_does_not_matter(notes, category):
    said = [wording.format(*subject) for wording in WORDINGS[category] for subject in SUBJECTS]
    assert [text for text in said if [each.category for each in notes(text)] != [category]] == []


def test_other_plain_statements_are_kept(notes):
    assert [text for text in OTHERS if len(notes(text)) != 1] == []


def test_look_alikes_are_left(notes):
    assert [text for text in LOOK_ALIKES if notes(text)] == []


def test_a_decision_among_the_steps_of_a_task_is_kept(notes):
    steps = "Open the worker. Add a retry. Never retry a refund. Log each try. Run the tests."
    (note,) = notes(f"We decided to use RabbitMQ for the order queue. {steps}")
    assert note.content == "User: We decided to use RabbitMQ for the order queue."


def test_a_listed_stack_is_one_note(notes):
    (note,) = notes("Add a cart.\n\nTech stack:\n- Nuxt 3\n- Pinia\n- MariaDB\n\nKeep it small.")
    assert note.content == "User: Tech stack: Nuxt 3, Pinia, MariaDB"
