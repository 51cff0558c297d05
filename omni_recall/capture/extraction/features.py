"""What the classifier sees of a sentence, besides its vector: its words and its grammar."""

import math
import re

from omni_recall.capture.extraction.prose import QUOTED
from omni_recall.text.dates.vocabulary import (
    CHINESE_NUMERALS,
    CHINESE_WEEKDAY,
    DAYS_AHEAD,
    MONTH,
    SHORT_MONTH,
    WEEKDAY,
)
from omni_recall.text.patterns import any_of

Features = dict[str, float]

_TOKEN = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+(?:[./][^\W\u4e00-\u9fff]+)*|[,:，：=(]")
_USUAL_LENGTH, _HEADING_LENGTH = 12, 6  # tokens
_OPENS = r"(?:^|[,;:，；] ?)(?:so |and |but )?(?:please |pls |请)?"
PROJECT = r"(?:project|(?:mono)?repo|repository|codebase|app|application|stack|(?:web)?site)"
_DAY = "|".join(day for day, ahead in DAYS_AHEAD.items() if ahead > 0)
_MONTH = f"(?:{MONTH}|{SHORT_MONTH})"
DATE = (
    rf"(?:{WEEKDAY}|\b{_MONTH} \d|\d {_MONTH}\b|\d{{4}}-\d\d-\d\d"
    rf"|the \d+(?:st|nd|rd|th)|next (?:week|month|{WEEKDAY})|end of the|{_DAY}"
    rf"|{CHINESE_WEEKDAY}|下个?[周月]|月底|\d ?[号日]|月[{CHINESE_NUMERALS}]+[号日])"
)
# People ask for their language in that language.
_LANGUAGE = (
    r"espa[nñ]ol|portugu[eê]s|fran[cç]ais|deutsch|italiano|polsku|türkçe|indonesia|tiếng việt"
    r"|русск|українськ|中文|日本語|日本语|한국어|한글|ภาษาไทย|العربية"
)
_SPEAK = (
    r"r[eé]s?pond|rispond|h[aá]bla|contest|\bfal[ae]|parl|antwort|sprich|odpowiad|cevap|konuş"
    r"|jawab|trả lời|отвеча|говор|відповіда|回答|回复|交流|说|答え|[話话]し"
    r"|대답|답변|말해|ตอบ|คุย|أجب"
)

# Each pattern pools words that the training sentences are too few to teach one by one, and none
# decides alone. They are matched in lower case, without apostrophes.
# The forms that a note usually takes.
_FORMS = {
    "<state>": any_of(
        r"\b(?:im|i am|were|we are) (?:an?|on|using|based|from|allergic) (?!the |bit |little )",
        r"\b(?:im|i am) veg|^(?:i have|ive got) \w+ (?:kids|children)",
        r"\b(?:i|we|my \w+) (?:only |dont )?(?:use|live|work|speak|own|host|deploy|eat|drink)s?\b",
        r"我们?.{0,3}(?:住在|用的是|是一?[名个位])|过敏",
        r"^我(?:不能?[吃喝]|在.{2,10}(?:工作|上班)|是.{1,8}[师员生]|们用)",
    ),
    "<project>": any_of(
        rf"^this is (?:an?|my|our) (?:(?!in |of |for )\S+ ){{1,5}}{PROJECT}",
        rf"^(?:this|the|my|our) {PROJECT} \w",
        rf"^(?:i have|we have|(?:im|i am|were|we are) (?:building|working on)) an? .*{PROJECT}",
        r"(?<!^)\b(?:in|for) (?:this|our) (?:project|repo|repository|codebase)\b",
        r"^(?:in|for) (?:this|our) (?:project|repo|repository|codebase),? (?:we|i|all|use)\b",
        r"\b(?:runs|lives|listens|(?:is|are) (?:hosted|deployed|built|written|kept|stored)) "
        r"(?:on|in|at|with)\b",
        r"(?:这个|本|我们的?|这是.{0,20})(?:项目|专案|仓库|团队|公司)|(?:部署|放|(?<!不)存)在",
    ),
    "<value>": any_of(r"^(?:(?:\w+ ){1,5}is (?:now |at |on )?|its (?=\S+$)|.{0,12}是 ?)\S*\d"),
    "<standing>": any_of(
        rf"{_OPENS}(?:you (?:should |must )?|i |we )?(?:always|never|do ?no?t ever) (?!mind)\w",
        rf"{_OPENS}(?:can you )?(?:stop|quit) \w+ing\b",
        r"\b(?:from now on|going forward(?! to| and)|in (?:the )?future|as a rule)",
        r"\b(?:(?:whenever|every time) you|call me|ask me before)\b",
        r"\byour (?:answers|replies|responses)\b",
        r"\b(?:do ?no?t|no)\b.* (?:commits|commit messages|prs|pull requests)\b",
        rf"{_OPENS}(?:(?:answer|reply|respond|speak|talk)(?: to me| only)* in \w+|用.{{1,3}}文回)",
        rf"{_OPENS}你?(?:以后|今后|往后|从现在|永远|始终|每次|(?:别|不要)再)",
        r"一律|统一(?!一?下)|禁止|叫我",
    ),
    "<language>": any_of(rf"^(?=.*(?:{_SPEAK})).*(?:{_LANGUAGE})"),
    "<liking>": any_of(
        r"\b(?:i|we)(?: \w+ly| much| dont)? (?:prefer|like|love|enjoy|hate|dislike|avoid)\b",
        r"\b(?:aversion|preference for|id rather (?!not)|cant stand|fan of)\b",
        r"\bfavou?rite (?:\w+ ){0,3}(?:is|are)\b|\b(?:is|are|been) my favou?rite",
        r"我.{0,3}(?:喜欢|讨厌|偏好|习惯)",
    ),
    "<decided>": any_of(
        r"\b(?:decided|agreed|settled|chose|opted|(?:go|going|went|stick|sticking) with)\b",
        r"^(?:final )?decision\b|^\w+ it is\b|^(?:lets|well|we will) use\b",
        r"\bwe(?:ve| have) (?:switched|moved) to |决定(?!不了)|敲定|定了|选了|.就用.*吧",
    ),
    "<owed>": any_of(
        r"\b(?:remind (?:me|us)(?! what| how| wh)|forget|follow up|todo|due|deadline|expires)\b",
        r"待办|提醒我|别忘|记得|截止|到期",
        rf"(?:\b(?:need to|have|got to|gotta|must|promised)\b|得|答应).*{DATE}",
        rf"{DATE}.{{0,6}}(?:要|得|有个)",
    ),
    "<corrects>": any_of(
        r"^correction\b|\b(?:is|are|its)\b.*, not \w|更正|[说搞记]错了.|是.*，不是"
    ),
}
_GRAMMAR = _FORMS | {
    "<speaker>": any_of(rf"{_OPENS}(?:(?:i|im|ive|we|weve|my|our)\b|were \w|我|咱们)"),
    "<date>": any_of(DATE),
    "<unsure>": any_of(
        r"^(?:if (?!you|i )|suppose|for example)",
        r"\b(?:maybe|perhaps|might|not sure|(?<!you )think\w*|whether)\b",
        r"\b(?:havent|not) (?:yet )?decided|如果|假如|可能|也许|好像|觉得|没有?决定|定不了",
    ),
    "<passing>": any_of(
        r"\b(?:im|i am|were|ive|i have)(?: also| just| been| really)* (?!using|building)\w+ing\b",
        r"\b(?:ill|i will|interested|intrigued|curious|excited|glad|heard|idea|sounds?|seems?)\b",
        r"打算|准备|考虑|听说",
    ),
    "<past>": any_of(
        r"\b(?:recently|lately|yesterday|ago|last \w+|was|got|went|had|bought)\b|最近|昨天|上周"
    ),
    "<temporary>": any_of(
        r"\b(?:yet|(?:for|right) now|this (?:time|once)|the moment|today|tonight|temporarily)\b",
        rf"^(?:until|while)\b|\b(?:for|in|on|of) this (?!{PROJECT}|machine|laptop|pc|server)\w",
        r"^先|先[不别]|暂时|这次|今天",
    ),
    "<now>": any_of(r"\b(?:just|still|again|here|below|above|first|then)\b|先|刚|还是|这里"),
    "<fault>": any_of(
        r"\b(?:fail\w*|broken?|crash\w*|errors?|bugs?|wrong|missing|issue|problem|not \w+ing)\b",
        r"\b(?:does?nt work|too (?:much|many))\b|不行|不了|报错|错误|失败|崩溃|问题",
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
    said = plain(sentence).lower()
    tokens = [_generalised(token) for token in _TOKEN.findall(said)]
    marked = ["^", *tokens, "$"]
    runs = {
        " ".join(marked[start : start + size])
        for size in (1, 2, 3)
        for start in range(len(marked) - size + 1)
    }
    return {
        **dict.fromkeys(sorted(runs - {"^", "$"}), 1 / math.sqrt(length(sentence))),
        **{name: 1.0 for name, pattern in _GRAMMAR.items() if pattern.search(said)},
        "<bias>": 1.0,
    }


def heading_features(heading: str) -> Features:
    """What follows "Git rules:" lasts more often than what follows "Requirements:"."""
    words = _TOKEN.findall(heading.lower())[-_HEADING_LENGTH:]
    return {f"under:{word}": 1.0 for word in words if word.isalpha()}


def length(sentence: str) -> float:
    """As a multiple of a note's usual length, and at least 1."""
    return max(1, len(_TOKEN.findall(plain(sentence))) / _USUAL_LENGTH)


def plain(sentence: str) -> str:
    """What the patterns are matched against. A quotation stands as one name."""
    return QUOTED.sub("q.q", sentence).replace("'", "")


def has_usual_form(seen: Features) -> bool:
    return "<speaker>" in seen or not _FORMS.keys().isdisjoint(seen)


def _generalised(token: str) -> str:
    if token.replace(".", "").isdigit():
        return "0"
    return "a.b" if re.search("[./_]", token) else token
