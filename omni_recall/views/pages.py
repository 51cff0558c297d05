"""A view as one HTML page that carries its data, styles and scripts, and may load nothing."""

import base64
import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.resources import files
from string import Template

from omni_recall.config.settings import VIEWS
from omni_recall.errors import UsageError
from omni_recall.records import Json, Record, storable
from omni_recall.views.entries import Entry, milliseconds, visible_entries
from omni_recall.views.mindmap import mindmap_data
from omni_recall.views.portrait import portrait_data


@dataclass(frozen=True, slots=True)
class _Page:
    title: str
    data: Callable[[Sequence[Entry]], Json]
    scripts: tuple[str, ...]
    needs: str  # said when there is nothing to draw


_PAGES = {
    "panorama": _Page(
        "Panorama",
        lambda entries: {"entries": [entry.as_json() for entry in entries]},
        ("panorama.js",),
        "The panorama lays memories out by time, type, strength and emotion.",
    ),
    "mindmap": _Page(
        "Mind map",
        mindmap_data,
        ("layout.js", "mindmap.js"),
        "The mind map groups memories into topics.",
    ),
    "portrait": _Page(
        "Portrait",
        portrait_data,
        ("portrait.js",),
        "The portrait is drawn from profiles, preferences, decisions, skills and moods.",
    ),
}


def render(
    view: str, records: Sequence[Record], strengths: Mapping[str, float], now: datetime
) -> str:
    """`strengths` runs from 0 to 1, by id. Encrypted and hidden records are left out."""
    if view not in _PAGES:
        raise UsageError(f"There is no view named {view!r}. Choose one of {', '.join(VIEWS)}.")
    page = _PAGES[view]
    data = page.data(visible_entries(records, strengths))
    style = _asset("page.css") + _asset(f"{view}.css")
    scripts = [f"/*\n{_asset('d3/LICENSE')}*/\n{_asset('d3/d3.min.js')}", _asset("page.js")]
    if data["entries"]:
        body = _asset(f"{view}.html")
        scripts += map(_asset, page.scripts)
    else:
        body = Template(_asset("empty.html")).substitute(needs=page.needs, view=view)
    return Template(_asset("page.html")).substitute(
        title=page.title,
        policy=_content_policy(style, scripts),
        style=style,
        body=body,
        data=_script_json({**data, "now": milliseconds(now)}),
        scripts="\n".join(f"<script>{script}</script>" for script in scripts),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _script_json(data: Json) -> str:
    # With no "<" left, no text can end the script element or open a comment in it.
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return storable(text).replace("<", "\\u003c")


def _content_policy(style: str, scripts: Sequence[str]) -> str:
    def allowed(source: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

    return (
        f"default-src 'none'; style-src {allowed(style)}; "
        f"script-src {' '.join(map(allowed, scripts))}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
