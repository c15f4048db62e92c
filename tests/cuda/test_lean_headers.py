"""The lean copies of torch's headers, on a small stand-in for them."""

import os
import shutil
import subprocess

import pytest

from srcpatch.in_target.build_hooks.lean_headers import API, FACTORIES
from srcpatch.in_target.build_hooks.pool import Command
from srcpatch.in_target.build_hooks.torch_files import attempts, lean_place
from tests.cuda.machine import write

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")

TORCH = {
    "torch/extension.h": "#include <torch/all.h>\n#include <torch/python.h>",
    API
    + "torch/all.h": "#include <torch/nn.h>\n#include <torch/types.h>\n#include <torch/utils.h>",
    API + "torch/nn.h": "namespace torch { namespace nn { const int size = 5; } }",
    API + "torch/utils.h": "#define AT_PARALLEL_OPENMP 1",
    API + "torch/python.h": "#include <torch/csrc/python_headers.h>",
    "torch/csrc/python_headers.h": "",
    API + "torch/types.h": f"#include <ATen/ATen.h>\n#include <{FACTORIES}>\n"
    "namespace torch { using namespace at; }",
    FACTORIES: "namespace torch { inline at::Tensor zeros() { return at::zeros() + 2; } }",
    "ATen/ATen.h": "namespace at { using Tensor = int; }\n#include <ATen/Functions.h>",
    "ATen/Functions.h": "#include <ATen/ops/zeros.h>\n#include <ATen/ops/relu.h>",
    "ATen/ops/zeros.h": "namespace at { inline Tensor zeros() { return 0; } }",
    "ATen/ops/relu.h": "namespace at { inline Tensor relu_() { return 3; } }",
}


def built(tmp_path, monkeypatch, code):
    """What main returns, how many commands failed first, and the headers that were read."""
    for name, text in TORCH.items():
        write(tmp_path / "include" / name, f"#pragma once\n{text}\n")
    write(tmp_path / "package/a.cpp", f"#include <torch/extension.h>\n{code}\n")
    monkeypatch.chdir(tmp_path / "package")
    folders = [f"-I{tmp_path / 'include' / it}" for it in ("", API)]
    words = ["g++", "-DTORCH_API_INCLUDE_EXTENSION_H", *folders, "-MD", "-c", "a.cpp", "-o", "a.o"]
    failures = 0
    for attempt in attempts(Command(words)):
        if not subprocess.run(attempt, capture_output=True).returncode:
            break
        failures += 1
    subprocess.run(["g++", "a.o"], check=True)
    read = {os.path.basename(it) for it in (tmp_path / "package/a.d").read_text().split()}
    return subprocess.run(["./a.out"]).returncode, failures, read


@pytest.mark.parametrize(
    ("value", "expected", "spared"),
    [
        ("1", 1, {"nn.h", "utils.h", "relu.h", "zeros.h", "variable_factories.h"}),
        ("at::relu_()", 3, {"nn.h", "utils.h", "zeros.h", "variable_factories.h"}),
        ("at::zeros()", 0, {"nn.h", "utils.h", "relu.h", "variable_factories.h"}),
        ("torch::zeros()", 2, {"nn.h", "utils.h", "relu.h"}),
        ("torch::nn::size", 5, set()),
    ],
)
def test_only_what_a_file_names_is_read(tmp_path, monkeypatch, value, expected, spared):
    result, failures, read = built(tmp_path, monkeypatch, f"int main() {{ return {value}; }}")
    assert (result, failures) == (expected, 0)
    assert {os.path.basename(it) for it in TORCH} - read == spared


def test_a_factory_behind_a_macro_is_not_taken_for_atens(tmp_path, monkeypatch):
    code = "#define OF(name) torch::name()\nint main() { return OF(zeros); }"
    assert built(tmp_path, monkeypatch, code)[:2] == (2, 1)


def test_a_macro_that_a_file_asks_for_is_not_lost(tmp_path, monkeypatch):
    code = "int main() {\n#if 1 && \\\n  AT_PARALLEL_OPENMP\nreturn 7;\n#endif\n}"
    assert built(tmp_path, monkeypatch, code)[:2] == (7, 0)


def test_ccache_sees_one_folder_in_every_build_and_for_every_extension(tmp_path, monkeypatch):
    places = set()
    for tree, temp in ((tmp_path / "one", "temp"), (tmp_path / "other", "temp-cuda")):
        source = write(tree / "csrc/a.cpp")
        monkeypatch.chdir(tree)
        command = Command(["g++", "-c", source, "-o", f"build/{temp}{source.with_suffix('.o')}"])
        places.add(os.path.relpath(lean_place(command, source)))
    assert places == {"build/csrc/a.o.lean"}
