"""English cues. They are matched against a sentence whose opening filler is gone."""

from omni_recall.capture.extraction.cues import Cues
from omni_recall.text.dates.vocabulary import SHORT_MONTH, WEEKDAY
from omni_recall.text.patterns import any_of

_WE = r"\b(?:we|i)(?:'ve|'re|'m|'ll|'d| have| are| am| will)?"
_ADVERB = r"(?: (?:just|really|also|still|all|finally|already|now|only|mostly|much|strongly))?"
_MONTH = rf"{SHORT_MONTH}[a-z]{{0,6}}"
_LATER = (
    rf"\b(?:tomorrow|tonight|later|eventually|someday|at some point|{WEEKDAY}|{_MONTH} \d"
    r"|(?:next|this) (?:week|weekend|month|year|sprint|quarter|release)|in \w+ (?:days|weeks)"
    r"|end of (?:the )?(?:day|week|month|quarter)|eo[dw]|(?:by|on) the \d+|q[1-4]"
    r"|(?:before|after) (?:the |we )?(?:release|launch|demo|ship|go live|holidays?))"
)
_PEOPLE = (
    r"(?:wife|husband|partner|(?:girl|boy)friend|son|daughter|kids?|children|mom|mum|mother|dad"
    r"|father|parents|sister|brother|manager|boss|team|company|doctor|dog|cat|landlord|colleague)"
)
_COMMAND = (
    r"(?:use|run|write|add|keep|put|ask|make|check|commit|push|answer|reply|respond|include|give"
    r"|show|tell|update|prefer|avoid|call|name|format|test|delete|touch|edit|start|explain|be)"
)
_PRAISE = r"(?! (?:it|this|that|these|those|you|your|what you|the (?:first|second|new))\b)"

