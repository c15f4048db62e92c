"""Repair from end to end, through the command line."""

import re
import shutil
from pathlib import Path

import pytest

from srcpatch.repair.evidence import files_at_fault
from srcpatch.repair.registry import RULES, SWEEPS

OLD = "from collections import Mapping\nVALUE = isinstance({}, Mapping)\n"
STACKED = {
    "setup.py": "from setuptools import setup\nopen('README.md').read()\n"
    "setup(name='demo', version='1.0', py_modules=['demo'], extras_require={'a': ['b>=3.']})\n",
    "demo.py": OLD,
}


def test_stacked_faults_are_repaired_remembered_and_saved(project):
    project.sdist("demo", "1.0", STACKED, backend="setuptools")
    done = project.run("install", "demo")
    assert project.evaluate("demo") == "True"
    assert done.stdout.count("  repair: ") == 3

    project.new_venv()
    again = project.run("install", "demo", "--save")
    assert "from the cache" in again.stdout and "Repairing" not in again.stderr

    project.new_venv()
    shutil.rmtree(project.cache)
    project.run("install", "demo", "--no-repair")
    assert project.evaluate("demo") == "True"


def test_a_saved_repair_installs_whatever_the_repair_installed(project):
    project.sdist("demo", "1.0", {"demo.py": OLD, "demo_extra.py": "never_defined\n"})
    assert "fails its check" in project.run("install", "demo", "--save").stderr
    project.new_venv()
    assert "fails its check" in project.run("install", "demo", "--no-repair").stderr
    assert project.evaluate("demo") == "True"
    # Once it holds work of the user's, that work may be the cause.
    project.write(
        "patches/demo/1.0/0009-mine.patch", "--- /dev/null\n+++ b/mine\n@@ -0,0 +1 @@\n+x\n"
    )
    assert "fails its check" in project.run("install", "demo", "--no-repair", status=1).stderr


def test_a_published_wheel_with_no_sdist_is_repaired_and_saved(project):
    project.wheel("demo", "1.0", {"demo.py": OLD})
    project.run("install", "demo", "--save")
    assert project.evaluate("demo") == "True"
    project.new_venv()
    project.run("install", "demo", "--no-repair")
    assert project.evaluate("demo") == "True"


def test_the_dependency_at_fault_is_the_one_repaired_and_is_remembered(project):
    project.sdist("demo", "1.0", {"demo.py": "from helper import VALUE\n"}, requires=["helper"])
    project.wheel("helper", "1.0", {"helper.py": OLD})
    project.run("install", "demo")
    assert project.installed()["demo"] == "1.0" and "+sp." in project.installed()["helper"]
    project.new_venv()
    assert "Repairing" not in project.run("install", "demo").stderr
    assert project.evaluate("demo") == "True"


def test_a_fault_that_the_import_does_not_show(project):
    project.sdist("demo", "1.0", {"demo/__init__.py": "", "demo/inner.py": OLD})
    project.run("install", "demo")
    assert project.evaluate("demo.inner") == "True"


OPTIONAL_EXTENSION = {
    "setup.py": "from setuptools import Extension, setup\nsetup(name='demo', version='1.0', "
    "py_modules=['demo'], ext_modules=[Extension('fast', ['fast.c'], optional=True)])\n",
    "demo.py": "",
    "fast.c": "#include <Python.h>\n"
    "void shorten(PyObject *o) { Py_SIZE(o) = 0; }\n"
    'static PyModuleDef def = {PyModuleDef_HEAD_INIT, "fast"};\n'
    "PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&def); }\n",
}


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_module_that_was_silently_dropped_is_restored(project):
    project.sdist("demo", "1.0", OPTIONAL_EXTENSION, backend="setuptools")
    project.run("install", "demo")
    assert project.evaluate("fast", "__name__") == "fast"


def test_a_release_that_takes_itself_for_another(project):
    setup = "from setuptools import setup\nsetup(name='demo', version='0.0.0', py_modules=['demo'])"
    project.sdist("demo", "1.0", {"setup.py": setup, "demo.py": ""}, backend="setuptools")
    project.run("install", "demo==1.0")
    assert project.installed()["demo"].startswith("1.0+sp.")


def test_a_repair_that_does_not_cure_is_not_kept(project):
    project.sdist("demo", "1.0", {"demo.py": OLD + "raise RuntimeError('no licence server')\n"})
    done = project.run("install", "demo")
    assert "installed all the same" in done.stderr
    assert project.installed()["demo"] == "1.0"


def test_a_failed_build_says_what_was_tried(project):
    setup = "open('README.md').read()\nraise SystemExit('error: needs a mainframe')\n"
    project.sdist("demo", "1.0", {"setup.py": setup}, backend="setuptools")
    said = project.run("install", "demo", status=1).stderr
    assert "Repairs that were tried" in said and "needs a mainframe" in said


def test_saving_leaves_the_users_own_set_as_it_is(project):
    project.sdist("demo", "1.0", {"demo.py": "VALUE = 1\n", "demo_more.py": OLD})
    patch = project.patch("demo", "1.0")
    project.run("install", "demo", "--save")
    assert [path.name for path in patch.parent.iterdir()] == [patch.name]
    project.new_venv()
    project.run("install", "demo", "--no-repair")
    assert (project.evaluate("demo"), project.evaluate("demo_more")) == ("2", "True")


def test_the_docs_list_every_rule():
    docs = Path(__file__).parents[2] / "docs"
    text = "".join(path.read_text() for path in docs.glob("*repair*.md"))
    assert {rule.name for rule in (*RULES, *SWEEPS)} <= set(re.findall(r"`([\w-]+)`", text))


