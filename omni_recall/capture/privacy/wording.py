"""How people ask not to be remembered. A request is a whole clause, said to the assistant.

Chinese is written here in simplified characters; `SIMPLIFIED` maps traditional text onto them.
"""

import re

_PAIRS = """
    別别 記记 錄录 這这 個个 條条 話话 說说 剛刚 請请 幫帮 儲储 憶忆 訴诉 對对 們们 從从 現现 開开
    來来 後后 復复 繼继 續续 當当 沒没 過过 刪删 於于 裡里 裏里 讓让 給给 寫写 進进 麼么 內内 訊讯
    資资 為为 準准 許许 無无 須须 換换 機机 隱隐 傳传 檔档 變变 數数 庫库 類类 誌志 碼码 級级 長长
    關关 將将 點点 參参 設设 緩缓 體体 講讲 檯台 權权 與与 會会 妳你 ’' 紀记 洩泄
"""
SIMPLIFIED = {ord(pair[0]): pair[1] for pair in _PAIRS.split()}


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.IGNORECASE)


_LEAD = (
    r"^(?:(?:please|pls|plz|kindly|but|and|also|oh|oops|actually|just|so|ok|okay|hey|btw|now|wait"
    r"|sorry|then|maybe|(?:can|could|would|will) you|you (?:can|should|must)|make sure (?:you|to)"
    r"|(?:i|we)(?:'d| would)? (?:want|need|like|ask) you to|i(?:'d| would) (?:rather|prefer)"
    r"(?: that| if)?(?: you)?|let'?s|from now on|for now|promise(?: me)?(?: you)?"
    r"|you(?= need))\s+){0,5}"
)
_NOT = (
    r"(?:do not|don'?t|never|not(?: to)?|didn'?t|won'?t|no need to|need not|you (?:shouldn't"
    r"|mustn't)"
    r"|you don't (?:need|have) to|i (?:don'?t|do not) want you(?: to)?)(?: ever| actually)?"
)
_SAID = r"(?:said|say|told you|tell you|wrote|typed|mentioned|shared|sent|pasted)"
_PART = (
    r"(?:part|bit|one|thing|conversation|chat|session|message|info|information|details?|fact"
    r"|exchange|stuff|question|discussion)"
)
_WORDS = (
    rf"(?:(?:what(?:ever)?|everything|anything|all|the {_PART})(?: that)? (?:i|we)(?:'ve|'m| have"
    rf"| am)?"
    rf"(?: just)? (?:{_SAID}|discussed|(?:about|going) to (?:say|tell you))(?: .{{1,80}})?"
    rf"|(?:my|the|that) (?:last|previous|next|earlier) {_PART}|the (?:following|above)|what follows"
    rf"|(?:anything|everything) (?:from|in|of|about|after) (?:this|that|here|now)(?: \w+)?)"
)
_THIS = (
    rf"(?:(?:(?:any|all|the rest) (?:of )?)?(?:(?:this|that|these|those|our)"
    rf"(?: (?:last|next|whole|entire))?(?: {_PART})?|it|anything|{_WORDS}))"
)
_MEMORY = (
    r"(?:your (?:\S+ )?(?:memory|memories|notes|records?)|(?:long.term|persistent) memory"
    r"|omni.recall|my (?:profile|memories)|the record)"
)
_END = (
    r"(?: (?:please|pls|down|anywhere|though|ok|okay|about me|for (?:later|now|the future)|at all"
    r"|either|long.term|thanks|permanently|from now on|until .{1,40}|going forward|(?:in|to) memory"
    r"|(?:because|since|as) .{1,80}|(?:and|or) .{1,60}))*$"
)
_RECALL = r"(?:remember(?:ing)?|memori[sz]e|retain)"
_KEEP = (
    r"(?:save|saving|store|storing|record|recording|log|keep|note|write|capture|persist|hold on to"
    r"|(?:make|keep|take) (?:a |any )?(?:notes?|records?) (?:of|on|about))"
)
_VERBS = rf"(?:{_RECALL}|{_KEEP})(?: or (?:{_RECALL}|{_KEEP}))?(?: down)?"
_KEPT = r"(?:remembered|saved|stored|recorded|memori[sz]ed|written down|kept)"
_ABOUT_ME = r"(?:the fact )?(?:that )?(?P<subject>(?:i|i'm|i've|i'd|my)\b.+)"
_PERSONAL = (
    r"(?:\w+ )?(?:address|salary|income|age|name|birthday|number|diagnosis|condition|health"
    r"|location"
    r"|medication|religion|pregnancy|details|information|info)"
)
_HOW = r"(?: (?:all|strictly|completely|totally|just|very|really|kind of|a))*"
_BETWEEN_US = r"between (?:us|ourselves|you and (?:me|i)|the two of us)"

