import unicodedata
from dataclasses import replace
from datetime import UTC, datetime

from hypothesis import example, given, settings
from hypothesis import strategies as st

from omni_recall.backends.markdown.blocks import Edit, edited, find_blocks
from omni_recall.backends.markdown.bullets import from_bullet, to_bullet
from omni_recall.backends.markdown.layout import file_prefix, place_of
from omni_recall.records import Record, Revision, State, storable

NOW = datetime(2030, 6, 15, tzinfo=UTC)
ID = "m-0123456789abcdef"
PIECES = [
    *("\n", "\n", "\r", "\r\n", " ", "  ", "\t", "\x0c", "\x85", "\u2028", "\u3000", "\ufeff"),
    *("- ", "* ", "\n- ", "# ", "---", "```", "<!--", "-->", "&#10;", "&#", "&", "a", "记忆"),
    *("<<<<<<< ", "\n||||||| a\n", "\n=======\n", f"<!-- {ID} 2030-01-01T00:00:00Z #1 0000 -->"),
]
raw = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join)
texts = raw.map(storable).filter(bool)
labels = texts | st.sampled_from(["global", "con", "nul.x", "..", "A", "é" * 200, "a/b", "a+b"])
times = st.datetimes(timezones=st.just(UTC))
records = st.builds(
    Record,
    id=st.sampled_from([ID, "p" + ID[1:], "s" + ID[1:]]) | texts.map("vault:".__add__),
    content=texts,
    created_at=times,
    source=st.none() | texts,
    category=labels,
    importance=st.floats(0, 1),
    metadata=st.dictionaries(texts, texts | st.booleans() | st.integers(-9, 9), max_size=2),
    scope=st.just("") | labels,
    state=st.sampled_from(State),
    title=st.none() | texts,
    keywords=st.lists(texts, max_size=2).map(tuple),
    emotion=st.none() | st.floats(0, 1),
    document=st.none() | texts,
    position=st.none() | st.integers(0, 9),
    unlock_at=st.none() | times,
    history=st.lists(st.builds(Revision, texts, times), max_size=2).map(tuple),
    replaces=st.sampled_from([(), (ID,)]),
    replaced_by=st.sampled_from([None, ID]),
    updated_at=st.none() | times,
    arrived_at=st.none() | times,
)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@seeded
@given(records, raw)
def test_any_record_round_trips_after_any_text(record, prose):
    text = edited(prose, [Edit(None, to_bullet(record, 7))])
    assert text.startswith(prose)
    place = place_of(f"{file_prefix(record, 'w')}001.md")
    block = find_blocks(text)[-1]
    assert not block.outdated
    assert from_bullet(block.text, place, NOW)[:4] == (record, 7, False, False)


@seeded
@given(texts)
def test_a_bullet_has_no_white_space_for_an_editor_to_trim(content):
    lines = to_bullet(Record(ID, content, NOW), 1).splitlines()
    assert lines == [line.rstrip() for line in lines]


@seeded
@given(raw, st.data())
def test_any_text_parses_and_an_edit_touches_only_its_bullet(text, data):
    blocks = find_blocks(text)
    for block in blocks:
        bullet = from_bullet(block.text, place_of("notes.md"), NOW)
        assert bullet is None or bullet.record.content
    if unique := [b for b in blocks if sum(other.key == b.key for other in blocks) == 1]:
        block = data.draw(st.sampled_from(unique))
        assert edited(text, [Edit(block.key, None)]) == text[: block.start] + text[block.end :]


@seeded
@given(labels, labels)
@example("Work", "work")
@example("é", "e\u0301")
@example("ß", "ss")
@example("x" * 300 + "a", "x" * 300 + "b")
def test_names_are_safe_and_differ_where_case_is_ignored(first, second):
    paths = [file_prefix(Record(ID, "x", NOW, category=n, scope=n), "w") for n in (first, second)]
    for path in paths:
        _, *names = path.split("/")
        assert len(names) == 2 and not set(path) & set('<>:"\\|?* \n')
        for name in names:
            assert len(name.encode()) < 200 and name[0] != "." and name[-1] != "."
            assert name.partition(".")[0].lower() not in ("global", "con", "nul")
    folded = {unicodedata.normalize("NFD", path).casefold() for path in paths}
    assert len(folded) == len({first, second})


def test_a_path_gives_its_labels_to_a_bare_bullet():
    record = Record(ID, "x", NOW, category="Team notes", scope="example.com/acme/api")
    bullet = from_bullet("- x", place_of(f"{file_prefix(record, 'w')}001.md"), NOW)
    assert replace(bullet.record, id=ID, source=None) == record
