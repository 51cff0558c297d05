import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni_recall.text.excerpts import GAP, excerpt

ENGLISH = "The team went over the roadmap again. " * 40
CHINESE = "大家又讨论了一遍路线图。" * 80


@pytest.mark.parametrize(
    ("filler", "fact", "query"),
    [
        (ENGLISH, "The team keeps backups in Oslo. ", "where does the team keep the backup?"),
        (CHINESE, "备份放在杭州的机房。", "备份在哪里"),
        ("ok: step done\n" * 99, "error: disk_quota exceeded\n", "disk_quota"),
    ],
)
def test_the_sentence_that_matches_is_shown_whole_among_whole_neighbours(filler, fact, query):
    shown = excerpt(filler + fact + filler, query, 200)
    assert fact in shown and shown[0] == shown[-1] == GAP and 140 < len(shown) <= 200
    before, after = shown[2:-2].split(fact)
    assert filler.startswith(before) and filler.rstrip().endswith(after)


def test_two_places_that_answer_different_words_are_both_shown():
    shown = excerpt(f"{ENGLISH}Redis is on 6380. {ENGLISH}Kafka is on 9093.", "redis, kafka?", 200)
    assert "Redis is on 6380." in shown and shown.endswith("Kafka is on 9093.")
    assert shown.count(GAP) == 2


@pytest.mark.parametrize("query", [None, "giraffe"])
def test_without_a_match_the_start_is_shown(query):
    assert excerpt(f"First. {ENGLISH}", query, 70) == f"First. {ENGLISH[:38]}{GAP}"


@settings(derandomize=True, max_examples=200)
@given(
    st.lists(
        st.sampled_from(["a", "cat ", " ", ". ", "\n", "。", "，", "猫", "x" * 50]), max_size=99
    ),
    st.sampled_from([None, "cat", "猫 cat a"]),
    st.integers(20, 200),
)
def test_an_excerpt_fits_and_holds_only_the_texts_own_words_in_order(parts, query, longest):
    text = "".join(parts)
    shown = excerpt(text, query, longest)
    assert len(shown) <= longest and (shown == text) == (len(text) <= longest)
    place = 0
    for part in map(str.strip, shown.split(GAP)):
        place = text.index(part, place) + len(part)