_CORRECTION = any_of(
    r"^correction\b|\bi (?:misspoke|was wrong|(?:already )?told you|meant to say)\b",
    r"\byou keep (?:assuming|saying|calling|thinking)\b",
    r"\b(?:we|i)(?:'m|'re| am| are| do)?(?: not|n't) .{2,60} any ?more\b",
    r"\bno longer (?:use|live|work|support|own|run)|\b(?:is|are) now (?:called|named|at|on)\b",
    r"\b(?:is|are|it's|we use)\b [^,]{1,40}, not (?!sure|yet|really|now|that|just|\w+ing\b)\w",
    r"\b(?:is|are) (?:out of date|outdated)\b.{0,60}\b(?:is|are)\b",
    r"\b(?:has|have|was|were) (?:been )?(?:renamed|moved|rescheduled|postponed) to\b",
)
_TASK = any_of(
    r"^(?:to-?do|action items?|reminder|note to self|follow[- ]?up)\b.{0,20}:",
    r"\bremind (?:me|us) (?!what|how|why|where|who|which|of\b)|\b(?:let me|mustn't) forget\b",
    r"\b(?:add|put) .{0,60}(?:to|on) (?:my|the|our) (?:to-?do|backlog)",
    rf"\b(?:needs? to|have to|has to|got to|gotta|must|should|plan to|i'll|we'll)\b.*{_LATER}",
    rf"{_LATER}.*{_WE} (?:need to|have to|should|must)\b",
    rf"{_WE} still (?:need|have) to\b|{_WE} (?:promised|owe)\b",
    rf"\b(?:follow up|come back to|revisit|postpone|defer|leave|park|don't forget)\b.*{_LATER}",
    r"\b(?:is|are) due (?!to\b)|\bdeadline (?:for .{1,40} )?is\b",
    rf"\bi(?: have|'ve got) an? .{{0,30}}(?:appointment|meeting|interview|exam|flight).*{_LATER}",
)
_DECISION = any_of(
    r"\b(?:decided|agreed|opted|settled|standardi[sz]ed) (?:to|on|that|for|against|not|in|we)\b",
    rf"{_WE}{_ADVERB} (?:chose|chosen|picked|went with|ended up|switched|adopted|migrated)\b",
    rf"(?:{_WE}(?: gonna| going to)?|\blet's){_ADVERB} (?:go(?:ing)? with|stick(?:ing)? (?:with|to)"
    r"|switch(?:ing)? (?:to|from)|mov(?:e|ing) (?:off|away)|migrat(?:e|ing)|adopt(?:ing)?"
    r"|drop(?:ping)?|standardi[sz]e|stay(?:ing)? (?:on|with))\b",
    r"\b(?:we'll|we will|we're going to|we're gonna|let's) (?:use|keep|store|ship|host|deploy)\b",
    r"^we(?:'ll| will| won't) (?!see|talk|need|try|look|get)\w+ \w+ \w+|^we(?:'re| are) moving\b",
    r"^(?:go(?:ing)?|stick(?:ing)?) with\b|^\S+(?: \S+)? it is\W*$",
    r"^(?:decision|decided|settled|verdict)\b ?:|\b(?:final (?:call|decision)|made up my mind)\b",
    r"\b(?:the|our) (?:plan|decision) is\b|\b(?:signed off|ruled out)\b",
    r"\bnot (?:doing|going|using)\b.*\bafter all\b",
)
_PREFERENCE = any_of(
    rf"{_WE}{_ADVERB} (?:prefer|rather)\b|\bmy (?:favou?rite|preference|preferred)\b",
    rf"\b(?:i|we){_ADVERB} (?:like|love|enjoy|hate|dislike|don't like|can't stand)\b{_PRAISE}",
    r"\bi (?:hate|like|love|don't like) it when\b|\b(?:not )?a (?:big |huge )?fan of\b",
    r"(?:^|[,;:-] )(?:please |you (?:should|must) )?(?:always|never(?! mind| seen| heard)) \w",
    r"\b(?:from now on|going forward|in (?:the )?future|as a rule|no exceptions)\b|, always\W*$",
    r"\b(?:i|we) (?:always|usually|generally|normally|tend to|never(?! got| said| saw| \w+ed\b))\b",
    r"^in general\b|^by default,? (?:i|use)\b",
    r"\b(?:our|team|house) (?:convention|rule|style|policy)",
    rf"^(?:whenever|every time|any time|when) you\b.*, (?:please )?(?!it\b|the\b)\w+|"
    rf"^(?:whenever|before|when) \w+ing\b.*, {_COMMAND}\b",
    r"^(?:please )?(?:stop|quit|avoid) \w+ing \w|^call me \w|\b(?:ask|check with) me before\b",
    r"^(?:please )?(?:don't|do not) (?:ever|use|add|include|put|write|commit|push|suggest)\b",
    r"^(?:please )?(?:keep|make) (?:your|all) (?:answers|replies|responses|explanations)\b",
    r"^(?:please )?(?:answer|reply|respond) in\b",
    r"^(?:please )?(?:use|no|prefer|only)\b.*\b(?:in (?:this|our) (?:repo|project|codebase|tests)"
    r"|everywhere|for (?:all|every))",
    r"\bi don't want (?:any|you to ever)\b|^(?:every|all) .{1,40} (?:needs?|must|should)\b",
)
_FACT = any_of(
    r"\bi(?:'m| am) (?:an? (?!bit|little|lot)\w+|allergic|vegan|vegetarian|diabetic|pregnant"
    r"|married|colou?r-?blind|lactose|based|from|\d\d\b|on an? |learning|studying|training for)",
    rf"\bi{_ADVERB} (?:live|work (?:at|for|as|in|on|from|remotely)|grew up|was born|speak|study"
    r"|teach|own|drive|take \d\w*|moved to|graduated|joined|maintain|manage|don't (?:eat|drink))\b",
    r"\bi(?:'ve| have) been (?!trying|getting|looking|seeing).{2,50} (?:years|months|since)\b",
    r"\bi(?: have|'ve got) (?:\w+ ){0,2}(?:kids?|children|sons?|daughters?|dogs?|cats?|asthma"
    r"|diabetes|adhd|allergy|years of)\b|\bnew job\b|\b(?:first|native) language\b",
    rf"\b(?:my|our) {_PEOPLE}(?:'s \w+)? (?:is|are|has|have|\w+s)\b",
    r"\bmy (?:name|birthday|time ?zone|address|email|budget|job|role|laptop|username) is\b",
    r"\broot cause (?:is|was)\b|\bturn(?:s|ed) out\b",
)
_STATEMENT = any_of(
    rf"^(?:we|i){_ADVERB} (?:use|deploy|release|host|support|store|sell|bill|run|target)\b",
    r"^we(?:'re| are) (?:an? |on |using |based |running )|^we (?:only )?have (?:about |over )?\d",
    r"^(?:our|this (?:project|repo|service|app|codebase))\b.{0,50}? (?:is|are|has|have|\w+s) \w",
    r"\b(?:runs?|listens?|lives?|hosted|deployed|stored|kept|located|defined) (?:on|in|at|under)\b",
    r"\b(?:owns|maintains|reports to|is responsible for|is in charge of|is our|depends on)\b",
    r"\b(?:expires|renews|launches|is scheduled|is used by|is still used|is written in)\b",
    r"\b(?:port|url|endpoint|host|region|limit|budget|branch|version|bucket|database|timeout|sla"
    r"|domain|owner|contact|address|quota)\b(?: (?:for|of|on) .{1,40})? (?:is|are) \w",
    rf"\b(?:is|are|gets?|runs?|happens?)\b.*\bevery (?:day|night|week|month|{WEEKDAY})",
)

