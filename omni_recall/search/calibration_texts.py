"""Texts with known relations, for measuring what a model's cosines mean. Model-written."""

from typing import NamedTuple


class Topic(NamedTuple):
    question: str
    answer: str
    restated: str  # the answer in slightly other words
    related: str  # another statement on the same subject


def _topics(table: str) -> list[Topic]:
    return [Topic(*map(str.strip, block.splitlines())) for block in table.strip().split("\n\n")]


ENGLISH = _topics("""
How long are build artifacts kept?
Build artifacts are deleted after ninety days.
Build artifacts get removed after 90 days.
Build artifacts are uploaded to the shared bucket.

What does the user eat for breakfast?
The user has porridge with berries most mornings.
Most mornings the user eats porridge and berries.
The user skips breakfast on days with an early start.

where does my sister live
My sister rents a flat in Glasgow.
My sister is renting an apartment in Glasgow.
My sister wants to buy a house next year.

Why was the launch postponed?
We delayed the launch because the security audit was not finished.
The launch was put off since the security audit had not been completed.
The launch will be announced in the newsletter.

indentation style
Indent with four spaces, never tabs.
Always use four spaces for indentation, not tabs.
The formatter fixes indentation on save.

When did you start swimming?
I took up swimming two winters ago and I love it.
I started swimming two winters back and really enjoy it.
The pool where I swim is closed for repairs.

Who approves expenses?
Expense claims must be signed off by the finance lead.
The finance lead has to approve expense claims.
Expense claims need a receipt attached.

what fixed the slow dashboard
Adding an index on the events table made the dashboard fast again.
The dashboard was fast again after we added an index to the events table.
The dashboard takes ten seconds to load for large accounts.

How was the wedding?
It was lovely, we danced until two and everyone cried at the speeches!
It was wonderful, everybody cried at the speeches and we danced till two!
The wedding is at a barn just outside town.

Which bank do I use?
My current account is with a credit union.
I have my current account at a credit union.
My bank charges a fee for overdrafts.

What should be done before merging?
Run the linter and update the changelog before you merge.
Before merging, run the linter and update the changelog.
Merged branches are deleted automatically.

What are the user's hobbies?
The user spends weekends birdwatching and taking photographs.
At weekends the user goes birdwatching and takes photos.
The user bought new binoculars for watching birds.

my back pain
The physiotherapist gave me stretches for my lower back.
My physio showed me some stretches for the lower back.
My back hurts after sitting all day.

How do new hires get access?
New employees request their accounts through the help desk.
New staff ask the help desk for their accounts.
New employees get a mentor in their first week.

Did they like the present?
Grandpa was delighted with the chess set we gave him.
Grandpa loved the chess set that we gave him.
We still need to wrap Grandpa's present.

What is left to do on the kitchen?
The kitchen still needs tiling and a coat of paint.
The kitchen has yet to be tiled and painted.
The new kitchen cabinets arrive on Monday.
""")

CHINESE = _topics("""
构建产物保留多久？
构建产物九十天后自动删除。
构建产物会在90天之后被自动删除。
构建产物上传到共享存储桶。

用户早餐吃什么？
用户早上一般吃豆浆和包子。
用户早晨通常吃包子、喝豆浆。
用户起晚了就不吃早饭。

姐姐住在哪里
我姐姐在苏州租了一套房子。
我姐在苏州租了套房。
我姐姐打算明年买房。

发布会为什么推迟了？
因为安全审计没做完，发布会延期了。
发布会推迟了，原因是安全审计还没完成。
发布会的消息会在公众号上公布。

缩进风格
缩进用四个空格，不要用制表符。
一律使用四个空格缩进，不用制表符。
保存时格式化工具会自动修正缩进。

你是什么时候开始学滑雪的？
我前年冬天开始学滑雪，特别喜欢。
我是前年冬天学的滑雪，非常喜欢。
常去的那家滑雪场涨价了。

报销找谁审批？
报销单需要财务主管签字。
报销单必须由财务主管签字才行。
报销单要附上发票。

报表变慢是怎么解决的
给事件表加了索引之后，报表又变快了。
在事件表上加索引后，报表恢复了速度。
大客户的报表要十秒才能打开。

婚礼办得怎么样？
婚礼特别热闹，大家一直玩到半夜！
婚礼非常热闹，大伙儿玩到了半夜！
婚礼在郊区的一家酒店办。

我有什么爱好
我周末喜欢去湿地观鸟、拍照。
周末我爱去湿地看鸟和摄影。
我新买了一副观鸟用的望远镜。

我的腰怎么了
理疗师教了我几个缓解腰疼的动作。
理疗师教给我几个减轻腰痛的动作。
坐了一整天，腰疼得厉害。

装修还剩什么没做？
卫生间还没贴瓷砖，墙也没刷。
卫生间的瓷砖还没贴，墙面也没有刷。
装修公司说橱柜周一送到。
""")

# A user asks in the first person, and an agent notes the answer in the third.
ENGLISH_PERSONS = [
    ("Which bank do I use?", "Which bank does the user use?"),
    ("Where does my sister live?", "Where does the user's sister live?"),
    ("What do I eat for breakfast?", "What does the user eat for breakfast?"),
    ("What are my hobbies?", "What are the user's hobbies?"),
    ("When did I start swimming?", "When did the user start swimming?"),
    ("How is my back?", "How is the user's back?"),
    ("Who approves my expenses?", "Who approves the user's expenses?"),
    ("What did I give Grandpa?", "What did the user give Grandpa?"),
]
CHINESE_PERSONS = [
    (question, question.replace("我", "用户"))
    for question in (
        "我有什么爱好？",
        "我的腰怎么了？",
        "我早餐吃什么？",
        "我姐姐住在哪里？",
        "我是什么时候开始学滑雪的？",
        "我的报销找谁审批？",
    )
]
