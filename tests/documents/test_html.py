import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni_recall.documents import html
from omni_recall.documents.formats import parse_document
from omni_recall.errors import InputError


def read(page, **options):
    return parse_document(
        page if isinstance(page, bytes) else page.encode(), "/a", "a.html", **options
    )


def texts(page, **options):
    return [chunk.text for chunk in read(page, **options).chunks]


def test_a_page_may_leave_out_its_head_and_body_tags():
    page = "<meta charset=utf-8><title>T</title><nav>Home</nav><article><p>Kept</p></article>"
    assert [text.split()[-1] for text in texts(page)] == ["Kept"]


def test_the_article_keeps_headings_code_lists_and_tables():
    document = read("""<html><head><title>Guide | Site</title><style>p {}</style></head><body>
        <div>Sign in</div><main><nav>Contents</nav><script>track()</script><!-- note -->
        <header><h1>Guide<a class="headerlink" href="#g">¶</a></h1></header>
        <p>Use <code>a_b</code> &amp;
           <a href="/x">this</a>,<br>2<sup>10</sup> times.<span hidden>unseen</span></p>
        <h2>Run <a href="#run">#</a></h2>
        <pre><code class="language-sh"># not a heading\n  echo ```</code></pre>
        <table><caption>Ports</caption><tr><th>Name<th>Port<tbody><tr><td>a|b<td><p>80</table>
        <ol start="3"><li><p>three<ul><li>inner</ul><li>four</ol></main></body></html>""")
    assert document.title == "Guide | Site"
    assert [chunk.text for chunk in document.chunks] == [
        "Guide\nUse `a_b` & this,\n2^10 times.",
        "Guide > Run\n````sh\n# not a heading\n  echo ```\n````\n\nPorts\n\n"
        "| Name | Port |\n| --- | --- |\n| a\\|b | 80 |\n\n3. three\n  - inner\n4. four",
    ]


@pytest.mark.parametrize(
    "page",
    [
        "<header>Site</header><div id=sidebar>Links</div><h1>T</h1>text<footer>Legal</footer>",
        "<p>ad</p><article><header><h1>T</h1></header><aside>text</aside></article>",
        "<form><table><tr><td><nav>Links</nav><td><h1>T</h1><p>text</table></form>",
        "<body hidden><header><h1>T</h1></header><div role=navigation>Links</div>text",
        '<?xml version="1.0"?><html><body><h1>T</h1>text</body></html>',
        "<h1>T</h1></body></html><p>text",
        "<h1>T</h1>te\0xt",
    ],
)
def test_the_article_is_found_without_a_main_element(page):
    assert texts(page) == ["T\ntext"]


def test_several_articles_are_all_kept():
    assert texts("<article>one</article><article>two</article>") == ["one\n\ntwo"]


def test_a_split_table_repeats_its_header():
    found = texts("<table><tr><th>k<th>v" + "<tr><td>key<td>value" * 400)
    assert len(found) > 3
    assert all(text.startswith("| k | v |\n| --- | --- |\n| key") for text in found)
    assert "".join(found).count("| key | value |") == 400


@pytest.mark.parametrize(
    ("meta", "codec", "text"),
    [
        ('<meta charset="gb2312">', "gbk", "朱镕基"),
        ('<meta http-equiv="Content-Type" content="text/html; charset=Big5">', "big5", "繁體"),
        ("<meta charset=iso-8859-1>", "cp1252", "“café”"),
        ("<meta charset=gbk>", "gb18030", "𠮷野家 €"),
        ("<meta charset=x-gbk>", "gb18030", "𠮷野家"),
        ("<meta charset=cp936>", "gb18030", "𠮷野家"),
        ("<meta charset=x-sjis>", "cp932", "①髙"),
        ("<meta charset=euc_kr>", "cp949", "똠방각하"),
        ("<meta charset=latin-1>", "cp1252", "“café”"),
        ("<meta charset=cp437>", "cp437", "café"),
        ("<meta charset=hz-gb-2312>", "hz", "中文"),
        ("<meta charset=utf-16>", "utf-8", "中文"),
        ("<meta charset=gbk>", "utf-16", "中文"),
    ],
)
def test_declared_charsets_are_read_as_browsers_read_them(meta, codec, text):
    assert texts(f"{meta}<p>{text}".encode(codec)) == [text]


def test_the_user_outranks_the_server_which_outranks_the_page():
    page = "<meta charset=big5><p>中文".encode("gbk")
    assert texts(page, charset="gbk") == texts(page, charset="utf-8", encoding="gbk") == ["中文"]


@pytest.mark.parametrize(
    "meta", ["", *(f"<meta charset={label}>" for label in ("nonsense", "hex", "iso-2022-cn"))]
)
def test_an_unusable_charset_names_the_fix(meta):
    with pytest.raises(InputError, match="--encoding"):
        read(f"{meta}<p>中文".encode("gbk"))


@pytest.mark.parametrize("tag", ["<div>", "<b>", "<ul><li>", "<table><tr><td>", "<pre><b>"])
def test_nesting_is_read_up_to_the_limit_and_refused_past_it(tag):
    assert "deep" in texts(tag * (250 // tag.count("<")) + "deep")[0]
    with pytest.raises(InputError, match="over 256 deep"):
        read(tag * 100_000)


@pytest.mark.parametrize("element", ["<p>a", "<!---->"])
def test_too_many_elements_are_refused(monkeypatch, element):
    monkeypatch.setattr(html, "MAX_ELEMENTS", 100)
    with pytest.raises(InputError, match="over 100 elements"):
        read(element * 101)


names = [
    "p",
    "div",
    "h1",
    "h3",
    "h6",
    "pre",
    "code",
    "table",
    "caption",
    "tbody",
    "tr",
    "td",
    "th",
    "ul",
    "ol",
    "li",
    "dl",
    "dd",
    "b",
    "br",
    "a",
]
tags = st.sampled_from([f"<{slash}{name}>" for name in names for slash in ("", "", "/")])


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(tags | st.sampled_from(["{}", "{}", "&#xD800;", "&#0;", "文" * 600]), max_size=40))
def test_tag_soup_loses_no_word(parts):
    words = [f" w{index}w " for index in range(parts.count("{}"))]
    found = texts("".join(parts).format(*words))
    assert all(0 < len(text.encode()) <= 1500 and "\0" not in text for text in found)
    assert all(word.strip() in "".join(found) for word in words)
