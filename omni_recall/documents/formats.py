"""Bytes to a document: which format they are in, and whether they are text at all."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum, auto
from pathlib import PurePath

import webencodings

from omni_recall import files
from omni_recall.documents import plain
from omni_recall.documents.chunks import Chunk, Document, label, split
from omni_recall.documents.outline import Heading, LimitError, Outline, Part
from omni_recall.documents.redacting import redact_outline
from omni_recall.errors import InputError
from omni_recall.records import storable
from omni_recall.text.private import without_private

MAX_DOCUMENT_BYTES = 64 << 20


class Format(Enum):
    MARKDOWN = auto()
    HTML = auto()
    PLAIN = auto()


FORMAT_BY_SUFFIX = {
    **dict.fromkeys(
        (".md", ".markdown", ".mdx", ".mdown", ".mkd", ".qmd", ".rmd"), Format.MARKDOWN
    ),
    **dict.fromkeys((".html", ".htm", ".xhtml"), Format.HTML),
    **dict.fromkeys((".txt", ".text", ".rst", ".adoc", ".asciidoc", ".org", ".tex"), Format.PLAIN),
}
_FORMAT_BY_MEDIA_TYPE = {
    "text/html": Format.HTML,
    "application/xhtml+xml": Format.HTML,
    "text/markdown": Format.MARKDOWN,
    "text/x-markdown": Format.MARKDOWN,
}
_HTML_START = re.compile(rb"\s*<(?:!doctype html|html)", re.IGNORECASE)
# These can be all ASCII, so a count of control characters would let them through.
_PRINT_FORMAT = re.compile(rb"\s*(?:%PDF-|%!PS|\{\\rtf)")


def parse_document(
    data: bytes,
    location: str,
    file_name: str,
    *,
    encoding: str | None = None,
    media_type: str = "",
    charset: str | None = None,
    keep_text: bool = False,
) -> Document:
    """`encoding` is the user's word; `media_type` and `charset` are a server's."""
    unmarked = data.removeprefix(codecs.BOM_UTF8)
    kind = (
        _FORMAT_BY_MEDIA_TYPE.get(media_type)
        or FORMAT_BY_SUFFIX.get(PurePath(file_name).suffix.lower())
        or (Format.HTML if _HTML_START.match(unmarked) else Format.PLAIN)
    )
    if not encoding and (declared := charset or (kind is Format.HTML and _meta_charset(data))):
        encoding = _codec(declared, location)
    if _PRINT_FORMAT.match(unmarked):
        raise InputError(
            f"{location} is a PDF, PostScript or RTF file. "
            "Convert it to text first, with a tool such as pdftotext."
        )
    first_heading: list[str] = []
    try:
        text = _text(data, location, encoding)
        # In a manual, an unclosed tag is a placeholder, as in `keygen <private> <public>`.
        public = text if keep_text else without_private(text, only_closed=True)
        outline, redacted = _outline(public, kind), False
        if not keep_text:
            outline, redacted = redact_outline(outline)
        chunks = split(_noting_first_heading(outline.parts, first_heading))
    except LimitError as error:
        raise InputError(f"{location} {error}") from None
    titles = map(label, (outline.title, *first_heading, file_name))
    title = next(filter(None, titles), location)
    return Document(location, title, chunks, redacted or public != text)


def split_text(text: str, file_name: str) -> tuple[Chunk, ...]:
    """For text that a user typed in place of a document's, which is Markdown more than HTML."""
    kind = FORMAT_BY_SUFFIX.get(PurePath(file_name).suffix.lower())
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        return split(_outline(text, kind if kind is Format.PLAIN else Format.MARKDOWN).parts)
    except LimitError as error:
        raise InputError(f"The text {error}") from None


def _noting_first_heading(parts: Iterable[Part], noted: list[str]) -> Iterator[Part]:
    for part in parts:
        if not noted and isinstance(part, Heading):
            noted.append(part.text)
        yield part


def _outline(text: str, kind: Format) -> Outline:
    # The parsers are slow to import, so each waits for a document that needs it.
    if kind is Format.HTML:
        from omni_recall.documents import html

        return html.outline(text)
    if kind is Format.MARKDOWN:
        from omni_recall.documents import markdown

        return markdown.outline(text)
    return plain.outline(text)


def _meta_charset(data: bytes) -> str | None:
    from bs4.dammit import EncodingDetector

    declared = EncodingDetector.find_declared_encoding(data[:8192], True, True)
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return None if declared and declared.startswith("utf-16") else declared


def _codec(declared: str, location: str) -> str:
    """Browsers read many labels as a wider encoding, and pages rely on it (WHATWG Encoding)."""
    with suppress(LookupError, ValueError):
        # Python has spellings of its own, such as latin-1 and euc_kr.
        web = webencodings.lookup(declared) or webencodings.lookup(
            codecs.lookup(declared).name.replace("_", "-")
        )
        # Browsers refuse ISO-2022-KR and HZ, which Python reads; x-user-defined is not text.
        if web and web.name not in ("replacement", "x-user-defined"):
            # The standard decodes GBK as GB18030; webencodings does not.
            return "gb18030" if web.name == "gbk" else str(web.codec_info.name)
        "a".encode(declared)  # fails for codecs that are not for text, such as hex
        return codecs.lookup(declared).name
    raise InputError(f"{location} declares an unknown encoding. {files.NAME_THE_ENCODING}")


def _text(data: bytes, location: str, encoding: str | None) -> str:
    try:
        text = files.decode(data, location, encoding)
    except InputError:
        _refuse_binary(data[:8192].decode("latin-1"), location)
        raise
    _refuse_binary(text, location)
    return storable(text).replace("\r\n", "\n").replace("\r", "\n")


def _refuse_binary(text: str, location: str) -> None:
    if files.is_binary(text):
        raise InputError(
            f"{location} is binary, not text. Convert it to text, Markdown or HTML; "
            "if its encoding is UTF-16 without a byte-order mark, add --encoding utf-16-le."
        ) from None
