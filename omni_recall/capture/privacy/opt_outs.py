"""Reads one turn of the user's for a request not to be remembered."""

import re
from dataclasses import dataclass

from omni_recall.capture.privacy import wording
from omni_recall.text.private import blanked, without_code, without_private

_QUOTED = re.compile(r"\"[^\"\n]{1,200}\"|“[^”\n]{1,200}”|「[^」\n]{1,200}」|(?m:^>.*)")
_CLAUSE = re.compile(r"(?:(?! - | but (?!you))[^.,;:!?()\[\]\n—–…，。；：！？（）【】]|\.(?=\w))+")
_AND = re.compile(r" (?:and|so) ")
_REASON = re.compile(r" (?:because|since|as) ")
# Every request has one of these, which spares most clauses the patterns.
_HINT = re.compile(
    r"remember|memor|retain|forget|unlearn|record|sav|stor|log|keep|kept|note|writ|capture|persist"
    r"|hold|priva|confiden|secret|between|any(?:one|body)|soul|pretend|delete|erase|wipe|recall"
    r"|profile|[记存忘密私没传写删]|告诉|别人|任何人|他人|说出去|你知|悄悄|偷偷",
    re.IGNORECASE,
)
_LONGEST_CLAUSE = 240  # of a longer one only the ends are read, which bounds each pattern's time
_NEARBY = 100
_COLONS = (":", "：")
_TELLING_WORD = re.compile(r"[A-Za-z\d']+|[\u4e00-\u9fff]{1,2}")


@dataclass(frozen=True, slots=True)
class OptOut:
    """It always covers its own exchange."""

    previous: bool = False  # the exchange before, too
    next: bool = False
    onward: bool = False  # until the user is back on the record
    everything: bool = False  # all of the conversation so far
    subjects: tuple[str, ...] = ()  # facts that are to be forgotten, as the user worded them


def opt_out(text: str) -> OptOut | None:
    prose = _prose(text)
    requests: list[re.Match[str]] = []
    subjects, told = [], ""
    for clause in _CLAUSE.finditer(prose) if _HINT.search(prose) else ():
        if not _HINT.search(clause[0]):
            continue
        if subject := _subject(clause, prose):
            requests.append(clause)
            subjects.append(subject)
        elif request := _request(clause, prose):
            requests.append(clause)
            told += " ".join(clause[0].split()).replace(_REASON.split(request[0])[0], " ")
    if not requests:
        return OptOut() if without_private(text) != text else None
    return _reach(requests, prose, tuple(subjects), told)


def back_on_record(text: str) -> int | None:
    """Where in the text the user says so."""
    for clause in _CLAUSE.finditer(_prose(text)):
        if _HINT.search(clause[0]) and wording.BACK_ON_RECORD.search(_readings(clause)[0]):
            return clause.start()
    return None


def _prose(text: str) -> str:
    return blanked(_QUOTED, without_code(text)).translate(wording.SIMPLIFIED)


def _readings(clause: re.Match[str]) -> list[str]:
    """The clause, and what follows its last "and"."""
    text = " ".join(clause[0].replace("*", "").split()).lstrip("-• ").removeprefix("but ")
    last = _AND.split(text)[-1]
    return [*dict.fromkeys((text[:_LONGEST_CLAUSE], last[-_LONGEST_CLAUSE:]))]


def _subject(clause: re.Match[str], prose: str) -> str | None:
    reading = _readings(clause)[0]
    for pattern in wording.NAMING_A_FACT:
        if named := pattern.search(reading):
            of_the_work = named["subject"].lower().startswith(("we ", "our ", "my "))
            nearby = prose[clause.end() : clause.end() + _NEARBY]
            if not (of_the_work and wording.REPLACEMENT.search(nearby)):
                return named["subject"]
    return None


def _request(clause: re.Match[str], prose: str) -> re.Match[str] | None:
    before = prose[max(0, clause.start() - _NEARBY) : clause.start()]
    after = prose[clause.end() : clause.end() + _NEARBY]
    for reading in _readings(clause):
        if request := wording.CERTAIN.search(reading):
            return request
        if request := wording.UNLESS_ABOUT_CODE.search(reading):
            is_label = not before.strip("[ ") and after.startswith((":", "]"))
            if reading.lower() not in ("private", "confidential") or is_label:
                # What a colon introduces is the private matter itself, whatever it speaks of.
                context = before + clause[0] + ("" if after.startswith(_COLONS) else after)
                is_vague = wording.VAGUE.search(reading) and not wording.PERSONAL.search(
                    before + reading + after
                )
                return None if is_vague or wording.ABOUT_CODE.search(context) else request
        if request := wording.TAKING_BACK.search(reading):
            return None if wording.REPLACEMENT.search(reading + after) else request
        if request := wording.BARE_FORGET.search(reading):
            return None if _tells(before + after, 1) else request
    return None


def _reach(
    requests: list[re.Match[str]], prose: str, subjects: tuple[str, ...], told: str
) -> OptOut:
    """`told` is what else the requests' own clauses say."""
    asked = " ".join(request[0] for request in requests)
    before, after = prose[: requests[0].start()], prose[requests[-1].end() :]
    has_own_matter = _tells(before + told) or any(
        not wording.ONLY_POINTS.fullmatch(subject) for subject in subjects
    )
    is_alone = not has_own_matter and not _tells(after)
    # "From now on" may be a clause of its own, on either side.
    beside = before[-20:] + asked + ("" if after.startswith(_COLONS) else after[:25])
    onward = bool(wording.ONWARD.search(beside))
    everything = not onward and bool(wording.WHOLE_CONVERSATION.search(asked))
    introduces = is_alone and bool(wording.NEXT.search(asked) or after.strip() in _COLONS)
    if wording.EARLIER.search(asked):
        previous = True
    elif onward or introduces or has_own_matter:
        previous = False
    else:  # with nothing in this turn to point at, it points at the one before
        points_out = bool(wording.THAT.search(asked)) and not after.startswith(_COLONS)
        previous = is_alone or points_out
    return OptOut(previous, introduces, onward or everything, everything, subjects)


def _tells(text: str, fewest_words: int = 2) -> bool:
    return len(_TELLING_WORD.findall(wording.PLEASANTRY.sub(" ", text[:2000]))) >= fewest_words
