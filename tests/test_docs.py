"""The manual's examples print what it shows, and it leaves out no command or link."""

import re
import shutil
import subprocess
import sys

import pytest

from omni_recall.cli.commands import COMMANDS
from omni_recall.config.config_file import read_config
from scripts.refresh_docs import REFERENCE, reference
from tests.conftest import ENGINES, on
from tests.console_examples import PAGES, REFRESH, Step, Terminal, replay, with_output
from tests.helpers import contents
from tests.postgres_server import run_sql
from tests.shell import ROOT

DOCS = ROOT / "docs"
# The shell examples of 0.1.0. `ID` is the last id written, and a remark says what to expect.
RELEASED = sorted((ROOT / "tests" / "released_examples").iterdir())


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture
def terminal(tmp_path, variables):
    with Terminal(tmp_path, **variables) as opened:
        yield opened


@on(*ENGINES)
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, terminal):
    steps = replay(page.read_text("utf-8"), terminal)
    stale = [str(step) for step in steps if not step.matches]
    assert steps and not stale, "\n".join([*stale, REFRESH])


@on("sqlite")
def test_a_stale_example_is_caught_and_refreshed(terminal):
    page = (
        "```console\n$ omni-recall sync Tea\nSaved m-0123456789abcdef\n"
        "$ omni-recall forget m-0123456789abcdef\nSUCCESS: forgot m-0123456789abcdef\n```\n"
    )
    steps = replay(page, terminal)
    assert [step.matches for step in steps] == [False, True]
    assert with_output(page, steps) == page.replace("Saved", "SUCCESS: stored memory")


def test_a_score_may_drift_only_a_little():
    assert Step("fetch", "similarity 0.824", "similarity 0.83").matches
    assert not Step("fetch", "similarity 0.824", "similarity 0.7").matches


@on("sqlite")
@pytest.mark.parametrize("page", ["README.md", "README.zh-CN.md"])
def test_the_first_command_finds_what_it_stores(page, terminal):
    _, after_installing = blocks(ROOT / page, "sh")[0].split("pip install . &&")
    stored = re.search(r'sync "(.*?)"', after_installing)[1]
    assert stored in terminal.run(after_installing)


@on(*ENGINES)
@pytest.mark.parametrize("examples", RELEASED, ids=lambda path: path.stem)
def test_released_examples_still_run(examples, terminal):
    (terminal.project / "README.md").write_text("# Shop\n\nA shop that sells tea.")
    (terminal.project / "docs").mkdir()
    shutil.copy(DOCS / "DOCUMENTS.md", terminal.project / "docs")
    last_id = "none"
    for line in examples.read_text("utf-8").splitlines():
        command, _, remark = line.partition("  # ")
        output = terminal.run(re.sub(r"\bID\b", last_id, command))
        assert terminal.status == (3 if remark == "held" else 0), (line, output)
        assert remark.removeprefix("prints ").lower() in output.lower(), (line, output)
        if written := re.match(r"SUCCESS: .*?\b(m-[0-9a-f]{16})", output):
            last_id = written[1]


@on("postgres")
def test_python_and_sql_examples(open_shell, variables, database):
    shell, page = open_shell(**variables), DOCS / "VECTOR_SEARCH_API.md"
    script = "\n".join(blocks(page, "python"))
    subprocess.run([sys.executable, "-c", script], env=shell.environment, cwd=ROOT, check=True)
    (statements,) = blocks(page, "sql")
    assert run_sql(database, statements)[0][1] == "The staging port is 8081"
    assert contents(shell.json("fetch", "plain SQL", "none", "1")) == ["Added with plain SQL"]


def test_config_examples_are_valid(tmp_path):
    examples = [block for page in DOCS.glob("*.md") for block in blocks(page, "toml")]
    assert examples
    for example in examples:
        (tmp_path / "config.toml").write_text(example)
        assert read_config(tmp_path / "config.toml")


def test_the_reference_is_current():
    assert REFERENCE.read_text("utf-8") == reference(), REFRESH


def test_every_command_has_an_example():
    manual = (DOCS / "CLI_USAGE_EXAMPLES.md").read_text("utf-8")
    assert [name for name in COMMANDS if f"omni-recall {name}" not in manual] == []


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *DOCS.glob("*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)
