"""All of a package's files compile in one pool, and each module is what setuptools would make."""

import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("compiler")

MODULE = """\
#include <Python.h>
#define JOIN(a, b) a##b
#define INIT(name) JOIN(PyInit_, name)
int value(void);
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "module", NULL, -1, NULL};
PyMODINIT_FUNC INIT(NAME)(void) {
    PyObject *made = PyModule_Create(&module);
    PyModule_AddIntConstant(made, "VALUE", value());
    return made;
}
"""
SETUP = """\
import os
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
def made(name, number, value="value.c", **more):
    macros = [("NAME", name), ("NUMBER", str(number))]
    return Extension(name, ["module.c", value], define_macros=macros, **more)
{code}
setup(name="demo", version="1.0", ext_modules=[{modules}], cmdclass={{"build_ext": build_ext}})
"""
BOTH = "made('demo', 1), made('other', 2)"


def publish(project, modules=BOTH, code="", **files):
    files = {
        "setup.py": SETUP.format(modules=modules, code=code),
        "module.c": MODULE,
        "value.c": '#include "step.h"\nint value(void) { return NUMBER * STEP; }\n',
        "step.h": "#define STEP 1\n",
        **{f"{name}.c": text for name, text in files.items()},
    }
    project.sdist("demo", "1.0", files, backend="setuptools")


def values(project):
    return [project.evaluate(name) for name in ("demo", "other")]


def test_a_file_of_two_extensions_is_compiled_with_the_flags_of_each(project):
    publish(project)
    log = Path(project.json("install", "demo", "-j2")["packages"][0]["log"]).read_text()
    assert "4 files in parallel" in log
    assert values(project) == ["1", "2"]


def test_a_step_of_the_package_finds_its_module_built(project):
    code = (
        "class build_ext(build_ext):\n"
        "    def build_extension(self, ext):\n"
        "        super().build_extension(ext)\n"
        "        assert os.path.exists(self.get_ext_fullpath(ext.name))\n"
    )
    publish(project, code=code)
    assert "one job at a time" not in project.run("install", "demo", "-j2").stderr
    assert values(project) == ["1", "2"]


def test_a_probe_fails_at_once_and_as_quietly_as_its_package_wants(project):
    code = """
class build_ext(build_ext):
    def build_extensions(self):
        kept = os.dup(2)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        try:
            self.compiler.compile(["bad.c"])
        except CompileError:
            os.dup2(kept, 2)
            super().build_extensions()
"""
    publish(project, code=f"from setuptools.errors import CompileError{code}", bad="nonsense")
    log = Path(project.json("install", "demo", "-j2")["packages"][0]["log"]).read_text()
    assert "nonsense" not in log and values(project) == ["1", "2"]


def test_an_optional_extension_may_fail(project):
    publish(project, "made('demo', 1), made('other', 2, 'bad.c', optional=True)", bad="nonsense")
    project.run("install", "demo", "-j2", "--no-repair")
    assert project.evaluate("demo") == "1"


@pytest.mark.parametrize("jobs", ["2", "3"])
def test_one_round_shows_the_errors_of_every_extension(project, jobs):
    names = ["first", "second", "third"]
    modules = ", ".join(f"made('{name}', 1, '{name}.c')" for name in names)
    publish(project, modules, **{name: f"int value(void) {{ return {name}; }}" for name in names})
    failed = project.json("install", "demo", "-j", jobs, "--no-repair", status=1)
    log = Path(failed["error"]["log"]).read_text()
    assert all(f"{name}.c:1:" in log for name in names)


@pytest.mark.skipif(not shutil.which("ccache"), reason="needs ccache")
def test_a_changed_header_or_flag_is_compiled_anew(project):
    publish(project)
    project.run("install", "demo", "-j2")
    project.write(
        "patches/demo/1.0/0001-step.patch",
        "--- a/step.h\n+++ b/step.h\n@@ -1 +1,3 @@\n+#ifndef STEP\n-#define STEP 1\n"
        "+#define STEP 10\n+#endif\n",
    )
    project.run("install", "demo", "-j2")
    assert values(project) == ["10", "20"]
    project.new_venv()
    project.run("install", "demo", "-j2", env={"CFLAGS": "-DSTEP=7"})
    assert values(project) == ["7", "14"]


@pytest.mark.skipif(
    sys.platform != "linux" or "-g" not in sysconfig.get_config_var("CFLAGS").split(),
    reason="needs a Python that asks for debug information in its modules",
)
@pytest.mark.parametrize("asker", ["nobody", "package", "user", "editable"])
def test_variables_are_described_for_a_debugger_only_where_that_is_wanted(project, asker):
    extra = ["-g"] * (asker == "package")
    value = "int value(void) { volatile int a_local_name = 1; return a_local_name; }\n"
    publish(project, f"made('demo', 1, extra_compile_args={extra})", value=value)
    wanted = ["demo"]
    if asker == "editable":
        project.run("source", "demo", "-o", "checkout")
        wanted = ["-e", "./checkout"]
    project.run("install", *wanted, env={"CFLAGS": "-g"} if asker == "user" else {})
    module = Path(project.evaluate("demo", "__file__")).read_bytes()
    assert b".debug_line" in module
    assert (b"a_local_name" in module) == (asker != "nobody")
