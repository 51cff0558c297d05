"""What the classifier sees of a sentence, besides its vector: its words and its grammar."""

import math
import re

from omni_recall.capture.extraction.prose import QUOTED
from omni_recall.text.dates.vocabulary import CHINESE_WEEKDAY, DAYS_AHEAD, MONTH, WEEKDAY
from omni_recall.text.patterns import any_of

Features = dict[str, float]

_TOKEN = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+(?:[./][^\W\u4e00-\u9fff]+)*|[,:，：=(]")
_USUAL_LENGTH = 12  # tokens
_OPENS = r"(?:^|[,;:，；] ?)(?:so |and |but )?(?:please |pls |请)?"
_PROJECT = r"(?:project|(?:mono)?repo|repository|codebase|app|application|stack|(?:web)?site)"
_DAY = "|".join(day for day, ahead in DAYS_AHEAD.items() if ahead > 0)
_DATE = (
    rf"(?:{WEEKDAY}|{MONTH} \d|\d {MONTH}|next (?:week|month)|end of the|the \d+(?:st|nd|rd|th)"
    rf"|{_DAY}|{CHINESE_WEEKDAY}|下个?[周月]|月底|\d ?[号日])"
)

# Each pattern pools words that the training sentences are too few to teach one by one, and none
# decides alone. They are matched in lower case, without apostrophes.
# The forms that a note usually takes.
_FORMS = {
    "<state>": any_of(
        r"\b(?:im|i am|were|we are) (?:an?|on|using|based|from|allergic) (?!the |bit |little )",
        r"\b(?:i|we|my \w+) (?:only |dont )?(?:use|live|work|speak|own|host|deploy|eat|drink)s?\b",
        r"我们?.{0,3}(?:住在|用的是|是一?[名个位])|过敏",
    ),
    "<project>": any_of(
        rf"^this is (?:an?|my|our) .*{_PROJECT}|^(?:this|the|my|our) {_PROJECT} \w",
        rf"^(?:i have|we have|(?:im|i am|were|we are) (?:building|working on)) an? .*{_PROJECT}",
        r"\b(?:in|for) (?:this|our) (?:project|repo|repository|codebase)\b",
        r"\b(?:runs|lives|listens|(?:is|are) (?:hosted|deployed|built|written|kept|stored)) "
        r"(?:on|in|at|with)\b",
        r"(?:这个|本|我们的?|这是.{0,20})(?:项目|专案|仓库|团队|公司)|(?:部署|放|存)在",
    ),
    "<value>": any_of(r"^(?:(?:\w+ ){1,5}is (?:now |at |on )?|its (?=\S+$)|.{0,12}是 ?)\S*\d"),
    "<standing>": any_of(
        rf"{_OPENS}(?:you (?:should |must )?|i |we )?(?:always|never|do ?no?t ever) (?!mind)\w",
        rf"{_OPENS}(?:can you )?(?:stop|quit) \w+ing\b",
        r"\b(?:from now on|going forward|in (?:the )?future|as a rule|(?:whenever|every time) you)",
        r"\b(?:call me|ask me before|your (?:answers|replies|responses))\b",
        r"\b(?:do ?no?t|no)\b.* (?:commits|commit messages|prs|pull requests)\b",
        rf"{_OPENS}(?:(?:answer|reply|respond|speak|talk)(?: to me| only)* in \w+|用.{{1,3}}文回)",
        rf"{_OPENS}你?(?:以后|今后|往后|从现在|永远|始终|每次|(?:别|不要)再)|一律|统一|禁止|叫我",
    ),
    "<liking>": any_of(
        r"\b(?:i|we)(?: \w+ly| much| dont)? (?:prefer|like|love|enjoy|hate|dislike|avoid)\b",
        r"\b(?:favou?rite|id rather (?!not)|cant stand|fan of)\b|我.{0,3}(?:喜欢|讨厌|偏好|习惯)",
    ),
    "<decided>": any_of(
        r"\b(?:decided|agreed|settled|chose|opted|(?:go|going|went|stick|sticking) with)\b",
        r"^(?:final )?decision\b|^\w+ it is\b|^(?:lets|well) use\b|决定|敲定|定了|选了",
    ),
    "<owed>": any_of(
        r"\b(?:remind (?:me|us)|forget|follow up|todo|due|deadline|expires)\b",
        r"待办|提醒我|别忘|记得|截止|到期",
        rf"(?:\b(?:need to|have|got to|gotta|must|promised)\b|得|答应).*{_DATE}",
        rf"{_DATE}.{{0,6}}(?:要|得|有个)",
    ),
    "<corrects>": any_of(
        r"^correction\b|\b(?:is|are|its)\b.*, not \w|更正|[说搞记]错了.|是.*，不是"
    ),
}
_GRAMMAR = _FORMS | {
    "<speaker>": any_of(rf"{_OPENS}(?:(?:i|im|ive|we|weve|my|our)\b|were \w|我|咱们)"),
    "<date>": any_of(_DATE),
    "<unsure>": any_of(
        r"^(?:if|suppose|for example)\b|\b(?:maybe|perhaps|might|not sure|think\w*|whether)\b",
        r"\b(?:havent|not) (?:yet )?decided|如果|假如|可能|也许|好像|觉得|没有?决定",
    ),
    "<passing>": any_of(
        r"\b(?:im|i am|were|ive|i have)(?: also| just| been| really)* (?!using|building)\w+ing\b",
        r"\b(?:ill|i will|interested|curious|excited|glad|heard|idea|sounds?|seems?)\b",
        r"打算|准备|考虑|听说",
    ),
    "<past>": any_of(
        r"\b(?:recently|lately|yesterday|ago|last \w+|was|got|went|had|bought)\b|最近|昨天|上周"
    ),
    "<now>": any_of(
        r"\b(?:yet|for now|right now|this time|just|still|again|here|below|above|first|then)\b",
        r"先|暂时|这次|刚|还是|这里",
    ),
    "<fault>": any_of(
        r"\b(?:fail\w*|broken?|crash\w*|errors?|bugs?|wrong|missing|issue|problem|not \w+ing)\b",
        r"不行|报错|错误|失败|崩溃|问题",
    ),
    "<wish>": any_of(
        r"\b(?:should|must|needs? to|want|would like|id like|make sure|ensure)\b|需要|必须|我[想要]"
    ),
    "<pointing>": any_of(
        r"\b(?:it(?! when| is$)|that|these|those|this (?!is|project|repo))\b|这[样些段]|那"
    ),
}


def features(sentence: str) -> Features:
    """Takes simplified characters. Runs of up to three words stand for themselves."""
    plain = QUOTED.sub("q.q", sentence).lower().replace("'", "")
    tokens = [_generalised(token) for token in _TOKEN.findall(plain)]
    marked = ["^", *tokens, "$"]
    runs = {
        " ".join(marked[start : start + size])
        for size in (1, 2, 3)
        for start in range(len(marked) - size + 1)
    }
    length = max(1, len(tokens) / _USUAL_LENGTH)
    return {
        **dict.fromkeys(sorted(runs - {"^", "$"}), 1 / math.sqrt(length)),
        **{name: 1.0 for name, pattern in _GRAMMAR.items() if pattern.search(plain)},
        "<words>": math.log(length),
        "<bias>": 1.0,
    }


def has_usual_form(seen: Features) -> bool:
    return not _FORMS.keys().isdisjoint(seen)


def stands_alone(seen: Features) -> bool:
    """Whether a clause has one of the forms that mean the same without their sentence."""
    return not {"<state>", "<project>", "<standing>", "<liking>", "<decided>"}.isdisjoint(seen)


def _generalised(token: str) -> str:
    if token.replace(".", "").isdigit():
        return "0"
    return "a.b" if re.search("[./_]", token) else token
