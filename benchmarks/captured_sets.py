"""Stores of captured exchanges to fit on: chats about people's lives, and coding work."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

from benchmarks import corpora
from benchmarks.corpora import Corpus, Memory, Question
from benchmarks.hooks import public_sets
from benchmarks.hooks.coding_set import Exchange
from benchmarks.hooks.conversation_set import Work, as_exchanges, works
from omni_recall.capture.transcripts import Turn
from omni_recall.capture.trimming import replys_words, users_words
from omni_recall.exchanges import ASSISTANT, USER, turn_ids
from omni_recall.records import Kind, digest

_TIME = "2026-01-01T00:00:00Z"
_CODE_MARK = re.compile(r"[`_/]|\(\)|--|(?<=[a-z])\.(?=[a-z])")
_BRIEF = 300  # characters
_CROWD, _EXCHANGES_A_CONVERSATION = 3000, 15


def captured_sets(folder: Path, projects: Sequence[Corpus]) -> Iterator[Corpus]:
    """Each store comes twice: with questions, and with prompts. `projects` lends stray prompts."""
    strays = [prompt._replace(evidence=[]) for project in projects for prompt in project.questions]
    chats = [_chats(history) for history in public_sets.longmemeval(folder, "tuning")]
    yield from (replace(corpus, questions=corpus.questions + strays[::4]) for corpus in chats)
    for corpus in (*chats, *map(_brief, chats)):
        yield _prompted(replace(corpus, questions=corpus.questions + strays))
    for number, corpus in enumerate(few for each in chats for few in _few_chats(each)):
        yield corpus
        yield _prompted(replace(corpus, questions=corpus.questions + strays[number % 8 :: 8]))
    every = [_work(work) for work in works("tuning")]
    crowd = _crowd()
    off_topic = [Question(text, [], "") for text in public_sets.off_topic("tuning")]
    for number, work in enumerate(every):
        others = [turn for other in every if other is not work for turn in other.memories]
        stores = [
            work,
            _wordy(work, crowd[1 + 2 * number :: 8]),
            *_single_conversations(work, "one conversation"),
            *_single_conversations(_plain(work), "one plain conversation"),
            replace(work, group="work among other work", memories=others + work.memories),
            replace(
                work, group="work among chats", memories=chats[number % 2].memories + work.memories
            ),
            replace(work, group="work among 3,000", memories=crowd + work.memories),
        ]
        for corpus in stores:
            yield replace(corpus, questions=[each for each in corpus.questions if each.evidence])
            yield _prompted(replace(corpus, questions=corpus.questions + off_topic[number::4]))


def _prompted(corpus: Corpus) -> Corpus:
    return replace(corpus, group=f"{corpus.group}, as prompts", prompts=True)


def _chats(history: public_sets.History) -> Corpus:
    conversations, exchange_of = as_exchanges(history.memories)
    turns = [turn for time, talk in conversations for turn in _turns(history.name, talk, time)]
    questions = [
        Question(text, [*{_id(history.name, exchange_of[id]) for id in evidence}], kind)
        for text, evidence, kind, *_ in history.requests
    ]
    return Corpus("chats", history.name, turns, questions, Kind.CAPTURED, asked_at=history.asked_at)


def _brief(chats: Corpus) -> Corpus:
    """With short replies, and no questions that the rest of them may have answered."""
    turns = [
        turn._replace(content=turn.content[:_BRIEF]) if turn.content.startswith(ASSISTANT) else turn
        for turn in chats.memories
    ]
    questions = [each for each in chats.questions if each.kind != "single-session-assistant"]
    return replace(chats, group="brief chats", memories=turns, questions=questions)


def _few_chats(chats: Corpus) -> Iterator[Corpus]:
    """Small stores: the conversations that three questions need."""
    for start in range(0, len(chats.questions), 3):
        questions = chats.questions[start : start + 3]
        wanted = {id for question in questions for id in question.evidence}
        sources = {turn.source for turn in chats.memories if turn.id in wanted}
        turns = [turn for turn in chats.memories if turn.source in sources]
        yield replace(chats, group="few chats", memories=turns, questions=questions)


def _plain(work: Corpus) -> Corpus:
    """Work that shows no sign of code, as writing or planning would."""
    turns = [turn._replace(content=_CODE_MARK.sub(" ", turn.content)) for turn in work.memories]
    return replace(work, memories=turns)


def _work(work: Work) -> Corpus:
    turns = [turn for talk in work.conversations for turn in _turns(work.name, talk, _TIME)]
    # Whatever finds an old value brings the new one.
    questions = [
        Question(each.text, [_id(work.name, id) for id in (*each.evidence, *each.outdated)], "")
        for each in work.prompts
    ]
    return Corpus("work", work.name, turns, questions, Kind.CAPTURED)


def _wordy(work: Corpus, padding: list[Memory]) -> Corpus:
    """Real agents say more than these do, and length must not stand in for subject."""
    asides = (turn.content.removeprefix(ASSISTANT) for turn in padding)
    turns = [
        turn._replace(content="\n\n".join([turn.content, *islice(asides, number % 7)]))
        if turn.content.startswith(ASSISTANT)
        else turn
        for number, turn in enumerate(work.memories)
    ]
    return replace(work, group="wordy work", memories=turns)


def _single_conversations(work: Corpus, group: str) -> Iterator[Corpus]:
    """What the others settled is unrelated here."""
    for source in dict.fromkeys(turn.source for turn in work.memories):
        turns = [turn for turn in work.memories if turn.source == source]
        held = {turn.id for turn in turns}
        questions = [
            question._replace(evidence=[id for id in question.evidence if id in held])
            for question in work.questions
        ]
        yield replace(work, group=group, memories=turns, questions=questions)


def _crowd() -> list[Memory]:
    """Sentences about code, one for a prompt and three for its reply."""
    sentences = [row.content for row in corpora.filler(40_000)[:: 40_000 // (4 * _CROWD)]]
    exchanges = [
        Exchange(sentences[start], " ".join(sentences[start + 1 : start + 4]))
        for start in range(0, 4 * _CROWD, 4)
    ]
    return [
        turn
        for start in range(0, _CROWD, _EXCHANGES_A_CONVERSATION)
        for talk in [exchanges[start : start + _EXCHANGES_A_CONVERSATION]]
        for turn in _turns("crowd", dict(zip(map(str, count(start)), talk, strict=False)), _TIME)
    ]


def _turns(name: str, conversation: dict[str, Exchange], time: str) -> Iterable[Memory]:
    source = _id(name, next(iter(conversation)))
    for label, (said, reply) in conversation.items():
        first, second = turn_ids(_id(name, label))
        if said:
            yield Memory(first, USER + users_words(Turn("user", said, None, "", "")), source, time)
        if reply:
            yield Memory(second, ASSISTANT + replys_words(reply), source, time)


def _id(name: str, label: str) -> str:
    return turn_ids(digest(f"{name} {label}")[:16])[0]
