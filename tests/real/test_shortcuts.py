"""What is built with the pool, the lighter headers and ccache is what plain pip builds."""

import os
import re
import shutil
import subprocess
import zipfile

import pytest

from srcpatch.events import Reporter
from srcpatch.model.settings import Settings
from srcpatch.store import Store
from srcpatch.toolchain.provision import provision
from tests.cuda.machine import write
from tests.real.building import build, succeed
from tests.support.packages import make_sdist

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(not shutil.which("nvcc"), reason="needs CUDA 13's nvcc"),
]

CORRELATE = """\
import torch
from spatial_correlation_sampler import spatial_correlation_sample
torch.manual_seed(0)
a, b = torch.rand(2, 1, 3, 6, 6, dtype=torch.double).requires_grad_()
result = spatial_correlation_sample(a, b, kernel_size=3, patch_size=3)
print(result.tolist(), torch.autograd.grad(result.square().sum(), a)[0].tolist())
"""
HEADERS = "import glob, nvidia; print(*glob.glob(nvidia.__path__[0] + '/*/include'), sep=':')"


def unpacked(wheel):
    zipfile.ZipFile(wheel).extractall(wheel.with_suffix(""))
    return wheel.with_suffix("")


def exported(folder):
    """All but the weak ones, which are copies of inline functions that any module may lack."""
    listings = {it.name: succeed("nm", "-D", "--defined-only", it) for it in folder.rglob("*.so")}
    return {name: sorted(re.findall(r" [TDBR] \S+", text)) for name, text in listings.items()}


def instructions(folder, cuobjdump):
    """A name in an unnamed namespace has a hash of the file's path, so kernels go by their code."""
    env = {**os.environ, "PATH": f"{cuobjdump.parent}{os.pathsep}{os.environ['PATH']}"}
    dumps = (
        subprocess.run([cuobjdump, "--dump-sass", it], env=env, capture_output=True, text=True)
        for it in folder.rglob("*.so")
    )
    kernels = "".join(it.stdout for it in dumps).split("Function : ")[1:]
    return sorted(re.findall(r"/\* (0x\w+) \*/", kernel) for kernel in kernels)


def test_a_real_extension_has_the_symbols_kernels_and_results_of_pips(tmp_path, torch_python):
    wanted = "spatial-correlation-sampler==0.4.0"
    ours = unpacked(build(tmp_path, wanted, "--arch", "9.0", "--python", torch_python))
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    headers = succeed(torch_python, "-c", HEADERS).strip()
    env = {"TORCH_CUDA_ARCH_LIST": "9.0", "CPLUS_INCLUDE_PATH": headers, "CUDA_HOME": toolkit}
    env["CCACHE_DISABLE"] = "1"
    options = ["--no-build-isolation", "--no-deps", "--no-cache-dir", "--use-pep517", "-w", "pip"]
    succeed(
        torch_python, "-m", "pip", "wheel", *options, wanted, cwd=tmp_path, env=os.environ | env
    )
    theirs = unpacked(next(tmp_path.glob("pip/*.whl")))

    assert all(exported(ours).values()) and exported(ours) == exported(theirs)
    results = [succeed(torch_python, "-c", CORRELATE, cwd=it) for it in (ours, theirs)]
    assert results[0] == results[1]
    with Store(tmp_path / "judge") as store:
        tools = ["cuda-cuobjdump", "cuda-nvdisasm"]
        cuobjdump = provision(tools, Settings(tmp_path), store, Reporter()) / "bin/cuobjdump"
    kernels = instructions(ours, cuobjdump)
    assert kernels and kernels == instructions(theirs, cuobjdump)


def package(folder, files, extension, *flags):
    setup = (
        "from setuptools import setup\nfrom torch.utils.cpp_extension import *\n"
        f"setup(name='demo', version='1.0', ext_modules=[{extension}('demo', {sorted(files)[-1:]}, "
        f"include_dirs=['.'], extra_compile_args={list(flags)})], "
        "cmdclass={'build_ext': BuildExtension})\n"
    )
    return make_sdist(folder, "demo", "1.0", {**files, "setup.py": setup}, backend="setuptools")


def value(wheel, python, expression):
    return succeed(python, "-c", f"import torch, demo; print({expression})", cwd=unpacked(wheel))


def test_a_need_that_only_the_compiler_sees_gets_the_whole_headers(tmp_path, torch_python):
    files = {
        "bindings.h": "#include <pybind11/pybind11.h>\n#define MODULE PYBIND11_MODULE\n",
        "module.cpp": '#include <torch/extension.h>\n#define HEADER "bindings.h"\n#include HEADER\n'
        'MODULE(demo, m) { m.def("twice", [](torch::Tensor x) { return x * 2; }); }\n',
    }
    wheel = build(tmp_path, package(tmp_path, files, "CppExtension"), "--python", torch_python)
    assert value(wheel, torch_python, "demo.twice(torch.ones(1)).item()") == "2.0\n"


def test_a_standard_that_torch_refuses_fails_at_the_first_error(tmp_path, torch_python):
    files = {"module.cpp": "#include <torch/extension.h>\n"}
    sdist = package(tmp_path, files, "CppExtension", "-std=c++14")
    with pytest.raises(AssertionError, match="compiler is required"):
        build(tmp_path, sdist, "--no-repair", "--python", torch_python)
    assert next(tmp_path.glob("cache/*/logs/*demo*")).read_text().count("#error") < 3


@pytest.mark.skipif(not shutil.which("ccache"), reason="needs ccache")
def test_ccache_serves_nvcc_in_a_new_folder_but_not_after_a_change(tmp_path, torch_python):
    files = {
        "host.h": "#ifndef NUMBER\n#define NUMBER 1\n#endif\n",
        "module.cu": """\
#include <Python.h>
__global__ void kernel(int *out) { *out = 1; }
#ifndef __CUDA_ARCH__
#include "host.h"
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "demo", NULL, -1};
PyMODINIT_FUNC PyInit_demo() {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "VALUE", NUMBER);
    return module;
}
#endif
""",
    }
    sdist = package(tmp_path, files, "CUDAExtension")

    def built(*options):
        wheel = build(tmp_path, sdist, "--arch", "9.0", "--python", torch_python, *options)
        ccache = next(tmp_path.glob("cache/*/compiler-cache/ccache"))
        counts = succeed("ccache", "--dir", ccache, "--print-stats")
        hits = sum(map(int, re.findall(r"_cache_hit\t(\d+)", counts)))
        return int(value(wheel, torch_python, "demo.VALUE")), hits

    assert built() == (1, 0)
    assert built("--refresh") == (1, 1)
    write(tmp_path / "patches/demo/1.0/patchset.toml", '[build]\nrequires = ["six"]\n')
    assert built() == (1, 2)
    edit = '[[edit]]\nfiles = "host.h"\nreplace = "NUMBER 1"\nwith = "NUMBER 2"\n'
    write(tmp_path / "patches/demo/1.0/patchset.toml", edit)
    assert built() == (2, 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NVCC_APPEND_FLAGS", "-DNUMBER=3")
        assert built() == (3, 2)
