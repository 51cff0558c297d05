"""An outline to chunks, each under its heading path."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from omni_recall import feedback
from omni_recall.documents.cutting import bodies
from omni_recall.documents.outline import Block, Heading, LimitError, Part

MAX_CHUNK_BYTES = 1500  # of UTF-8; about what the embedding window holds
MAX_CHUNKS = 500_000
_MAX_LABEL_BYTES = 150  # five of these leave half a chunk for the body
_MAX_WAITING = 100

type _Section = tuple[int, tuple[str, ...]]  # a serial number, as paths repeat, and the path


@dataclass(frozen=True, slots=True)
class Chunk:
    text: str  # the heading path, if any, as a first line ("Guide > Install"), then the body
    headings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Document:
    location: str  # a resolved path, or a URL without credentials and fragment
    title: str
    chunks: tuple[Chunk, ...]
    redacted: bool = False  # secrets were taken out of it
    ignored: bool = False  # it was read only because it was named


def split(parts: Iterable[Part]) -> tuple[Chunk, ...]:
    chunks: list[Chunk] = []
    for (_, headings), placed in groupby(_place(parts), key=itemgetter(0)):
        first_line = " > ".join(headings) + "\n" if headings else ""
        room = MAX_CHUNK_BYTES - len(first_line.encode())
        for body in bodies((block for _, block in placed), room):
            feedback.checkpoint()
            if len(chunks) == MAX_CHUNKS:
                raise LimitError(f"makes over {MAX_CHUNKS:,} chunks. Split it into parts.")
            chunks.append(Chunk(first_line + body, headings))
    return tuple(chunks)


def label(text: str) -> str:
    """A heading or title on one line, shortened if it is long."""
    data = " ".join(text.split()).encode()
    if len(data) <= _MAX_LABEL_BYTES:
        return data.decode()
    return data[: _MAX_LABEL_BYTES - 3].decode(errors="ignore") + "…"


def _place(parts: Iterable[Part]) -> Iterator[tuple[_Section, Block]]:
    """Each block with its section. A heading that no path shows in full is kept as text."""
    section: _Section = (0, ())
    path: list[Heading] = []
    unshown: list[Heading] = []  # the end of the path that has no block under it yet
    opening: list[Block] = []  # empty sections at the very start, which join the first full one
    started = False
    for part in parts:
        if isinstance(part, Block):
            if unshown:
                section = (section[0] + 1, tuple(label(heading.text) for heading in path))
                opening += (_as_text(h) for h in unshown if len(h.text.encode()) > _MAX_LABEL_BYTES)
            yield from ((section, block) for block in (*opening, part))
            unshown, opening, started = [], [], True
        elif part.text.strip():
            opening += (_as_text(heading) for heading in unshown if heading.level >= part.level)
            path = [*(heading for heading in path if heading.level < part.level), part]
            unshown = [*(heading for heading in unshown if heading.level < part.level), part]
            if started or len(opening) > _MAX_WAITING:
                yield from ((section, block) for block in opening)
                opening = []
    yield from ((section, block) for block in (*opening, *map(_as_text, unshown)))


def _as_text(heading: Heading) -> Block:
    return Block(f"{'#' * heading.level} {heading.text}", attached=True)
