"""What the package offers at its top."""

import subprocess
import sys
from typing import get_type_hints

import pytest

import omni_recall
from tests.shell import ROOT


def test_memory_and_its_result_types_import_from_the_top(open_memory):
    memory = open_memory(OMNI_RECALL_PROVIDER="none")
    assert isinstance(memory, omni_recall.Memory)
    assert memory.sync("The port is 8081").keys() == omni_recall.Outcome.__required_keys__
    assert memory.fetch()[0].keys() - {"origin"} == omni_recall.Item.__required_keys__
    assert memory.stats().keys() == omni_recall.Statistics.__required_keys__
    assert get_type_hints(omni_recall.Memory.hygiene)["return"] is omni_recall.HygieneReport
    with pytest.raises(ImportError):
        from omni_recall import Record  # noqa: F401


def test_importing_the_package_imports_nothing_else():
    code = "import sys; had = {*sys.modules}; import omni_recall; print(*{*sys.modules} - had)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    assert loaded.split() == ["omni_recall"]
