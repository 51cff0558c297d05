"""Words in many scripts, found through each engine's own index."""

import pytest

from tests.conftest import ENGINES, on

FOUND_BY = {
    "hai phong": "Chị tôi sống ở Hải Phòng",
    "wroclaw": "Biuro przenosi się pod Wrocław",
    "café": "We meet at the cafe",
    "bán": "Tôi bán xe",
    "bàn": "Tôi mua bàn",
    "كتاب": "قَرَأْتُ الْكِتَابَ أَمْسِ",
    "ספר": "קָרָאתִי סֵפֶר טוֹב",
    "ทุเรียน": "น้องชายไม่ชอบกินทุเรียนเลย",
    "รถไฟ": "พรุ่งนี้จะนั่งรถไฟไปเชียงใหม่",
    "ກາເຟ": "ຂ້ອຍມັກກາເຟຫຼາຍ",
    "កាហ្វេ": "ខ្ញុំចូលចិត្តកាហ្វេណាស់",
    "ကော်ဖီ": "ကျွန်တော်ကော်ဖီကြိုက်တယ်",
    "数据库": "每晚備份數據庫",
}


@on("sqlite")
def test_a_word_as_written_leads_what_is_merely_near(memory):
    meeting = "الاجتماع غدا في مَدِينَةِ القاهرة"
    for text in (meeting, "मेरा भाई दिल्ली शहर में रहता है", "We moved to a bigger town"):
        memory.sync(text)
    assert memory.fetch("مدينة")[0]["content"] == meeting


@on(*ENGINES)
@pytest.mark.parametrize("provider", [{}, {"OMNI_RECALL_PROVIDER": "none"}], ids=["model", "words"])
def test_a_word_finds_its_memory_first(open_memory, variables, provider):
    memory = open_memory(**variables, **provider)
    for text in FOUND_BY.values():
        memory.sync(text, threshold=1)
    found = {query: [hit["content"] for hit in memory.fetch(query, limit=1)] for query in FOUND_BY}
    assert found == {query: [text] for query, text in FOUND_BY.items()}
