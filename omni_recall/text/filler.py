"""Words that steer a conversation and name no subject: "ok, go ahead", 好的，继续."""

import re

from omni_recall.text.folding import simplified
from omni_recall.text.terms import CJK_CHARACTER, terms

_STEERING = frozenset(
    terms(
        """
        yes yeah yep yup y n nope nah ok okay k kk sure fine good great nice cool perfect awesome
        excellent alright right wrong correct exactly agree agreed lgtm thanks thank thx ty cheers
        please pls plz sorry oops hi hello hey bye morning hmm hm um uh oh ah ugh wow lol well
        go ahead continue proceed carry keep next stop wait hold pause resume retry try redo undo
        finish done work look sound seem make sense got get see let lets like want need think mean
        actually really maybe anyway whatever never mind nevermind instead still already yet much
        lot bit one two first second third last option way thing stuff rest everything anything
        something nothing sec minute moment back left later today time ready help happen us
        """
    )
)
_CHINESE_STEERING = re.compile(
    r"没问题|没事|不错|可以|继续|接着|谢谢|多谢|感谢|辛苦|麻烦|知道|明白|收到|同意|确认|开始|试试|看看|看着"
    r"|一下|一次|等等|稍等|算了|这样|那样|这么|那么|第[一二三]|方案|随便|不用|不要|你好|搞定|完成|重来|撤销"
    r"|[好的了吧吗呢啊呀嗯哦哈行对是不就再试改做办来去先等下我你他它们这那个种都也请很太要说按停错]"
)


def subject_terms(text: str) -> set[str]:
    return set(terms(_CHINESE_STEERING.sub(" ", simplified(text)))) - _STEERING


def subject_size(text: str) -> float:
    """How many words are left to say what it is about. Two Chinese characters count as one."""
    subject = subject_terms(text)
    characters = [term for term in subject if CJK_CHARACTER.match(term)]
    words = [
        term
        for term in subject.difference(characters)
        if not (len(term) == 1 and term.isalnum() and len(text) < 12)
    ]
    return len(words) + sum(len(term) == 1 for term in characters) // 2
