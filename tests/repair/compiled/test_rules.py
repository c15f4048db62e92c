"""The rules for compilers, build tools and torch, each on a line of a log and a small tree."""

from pathlib import Path

import pytest
from packaging.version import Version

from srcpatch.diagnose.engine import diagnose
from srcpatch.model.target import Torch
from tests.repair.bench import fixes
from tests.repair.compiled.samples import ABI, CPU_TORCH, CYTHON_ERROR, STALE, texts


@pytest.mark.parametrize(
    ("line", "kind", "words"),
    [
        ("a.c:9:10: fatal error: portaudio.h: No such file", "missing-header", "portaudio19-dev"),
        ("a.c:1:10: fatal error: 'lzo/lzo1x.h' file not found", "missing-header", "forge lzo"),
        ("a.c:1:10: fatal error: odd.h: No such file or directory", "unknown-header", "apt-file"),
        ("a.c:1:10: fatal error: Python.h: No such file", "python-headers-missing", "python3-dev"),
        ("/usr/bin/ld: cannot find -lsnappy: No such file", "missing-library", "libsnappy-dev"),
        ("Error: pg_config executable not found.", "missing-program", "libpq-dev"),
        ("/bin/sh: 1: mysql_config: not found", "missing-program", "libmysqlclient-dev"),
        (
            "Error: `protoc`, the compiler, could not be found",
            "missing-program",
            "protobuf-compiler",
        ),
        ("Command '['which', 'glpsol']' returned non-zero exit", "missing-program", "glpk-utils"),
        ("No CMAKE_Fortran_COMPILER could be found.", "missing-program", "gfortran"),
        ("pcap.h not found", "header-not-found", "libpcap-dev"),
        ("Command '['pkg-config', '--libs', 'odd']' gave non-zero", "unknown-library", "odd.pc"),
        ("No package 'cairo' found", "missing-library", "libcairo2-dev"),
        ("error: command 'gcc' failed: No such file or directory", "compiler-missing", "apt"),
        (STALE, "c-api-header-removed", ".pyx"),
        ("a.c:1:2: error: lvalue required as left operand of", "c-api-assignment", "Py_SET_SIZE"),
        (
            "a.c:1:2: error: 'struct _typeobject' has no member named 'tp_print'",
            "c-api-field-removed",
            "port",
        ),
        ("ImportError: a.so: undefined symbol: _PyGen_Send", "c-api-name-removed", "port"),
        ("AttributeError: cython_sources", "cython-build-api", "Cython<3"),
        (CYTHON_ERROR, "cython-error", "Cython<3"),
        (ABI, "numpy-abi", "numpy<2"),
        ("a.c:1:2: error: 'NPY_OWNDATA' undeclared (first use)", "numpy-c-api", "NumPy 2"),
        ("Compatibility with CMake < 3.5 has been removed from CMake.", "cmake-4", "cmake<4"),
        ("a.h:3:1: error: 'uint32_t' does not name a type", "missing-include", "<cstdint>"),
        ("a.cpp:1:2: error: 'AT_CHECK' was not declared in this", "torch-api-removed", "port"),
        (
            "ATen.h:5:2: error: #error C++17 or later compatible compiler is required to use ATen.",
            "cxx-standard-too-old",
            "-std=c++17",
        ),
    ],
)
def test_a_line_is_explained(line, kind, words):
    finding = diagnose([line])[0]
    assert finding.kind == kind
    assert words in finding.fix


@pytest.mark.parametrize(
    "line",
    [
        "warning: demo/fast.pyx:9:5: Unused entry",
        "performance hint: demo/fast.pyx:9:5: Exception check will always require the GIL",
        "a.c:1:2: warning: incompatible pointer type [-Wincompatible-pointer-types]",
        "copying demo/fast.pyx -> build/lib/demo",
    ],
)
def test_a_harmless_line_is_no_finding(line):
    assert not diagnose([line])


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("ld: b.o:(.bss+0x0): multiple definition of `table'; a.o: first defined here", "-fcommon"),
        ("a.h:1:2: error: ISO C++17 does not allow dynamic exception specifications", "gnu++14"),
        ("a.c:1:2: error: 'bool' cannot be defined via 'typedef'", "-std=gnu17"),
        ("a.c:1:2: error: passing argument 1 [-Wincompatible-pointer-types]", "=int-conversion"),
        ("a.c:1:2: error: unused variable 'x' [-Werror=unused-variable]", "=unused-variable"),
        ("a.cc:1:2: error: narrowing conversion of '200' [-Wnarrowing]", "-Wno-narrowing"),
    ],
)
def test_flags_leave_setuptools_own_in_place(tmp_path, line, flag):
    (fix,) = fixes(tmp_path, {}, line).values()
    assert list(fix.build.env) == ["CPPFLAGS"]
    assert flag in fix.build.env["CPPFLAGS"]


def test_cmake_gets_flags_by_its_own_variables(tmp_path):
    log = "ld: CMakeFiles/a.dir/b.c.o:(.bss+0x0): multiple definition of `table'"
    assert fixes(tmp_path, {}, log)["common-symbols"].build.env["CFLAGS"] == "-fcommon"


def test_an_include_is_added_wherever_the_name_is_used(tmp_path):
    files = {"a.h": "uint32_t a;\n", "b.cpp": "uint8_t b;\n", "c.cpp": "// uint8_t\n"}
    fix = fixes(tmp_path, files, "a.h:1:1: error: 'uint32_t' does not name a type")
    changed = fix["missing-include"].files
    assert sorted(changed) == ["a.h", "b.cpp"]
    assert b"#include <cstdint>" in changed["b.cpp"]


