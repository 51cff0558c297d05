"""The few set phrases that give a turn its structure. The classifier judges what it says."""

import re
from dataclasses import dataclass

from omni_recall.text.patterns import any_of

Pattern = re.Pattern[str]

# Narrower than `CJK_CHARACTER`: the cues are Chinese, not Japanese or Korean.
HAN = re.compile(r"[\u4e00-\u9fff]")
_WORD = re.compile(r"[A-Za-z]+")


@dataclass(frozen=True, slots=True)
class Cues:
    """Patterns are matched against simplified characters."""

    # About a whole turn.
    material: Pattern  # what follows is to be translated, edited or acted out, not believed
    one_off: Pattern  # sets a role, a game or the rules of one task
    commission: Pattern  # asks for something to be made; the orders that follow specify it
    report: Pattern  # leads to somebody else's words, or to words that are to be written down
    acceptance: Pattern
    choice: Pattern  # picks an option; its one matched group is the ordinal
    # About a sentence or a clause.
    filler: Pattern  # opening words that carry nothing
    question: Pattern
    request: Pattern
    speaker: Pattern  # opens a clause about the speaker
    emphasis: Pattern  # asks outright to be remembered
    denial: Pattern  # opens a correction
    dangling: Pattern  # points at something said before
    # About the assistant's sentences.
    proposal: Pattern
    diagnosis: Pattern
    # How findings are worded.
    said: str
    accepted: str
    diagnosed: str
    replying: str
    said_on: str


ENGLISH = Cues(
    material=any_of(
        r"^(?:please |can you |could you )?(?:translate|proofread|paraphrase|pretend|role-?play"
        r"|imagine|(?:summari[sz]e|rewrite|rephrase|edit) (?:this|the following)\b.{0,40}[:.]"
        r"|write (?:me )?an? (?:\w+ )?(?:story|poem|song|dialogue|essay|joke))"
    ),
    one_off=any_of(
        r"^(?:(?:from )?now(?: on)?,? )?you(?:'re| are| will be)(?: now)? (?:an?|the|my) ",
        r"\b(?:act(?:ing)? as|(?:play|take on|assume) the (?:role|part))\b",
        r"\b(?:let'?s play|in character)\b",
        r"^(?:your )?(?:role|persona)(?::| is)|^your (?:only )?(?:task|job) is\b",
        r"^(?:just |only |rules )?(?:for|in|during) (?:the rest of )?(?:this|the next) "
        r"(?:one|task|game|exercise|session|chat|conversation|review|question|answer)\b",
    ),
    commission=any_of(
        r"^(?:(?:now|please|can you|i (?:want|need)(?: you)? to),? )*"
        r"(?:create|build|write|implement|generate|make(?! sure)|design|add|refactor|rewrite)\b"
    ),
    report=any_of(
        r"(?<!\bi )(?<!\bwe )(?<!\byou )\b(?:says|said|wrote|writes|reported|claims)\b",
        r"\b(?:comment|message|ticket|issue|readme|docs?|example|input|like|from \w+): \w",
    ),
    acceptance=any_of(
        r"^(?!(?:thanks|great)\W*$)(?:(?:yes|yeah|yep|yup|ok|okay|sure|agreed|please|great|perfect"
        r"|good idea|sounds good|makes sense|that works|go ahead|go for it|lgtm|approved|thanks"
        r"|(?:let'?s )?(?:do|go with) (?:it|that))\b\W*){1,5}$"
    ),
    choice=any_of(
        r"^(?:(?:yes|ok|okay|let'?s|go|do|with|take|use|the|option|number)\W+){0,6}"
        r"(\d|[a-d]|first|second|third|fourth)(?: one| option)?(?:,? please)?\W*$"
    ),
    filler=any_of(
        r"^(?:(?:ok|okay|so|well|hmm+|oh|ugh|also|and|but|btw|by the way|anyway|alright|yeah|yes"
        r"|hey|hi|hello)(?:[\s,.!:]+|$))+"
    ),
    question=any_of(
        r"^(?:so |and |but )?(?:what(?:'?s)?|why|how(?! many times)|which(?! is| means)|any \w+\?"
        r"|(?:where|who|when) (?:is|are|do|does|did|should|can)"
        r"|(?:can|could|would|will|should|shall|do|does|did|is|are) "
        r"(?:you|we|i|it|this|that|there)(?! (?:please )?(?:stop|always|never)))\b"
    ),
    request=any_of(r"^(?:so |and |now )?(?:please )?(?:take a look|help me|find me|fix)\b"),
    speaker=any_of(r"^(?:btw |and |but )?(?:i|im|we|my|our)\b"),
    emphasis=any_of(
        r"^(?:please )?(?:remember(?: that\b|(?: this)?:"
        r"|(?=,? (?:i|we|my|our|the(?: \w+){1,3} is)\b))"
        r"|(?:make a )?note (?:to self|for later|(?:this )?down)"
        r"|for (?:the record|future reference))\W*"
    ),
    denial=any_of(
        r"^(?:(?:no|nope|nah|wrong|sorry|wait)[,.!:]|no(?= it)|actually\b"
        r"|(?:that's|that is|you're) (?:wrong|incorrect|not (?:right|true|correct)))\W*"
    ),
    dangling=any_of(
        r"^(?:it(?! is\W*$)(?!'?s an? | is an? )|they|he|she|that(?:'s| is| was)"
        r"|this (?:is(?! an? )|was|one))\b",
        r"^(?:\S+ ){1,5}(?:it|that|this|them|those|(?:that|this|the \w+) one)"
        r"(?:(?<! it) is)?(?:\W*$| (?:again|to|for|by|before|after|tomorrow|later|next|on|in)\b)",
    ),
    proposal=any_of(
        r"\bi(?:'d| would)? (?:suggest|recommend|propose)\b|\bmy (?:suggestion|recommendation)\b",
        r"\b(?:(?:should|shall) (?:we|i)|we (?:could|should)|how about|want me to|like me to)\b",
    ),
    diagnosis=any_of(r"^(?:the )?root cause(?: of .{1,60})?(?: is| was|:)(?! not| still| un).{20}"),
    said="User: {}",
    accepted="User accepted the assistant's proposal: {}",
    diagnosed="Assistant: {}",
    replying="{} (in reply to: {})",
    said_on="{} (said on {})",
)

