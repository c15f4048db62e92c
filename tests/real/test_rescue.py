"""Real packages that pip fails on, and real packages that need no repair."""

import json
from pathlib import Path

import pytest

from benchmarks.rescue import find_python, try_case

pytestmark = pytest.mark.real


def cases(*names):
    folder = Path(__file__).with_name("rescue")
    return [
        pytest.param(
            case,
            id=case["requirement"],
            marks=[pytest.mark.xfail(reason=case["beyond"], strict=True)]
            if "beyond" in case
            else [],
        )
        for name in names
        for case in json.loads((folder / f"{name}.json").read_text())
    ]


def install(case):
    if not find_python(case["python"]):
        pytest.skip(f"needs Python {case['python']}")
    failed_step, output = try_case(case, "srcpatch")
    assert failed_step is None, output
    return output


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SRCPATCH_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "rescue-cache"))


@pytest.mark.parametrize("case", cases("first", "chosen", *(f"reported-{n}" for n in range(1, 6))))
def test_a_broken_package_is_rescued(case):
    install(case)


@pytest.mark.parametrize("case", cases("healthy"))
def test_a_healthy_package_is_not_repaired(case):
    output = install(case)
    assert "Repairing" not in output and "warning:" not in output, output
