"""Text to search terms: stems without accents, whole identifiers, and for scripts without spaces
the characters or syllables and their pairs."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import pairwise

from Stemmer import Stemmer

from omni_recall.text.folding import simplified, without_accents, without_vowel_marks

# Stored indexes hold these terms, so a change here needs a migration that rebuilds them.

LONGEST_TERM = 64
CJK = r"\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
CJK_CHARACTER = re.compile(f"[{CJK}]")
# The letters and marks of Thai, Lao, Burmese and Khmer, without their digits and punctuation.
_UNSPACED = (
    r"\u0e01-\u0e2e\u0e30-\u0e3a\u0e40-\u0e45\u0e47-\u0e4e\u0e81-\u0eae\u0eb0-\u0ec4\u0ec8-\u0ece"
    r"\u0edc-\u0edf\u1000-\u103f\u1050-\u108f\u1780-\u17d3"
)
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
# Some writers put a zero-width space between words, and others do not.
_UNSPACED_RUN = re.compile(rf"([{_UNSPACED}][{_UNSPACED}\u200b\u200c]*)")
# The least that no word boundary can fall inside: a letter with all that depends on it.
_CLUSTER = re.compile(
    r"[\u0e40-\u0e44\u0ec0-\u0ec4]?."  # a Thai or Lao vowel may stand before its consonant
    r"(?:[\u1039\u17d2]."  # a Burmese or Khmer consonant stacked below
    r"|[\u1000-\u1021]\u1037?\u103a"  # the consonant that closes a Burmese syllable
    r"|[\u0e30-\u0e3a\u0e45\u0e47-\u0e4e\u0eb0-\u0ebd\u0ec8-\u0ece"  # vowels and tones
    r"\u102b-\u103e\u17b4-\u17d3])*"
)
_LETTER = rf"(?:[^\W_{CJK}]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff{_UNSPACED}])"
_TOKEN = re.compile(
    rf"([{CJK}]+)|({_LETTER}++(?:(?:_+|::|[-./:@']){_LETTER}++)*+(?:(?:\+\+|#)(?!\w))?)"
)
_JOINERS = re.compile(r"[-_./:@'+#]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_IDENTIFIER_MARK = re.compile(r"[\d_/:@+#]|\w\.\w\w|[a-z][A-Z]|[A-Z]-[A-Z]")
_ARABIC_ARTICLE = re.compile(r"^(?:[وبكف]?ال|لل)(?=\w{3})")  # alone, or after "and", "in", "for"
_CONTRACTION = re.compile(r"(?:n't|'(?:s|re|ve|ll|d|m))$", re.IGNORECASE)

_STOP_WORDS = """
a about above after again all also am an and any are as at be because been before being below
between both but by ca can could did do does doing down during each few for from further had has
have having he her here hers herself him himself his how i if in into is it its itself just me more
most my myself no nor not of off on once only or other our ours out over own same she should so
some such than that the their theirs them then there these they this those through to too under
until up very was we were what when where which while who whom why will with wo would you your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# Questions use the base form ("did she buy") where statements use these ("she bought").
_IRREGULAR = """
become became, begin began begun, break broke broken, bring brought, build built, buy bought,
catch caught, child children, choose chose chosen, come came, draw drew drawn, drink drank,
drive drove driven, eat ate eaten, fall fell fallen, feel felt, fight fought, find found,
fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
go went gone goes, grow grew grown, hear heard, hide hid hidden, hold held, keep kept,
know knew known, learn learnt, lose lost, make made, meet met, pay paid, ride rode ridden, run ran,
say said, see saw seen, sell sold, send sent, sing sang sung, sleep slept, speak spoke spoken,
spend spent, steal stole stolen, swim swam, take took taken, teach taught, tell told, think thought,
throw threw thrown, tooth teeth, wake woke, wear wore worn, win won, write wrote written
"""
_BASE_FORMS = {
    form: base for base, *forms in map(str.split, _IRREGULAR.split(",")) for form in forms
}

_stemmer = Stemmer("english", 0)
_stemming = threading.Lock()


def terms(text: str) -> list[str]:
    """In order, with repeats. A term holds no space, quote or backslash."""
    found: list[str] = []
    for place, part in enumerate(_by_spacing(text)):
        found += _cluster_terms(part) if place % 2 else _spaced_terms(part)
    return found