CHINESE = Cues(
    material=any_of(
        r"^(?:请|帮我|请帮我)?(?:把.{0,12})?(?:翻译|润色|改写|校对|总结|假装|假设"
        r"|[写编讲]一?[个篇首段].{0,6}(?:故事|小说|诗|对话|作文))"
    ),
    one_off=any_of(
        r"^(?:从?现在(?:开始|起)?，?)?你(?:现在)?(?:是|就是|作为)(?:一?[个名位]|我的)",
        r"扮演|充当|来玩|^角色[：:]|^你的任务是|^(?:这次|本次|这个任务|本轮)",
    ),
    commission=any_of(r"^请?(?:帮我|给我)?(?:写|做|创建|实现|生成|设计|添加|加|重构)"),
    report=any_of(r"(?:同事|客户|用户|别人|文档|[他她]们?)里?(?:说|写|反馈)|一[句段]话?[：:]"),
    acceptance=any_of(
        r"^(?:(?:好的?|行|可以|嗯|对|是的|同意|没问题|ok|就这[么样][办做定]?|就按这个来"
        r"|就?按你说的[办做来]|听你的)[吧啊了]?[，。！,.! ]*){1,4}$"
    ),
    choice=any_of(
        r"^(?:好的?，?)?(?:那?就)?[选用按]?(?:方案|第) ?([一二三四\da-d]) ?[个种]?"
        r"(?:方案)?吧?[。！]?$"
    ),
    filler=any_of(r"^(?:(?:好的|好|嗯+|哦|对了|另外|还有|顺便说一下)[，, ]+|那么?(?=[我咱就]))+"),
    question=any_of(
        r"什么|怎么|怎样|如何|为啥|是谁|哪[个些里种儿]|多少(?![遍次])",
        r"是不是|要不要|会不会|能不能|有没有|是否|[吗呢][。！？?]?$",
    ),
    request=any_of(r"^(?:请你?|麻烦你?)?(?:帮我|推荐|你先|你帮)"),
    speaker=any_of(r"^我"),
    emphasis=any_of(
        r"^(?:(?:请你?|你要|帮我)记(?:住|一?下)|记(?:住|一?下)(?=[，：,: 我]))[，：,: ]*"
    ),
    denial=any_of(r"^(?:(?:不对|不是|错了|不)[，。！,.! ]+|其实)"),
    dangling=any_of(
        r"^(?:是|[它他她]|[这那]个?(?:是(?!一?个)|不|要))|(?:[这那]个|它|这样)[吧了]?[。！]?$"
    ),
    proposal=any_of(r"建议|推荐|要不要|不如|是否(?:需要|要)|我们可以|需要我"),
    diagnosis=any_of(r"^(?:问题的)?(?:根本原因|根因)(?:是|在于|：).{10}"),
    said="用户：{}",
    accepted="用户同意了助手的提议：{}",
    diagnosed="助手：{}",
    replying="{}（回应：{}）",
    said_on="{}（说于 {}）",
)


def cues_for(text: str) -> Cues:
    # Chinese prose is full of English terms, and English prose may hold a Chinese name.
    return CHINESE if len(HAN.findall(text)) > len(_WORD.findall(text)) / 2 else ENGLISH
