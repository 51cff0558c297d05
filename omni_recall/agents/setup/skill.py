"""Installs SKILL.md and the pages that it links to."""

import re
from pathlib import Path

from omni_recall.agents.setup.entries import Launch
from omni_recall.agents.setup.settings_files import Change
from omni_recall.config.variables import NAME, settings_text
from omni_recall.feedback import notice
from omni_recall.installation import CHECKOUT, PACKAGE

_SOURCE = CHECKOUT or PACKAGE / "agents" / "skill"
_LINK = re.compile(r"\]\((docs/\w+\.md)[)#]")
# This also tells an installed copy from the user's own file, or a clone in the skills folder.
_INSTALLED = "Installed by `omni-recall setup`. On this machine, `omni-recall` stands for:"


def skill_changes(skills_folder: Path, launch: Launch | None) -> list[Change]:
    """None removes the skill."""
    folder = skills_folder / NAME
    present = settings_text(folder / "SKILL.md") or ""
    if present and _INSTALLED not in present:
        notice(f"{folder} was not installed by `setup`, so it stays as it is.")
        return []
    wanted: dict[str, str | None] = dict.fromkeys([*_LINK.findall(present), "SKILL.md"])
    if launch and (skill := settings_text(_SOURCE / "SKILL.md")):
        wanted |= {page: settings_text(_SOURCE / page) for page in _LINK.findall(skill)}
        wanted["SKILL.md"] = f"{skill}\n{_INSTALLED}\n\n    {launch.shell_line()}\n"
    elif launch:
        notice("This installation holds no SKILL.md, so the skill is left out.")
    return [
        Change(folder / name, text, "install the skill" if text else "remove the skill")
        for name, text in wanted.items()
        if settings_text(folder / name) != text
    ]
