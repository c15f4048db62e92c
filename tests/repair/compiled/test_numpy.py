"""The rules for compiled code that uses NumPy."""

import subprocess
import sysconfig

import numpy
import pytest

from srcpatch.repair.candidates import as_patch_set, proposals, sweep
from srcpatch.repair.compiled.numpy_c import ADDED_NUMPY
from srcpatch.repair.compiled.numpy_names import port_cython
from tests.repair.bench import fixes, make_bench
from tests.repair.compiled.samples import (
    ABI,
    CYTHON_USES_NUMPY,
    GENERATED,
    WITH_NUMPY,
    texts,
)


def test_a_module_for_numpy_1_is_built_for_numpy_2(tmp_path):
    fix = fixes(tmp_path, WITH_NUMPY, ABI, stage="check", runs_with={"numpy": "2.1"})[
        "numpy-2-build"
    ]
    assert "numpy>=2" in texts(fix.build.requires)
    assert "oldest-supported-numpy" in fix.build.remove
    assert fix.files["demo/fast.pyx"].endswith(
        b"cdef np.npy_long n = int(2)  # np.int\nx = 'np.float'\n"
    )


@pytest.mark.parametrize(("installed", "is_offered"), [({}, True), ({"numpy": "2.1"}, False)])
def test_the_users_numpy_is_never_downgraded(tmp_path, installed, is_offered):
    found = fixes(tmp_path, WITH_NUMPY, ABI, stage="check", installed=installed)
    assert ("numpy-1" in found) == is_offered


def test_numpy_c_names_and_fields(tmp_path):
    code = "PyArray_Descr *d; f(d->elsize, a->descr->f->copy, mine->elsize, PyArray_DOUBLE);"
    log = "a.c:1:2: error: 'PyArray_DOUBLE' undeclared (first use in this function)"
    assert fixes(tmp_path, {"a.c": code}, log)["numpy-2-c-api"].files["a.c"] == (
        b"PyArray_Descr *d; f(PyDataType_ELSIZE(d), PyDataType_GetArrFuncs(a->descr)->copy, "
        b"mine->elsize, NPY_DOUBLE);"
    )


@pytest.mark.parametrize(("extra", "is_offered"), [({}, True), ({"solve.f90": ""}, False)])
def test_numpy_distutils_is_stood_in_for_without_fortran(tmp_path, extra, is_offered):
    files = {"setup.py": "from numpy.distutils.core import setup\n", **extra}
    found = fixes(tmp_path, files, "ModuleNotFoundError: No module named 'numpy.distutils'")
    assert ("numpy-distutils-gone" in found) == is_offered


def test_an_absent_numpy_is_not_taken_for_one_that_does_not_fit(tmp_path):
    log = "ImportError: numpy.core.multiarray failed to import"
    first = next(iter(fixes(tmp_path, WITH_NUMPY, log, stage="check").values()))
    assert texts(first.metadata.add) == ["numpy"]
    assert not first.build.requires


def test_numpys_flag_can_be_set_however_setup_py_is_run(tmp_path):
    log = "AttributeError: 'dict' object has no attribute '__NUMPY_SETUP__'"
    files = {"setup.py": "def run():\n    __builtins__.demo = len('a')\n    return demo\n"}
    names = {}
    exec(fixes(tmp_path, files, log)["numpy-setup-flag"].files["setup.py"], names)
    assert names["run"]() == 1
    del names["__builtins__"].demo


def test_numpy_added_to_the_build_is_needed_at_run_time_too(tmp_path):
    log = "a.c:1:10: fatal error: numpy/arrayobject.h: No such file or directory"
    bench = make_bench(tmp_path, WITH_NUMPY, log)
    assert sweep(ADDED_NUMPY, bench) is None
    added = as_patch_set(next(proposals(bench)), bench)
    later = make_bench(tmp_path, WITH_NUMPY, log, sets=[added])
    assert texts(sweep(ADDED_NUMPY, later).fix.metadata.add) == ["numpy"]


def test_c_for_numpy_2s_complex_numbers_compiles(tmp_path, compiler):
    code = (
        "#include <Python.h>\n#include <numpy/arrayobject.h>\n"
        "struct own { double real; };\nint I;\n"
        "void f(npy_cdouble *z) { z->real = z[1].imag; }\n"
        "double g(struct own o) { return o.real; }\n"
    )
    includes = [f"-I{it}" for it in (sysconfig.get_path("include"), numpy.get_include())]

    def errors(text):
        (tmp_path / "a.c").write_text(text)
        command = ["cc", "-fsyntax-only", "-w", *includes, "a.c"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr

    fix = fixes(tmp_path, {"a.c": code}, errors(code))["numpy-2-c-api"]
    assert errors(fix.files["a.c"].decode()) == ""


def test_a_removed_numpy_name_that_cython_looks_up_late(tmp_path):
    fix = fixes(tmp_path / "a", WITH_NUMPY, CYTHON_USES_NUMPY)["numpy-names-in-cython"]
    assert b"= int(2)" in fix.files["demo/fast.pyx"] and fix.delete == ("demo/fast.c",)
    sound = {"demo/fast.pyx": "cimport numpy as np\ncdef np.int_t n = np.bool(1)\n"}
    assert not fixes(tmp_path / "b", sound, CYTHON_USES_NUMPY)


def test_the_same_in_generated_c_with_no_source(tmp_path):
    lookup = (
        "__Pyx_GetModuleGlobalName(t3, __pyx_n_s_{}); if (!t3) goto bad;\n__Pyx_GOTREF(t3);\n"
        "t5 = __Pyx_PyObject_GetAttrStr({}, __pyx_n_s_int);\n"
    ).format
    files = {"a.c": GENERATED["demo/fast.c"] + lookup("np", "t3") + lookup("other", "t3")}
    new = fixes(tmp_path, files, CYTHON_USES_NUMPY)["numpy-names-in-cython"].files["a.c"]
    assert new.decode().endswith(lookup("np", "__pyx_b") + lookup("other", "t3"))


def test_copy_false_in_cython_code():
    new = port_cython("import numpy\na = numpy.array(f(a), copy=False, ndmin=1)")
    assert port_cython(new) == new
    exec(new, names := {"f": int, "a": "7"})
    assert names["a"].tolist() == [7]