def test_the_standard_is_raised_and_never_lowered(tmp_path):
    files = {"setup.py": "a = ['-std=c++11', '-std=gnu++20', '-std=c99']\n"}
    log = "ATen.h:5:2: error: #error C++17 or later compatible compiler is required to use ATen."
    script = fixes(tmp_path, files, log)["cxx-standard"].files["setup.py"]
    assert script == b"a = ['-std=c++17', '-std=gnu++20', '-std=c99']\n"


def test_a_bundled_pybind11_is_replaced(tmp_path):
    files = {
        "setup.py": "import setuptools\n",
        "third/pybind11/pybind11.h": "",
        "third/pybind11/detail/common.h": "#define PYBIND11_VERSION_MAJOR 2\n"
        "#define PYBIND11_VERSION_MINOR 4\n",
    }
    log = "third/pybind11/cast.h:441:36: error: invalid use of incomplete type 'PyFrameObject'"
    name, fix = next(iter(fixes(tmp_path, files, log).items()))
    assert name == "pybind11-old"
    assert b"third/pybind11" in fix.files["setup.py"]


def test_cmake_4_is_first_told_and_then_replaced(tmp_path):
    told, replaced = fixes(tmp_path, {}, "Compatibility with CMake < 3.5 has been removed").values()
    assert told.build.env == {"CMAKE_POLICY_VERSION_MINIMUM": "3.5"}
    assert texts(replaced.build.requires) == ["cmake<4"]


def test_every_missing_library_is_asked_for_at_once(tmp_path):
    log = "a.c:1:1: fatal error: sql.h: No such file\nb.c:1:1: fatal error: lz4.h: No such file"
    assert fixes(tmp_path, {}, log)["native-library"].build.native == ("lz4-c", "unixodbc")


def test_torch_code_is_ported(tmp_path):
    code = (
        "#include <THC/THC.h>\nAT_CHECK(x.type().is_cuda());\n"
        'AT_DISPATCH_ALL_TYPES(x.type(), "f", [&] { g(x.data<scalar_t>(), x.type()); });'
    )
    log = "a.cu:1:10: fatal error: THC/THC.h: No such file or directory"
    new = fixes(tmp_path, {"a.cu": code}, log, torch=CPU_TORCH)["torch-api"].files["a.cu"].decode()
    assert "THC" not in new
    assert new.endswith(
        "TORCH_CHECK(x.is_cuda());\n"
        'AT_DISPATCH_ALL_TYPES(x.scalar_type(), "f", [&] { g(x.data_ptr<scalar_t>(), x.type()); });'
    )


@pytest.mark.parametrize(
    ("script", "cuda", "is_offered"),
    [
        ("CPU_ONLY = False\n", None, True),
        ("import os\nos.getenv('WITH_CUDA', '1')\n", None, True),
        ("CPU_ONLY = False\n", Version("13.0"), False),
        ("modules = [CUDAExtension('a', ['a.cu'])]\n", None, False),
    ],
)
def test_the_cpu_is_chosen_only_by_the_packages_own_switch(tmp_path, script, cuda, is_offered):
    torch = Torch(Version("2.13.0"), cuda, True, Path())
    log = "OSError: CUDA_HOME environment variable is not set."
    assert ("torch-cpu" in fixes(tmp_path, {"setup.py": script}, log, torch=torch)) == is_offered


def test_a_module_named_by_the_removed_suffix_variable(tmp_path):
    files = {"tools/Find.cmake": "print(s.get_config_var('SO'), s.get_config_var('SOABI'))"}
    fix = fixes(tmp_path, files, "[100%] Linking CXX shared module build/demoNone")
    assert fix["extension-suffix"].files == {
        "tools/Find.cmake": b"print(s.get_config_var('EXT_SUFFIX'), s.get_config_var('SOABI'))"
    }


def test_a_setup_py_that_searches_the_system_is_shown_the_provisioned_library(
    tmp_path, monkeypatch
):
    files = {"setup.py": "found = ['/usr/include', '/usr/local/include', '/opt']\n"}
    assert "native-search" not in fixes(tmp_path, files, "pcap.h not found")
    fix = fixes(tmp_path, files, "pcap.h not found", provision=True)["native-search"]
    monkeypatch.setenv("CMAKE_PREFIX_PATH", "/view")
    exec(fix.files["setup.py"], names := {})
    assert names["found"] == ["/view/include", "/usr/include", "/usr/local/include", "/opt"]
    assert fix.build.native == ("libpcap",)


def test_an_old_interface_file_gets_an_older_swig(tmp_path):
    log = "ImportError: _a.so: undefined symbol: PyInt_AsLong"
    found = fixes(tmp_path, {"a.i": ""}, log, built_with={"swig": "4.5"})
    assert texts(found["swig-older"].build.constraints) == ["swig<4.3"]
    assert not fixes(tmp_path, {"a.i": ""}, log, built_with={"swig": "4.2"})


def test_a_signal_stack_gets_a_constant_size(tmp_path):
    log = "a.c:1:17: error: storage size of 'alt_stack' isn't constant"
    fix = fixes(tmp_path, {"a.c": "char alt_stack[MINSIGSTKSZ]; /* SIGSTKSZ */"}, log)[
        "signal-stack"
    ]
    assert fix.files["a.c"] == b"char alt_stack[32768]; /* SIGSTKSZ */"


def test_a_library_that_the_table_lacks_is_asked_for_by_name_only_with_leave(tmp_path):
    log = "a.c:1:10: fatal error: librare.h: No such file or directory"
    assert not fixes(tmp_path, {}, log)
    assert fixes(tmp_path, {}, log, provision=True)["native-by-name"].build.native == ("librare",)
