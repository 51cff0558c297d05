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
_DAY = "|".join(day for day, ahead in DAYS_AHEAD.items() if ahead > 0)

# Each pools words that the training sentences are too few to teach one by one. None decides alone.
# They are matched in lower case, without apostrophes.
_GRAMMAR = {
    "<speaker>": any_of(rf"{_OPENS}(?:(?:i|im|ive|we|were|weve|my|our)\b|我|咱们)"),
    "<state>": any_of(
        r"\b(?:im|i am|were|we are) (?:an?|on|using|based|from|allergic) (?!the |bit |little )",
        r"\b(?:i|we|my \w+) (?:only |dont )?(?:use|live|work|speak|own|host|deploy|eat|drink)s?\b",
        r"我们?.{0,3}(?:住在|用的是|是一?[名个位]|过敏)|过敏",
    ),
    "<project>": any_of(
        r"^(?:this is an? .*|(?:this|the|my|our) )(?:project|repo|repository|codebase|app|stack)\b",
        r"\b(?:in|for) (?:this|our) (?:project|repo|repository|codebase)\b|^our\b",
        r"\b(?:runs?|hosted|deployed|listens?|built|written) (?:on|in|with)\b",
        r"(?:这个|本|我们的?)(?:项目|专案|仓库|团队|公司)|部署在",
    ),
    "<standing>": any_of(
        rf"{_OPENS}(?:you (?:should |must )?|i |we )?(?:always|never|dont ever|do not ever)\b",
        rf"{_OPENS}(?:can you )?(?:stop|quit) \w+ing\b",
        r"\b(?:from now on|going forward|in (?:the )?future|as a rule)\b",
        rf"{_OPENS}你?(?:以后|今后|往后|从现在|永远|始终|(?:别|不要)再)|一律",
    ),
    "<liking>": any_of(
        r"\b(?:i|we)(?: \w+ly| much| dont)? (?:prefer|like|love|enjoy|hate|dislike|avoid)\b",
        r"\b(?:favou?rite|id rather|cant stand|fan of)\b|我.{0,3}(?:喜欢|讨厌|偏好|习惯)",
    ),
    "<decided>": any_of(
        r"\b(?:decided|decision|agreed|settled|chose|opted|(?:going|went|sticking) with)\b",
        r"决定|敲定|定了|选了",
    ),
    "<date>": any_of(
        rf"\b(?:{WEEKDAY}|{MONTH} \d|\d+ {MONTH}|next (?:week|month)|the \d+(?:st|nd|rd|th))",
        rf"{_DAY}|{CHINESE_WEEKDAY}|下个?[周月]|月底|\d ?[号日]",
    ),
    "<owed>": any_of(r"\b(?:remind (?:me|us) to|due|deadline|expires)\b|提醒我|截止|到期"),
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
        r"\b(?:fail\w*|broken?|crash\w*|errors?|bugs?|wrong|missing|issue|problem|not working)\b",
        r"报错|错误|失败|崩溃|问题",
    ),
    "<wish>": any_of(
        r"\b(?:should|must|needs? to|want|would like|id like|make sure|ensure)\b|需要|必须|我[想要]"
    ),
    "<pointing>": any_of(r"\b(?:it|that|these|those|this (?!is|project|repo))\b|这[样些段]|那"),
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


def _generalised(token: str) -> str:
    if token.replace(".", "").isdigit():
        return "0"
    return "a.b" if re.search("[./_]", token) else token
