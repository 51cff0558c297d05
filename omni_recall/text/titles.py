"""A short title from a text's opening."""

import re

from omni_recall.text.terms import CJK, CJK_CHARACTER, STOP_WORDS

_CHINESE_CHARACTERS = 10
_WORDS = 6
_LONGEST = 60
_CLAUSE_END = re.compile(r"[。！？；，\n]|[.!?;](?=\s|$)")
_WORD_OR_CHARACTER = re.compile(rf"\s*(?:[{CJK}]|[^\s{CJK}]+)")


def automatic_title(text: str) -> str:
    clauses = (clause.strip(" \t\r#*->") for clause in _CLAUSE_END.split(text[:300]))
    clause = next(filter(None, clauses), text.strip())
    if CJK_CHARACTER.search(clause[:_LONGEST]):
        title = ""
        for piece in _WORD_OR_CHARACTER.findall(clause):
            if title and len(title + piece) > _CHINESE_CHARACTERS:
                break
            title += piece
        return title[:_LONGEST].strip("：:、 ")
    words = clause.split()[:_WORDS]
    while len(words) > 1 and (words[-1].lower() in STOP_WORDS or len(" ".join(words)) > _LONGEST):
        words.pop()
    return " ".join(words)[:_LONGEST].rstrip(",:")
