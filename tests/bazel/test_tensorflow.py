"""What the TensorFlow sets change, on stand-ins that hold only the lines which they look for."""

import shutil
import subprocess

import pytest
from packaging.version import Version

from srcpatch.catalog.catalog import Catalog
from srcpatch.mirroring import rewrite_tree
from srcpatch.patching.series import apply_sets
from tests.bazel import stand_in


def main_set(version):
    return next(
        it for it in Catalog((), True).candidates("tensorflow", Version(version)) if it.source
    )


def rule_in(path):
    """The arguments of the one call in a Starlark file."""
    call = path.read_text().removeprefix("GRPC = ")
    return eval(call, {"Label": str, "cc_library": dict})


@pytest.mark.skipif(not (shutil.which("patch") and shutil.which("g++")), reason="needs patch, g++")
def test_1_8_has_bazel_rename_grpcs_gettid(tmp_path):
    tree = tmp_path / "tree"
    stand_in.tensorflow_1_8(tree, "http://example.org", "0")
    apply_sets(tree, [main_set("1.8.0")])
    label = rule_in(tree / "tensorflow/workspace.bzl")["patch_file"]
    logger = tmp_path / "src/core/lib/gpr/log_linux.cc"
    logger.parent.mkdir(parents=True)
    logger.write_text(
        'extern "C" int gettid();' + "\n" * 42 + "static long gettid() { return 1; }\n"
    )
    compiling = ["g++", "-fsyntax-only", logger]
    assert subprocess.run(compiling, capture_output=True).returncode
    patch = tree / label.removeprefix("//").replace(":", "/")
    subprocess.run(["patch", "-p1", "-d", tmp_path, "-i", patch], check=True)
    subprocess.run(compiling, check=True)


def test_0_12_takes_grpcs_other_logger_and_moves_stale_archives(tmp_path):
    tree = tmp_path / "tree"
    stand_in.tensorflow_0_12(tree, "http://github.com/grpc", "0")
    apply_sets(tree, [main_set("0.12.0")])
    assert rule_in(tree / "grpc.BUILD") == {"name": "gpr", "copts": ["-DGPR_POSIX_LOG"], "srcs": []}
    changes = rewrite_tree(tree, (), [main_set("0.12.0")])
    assert changes[0].after == "https://mirror.bazel.build/github.com/grpc/answer.tar.gz"


def cuda_set(version):
    sets = Catalog((), True).candidates("tensorflow", Version(version))
    return next(it for it in sets if "cuda" in it.requires.versions)


def test_1_8_refuses_a_cuda_without_its_libdevice():
    allowed = cuda_set("1.8.0").requires.versions["cuda"]
    assert list(allowed.filter(["8.0", "9.0", "10.0", "10.1"])) == ["9.0", "10.0"]


def test_the_cuda_sets_look_for_what_configure_demands():
    old, new = cuda_set("0.12.0").build, cuda_set("1.8.0").build
    assert {"cupti.h", "libcupti.so"} <= old.stage.keys() & new.stage.keys()
    assert "driver/libcuda.so.1" in new.stage
    assert new.env["LD_LIBRARY_PATH"] == "${build.stage}/driver"
