"""The PyTorch 0.3 recipe's build script, with a pip that only reports, and the matching set."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from packaging.version import Version

from srcpatch.catalog.catalog import Catalog
from tests.conda.pytorch_stand_in import SUBMODULES, make_cuda, write_files

BUILD_SCRIPT = Path(__file__).parents[2] / "recipes/pytorch-0.3/build.sh"


@pytest.fixture
def build(tmp_path):
    if os.name == "nt" or not shutil.which("bash"):
        pytest.skip("needs bash")
    files = {f"torch/lib/{name}/CMakeLists.txt": "" for name in SUBMODULES}
    write_files(tmp_path, {**files, "python": '#!/bin/sh\nenv\necho "$SAY"\n'})
    (tmp_path / "python").chmod(0o755)

    def run(backend, **variables):
        env = {"PATH": os.environ["PATH"], "PYTHON": tmp_path / "python", "PKG_VERSION": "0.3.1"}
        env |= {"PYTORCH_PACKAGE_BACKEND": backend, **variables}
        command = ["bash", BUILD_SCRIPT]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def test_cpu_variant_has_a_version_that_pip_takes_for_0_3_1(build):
    done = build("cpu", SAY="-- Not using CUDA")
    seen = dict(line.partition("=")[::2] for line in done.stdout.splitlines())
    assert (done.returncode, seen["NO_CUDA"]) == (0, "1")
    assert Version(seen["PYTORCH_BUILD_VERSION"]).public == "0.3.1"
    assert seen["PYTORCH_BUILD_NUMBER"] == "1"  # a higher one makes it a post-release


def test_cuda_variant_exports_what_it_found(build, tmp_path):
    cuda = make_cuda(tmp_path / "my cuda")
    done = build("cuda", CUDA_HOME=cuda)
    assert done.returncode == 0, done.stderr
    assert f"CUDNN_LIB_DIR={cuda}/lib64\n" in done.stdout
    assert "NO_CUDA" not in done.stdout


@pytest.mark.parametrize(
    "said", ["Not using CUDA", "Not using cuDNN", "Not using LAPACK", "NumPy not found"]
)
def test_a_dropped_feature_fails_the_build(build, tmp_path, said):
    done = build("cuda", CUDA_HOME=make_cuda(tmp_path / "cuda"), SAY=f"  -- {said}")
    assert done.returncode == 1
    assert said in done.stderr


@pytest.mark.parametrize(("backend", "choice"), [("cuda", ""), ("cpu", "all")])
@pytest.mark.parametrize(
    ("toolkit", "cause"), [({"version": "13.0"}, "is CUDA 13.0"), ({"cudnn": 5}, "has cuDNN 5")]
)
def test_unfit_cuda_is_refused_before_compiling(build, tmp_path, backend, choice, toolkit, cause):
    done = build(backend, PYTORCH_BACKEND=choice, CUDA_HOME=make_cuda(tmp_path / "cuda", **toolkit))
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


def test_missing_submodule_is_named(build, tmp_path):
    shutil.rmtree(tmp_path / "torch/lib/nanopb")
    assert "torch/lib/nanopb is missing" in build("cpu").stderr


def test_the_set_leaves_every_other_torch_alone():
    catalog = Catalog((), True)
    assert {each.tested for each in catalog.candidates("torch", Version("0.3.1"))} == {"stand-in"}
    assert not any(each.default for each in catalog.sets("torch"))
    for version in ("0.3.0", "0.4.1", "2.13.0"):
        assert not catalog.candidates("torch", Version(version))


def test_the_set_pins_its_commit_and_refuses_cmake_4():
    sets = Catalog((), True).candidates("torch", Version("0.3.1"))
    [main] = (it for it in sets if it.source)
    assert main.source.commit.startswith("2b4748011b")
    assert list(main.requires.versions["cmake"].filter(["3.31", "4.0"])) == ["3.31"]
