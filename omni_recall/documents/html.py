"""HTML to an outline: the article's headings, text, code and tables."""

import re
from itertools import islice

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString, PageElement, PreformattedString

from omni_recall import feedback
from omni_recall.documents.article import find_article, is_boilerplate
from omni_recall.documents.outline import DEEPEST_HEADING, Block, Heading, LimitError, Outline, Part

MAX_DEPTH = 256
MAX_ELEMENTS = 500_000

_HEADINGS = {f"h{level}": level for level in range(1, DEEPEST_HEADING + 1)}
_NOT_IN_A_DATA_TABLE = {"table", "pre", *_HEADINGS}
_BLOCKS = {
    *_NOT_IN_A_DATA_TABLE,
    *("article", "aside", "div", "footer", "header", "main", "section", "center", "hr", "h6"),
    *("p", "address", "blockquote", "details", "summary", "figure", "figcaption"),
    *("ul", "ol", "li", "dl", "dt", "dd", "caption", "tr", "td", "th"),
    *("form", "fieldset", "legend"),
}
_SPACE = re.compile(r"\s+")
_LANGUAGE = re.compile(r"(?:language|lang|highlight)-(?!default|none)([\w+#]{1,20})")


class _BoundedSoup(BeautifulSoup):
    """Refuses a page while it is being parsed, before its tree has taken the memory."""

    elements = 0

    def pushTag(self, tag: Tag) -> None:
        self._count()
        if len(self.tagStack) > MAX_DEPTH:
            raise LimitError(f"nests elements over {MAX_DEPTH} deep. Save it as text or Markdown.")
        super().pushTag(tag)

    def endData(self, containerClass: type[NavigableString] | None = None) -> None:
        if containerClass:  # a comment or declaration
            self._count()
        super().endData(containerClass)

    def _count(self) -> None:
        feedback.checkpoint()
        self.elements += 1
        if self.elements > MAX_ELEMENTS:
            raise LimitError(f"has over {MAX_ELEMENTS:,} elements. Split it into parts.")


def outline(text: str) -> Outline:
    # The doctype keeps BeautifulSoup from warning about text that looks like XML or a file name.
    soup = _BoundedSoup("<!DOCTYPE html>" + text, "lxml", huge_tree=True)
    writer = _Writer()
    writer.children(find_article(soup))
    writer.end_paragraph()
    title = soup.head and soup.head.title
    return Outline(writer.parts, title.get_text() if title else "")


class _Writer:
    """Walks a tree, writing its text in Markdown's manner."""

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self._words: list[str] = []
        self._marker = ""  # starts the next paragraph: a list item's bullet or number
        self._attached = False
        self._list_numbers: list[int | None] = []  # for each open list, its next number

    def children(self, parent: Tag) -> None:
        for node in parent.contents:
            if not isinstance(node, Tag):
                self._words.append(_SPACE.sub(" ", _string(node)))
            elif is_boilerplate(node):
                continue
            elif node.name in _BLOCKS:
                self.end_paragraph()
                self._block(node)
                self.end_paragraph()
            elif node.name == "code" and not node.pre:
                self._words.append(f"`{code}`" if (code := _line(node)) else "")
            else:
                self._words.append(_text_equivalent(node))
                self.children(node)

    def end_paragraph(self) -> None:
        lines = (" ".join(line.split()) for line in "".join(self._words).split("\n"))
        self._words.clear()
        if text := "\n".join(filter(None, lines)):
            self._add(self._marker + text)

    def _add(self, text: str, opener: str = "", closer: str = "") -> None:
        gap = "\n" if self._list_numbers else "\n\n"
        self.parts.append(Block(text, gap, opener, closer, self._attached))
        self._marker, self._attached = "", False

    def _block(self, tag: Tag) -> None:
        if tag.name in _HEADINGS:
            self.parts.append(Heading(_HEADINGS[tag.name], _line(tag)))
        elif tag.name == "pre":
            self._code(tag)
        elif tag.name == "table" and (rows := _data_rows(tag)):
            self._table(rows)
        elif tag.name in ("ul", "ol"):
            start = str(tag.get("start", ""))
            first = int(start) if start.isdecimal() and len(start) < 10 else 1
            self._list_numbers.append(first if tag.name == "ol" else None)
            self.children(tag)
            self._list_numbers.pop()
            self._marker = ""
        else:
            if tag.name == "li" and self._list_numbers:
                self._start_item()
            self._attached |= tag.name == "dd"
            self.children(tag)
            self.end_paragraph()
            self._attached |= "admonition-title" in tag.get_attribute_list("class")

    def _start_item(self) -> None:
        number = self._list_numbers[-1]
        self._marker = "  " * (len(self._list_numbers) - 1) + (
            "- " if number is None else f"{number}. "
        )
        if number is not None:
            self._list_numbers[-1] = number + 1

    def _code(self, pre: Tag) -> None:
        if code := _text(pre).rstrip().lstrip("\n"):
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
            opener, closer = f"{fence}{_language(pre)}\n", f"\n{fence}"
            self._add(opener + code + closer, opener, closer)

    def _table(self, rows: list[list[str]]) -> None:
        captions = next(index for index, row in enumerate(rows) if len(row) > 1)
        for (caption,) in rows[:captions]:
            self._add(caption)
        rows = rows[captions:]
        lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
        header = f"{lines[0]}\n|{' --- |' * len(rows[0])}\n"
        self._add((header + "\n".join(lines[1:])).rstrip(), header)


def _language(pre: Tag) -> str:
    nearby = (pre.code, pre, *islice(pre.parents, 2))
    classes = (name for tag in nearby if tag for name in islice(tag.get("class") or (), 10))
    return next((match[1] for match in map(_LANGUAGE.match, classes) if match), "")


def _data_rows(table: Tag) -> list[list[str]]:
    """The cells of a table of data; nothing for one that only lays the page out."""
    if any(
        node.name in _NOT_IN_A_DATA_TABLE for node in table.descendants if isinstance(node, Tag)
    ):
        return []
    rows = [row for row in _rows(table) if any(row)]
    return rows if any(len(row) > 1 for row in rows) else []


def _rows(parent: Tag) -> list[list[str]]:
    """Text outside any cell, such as a caption, makes a row of its own."""
    rows = []
    for node in parent.contents:
        if not isinstance(node, Tag):
            rows.append([" ".join(_string(node).split())])
        elif is_boilerplate(node):
            continue
        elif node.name == "tr":
            cells = (
                cell for cell in node.contents if isinstance(cell, Tag) or _string(cell).strip()
            )
            rows.append([_line(cell) for cell in cells])
        elif node.tr:
            rows += _rows(node)
        else:
            rows.append([_line(node)])
    return rows


def _line(node: PageElement) -> str:
    return " ".join(_text(node).split())


def _text(node: PageElement) -> str:
    if not isinstance(node, Tag):
        return _string(node)
    if is_boilerplate(node):
        return ""
    text = _text_equivalent(node) + "".join(map(_text, node.contents))
    return text + "\n" if node.name in _BLOCKS and not text.endswith("\n") else text


def _string(node: PageElement) -> str:
    """The text of a string that is no comment or declaration."""
    return "" if isinstance(node, PreformattedString) else str(node)


def _text_equivalent(tag: Tag) -> str:
    """Text for what an element shows by other means. Without it, 2<sup>10</sup> would read 210."""
    if tag.name == "img":
        return str(tag.get("alt", ""))
    return {"br": "\n", "sup": "^"}.get(tag.name, "")
