"""Telling a page's article from the boilerplate around it."""

import re

from bs4 import BeautifulSoup, Tag

_PAGE = {"html", "body"}
# Not `head`: where a page leaves out <body>, the parser puts its article there.
_BOILERPLATE_TAGS = {
    *("title", "script", "style", "template", "noscript", "nav", "dialog"),
    *("svg", "canvas", "iframe", "audio", "video", "select"),
}
_BOILERPLATE_ROLES = {"navigation", "search", "banner", "contentinfo", "dialog", "menu", "menubar"}
_BOILERPLATE_CLASSES = {
    *("headerlink", "hash-link", "header-anchor", "mw-editsection", "viewcode-link"),
    *("linenos", "navheader", "navfooter", "breadcrumb", "breadcrumbs"),
}
_PERMALINK_MARKS = {"¶", "#", "§", "🔗", "\u200b"}
_INVISIBLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)
# Inside an article these hold its title, footnotes or asides; outside one, they are the site's.
_SURROUNDINGS = {"header", "footer", "aside", "sidebar", "nav", "navbar", "navigation", "menu"}


def find_article(soup: BeautifulSoup) -> Tag:
    """The part that the page marks as its content, or else the page less its surroundings."""
    marked = _outermost(soup, "main")
    if len(marked) == 1 and marked[0].get_text().strip():
        return marked[0]
    _clear_surroundings(soup)
    articles = _outermost(soup, "article")
    if len(articles) == 1 and 2 * _length(articles[0]) > _length(soup):
        return articles[0]
    return soup


def is_boilerplate(tag: Tag) -> bool:
    if tag.name in _PAGE:  # some are hidden until their scripts have run
        return False
    attributes = tag.attrs
    return (
        tag.name in _BOILERPLATE_TAGS
        or attributes.get("role") in _BOILERPLATE_ROLES
        or attributes.get("hidden", "until-found") != "until-found"
        or not _BOILERPLATE_CLASSES.isdisjoint(attributes.get("class", ()))
        or ("style" in attributes and bool(_INVISIBLE.search(str(attributes["style"]))))
        or (tag.name == "a" and (tag.string or "").strip() in _PERMALINK_MARKS)
        # A button inside a heading holds the heading's words.
        or (tag.name == "button" and not (tag.parent and re.fullmatch(r"h\d", tag.parent.name)))
    )


def _outermost(parent: Tag, role: str) -> list[Tag]:
    found = []
    for tag in parent.contents:
        if isinstance(tag, Tag) and not is_boilerplate(tag):
            found += [tag] if role in (tag.name, tag.get("role")) else _outermost(tag, role)
    return found


def _clear_surroundings(parent: Tag) -> None:
    for tag in parent.contents:
        if not isinstance(tag, Tag) or tag.name in ("article", "main", "section"):
            continue
        names = {tag.name, tag.get("id"), *tag.get_attribute_list("class")}
        if _SURROUNDINGS.isdisjoint(names) or tag.name in _PAGE:
            _clear_surroundings(tag)
        elif not tag.h1:
            tag["hidden"] = ""  # removing a node costs a search among its siblings


def _length(tag: Tag) -> int:
    children = (
        node for node in tag.contents if not (isinstance(node, Tag) and is_boilerplate(node))
    )
    return sum(
        _length(node) if isinstance(node, Tag) else len(node.get_text().strip())
        for node in children
    )
