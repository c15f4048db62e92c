import pytest

from srcpatch.repair.candidates import sweep
from srcpatch.repair.rules.torch import torch_standard
from tests.repair.bench import fixes, make_bench
from tests.repair.rules.driver import Case
from tests.repair.rules.nvcc import OF_TORCH, real_torch, with_torch

SOURCE = "setup.py"
OPTIONS = {"torch": with_torch("2.4.0"), "facts": OF_TORCH}

CHANGED = [("flags = ['-std=c++14', '/std:c++14']", "flags = ['-std=c++17', '/std:c++17']")]
LEFT_ALONE = ["flags = ['-std=c++20']", Case("flags = ['-std=c++14']", torch=with_torch("1.13.1"))]


@pytest.mark.real
def test_the_standard_is_read_from_torch(tmp_path):
    bench = make_bench(tmp_path, {SOURCE: "'-std=c++17'"}, "", torch=real_torch(), facts=OF_TORCH)
    assert sweep(torch_standard.RULE, bench).fix.files == {SOURCE: b"'-std=c++20'"}


def test_the_same_change_is_not_tried_again_under_another_name(tmp_path):
    log = "ATen.h:4:2: error: #error C++17 or later compatible compiler is required to use ATen."
    assert list(fixes(tmp_path, {SOURCE: "'-std=c++14'"}, log, **OPTIONS)) == ["torch-standard"]
