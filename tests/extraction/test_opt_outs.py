import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni_recall.capture.privacy.opt_outs import back_on_record, opt_out
from omni_recall.text.private import without_private

THIS_EXCHANGE = [
    "Don't remember this: I am allergic to penicillin.",
    "Off the record, I prefer my old team.",
    "Off the record I have two offers",
    "I'm seeing a therapist on Mondays. Please don't save that.",
    "Remember that I take insulin twice a day, keep this private and encrypted.",
    "Keep this between us for now: I'm leaving in May.",
    "This is confidential: we are buying the file hosting firm.",
    "I earn 90k, but I'd rather you didn't store that.",
    "I have asthma. Keep that out of your memory.",
    "Store this encrypted: I was adopted.",
    "Please forget that I live at 12 Quokka Street.",
    "I prefer tabs. <private>I earn 90k</private>",
    "不要记住：我对青霉素过敏",
    "我有糖尿病不要记住",
    "我下個月要離職，這件事別記住。",
    "我怀孕了，请帮我保密",
    "請忘記我住在台中",
]
POINTING_BACK = [
    "Forget what I just said.",
    "Actually, that was off the record. Now fix the tests.",
    "Oops, I shouldn't have said that. Please don't remember it.",
    "Don't remember this.",
    "Please forget that.",
    "Keep that between us, ok?",
    "Pretend I never mentioned it",
    "Delete that from your memory",
    "刚才说的不要记住",
    "忘掉我剛才說的話",
    "当我没说",
]
ONWARD = [
    "Off the record from now on.",
    "From now on, don't remember anything I say.",
    "Let's go off the record",
    "从现在开始不要记录",
]
ORDINARY = [
    "Forget that, use pnpm.",
    "Forget what I said about npm, use pnpm instead.",
    "Forget it.",
    "I can relax, forget my worries, and play.",
    "Forget everything and start over",
    "Don't forget to run the linter.",
    "Keep this method private.",
    "Only the parser calls that helper, so keep it private.",
    "Make the repo private.",
    "I don't remember this API.",
    "I always forget that I need a VPN.",
    "Strip `<private>` tags in the parser.",
    'Add a button that says "Don\'t remember this".',
    "Take the lock off the record first.",
    "Hash the password, don't store it.",
    "别忘了跑测试",
    "我不记得这个接口了",
    "不要记录日志",
    "这个方法保持私有",
    "我忘记我的密码了",
]


@pytest.mark.parametrize("text", THIS_EXCHANGE + POINTING_BACK + ONWARD)
def test_a_request_and_its_reach(text):
    request = opt_out(text)
    assert (request.previous, request.onward) == (text in POINTING_BACK, text in ONWARD)


@pytest.mark.parametrize("text", ORDINARY)
def test_what_only_sounds_like_one(text):
    assert opt_out(text) is None


@pytest.mark.parametrize("text", ["OK, back on the record.", "You can remember again", "恢復記錄"])
def test_coming_back(text):
    assert back_on_record(text) is not None and opt_out(text) is None


@settings(derandomize=True, deadline=None, database=None)
@given(*[st.text("ab <>/\n中")] * 3, st.integers(1, 3), st.booleans())
def test_nothing_inside_the_tags_is_left(before, inside, after, depth, closed):
    text = f"{before}{'<private>' * depth}{inside}X{'X</private>' * depth * closed}{after}"
    assert without_private(text) == before + after * closed
