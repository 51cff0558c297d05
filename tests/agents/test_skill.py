import re
import shlex
import tomllib

from tests.shell import ROOT

SKILL = (ROOT / "SKILL.md").read_text("utf-8")


def test_the_front_matter_follows_the_specification():
    nothing, front, body = SKILL.split("---\n", 2)
    fields = dict(line.split(": ", 1) for line in front.splitlines())
    assert nothing == "" and fields["name"] == "omni-recall"
    assert set(fields) <= {"name", "description", "license", "compatibility"}
    assert 0 < len(fields["description"]) <= 1024 and len(fields["compatibility"]) <= 500
    # Either would end a plain YAML value.
    assert not any(": " in value or " #" in value for value in fields.values())
    assert len(body.splitlines()) < 100


def test_the_wheel_ships_the_pages_that_it_links_to():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    shipped = build["targets"]["wheel"]["force-include"]
    links = re.findall(r"\]\(([^)#]+)", SKILL)
    assert links and [link for link in links if link not in shipped] == []


def test_its_commands_run_in_a_project(shell, project):
    """tests/test_docs.py runs the examples that show their output."""
    (project / "README.md").write_text("# Shop\n\nA shop that sells tea.")
    shell("sync", "The orders API timed out, so we raised its connection pool", cwd=project)
    lines = "".join(re.findall(r"```sh\n(.*?)```", SKILL, re.DOTALL)).splitlines()
    assert len(lines) > 5
    for line in lines:
        program, *words = shlex.split(line)
        output = shell(*words, cwd=project)
        assert program == "omni-recall" and output
        if words[0] in ("recall", "fetch"):
            assert "raised its connection pool" in output
