"""Wordings that make a sentence a note whatever its subject, so that no weight can outvote them.

They are narrow on purpose: a sentence that fits none is still judged by the weights.
"""

from re import Pattern

from omni_recall.capture.extraction.claims import SHORT_TURN, Claim
from omni_recall.capture.extraction.features import DATE, PROJECT, plain
from omni_recall.capture.extraction.findings import Category
from omni_recall.text.patterns import any_of

_TYPED_TURN = 25  # sentences; a longer turn is mostly a pasted or generated one
_HAVE = r"(?:ve| have| has)?(?: \w+ly| all| both| now)?"
_ADOPT = r"(?:on|against|(?:not )?to (?:use|go with|switch|move|keep|drop|adopt|stay|stick))"
_NAMED = r"(?!(?:an?|the|it|them|you|your|every|each|not|option|\d+)\b)"  # a name comes next
_PROPER = r"(?-i:[A-Z])"
_OURS = r"(?:(?:our|the (?:prod|production|staging))(?: [\w./-]+){1,6}?|prod|production|staging)"
_IS_AT = r"(?:runs? on|lives? (?:in|at|on)|is (?:hosted|written|built|deployed) \w+)"
_ENDS = r"(?:[.!,]|$| and\b)"

_DATED_TASK = any_of(
    rf"^(?:please )?remind (?:me|us) (?=.*\b(?:to|about|that)\b).*(?:{DATE}|tonight)",
    rf"^(?:dont let me forget|todo|i promised|(?:i|we) (?:have|need) to .* by)\b.*{DATE}",
    rf"^(?:the|my|our) (?:.* )?(?:(?:is|are) due|deadline(?: .*)? is|expires (?:on|in))"
    rf"(?: on| by| the)* {DATE}",
    rf"^(?:请|记得)?提醒我.*(?:{DATE}|今晚)|^{DATE}.{{0,6}}提醒我|^待办.*{DATE}",
    rf"{DATE}.{{0,6}}(?:到期|截止)[。！]?$",
)
_DECISION = any_of(
    rf"^(?:we|(?:the|our|my) team){_HAVE} (?:decided|agreed (?:to|on|that)|settled on|opted)\b",
    rf"^we{_HAVE} (?:chose|chosen|went with|standardi[sz]ed on) (?:{_NAMED}|.* (?:for|over) )",
    rf"^i{_HAVE} decided {_ADOPT}\b|^(?:were|we are) (?:going|sticking) with ",
    rf"^lets go with {_NAMED}\S+ for |^(?:(?:final |our )?decision|decided):",
    r"^(?:我们?|咱们|团队|大家|最终|最后)(?:已经?|最终|最后|一致)?(?:决定|敲定)(?![权因性的])",
)
_LASTING_RULE = any_of(
    r"^(?:please )?(?:from now on|going forward,|going forward (?:please|use|we|always|never))",
    r"^in (?:the )?future,? (?:please|always|never|dont|do not)\b",
    r"^(?:please )?(?:always|never|only|use|dont|do not|stop)\b.* from now on\b",
    r"^(?:always|never) .* (?:in|for) (?:this|our) (?:project|repo|repository|codebase)\b",
    r"^never (?:\w+ )?(?:commit|push|merge) .*\b(?:main|master)\b",
    r"^请?你?(?:以后|今后|往后)，?(?!再|的|可能|也许|会|有)|^从(?:现在|今天?)(?:起|开始|以后)",
)
_PREFERENCE = any_of(
    r"^(?:i|we) (?:\w+ly |always |much )?prefer (?!(?:the|it\W*$|your|option)\b)",
    r"^my favou?rite (?:\w+ ){1,3}(?:is|are) ",
    r"^we (?:always|never) use (?!the )",
    r"^我(?:个人|一直|一向|比较)?(?:偏好|习惯|喜欢用|最喜欢的)(?![你第了])",
)
_BARE_ORDER = any_of(
    r"^(?:please )?(?:(?:always|never|do ?no?t ever) use|stop using) (?!the )",
    r"^(?:dont|do not) .* unless i (?:\w+ly )?(?:ask|say|tell)\b",
    r"^请?(?:永远(?:不要|别)|(?:不要|别)再)用|^[^，]{0,12}一律用",
)
_IDENTITY = any_of(
    rf"^my name is {_NAMED}\w+(?: \w+)?{_ENDS}|^i (?:live in|work (?:at|as)) ",
    r"^(?:im|i am) (?:allergic to|based in) ",
    rf"^this is an? (?:\S+ )?{_PROPER}\S* (?:\S+ ){{0,2}}{PROJECT}\b",
    r"^(?:(?:our|my|the) (?:tech )?|tech(?:nology)? )stack(?: is|:) \S+ \S",
    r"^(?:我们的)?技术栈[是：:]|^我(?:住在|对.{1,12}过敏|叫[^你他她的]{2,4}(?:[。，]|$))",
    r"^这是一?个 ?[a-z].{1,24}(?:项目|专案)(?:[。，]|$)",
)
_SETUP = any_of(
    rf"^(?:im|i am|were|we are) (?:on|using) {_PROPER}\S+(?: \S+){{0,2}}[.!]?$",
    rf"^we (?:only )?use {_NAMED}(?:\S+ ){{1,3}}(?:for|as|not|instead)\b",
    rf"^{_OURS} (?:{_IS_AT} |(?:is|listens) on port \d)",
    rf"^(?:this|our|my) {PROJECT} (?:(?:uses|targets) (?!the )|{_IS_AT} )",
    r"^(?:我们的?|这个|本)(?:项目|专案|团队|公司)(?:用的是|使用|用|基于)(?!了?哪)",
    r"^我们的.{1,16}(?:部署|运行|跑|托管)在",
)
# Each with the most sentences that its turn may have: among the steps of a task, "never do that"
# is one more step.
_WORDINGS: tuple[tuple[Category, int, Pattern[str]], ...] = (
    ("task", _TYPED_TURN, _DATED_TASK),
    ("decision", _TYPED_TURN, _DECISION),
    ("preference", _TYPED_TURN, _LASTING_RULE),
    ("preference", SHORT_TURN, _PREFERENCE),
    ("preference", 1, _BARE_ORDER),
    ("fact", _TYPED_TURN, _IDENTITY),
    ("fact", SHORT_TURN, _SETUP),
)
# These hand a sentence back to the weights: it guesses, holds for now, points at the work in hand,
# or complains. None of them names a subject.
_IN_DOUBT = any_of(
    r"\b(?:maybe|perhaps|might|not sure|whether)\b|可能|也许",
    r"\b(?:yet|for now|right now|today)\b|暂时",
    rf"\b(?:here|these|this (?!is |{PROJECT}|week|month|year))|这(?!是|个(?:项目|专案))",
    r"\b(?:but|still|wrong|too (?:much|many)|(?<!you )(?<!we )should)\b|但是|不了",
    r"\b(?:with your|that[,.]|that$)",
)
# So do these: the words may be somebody else's, or part of what is to be made.
_DOUBTFUL_SETTINGS = ("<reported>", "<document>", "<commission>")


def explicit_category(claim: Claim) -> Category | None:
    said = plain(claim.core)
    fitting = (
        category
        for category, most, wording in _WORDINGS
        if claim.turn_length <= most and wording.search(said)
    )
    in_doubt = any(claim.setting.get(name) for name in _DOUBTFUL_SETTINGS)
    return None if in_doubt or _IN_DOUBT.search(said) else next(fitting, None)
