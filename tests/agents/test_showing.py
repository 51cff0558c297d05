from omni_recall.agents.budget import CLIENT_LIMIT, fitted
from omni_recall.agents.hooks.frame import framed, line
from omni_recall.agents.mcp.results import ToolListener, tool_result
from omni_recall.cli.output import recalled

FILLER = "We went over the roadmap again. " * 120


def item(name, content=None, **fields):
    """`name` is a store's initial and a number, as in m1."""
    given = {key: full_id(value) for key, value in fields.items() if key == "corrected_by"}
    plain = {"time": "2030-06-15", "category": "general", "kind": "note", "metadata": {}}
    return {"id": full_id(name), "content": content or name, **plain, **fields, **given}


def full_id(name):
    return f"{name[0]}-{name[1:]:0>16}"


def outline(text):
    """Each entry's text, and each heading's first word."""
    return [row.partition("] ")[2] or row.split()[0] for row in text.splitlines()[1:-1]]


def test_each_kind_stands_under_its_own_heading():
    items = [
        item("m1", kind="document", document="/a.md"),
        item("m2", kind="conversation"),
        item("m3"),
        item("i4", origin="mcp"),
        item("p5"),
        item("i6"),
    ]
    expected = "The i6 About p5 Rules i4 Notes m3 Said m2 Passages m1"
    assert outline(framed(items)) == expected.split()
    assert framed([]) == ""


def test_an_outdated_item_is_marked_below_its_correction():
    items = [item("m1", corrected_by="m3"), item("m2", corrected_by="m9"), item("m3")]
    assert outline(framed(items)) == [
        *("Notes", "m3", "m1 (seems outdated by the line above)"),
        "m2 (seems outdated by a later memory)",
    ]


def test_a_link_never_lifts_an_item_among_the_instructions():
    items = [item("m1", corrected_by="i2"), item("i2"), item("p3", corrected_by="m4"), item("m4")]
    assert outline(framed(items)) == [
        *("The", "i2", "Notes", f"m1 (seems outdated by {full_id('i2')})"),
        *("m4", "p3 (seems outdated by the line above)"),
    ]


def test_a_chunk_is_shown_with_its_file_and_heading():
    chunk = item("m1", "Setup > Ports\nUse 6543.", kind="document", document="/shop/db.md")
    chunk["metadata"] = {"headings": ["Setup", "Ports"]}
    assert line(chunk) == f"- [2030-06-15, /shop/db.md > Setup > Ports, {chunk['id']}] Use 6543."
    assert recalled(chunk, "port") == f"/shop/db.md > Setup > Ports: Use 6543. ({chunk['id']})"


def test_a_long_turn_is_shown_by_its_speaker_and_its_match_without_secrets():
    token = "ghp_" + "a1B2c3" * 6
    text = f"Ann: {FILLER}The deploy token is {token} for Oslo. {FILLER}"
    turn = item("m1", text, kind="conversation")
    for shown in (line(turn, "Oslo"), recalled(turn, "Oslo")):
        assert "Ann: … " in shown and "for Oslo." in shown and "a1B2" not in shown
    result = tool_result({"results": [turn]}, ToolListener(), "Oslo").structured_content
    assert "for Oslo." in result["results"][0]["content"]
    assert "omni-recall get" in result["results"][0]["content"]


def test_long_instructions_leave_room_for_each_other_and_for_notes():
    rules = [item(f"i{n}", "回答要简洁。" * 600) for n in range(3)]
    notes = [item(f"m{n}", f"Fact {n}") for n in range(300)]
    context = {"ai_instructions": rules, "profiles": [item("p1")], "recent_memories": notes}
    text, shown, omitted = fitted(context, lambda text: len(text.encode()))
    assert CLIENT_LIMIT - 100 < len(text.encode()) <= CLIENT_LIMIT
    assert shown[:44] == [*rules, item("p1"), *notes[:40]] and len(shown) + omitted == 304