def test_a_wheel_whose_requirements_pip_refuses(project):
    project.wheel("demo", "1.0", requires=["helper (>=1.0.*)"])
    project.wheel("helper", "1.0")
    project.run("install", "demo")
    assert project.evaluate("helper") == project.evaluate("demo") == "1"


def test_what_only_an_inner_module_imports_is_repaired_without_running_it(project, tmp_path):
    mark = tmp_path / "ran"
    inner = f"import six\nfrom helper.deep import VALUE\nopen({str(mark)!r}, 'w')\n"
    files = {"demo/__init__.py": "", "demo/inner.py": inner, "demo/plugin.py": "import django\n"}
    project.sdist("demo", "1.0", files, requires=["helper"])
    project.wheel("helper", "1.0", {"helper/__init__.py": "", "helper/deep.py": OLD})
    project.wheel("six", "1.0")
    project.run("install", "demo")
    assert not mark.exists() and "django" not in project.installed()
    assert project.evaluate("demo.inner") == "True"


def test_an_import_that_has_no_fix_is_tried_once(project):
    project.wheel("demo", "1.0", {"demo/__init__.py": "", "demo/inner.py": "import six\n"})
    assert "Repairing" in project.run("install", "demo").stderr
    assert project.installed() == {"demo": "1.0"}
    project.new_venv()
    assert "Repairing" not in project.run("install", "demo").stderr
    project.new_venv()
    assert "Repairing" in project.run("install", "demo", "--refresh").stderr


def test_a_library_that_only_reports_a_lost_name_is_not_blamed():
    traceback = (
        'Traceback (most recent call last):\n  File "/site-packages/demo.py", line 1, in <module>\n'
        '  File "/site-packages/numpy/__init__.py", line 9, in __getattr__\nAttributeError: int'
    )
    assert files_at_fault(traceback) == ["demo.py"]


def test_a_build_requirement_that_does_not_build_is_repaired(project):
    setup = "from setuptools import setup\nopen('README').read()\n"
    setup += "setup(name='helper', version='1.0', py_modules=['helper'])"
    project.sdist("helper", "1.0", {"setup.py": setup, "helper.py": ""}, backend="setuptools")
    setup = "import helper, setuptools\n"
    setup += "setuptools.setup(name='demo', version='1.0', py_modules=['demo'])"
    files = {"pyproject.toml": '[build-system]\nrequires = ["setuptools", "helper"]'}
    project.sdist("demo", "1.0", {**files, "setup.py": setup, "demo.py": ""}, backend="setuptools")
    project.run("install", "demo", "--no-repair", status=1)
    assert "Repairing helper" in project.run("install", "demo").stderr
    assert project.installed() == {"demo": "1.0"}


def test_a_repair_that_cures_only_some_modules_is_kept(project):
    project.wheel("demo", "1.0", {"demo.py": OLD, "demo_more.py": "raise OSError('no device')"})
    project.run("install", "demo")
    assert project.evaluate("demo") == "True"


INT_LENGTH = {
    "setup.py": "from setuptools import Extension, setup\n"
    "setup(name='demo', version='1.0', ext_modules=[Extension('demo', ['demo.c'])])\n",
    "demo.c": "#include <Python.h>\n"
    "static PyObject *size(PyObject *self, PyObject *args) {\n  char *text; int n;\n"
    '  return PyArg_ParseTuple(args, "s#", &text, &n) ? PyLong_FromLong(n) : NULL;\n}\n'
    'static PyMethodDef methods[] = {{"size", size, METH_VARARGS}, {NULL}};\n'
    'static PyModuleDef def = {PyModuleDef_HEAD_INIT, "demo", NULL, -1, methods};\n'
    "PyMODINIT_FUNC PyInit_demo(void) { return PyModule_Create(&def); }\n",
}


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_wheel_that_was_cached_unrepaired_is_still_repaired(project):
    project.sdist("demo", "1.0", INT_LENGTH, backend="setuptools")
    project.run("install", "demo", "--no-repair")
    project.new_venv()
    assert "  repair: " in project.run("install", "demo").stdout
    assert project.evaluate("demo", "size('abc')") == "3"


@pytest.mark.parametrize(
    ("use", "now"),
    [
        ("helper.inner.work(2)", ""),
        ("helper.inner.work(2, by=3)", "def work(n, times=3):\n    return n * times"),
        ("helper.inner.work(2)", "def work(n, by):\n    return n * by"),
    ],
)
def test_what_a_call_needs_of_a_dependency_is_asked_of_the_dependency(project, use, now):
    for version, inner in (("1.0", "def work(n, by=3):\n    return n * by"), ("1.1", now)):
        files = {"helper/__init__.py": "from . import inner", "helper/inner.py": inner}
        project.wheel("helper", version, files)
    code = f"import helper\ndef run():\n    return {use}"
    project.wheel("demo", "1.0", {"demo.py": code}, requires=["helper"])
    project.run("install", "demo")
    assert project.installed()["helper"] == "1.0"
    assert project.evaluate("demo", "run()") == "6"
    project.new_venv()
    said = project.run("install", "demo", "helper==1.1").stderr
    assert "demo may fail" in said and "demo.py, line 3" in said


def test_a_dependency_with_no_wheel_is_searched_too(project):
    late = "import collections\ndef run():\n    return isinstance({}, collections.Mapping)"
    project.sdist("helper", "1.0", {"helper.py": late})
    project.wheel("demo", "1.0", requires=["helper"])
    project.run("install", "demo")
    assert project.evaluate("helper", "run()") == "True"
