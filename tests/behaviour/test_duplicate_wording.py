import pytest

from omni_recall.text.duplicates import fingerprint


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Café is open", "Cafe\u0301\u00a0is  open."),
        ("It’s “done”", 'it\'s "done"!'),
        ("端口是 8080，已确认。", "端口是８０８０,已确认"),
        ("one\r\ntwo \n", "one\ntwo"),
    ],
)
def test_the_same_statement(one, other):
    assert fingerprint(one) == fingerprint(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("x < 5", "x > 5"),
        ("It is 1.5", "It is 15"),
        ("Balance 5", "Balance -5"),
        ("Fly to Rome", "Fly from Rome"),
        ("Use plan A", "Use plan"),
        ("It works", "It works?"),
        ("Run cd ..", "Run cd ."),
        ("Set env to PROD", "Set env to prod"),
        ("Area is x²", "Area is x2"),
        ("if a:\n  b\nc", "if a:\n  b\n  c"),
    ],
)
def test_news(one, other):
    assert fingerprint(one) != fingerprint(other)
