import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni_recall.text.spelling import corrections_of, possible_typos
from omni_recall.text.terms import LONGEST_TERM, identifiers, share_of_word, terms


@pytest.mark.parametrize(
    ("one", "other"),
    [("bought", "buying"), ("went", "go"), ("children", "child"), ("Ｄｅｐｌｏｙｓ", "deployed")],
)
def test_forms_of_a_word_share_a_term(one, other):
    assert terms(one) == terms(other) != []


def test_chinese_beside_latin_letters_is_split_from_them():
    assert {"redi", "缓存", "ttl"} <= set(terms("用Redis做缓存TTL十秒"))


def test_identifiers_are_told_from_words():
    text = "a well-known DEC-0054 in C++ or C#, user_id, retry.py, 8080 e.g. today"
    assert identifiers(text) == ["dec-0054", "c++", "c#", "user_id", "retry.py", "8080"]


@settings(derandomize=True)
@given(st.text() | st.text("aB1_-./:@'+# 中\"\\"))
def test_terms_are_safe_to_store_and_hold_the_identifiers(text):
    found = terms(text)
    assert all(0 < len(term) <= LONGEST_TERM and not set(term) & set(" '\"\\") for term in found)
    assert set(identifiers(text)) <= set(found)


@pytest.mark.parametrize(
    ("typed", "stored", "accepted"),
    [
        ("kuberntes", "kubernetes", True),
        ("recieve", "receive", True),
        ("deploymnet", "deployment", True),
        ("kube", "kubernetes", True),
        ("script", "typescript", True),
        ("horse", "house", False),
        ("ring", "string", False),
        ("photosynthesis", "photo", False),
    ],
)
def test_a_lookalike_is_a_typo_or_a_fragment(typed, stored, accepted):
    ((term, word),) = possible_typos(typed)
    assert bool(corrections_of(term, word, terms(stored))) is accepted


def test_identifiers_and_numbers_are_never_taken_for_typos():
    assert possible_typos("DEC-0054 user_name 80801 getUser retry.py abcd1234 ENOSPC") == []


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("da nang", "Đà Nẵng"),
        ("lodz", "Łódź"),
        ("tromso", "TROMSØ"),
        ("strasse", "Straße"),
        ("istanbul kirmizi", "İstanbul kırmızı"),
        ("oeuvres", "œuvre"),
        ("resume.pdf", "re\u0301sume\u0301.pdf"),
        ("αθηνα", "Αθήνα"),
        ("елка замок", "ёлка за\u0301мок"),
        ("احمد", "أَحْمَـــد"),
        ("مدرسة 2024", "بالمدرسة ٢٠٢٤"),
        ("שלום", "שָׁלוֹם"),
        ("数据库", "備份數據庫"),
        ("ทะเล", "อาหารทะเลสด"),
        ("น้ำ redis", "ดื่มน้ำRedisเย็น"),
        ("ກາເຟ", "ຂ້ອຍມັກກາເຟຫຼາຍ"),
        ("ចិត្តកាហ្វេ", "ខ្ញុំចូលចិត្ត\u200bកាហ្វេណាស់"),
        ("ကော်ဖီ", "ကျွန်တော်ကော်ဖီကြိုက်တယ်"),
    ],
)
def test_a_word_is_found_however_it_is_marked_or_spaced(typed, written):
    assert set() < set(terms(typed)) <= set(terms(written))


@pytest.mark.parametrize(
    ("one", "other"),
    [("कल", "काल"), ("ป่า", "ป้า"), ("か", "が"), ("мой", "мои"), ("간", "가"), ("ငါ", "ငါး")],
)
def test_a_mark_that_makes_another_letter_is_kept(one, other):
    assert set(terms(one)).isdisjoint(terms(other))


def test_an_accented_word_is_no_stop_word_and_counts_about_once():
    assert terms("thé") == ["the", "thé"]
    assert [share_of_word(term) for term in terms("thé")] == [1, 0.25]


@settings(derandomize=True)
@given(st.text("aZ1_-/'# éİßŉ\u0301\u0345ـَالเก้ๆ๑\u200b္်က្ក數"))
def test_terms_of_any_script_are_single_tokens(text):
    found = terms(text)
    assert all(re.fullmatch(r"(?:[a-z0-9_./:@+#-]|[^\0-\x7f\s])+", term) for term in found)
    assert set(identifiers(text)) <= set(found)