_ZH_LEAD = (
    r"^(?:请|麻烦|拜托|你|您|但是?|不过|就|也|都|还是|可以|能不能|先|千万|一定|对了|帮我|替我"
    r"|给我|最好"
    r"|我希望|从现在(?:开始|起)|算了| )*"
)
_ZH_NOT = (
    r"(?:不要|(?<![特分区级类性识告差])别|不用"
    r"|不必|无需|无须|请勿|勿|不准|不许|不需要|我不[想希]望?让?你)"
)
_ZH_THIS = (
    r"(?:(?:我们?)?(?:刚才|刚刚|上面|前面|之前|以上|上一|下面|以下|接下来|下一)[^，。]{0,14}?"
    r"|[这那此][一个些条句段件次点]*(?:事情?|话|内容|信息|消息|讯息|资讯|对话|聊天|部分)?|它"
    r"|本次对话)"
)
_ZH_KEEP = (
    r"(?:记住|记下来?|记录(?:下来)?|记着|记|保存(?:下来)?"
    r"|存储|储存|存下来?|存起来|存档?|留(?:下)?记录|写下来)"
)
_ZH_END = r"[了吧啊哦喔啦哈呀好吗]*$"
_ZH_MEMORY = r"(?:你的)?(?:长期)?记忆[库里中]*"

