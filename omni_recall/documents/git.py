"""Asks git which files it ignores."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from omni_recall.scopes import project_root

_SECONDS = 120
# Any other GIT_ variable, such as the GIT_DIR of a hook, may be about another repository.
_PASSED_ON = ("GIT_CONFIG_", "GIT_TEST_")
_LIST = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")


class GitError(Exception):
    """Git is missing, or gave no answer. The message says which."""


def kept_files(folder: Path, root: Path, environment: Mapping[str, str]) -> list[str]:
    """The tracked or unignored files under a folder of the checkout at `root`, relative to the
    folder. A submodule or a nested repository is one name."""
    return _names(_run(root, root, environment, "-C", str(folder), *_LIST).stdout)


def kept_in_ignored(folder: Path, root: Path, environment: Mapping[str, str]) -> list[str]:
    """The same for a folder that is itself ignored, by taking it for the top of a checkout."""
    with tempfile.TemporaryDirectory() as scratch:
        no_index = os.path.join(scratch, "index")
        listed = _run(root, folder, environment, "-C", str(folder), *_LIST, index=no_index)
    return _names(listed.stdout)


def is_ignored(path: Path, environment: Mapping[str, str]) -> bool:
    """False where git cannot say."""
    if (root := project_root(path)) and root != path:
        # With the index, one tracked file would keep its whole folder from counting as ignored.
        options = ["--no-index"] if os.path.isdir(path) else []
        relative = f"./{path.relative_to(root).as_posix()}"  # a leading colon would be magic
        with suppress(GitError):
            return not _run(root, root, environment, "check-ignore", *options, relative).returncode
    return False


def _names(output: bytes) -> list[str]:
    return [os.fsdecode(name).rstrip("/") for name in output.split(b"\0") if name]


def _run(
    root: Path, work_tree: Path, environment: Mapping[str, str], *words: str, index: str = ""
) -> subprocess.CompletedProcess[bytes]:
    search_path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(environment)))
    if not (program := shutil.which("git", path=search_path)):
        raise GitError("git is not installed")
    variables = {
        name: value
        for name, value in environment.items()
        if not name.startswith("GIT_") or name.startswith(_PASSED_ON)
    }
    variables["GIT_CEILING_DIRECTORIES"] = str(root.parent)
    # A partial clone would fetch what it lacks, through commands that its config names.
    variables["GIT_ALLOW_PROTOCOL"] = "none"
    if index:
        variables["GIT_INDEX_FILE"] = index
    # Empty, because git before 2.36 would run a program called `false`.
    command = [program, "-c", "core.fsmonitor=", f"--work-tree={work_tree}", *words]
    try:
        result = subprocess.run(
            command, input=b"", capture_output=True, cwd=root, env=variables, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git did not run: {error}") from None
    if result.returncode not in ((0, 1) if "check-ignore" in words else (0,)):
        cause = result.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(cause or f"git ended with status {result.returncode}")
    return result
