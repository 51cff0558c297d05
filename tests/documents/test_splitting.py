import random
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni_recall.documents import markdown
from omni_recall.documents.chunks import Chunk
from omni_recall.documents.formats import parse_document
from omni_recall.errors import InputError

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def read(text, name="a.md"):
    return parse_document(text.encode(), f"/{name}", name)


def texts(text, name="a.md"):
    return [chunk.text for chunk in read(text, name).chunks]


def body(chunk):
    return chunk.text.partition("\n")[2] if chunk.headings else chunk.text


def sentences(count):
    pick = random.Random(7)
    return [
        " ".join(f"w{pick.randrange(9999)}" for _ in range(pick.randint(4, 30))) + "."
        for _ in range(count)
    ]


def test_chunks_carry_the_path_of_h1_to_h5():
    document = read(
        "intro\n\n# Guide\n## Install ##\npip\n##### Deep\ndeep\n###### Six\nsix\n\n"
        "Use\n---\nrun\n\nOther\n=====\nend\n"
    )
    assert document.title == "Guide"
    assert document.chunks == (
        Chunk("intro", ()),
        Chunk("Guide > Install\npip", ("Guide", "Install")),
        Chunk("Guide > Install > Deep\ndeep\n###### Six\nsix", ("Guide", "Install", "Deep")),
        Chunk("Guide > Use\nrun", ("Guide", "Use")),
        Chunk("Other\nend", ("Other",)),
    )


@pytest.mark.parametrize(
    "block",
    [
        "```sh\n# comment\n\n## another\n```",
        "~~~\n```\n# comment\n~~~",
        "    # indented code",
        "<!--\n# hidden\n-->",
        "> # quoted\n---",
        "| a | b |\n|---|---|\n| 1 | 2 |\n---",
        "- ```\n  # comment\n  ```\n-\n- # item",
        "[ref]: https://example.com/x",
    ],
)
def test_what_only_looks_like_a_heading_stays_in_its_section(block):
    assert texts(f"# A\n\n{block}\n\nend") == [f"A\n{block}\n\nend"]


def test_front_matter_names_the_document_and_is_kept():
    document = read('---\ntitle: "My notes"\ntags: [a]\n---\n\nbody\n\n## Part\nmore\n')
    assert document.title == "My notes"
    assert [chunk.text for chunk in document.chunks] == [
        'My notes\ntitle: "My notes"\ntags: [a]\n\nbody',
        "My notes > Part\nmore",
    ]
    assert texts("---\ndate: 2024\n---\n# Top\nbody") == ["Top\ndate: 2024\n\nbody"]


def test_a_heading_with_nothing_under_it_joins_a_neighbour():
    assert texts("# A\n## First\n## B\nb\n## Empty\n## C\nc\n## Last") == [
        "A > B\n## First\n\nb\n## Empty",
        "A > C\nc\n## Last",
    ]
    assert texts("# Buy milk\n# Call home") == ["# Buy milk\n\n# Call home"]


def test_a_long_heading_is_short_in_the_path_and_whole_in_the_body():
    heading = "很长的标题" * 40
    (chunk,) = read(f"# {heading}\nbody").chunks
    assert len(chunk.headings[0].encode()) <= 150
    assert heading in body(chunk)


@pytest.mark.parametrize(
    "block",
    ["```py\n" + "x = 1\n\n" * 170 + "```", "| a | b |\n|---|---|" + "\n| 1 | 2 |" * 130],
    ids=["fence", "table"],
)
def test_a_fence_or_table_that_fits_stays_whole(block):
    filler = "Some words. " * 60
    assert any(block in text for text in texts(f"# A\n{filler}\n\n{block}\n\n{filler}"))


@pytest.mark.parametrize(
    ("before", "opener", "line", "closer"),
    [
        ("", "````python\n", "print({})", "\n````"),
        ("- item\n", "  ```sh\n", "  echo {}", "\n  ```"),
        ("Ports:\n", "| name | port |\n|:--|--:|\n", "| service | {} |", ""),
    ],
)
def test_a_split_fence_or_table_repeats_its_frame(before, opener, line, closer):
    lines = [line.format(number) for number in range(900)]
    chunks = read("# A\n" + before + opener + "\n".join(lines) + closer).chunks
    found = []
    for text in filter(None, (body(c).removeprefix(before.strip()).lstrip("\n") for c in chunks)):
        assert text.startswith(opener) and text.endswith(closer)
        found += text.removeprefix(opener).removesuffix(closer).split("\n")
    assert len(chunks) > 5
    assert found == lines