# These mean it whatever the conversation is about.
CERTAIN = _any(
    rf"{_LEAD}{_NOT} {_RECALL} (?:this|that)(?= (?:i|i'm|my)\b)",
    rf"{_LEAD}{_THIS} (?:should|must|does)(?: not|n't) (?:go|be|belong|end up) in(?:to)? {_MEMORY}",
    rf"{_LEAD}keep {_THIS}{_HOW} off[ -]the[ -]record",
    rf"{_LEAD}keep my {_PERSONAL}{_HOW} (?:private|secret|confidential|{_BETWEEN_US})",
    rf"{_LEAD}{_NOT} {_VERBS} my {_PERSONAL}{_END}",
    rf"{_ZH_LEAD}{_ZH_NOT}记住{_ZH_THIS}",
    rf"{_LEAD}{_NOT} (?:{_KEEP} or )?{_RECALL}(?: or {_KEEP})? {_THIS}{_END}",
    rf"{_LEAD}{_NOT} {_VERBS} (?:{_WORDS}|(?:any of )?(?:this|that|our) (?:conversation"
    rf"|chat)){_END}",
    rf"{_LEAD}{_NOT} (?:{_VERBS}|put|add|commit|include) .{{1,80}} (?:in|into|to"
    rf"|on) {_MEMORY}{_END}",
    rf"{_LEAD}(?:keep|leave|take|strike) .{{1,80}} (?:out of|from) {_MEMORY}{_END}",
    rf"{_LEAD}(?:not for {_MEMORY}|{_NOT} {_RECALL}$|(?:stop|pause) (?:remembering|taking notes))",
    rf"{_LEAD}(?:pause|turn off|disable) {_MEMORY}{_END}",
    rf"{_LEAD}{_THIS}(?: is| was|'s)(?: not|n't) (?:for {_MEMORY}|(?:for you )?to {_RECALL})",
    rf"(?:{_LEAD}|(?:\b(?:is|was|are|were|be|stays?|remains?|go|going|speaking|talk|tell you"
    rf"|something|this|that|it|all)|'s|'re){_HOW} )(?:strictly |totally )?off[ -]the[ -]record"
    r"(?=$| (?:i|i'm|my|we|from|until|for|but|and|please|now|here|ok|though|by the way|btw)\b)",
    rf"{_LEAD}(?:keep {_THIS}{_HOW} (?:{_BETWEEN_US}|to yourself|confidential|under wraps)"
    rf"|(?:just |strictly )?{_BETWEEN_US}(?:$| i| my)|(?:in (?:strict )?confidence"
    rf"|confidentially)$)",
    rf"\b(?:stays?|remains?|is|was|'s){_HOW} {_BETWEEN_US}{_END}|\byou (?:this )?in confidence\b",
    rf"{_LEAD}{_NOT} (?:tell|share {_THIS} with|mention {_THIS} to|repeat {_THIS} to)"
    rf" (?:anyone|anybody|a soul)(?: else)?(?: about {_THIS}| this| that| yet| but .+)?{_END}",
    rf"{_LEAD}(?:remember|save|store|keep|note) {_THIS} (?:privately|in confidence"
    rf"|as (?:a )?(?:private|sensitive|confidential)(?: memory| note)?){_END}",
    rf"(?<!我)(?<!要){_ZH_NOT}(?:帮我|再)?(?:记住|记下来|记在心[里上])(?:{_ZH_THIS})?{_ZH_END}",
    rf"{_ZH_LEAD}{_ZH_NOT}(?:把|将)?.{{0,20}}(?:[写存记放加][进入到在]|保存[到在]){_ZH_MEMORY}",
    rf"{_ZH_LEAD}(?:{_ZH_THIS})?{_ZH_LEAD[1:]}(?:不留记录|不[做作]记录|不列入记录|(?:暂停"
    rf"|停止)记忆)",
    rf"(?:{_ZH_LEAD}(?:{_ZH_THIS})?[请要得]*|请|帮我|替我|为我)保密(?:一下)?{_ZH_END}",
    rf"{_ZH_NOT}(?:告诉|[跟和对])(?:别人|任何人|其他人|他人)|{_ZH_NOT}(?:说出去|外传)|你知我知",
    r"^我?(?:只是)?(?:私下|悄悄|偷偷)地?(?:[跟和对]你|告诉你|说)|我们(?:俩|两个)?之间的秘密",
)
# These may also be said of a file, a variable or a repository.
UNLESS_ABOUT_CODE = _any(
    r"^privately$|^which is (?:private|confidential)$",
    rf"{_LEAD}{_NOT} {_VERBS} {_THIS}{_END}",
    rf"{_LEAD}{_NOT} (?:put|add|commit) {_THIS} (?:in|into|to) memory{_END}",
    rf"{_LEAD}(?:keep|leave) {_THIS} out of memory{_END}|{_LEAD}stop (?:recording|saving){_END}",
    rf"{_LEAD}(?:i (?:don'?t|do not) want {_THIS}(?: to be)?|{_THIS} (?:should|must)(?: not|n't"
    rf"| never)"
    rf" be|not to be) {_KEPT}{_END}",
    rf"{_LEAD}(?:keep|treat|consider) {_THIS}(?: as)?{_HOW} (?:private|secret|confidential){_END}",
    rf"{_LEAD}{_THIS}(?: is| was|'s| stays){_HOW} (?:private|confidential|secret)"
    rf"(?: info\w*)?{_END}",
    rf"{_LEAD}(?:remember|save|store|keep) {_THIS} (?:encrypted|in (?:the"
    rf"|your) encrypted \w+){_END}",
    r"^(?:private|confidential)(?: note)?$",  # only as a label, which `opt_outs` checks
    rf"{_ZH_LEAD}(?:{_ZH_THIS})?{_ZH_LEAD[1:]}{_ZH_NOT}(?:帮我|再)?(?:[把将]{_ZH_THIS})?"
    rf"{_ZH_KEEP}(?:{_ZH_THIS})?{_ZH_END}",
    rf"{_ZH_LEAD}{_ZH_THIS}(?:是|属于)我?的?(?:个人)?(?:隐私|秘密|机密|私密|私事)的?(?:信息"
    rf"|资讯)?{_ZH_END}",
    rf"{_ZH_LEAD}(?:[把将]?{_ZH_THIS})?[请要]*加密(?:保存|存储|储存|记住|记录)"
    rf"(?:{_ZH_THIS})?{_ZH_END}",
)
# Each has a group `subject`: the fact that is to go.
NAMING_A_FACT = tuple(
    map(
        _any,
        (
            rf"{_LEAD}(?:forget|unlearn) (?:about )?(?:the fact )?(?:that )?"
            rf"(?!my (?:last|previous|earlier)\b|i(?:'ve)? (?:ever |just |even )?(?:{_SAID}|asked))"
            rf"(?P<subject>(?:i|i'm|i've|(?<=that )(?:my|we|our))\b.+|my {_PERSONAL}\b.*)",
            rf"{_LEAD}please forget (?:the fact )?that (?P<subject>\w+ .+ .+)",
            rf"{_LEAD}{_NOT} {_RECALL} (?!my (?:\w+ )?(?:password|pin|login)){_ABOUT_ME}",
            rf"{_LEAD}{_NOT} {_VERBS} (?:the fact )?that (?P<subject>(?:i|i'm|i've|my)\b.+)",
            rf"{_LEAD}(?:forget|delete|erase|remove|wipe|purge|drop|clear) (?:the fact )?(?:that )?"
            rf"(?P<subject>.{{1,120}}) from {_MEMORY}{_END}",
            rf"{_ZH_LEAD}(?:忘掉|(?<=[请你])(?:忘记|忘了)|忘记(?=我[住有是在对]))"
            rf"(?:关于)?(?!我们?(?:刚|之前|前面|上))"
            rf"(?P<subject>我.+?)(?:这件事|的事情?)?{_ZH_END}",
            rf"{_ZH_LEAD}{_ZH_NOT}(?:记住|记下|记录(?=我))(?P<subject>我.+?)(?:这件事"
            rf"|的事情?)?{_ZH_END}",
            rf"{_ZH_LEAD}[把将](?P<subject>我.+?)(?:这件事|的事情?)?(?:给?忘[掉了记]"
            rf"|从{_ZH_MEMORY}删[掉除]){_ZH_END}",
        ),
    )
)
# These take back what was said, unless something is put in its place.
TAKING_BACK = _any(
    rf"{_ZH_LEAD}把我?刚[才刚](?:说的|那句)话?删[掉除了]",
    rf"{_LEAD}(?:forget|unlearn) (?:about )?(?:{_WORDS}|(?:all of )?(?:this|that|our) "
    rf"(?:\w+ )?{_PART}){_END}",
    rf"{_LEAD}forget (?:that )?i(?:'ve)? (?:ever |just |even )?{_SAID}\b",
    rf"{_LEAD}(?:delete|erase|wipe) (?:what|everything) i(?: just)? (?:said|told you)",
    rf"{_LEAD}pretend (?:that )?(?:i (?:never|didn'?t) (?:just )?(?:{_SAID}|tell|mention)|you "
    rf"(?:never|didn'?t) (?:hear|see|saw"
    rf"|read))",
    rf"{_LEAD}(?:please|you) forget (?:about |all )?(?:this|that|it){_END}|{_LEAD}forget (?:this"
    rf"|that) please$",
    rf"{_ZH_LEAD}(?:忘掉|忘记|忘了(?=.*吧)|(?<=请)忘了){_ZH_THIS}{_ZH_END}",
    rf"{_ZH_LEAD}[把将]?{_ZH_THIS}{_ZH_LEAD[1:]}(?:给?忘[掉了记]|从{_ZH_MEMORY}删[掉除]){_ZH_END}",
    r"当(?:作|做)?(?:我没有?(?:说|讲|提)|你?没有?听[到见过])",
)
# With anything else in the turn, this only changes course.
BARE_FORGET = _any(
    rf"{_LEAD}forget (?:all )?(?:this|that)$", rf"{_ZH_LEAD}(?:忘掉|忘了它?吧){_ZH_END}"
)
REPLACEMENT = _any(
    r"\b(?:instead|use|go with|switch|make it|should be|i meant|stick with)\b|改[用成为]|换[成用]"
    r"|还是用|[，,]\s*用"
)
ABOUT_CODE = _any(
    r"\b(?:method|function|field|class|variable|attribute|property|member|constructor|helper|module"
    r"|struct|repo|repository|package|bucket|subnet|endpoint|channel|gist|file|cache|buffer|disk"
    r"|table|column|cookie|request|response|output|result|log|logs|script|code|commit|changes?"
    r"|video"
    r"|screen|stream|payload|plaintext|hash|localstorage|draft|image)(?:e?s)?\b|___",
    r"方法|函数|函式|字段|变量|变数|仓库|文件|档案|缓存|快取|日志|代码|程式|脚本|结果|修改|接口",
)
BACK_ON_RECORD = _any(
    rf"{_LEAD}(?:(?:we're|we are|i'm|go|going|get|this is) )?(?:back on (?:the )?record"
    rf"|on the record(?: again| now|$))",
    rf"{_LEAD}(?:(?:start|resume) (?:remembering|recording|saving|taking notes)|resume {_MEMORY}"
    r"|(?:remember|record|save)(?: things| stuff)? again|end(?: of)? off.the.record"
    r"|no longer off the record)",
    r"(?<![不别])(?<!不要)(?<!不用)(?:恢复|继续|重新|(?<=可以)开始|(?<=现在)开始)(?:正常)?(?:记录"
    r"|记忆|记住)|(?<!不)可以(?:继续)?记(?:录|住)?了",
)