ENGLISH = Cues(
    material=any_of(
        r"^(?:please |can you |could you )?(?:translate|proofread|paraphrase|summari[sz]e|pretend"
        r"|role-?play|imagine|act as|(?:rewrite|rephrase|edit) (?:this|the following)\b.{0,40}:"
        r"|write (?:me )?an? (?:\w+ )?(?:story|poem|song|dialogue|essay|joke))"
    ),
    acceptance=any_of(
        r"^(?:(?:yes|yeah|yep|yup|ok|okay|sure|agreed|please|great|perfect|good idea|sounds good"
        r"|makes sense|go ahead|go for it|lgtm|approved|thanks"
        r"|(?:let's )?(?:do|go with) (?:it|that))\b\W*){1,5}$"
    ),
    choice=any_of(
        r"^(?:(?:yes|ok|okay|let's|go|do|with|take|use|the|option|number)\W+){0,6}"
        r"(\d|[a-d]|first|second|third|fourth)(?: one| option)?(?:,? please)?\W*$"
    ),
    filler=any_of(r"^(?:(?:ok|okay|so|well|hmm+|oh|also|and|but|btw|alright|yeah|yes|hey)\b\W*)+"),
    question=any_of(
        r"^(?:so |and |but )?(?:what(?:'s)?|why|how|which(?! is| means)|any \w+\?"
        r"|(?:where|who|when) (?:is|are|do|does|did|should|can)"
        r"|(?:can|could|would|will|should|shall|do|does|did|is|are) "
        r"(?:you|we|i|it|this|that|there))\b"
    ),
    request=any_of(r"^(?:so |and |now )?(?:please )?(?:take a look|help me|find me|give me|fix)\b"),
    unsure=any_of(
        r"^(?:if|suppose|what if|say|assuming|for example|e\.g)\b",
        r"\b(?:maybe|perhaps|might|probably|not sure|i wonder|i guess|i think|whether)\b",
        r"(?:n't|not|never) (?:yet |really )?(?:decided|agreed|settled|chosen|picked)\b",
    ),
    momentary=any_of(
        r"\b(?:fail(?:s|ed|ing)|broken?|crash\w*|errors?|wrong|empty|missing|slow|down|stuck|null"
        r"|undefined|again|right now|line \d+|not working|(?:doesn't|don't|isn't|won't) work)\b",
        r"\b(?:yet|for now|this time|just once)\b",
    ),
    emphasis=any_of(
        r"^(?:please )?(?:remember|keep in mind|bear in mind|note(?= that|:)|fyi|heads[- ]up"
        r"|for (?:the record|future reference|context)|just so you know)\b(?: that\b)?\W*"
    ),
    denial=any_of(
        r"^(?:(?:no|nope|nah|wrong|sorry|wait)[,.!:]|no(?= it)|actually\b"
        r"|(?:that's|that is|you're) (?:wrong|incorrect|not (?:right|true|correct)))\W*"
    ),
    dangling=any_of(
        r"^(?:it(?! is\W*$)|they|he|she|that(?:'s| is| was)|this (?:is|was|one))\b",
        r"^(?:\S+ ){1,5}(?:it|that|this|them|those|(?:that|this|the \w+) one)"
        r"(?:(?<! it) is)?(?:\W*$| (?:again|to|for|by|before|after|tomorrow|later|next|on|in)\b)",
    ),
    categories=(
        ("correction", _CORRECTION),
        ("task", _TASK),
        ("decision", _DECISION),
        ("preference", _PREFERENCE),
        ("fact", _FACT),
    ),
    statement=_STATEMENT,
    proposal=any_of(
        r"\bi(?:'d| would)? (?:suggest|recommend|propose)\b|\bmy (?:suggestion|recommendation)\b",
        r"\b(?:(?:should|shall) (?:we|i)|we (?:could|should)|how about|want me to|like me to)\b",
    ),
    routine=any_of(
        r"\b(?:i|we|to|suggest|recommend) (?:also |now )?(?:re-?run|run|show|read|look|check|open"
        r"|continue|proceed|commit|push|explain|start|fix|try|go ahead|apply|implement|do"
        r"|make (?:th|it)\w*|set (?:it|that|this))(?:n?ing)?\b"
    ),
    diagnosis=any_of(r"\broot cause(?: of .{1,60})?(?: is| was|:).{20}|\bwas caused by\b.{20}"),
    said="User: {}",
    accepted="User accepted the assistant's proposal: {}",
    diagnosed="Assistant: {}",
    replying="{} (in reply to: {})",
    said_on="{} (said on {})",
)