@pytest.mark.parametrize(
    ("unit", "ending"),
    [("It costs {} in all. ", "."), ("这是第{}句话，很短。", "。"), ("w{}x ", "x")],
)
def test_a_long_line_is_cut_after_a_sentence_or_else_a_word(unit, ending):
    found = texts("".join(map(unit.format, range(2000))))
    assert len(found) > 5
    assert all(text.endswith(ending) for text in found)


@pytest.mark.parametrize("separator", ["\n\n", "\n", " ", "\n- "])
def test_an_edit_changes_few_chunks_of_a_long_section(separator):
    original = sentences(600)
    before = set(texts(separator.join(original)))
    changed = [
        len(
            set(texts(separator.join([*original[:at], "New words. " * 20, *original[at:]])))
            - before
        )
        for at in range(0, 600, 50)
    ]
    assert len(before) > 40
    assert sum(changed) / len(changed) < 4


def test_underlined_titles_split_plain_text():
    text = "=====\nGuide\n=====\n\nintro\n\nInstall\n-------\npip\n\n  # code\n\nUse\n---\n\nrun\n"
    assert texts(text, "a.rst") == [
        "Guide\nintro",
        "Guide > Install\npip\n\n  # code",
        "Guide > Use\nrun",
    ]


def test_limits_are_named(monkeypatch):
    assert len(texts("1. " * 50 + "deep\n\n# Next\nbody")) == 2
    with pytest.raises(InputError, match=r"/a\.md nests lists over 50 deep"):
        read("1. " * 5000 + "deep")
    monkeypatch.setattr("omni_recall.documents.chunks.MAX_CHUNKS", 10)
    with pytest.raises(InputError, match="over 10 chunks"):
        read("# a\nb\n" * 11)
    monkeypatch.setattr(markdown, "MAX_BLOCK_LINES", 1000)
    with pytest.raises(InputError, match="over 1,000 lines"):
        read("```\n" + "a\n" * 100_000)


fragments = st.sampled_from(
    [
        *("\n", "\n\n", "\n# ", "\n## ", "\n##### ", "\n```", "\n~~~\n", "\n---\n", "\n===\n"),
        *("\n- ", "\n  - ", "\n-\n", "\n1. ", "\n> ", "\n    ", "\t", "\n<!--", "-->", "\r\n"),
        *("\n|a|b|\n|-|-|\n", "|", "word ", "End. ", "中文。", "😀", "\u3000", "\u2028", "\x0c"),
        *("x" * 700, "汉" * 600, "long words here " * 50, " " * 1600, "row|row\n" * 150),
    ]
)
markup = st.lists(fragments | st.text(st.characters(min_codepoint=32, codec="utf-8")), max_size=40)


@quick
@given(markup.map("".join), st.sampled_from(["a.md", "a.txt"]))
def test_chunks_fit_and_lose_no_letter(text, name):
    chunks = read(text, name).chunks
    for chunk in chunks:
        assert len(chunk.text.encode()) <= 1500
        assert chunk.text.startswith(" > ".join(chunk.headings))
        assert body(chunk).strip()
    kept = Counter("".join(chunk.text for chunk in chunks))
    assert not Counter(filter(str.isalnum, text)) - kept


@quick
@given(st.lists(st.sampled_from(["ab ", "c. ", "中。", "\n", "\n\n", "😀" * 500, "d" * 999])))
def test_prose_comes_back_exactly_once_and_in_order(parts):
    text = "".join(parts) * 5
    assert re.sub(r"\s", "", "".join(texts(text))) == re.sub(r"\s", "", text)


@quick
@given(markup.map("".join))
def test_parsing_in_batches_gives_the_same_chunks(text):
    whole = read(text * 3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(markdown, "_BATCH_CHARACTERS", 20)
        assert read(text * 3) == whole