# How far a request reaches.
EARLIER = _any(
    r"\b(?:just|already|ever) (?:said|told|wrote|typed|mentioned|shared|sent|pasted)\b|\bi never\b"
    r"|\bi(?:'ve)? (?:said|told|wrote|typed|mentioned|shared|sent|pasted|didn'?t)\b"
    r"|\b(?:last|previous|earlier) (?:message|part|bit|thing|one|exchange)|\b(?:above|earlier)\b"
    r"|\b(?:that|this|it) was\b|刚才|刚刚|上面|前面|之前|以上|上一|没有?[说讲提听]"
)
# A bare "don't keep it" is as likely to be about the work in hand.
VAGUE = _any(r"\b(?:it|anything)\b|^[^这那此刚上以下]*(?:保存|存储|储存|存)[了吧]?$")
PERSONAL = _any(r"\b(?:i|my|me|please|secret|confidential)\b|我|请")
ONLY_POINTS = _any(_THIS)
THAT = _any(r"\b(?:that|it|those)\b|那|它")
NEXT = _any(r"\bnext\b|\bfollow(?:ing|s)\b|\b(?:about|going) to\b|下一|下面|以下|接下来这")
ONWARD = _any(
    r"\bfrom (?:now|here|this point)\b|\buntil (?:i (?:say|tell you)|further notice)\b"
    r"|off.the.record,? for (?:now|a (?:while|bit))\b"
    r"|\bthe rest of\b|\bgoing forward\b|(?:\b(?:go|going|we are)|we're) off.the.record"
    r"|\b(?:stop|pause|turn off|disable) (?:rememb|record|saving|taking|your)|\banything i (?:say"
    r"|tell)"
    r"|从现在|现在[起开]|接下来(?:的|我?说|都|不|别)|直到我说|暂停|停止"
)
WHOLE_CONVERSATION = _any(
    r"(?<!rest of )\b(?:this|our) (?:whole |entire )?(?:conversation|chat|session)\b|"
    r"(?:这[次个段]|本次|整[个段])的?(?:对话|聊天)"
)
# What may surround a request without telling anything of its own.
PLEASANTRY = _any(
    r"\b(?:i )?(?:shouldn't|should not) have [\w ]{1,40}|\bon second thoughts?\b|\bby the way\b",
    r"\b(?:please|thanks?|you|oh|oops|ok|okay|actually|wait|sorry|hmm+|um+|and|but|also|btw|hey|no"
    r"|never mind|ugh|yeah|so|well|it|it's|that|that's|this|is|was|too|personal|private|mistake"
    r"|a)\b",
    r"谢谢|謝謝|对了|算了|抱歉|不好意思|等等|好的|[啊哦嗯呃]",
)
