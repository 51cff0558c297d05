import json

from tests.helpers import contents, lines


def test_context_has_its_sections_in_order_and_secrets_only_when_asked(memory, clock):
    memory.sync_instruction("tone", "Be brief")
    memory.sync_profile("role", "Engineer")
    memory.sync("long ago")
    clock.advance(days=30)
    for text in ("earlier", "later"):
        memory.sync(text)
    memory.sync_nsfw("private")
    sections = {name: contents(items) for name, items in memory.fetch_full_context(10).items()}
    assert list(sections.items()) == [
        ("ai_instructions", ["Be brief"]),
        ("profiles", ["Engineer"]),
        ("recent_memories", ["later", "earlier"]),
    ]
    context = memory.fetch_full_context(None, 1, True)
    assert contents(context["recent_memories"] + context["sensitive_memories"]) == [
        "later",
        "private",
    ]


def test_a_budget_drops_old_memories_before_instructions(open_memory, variables):
    memory = open_memory(**variables, OMNI_RECALL_PROVIDER="none")
    memory.sync_instruction("rule", "永远不要强制推送")
    memory.import_file(lines(*(f"memory {n}" for n in range(100))))
    context = memory.fetch_full_context(budget=2000)
    assert 1700 < len(json.dumps(context, ensure_ascii=False, separators=(",", ":"))) < 2000
    assert contents(context["ai_instructions"]) == ["永远不要强制推送"]
    assert context["recent_memories"][0]["content"] == "memory 99"
    assert context["omitted"] == 100 - len(context["recent_memories"])