def share_of_word(term: str) -> float:
    """How much of one word of a query a term stands for, since some words give several."""
    if term.isascii():
        return 1.0
    if CJK_CHARACTER.match(term):
        return 0.25 if len(term) == 1 else 0.5
    if _UNSPACED_CHARACTER.match(term):
        return 0.25 if _CLUSTER.fullmatch(term) else 0.5
    # The spelling with accents, or with the article, only adds to the plain term beside it.
    return 0.25 if without_accents(term) != term or _ARABIC_ARTICLE.match(term) else 1.0


def words(text: str) -> list[str]:
    """Lower-case words and identifiers as written, and pairs of Chinese characters."""
    found: list[str] = []
    for run, token in _TOKEN.findall(_normalized(text)):
        found += (_pairs(run) or [run]) if run else [token.casefold()]
    return found


def identifiers(text: str) -> list[str]:
    """The terms that stand for whole identifiers and numbers: DEC-0054, C++, user_id, getUser."""
    found = []
    for _, token in _TOKEN.findall(" ".join(_by_spacing(text)[::2])):
        if _IDENTIFIER_MARK.search(token) and (bare := _bare(without_accents(token))):
            found.append((bare.casefold() if _JOINERS.search(bare) else _stem(bare))[:LONGEST_TERM])
    return found


def _bare(token: str) -> str:
    return _CONTRACTION.sub("", token).replace("'", "")


def _normalized(text: str) -> str:
    if text.isascii():
        return text
    return without_vowel_marks(unicodedata.normalize("NFKC", text).replace("’", "'"))


def _by_spacing(text: str) -> list[str]:
    """The text, folded, with each run of Thai, Lao, Burmese or Khmer at an odd place."""
    if text.isascii():
        return [text]
    text = simplified(_normalized(text))
    return _UNSPACED_RUN.split(text) if _UNSPACED_CHARACTER.search(text) else [text]


def _spaced_terms(text: str) -> list[str]:
    found: list[str] = []
    for run, token in _TOKEN.findall(text):
        if run:
            found += run
            found += _pairs(run)
        elif len(token) <= 4 * LONGEST_TERM:
            found += _token_terms(token)
        else:
            found += _token_terms.__wrapped__(token)
    return found


def _cluster_terms(run: str) -> list[str]:
    clusters = _CLUSTER.findall(run.replace("\u200b", "").replace("\u200c", ""))
    # A bare consonant is in nearly every text.
    alone = [cluster for cluster in clusters if len(cluster) > 1 or len(clusters) == 1]
    pairs = [first + second for first, second in pairwise(clusters)]
    return [term[:LONGEST_TERM] for term in alone + pairs]


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]


@lru_cache(maxsize=1 << 13)
def _token_terms(token: str) -> tuple[str, ...]:
    found = _word_terms(without_accents(token))
    if not token.isascii():
        # The word as written is a term too, so that "má" prefers "má" to "ma".
        written = [term for term in _word_terms(token) if term not in found]
        found = found or [_stem(plain) for term in written if (plain := without_accents(term))]
        found += [term for term in written if term not in found and without_accents(term)]
        found += [bare for term in found if (bare := _ARABIC_ARTICLE.sub("", term)) != term]
    return tuple(term[:LONGEST_TERM] for term in found)


def _word_terms(token: str) -> list[str]:
    token = _bare(token)
    parts = [part for part in _JOINERS.split(token) if part]
    found = [_stem(part) for part in parts if _is_searchable(part)]
    for part in parts:
        if len(humps := _CAMEL_HUMP.split(part)) > 1:
            found += [_stem(hump) for hump in humps if _is_searchable(hump)]
    if parts and parts != [token]:
        found.append(token.casefold())
        if "/" in token:  # a file is also asked for by its name alone
            found += [name.casefold() for name in token.split("/") if _JOINERS.search(name)]
    return found


def _is_searchable(word: str) -> bool:
    # In capitals a stop word is a name or a keyword: IT, WHO, NOT.
    return word.casefold() not in STOP_WORDS or (len(word) > 1 and word.isupper())


def _stem(word: str) -> str:
    word = word.casefold()
    with _stemming:
        return str(_stemmer.stemWord(_BASE_FORMS.get(word, word)))
