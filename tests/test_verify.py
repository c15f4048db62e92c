import os
import shutil
import subprocess
import time
import venv
from pathlib import Path

import pytest

from srcpatch.environments.staging import Staging
from srcpatch.events import Reporter
from srcpatch.host.target import probe_target
from srcpatch.model.request import WheelFile
from srcpatch.model.sets import Check
from srcpatch.store import Store
from srcpatch.verify import imports as verify
from srcpatch.verify.trial import Trial
from srcpatch.wheels.metadata import read_metadata
from srcpatch.wheels.unpack import unpack_wheel
from tests.support.packages import make_wheel

EXTENSION = """
#include <Python.h>
%s
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "fast"};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&definition); }
"""
CRASH = "import os, resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); os.abort()"


def wheel_file(path):
    metadata = read_metadata(path)
    return WheelFile(metadata.name, metadata.version, path)


class Bench:
    def __init__(self, folder, store):
        self.folder, self.store = folder, store
        venv.create(folder / "env", symlinks=True)
        self.python = folder / "env/bin/python"
        (self.site,) = folder.glob("env/lib/*/site-packages")

    @property
    def target(self):
        return probe_target(self.python, self.store)

    def install(self, name, files):
        unpack_wheel(make_wheel(self.folder, name, "0.1", files), self.site)

    def compile(self, code, *flags):
        if not shutil.which("cc"):
            pytest.skip("needs a C compiler")
        out, include = self.folder / "out.so", self.target.config["INCLUDEPY"]
        command = ["cc", "-shared", "-fPIC", f"-I{include}", "-xc", "-", "-o", out, *flags]
        subprocess.run(command, input=code.encode(), check=True)
        return out.read_bytes()

    def run(self, subject, beside=(), checks=(), missing=(), env=None, stub=None):
        target, log = self.target, self.folder / "log"
        with Staging(target, self.store, beside_target=False) as staging:
            trial = Trial(target, staging, self.store, Reporter(), log, env or {}, stub)
            return trial.check(subject, beside, checks, missing)

    def check(self, files, checks=(), dependencies=(), requires=(), name="demo", **options):
        wheel = make_wheel(self.folder, name, "1.0", files, requires=requires)
        checks = [Check(check) if isinstance(check, str) else check for check in checks]
        beside = [wheel_file(path) for path in dependencies]
        results = self.run(wheel_file(wheel), beside, checks, **options)
        self.details = {result.name.removeprefix("import "): result.detail for result in results}
        return {result.name.removeprefix("import "): result.outcome for result in results}


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with Store(tmp_path / "cache") as store:
        yield Bench(tmp_path, store)


def test_a_good_wheel_takes_one_process_and_leaves_the_target_alone(bench):
    bench.install("base", {"base.py": ""})
    before = sorted(bench.site.rglob("*"))
    strays = dict.fromkeys(["tests/__init__.py", "setup.py", "docs/conf.py", "conftest.py"], "1/0")
    files = {"demo/__init__.py": "import base", "demo/unused.py": "1/0", "other.py": "", **strays}
    assert bench.check(files) == {"demo": "passed", "other": "passed"}
    assert (bench.folder / "log").read_text().count("$ ") == 1
    assert sorted(bench.site.rglob("*")) == before


def test_checks_and_their_children_see_the_wheels_but_not_the_user(bench, monkeypatch):
    monkeypatch.setenv("DEMO_TOKEN", "secret")
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    files = {"dep.pth": "below", "below/dep.py": "def main(): import demo", "enum.py": "1/0"}
    points = {"console_scripts": {"dep-tool": "dep:main"}}
    dependency = make_wheel(bench.folder, "dep", "1", files, entry_points=points)
    code = f"""
import os, pickle, shutil, subprocess
subprocess.check_call(["dep-tool"])
assert shutil.which("python") == {str(bench.python)!r}
assert os.listdir(".") == [] and os.path.expanduser("~") != {str(Path.home())!r}
assert "DEMO_TOKEN" not in os.environ and os.environ["GIVEN"] == "1"
class Local: pass
pickle.dumps(Local())
"""
    checks = [code, "print('why')\nassert 1 == 2", Check("1/0", "kernel", gpu=True), "exit(3)"]
    assert bench.check({"demo.py": "import dep"}, checks, [dependency], env={"GIVEN": "1"}) == {
        "demo": "passed",
        "check 1": "passed",
        "check 2": "failed",
        "kernel": "not run",
        "check 4": "failed",
    }
    assert bench.details["check 2"].startswith("why\nTraceback")
    assert "assert 1 == 2" in bench.details["check 2"]


@pytest.mark.parametrize(
    ("code", "options", "outcome", "says"),
    [
        ("import absent", {}, "failed", 'demo/__init__.py", line 1'),
        ("import absent", {"missing": ["absent"]}, "not run", "absent is not installed"),
        ("import absent", {"missing": ["named-otherwise"]}, "not run", "named-otherwise"),
        ("import urllib2", {"missing": ["absent"]}, "failed", "urllib2"),
        ("import demo.gone", {"missing": ["absent"]}, "failed", "demo.gone"),
        ("import yaml", {"requires": ["PyYAML; extra == 'conf'"]}, "not run", "extra 'conf'"),
        ("import yaml", {"requires": ["PyYAML; extra == 'test'"]}, "failed", "yaml"),
        (
            "try: import yaml\nexcept ImportError: raise ImportError('Get PyYAML')",
            {"requires": ["PyYAML; extra == 'conf'"]},
            "not run",
            "extra 'conf'",
        ),
        ("raise OSError('libcuda.so.1: cannot open shared object file')", {}, "not run", "GPU"),
        ("raise OSError('libcudart.so.9: cannot open shared object file')", {}, "failed", "cudart"),
        ("import os; os.environ.clear(); os.environ['DISPLAY']", {}, "not run", "display"),
        ("raise SystemExit('Needs Python 2')", {}, "failed", "Needs Python 2"),
        ("print 'old'", {}, "failed", "SyntaxError"),
        (CRASH, {}, "failed", "SIGABRT"),
    ],
)
def test_failures_and_excuses(bench, code, options, outcome, says):
    assert bench.check({"demo/__init__.py": code}, **options) == {"demo": outcome}
    assert says in bench.details["demo"]


@pytest.mark.parametrize(("called", "outcome"), [("cuInit", "not run"), ("lost", "failed")])
def test_a_module_that_links_the_driver_is_loaded_with_its_stub(bench, called, outcome):
    stub = bench.folder / "libcuda.so"
    stub.write_bytes(bench.compile("void cuInit(void) {}", "-Wl,-soname,libcuda.so.1"))
    code = EXTENSION % f"void {called}(void); void use(void) {{ {called}(); }}"
    fast = bench.compile(code, "-Wl,--no-as-needed", f"-L{bench.folder}", "-lcuda")
    assert bench.check({"fast.so": fast}, name="fast", stub=stub) == {"fast": outcome}


def test_the_stub_shows_a_cuda_library_that_would_not_be_found(bench):
    for name, soname in (("cuda", "libcuda.so.1"), ("curand", "libcurand.so.0")):
        library = bench.compile("int unused;", f"-Wl,-soname,{soname}")
        (bench.folder / f"lib{name}.so").write_bytes(library)
    links = ("-Wl,--no-as-needed", f"-L{bench.folder}", "-lcuda", "-lcurand")
    files = {"fast.so": bench.compile(EXTENSION % "", *links)}
    assert bench.check(files, name="fast", stub=bench.folder / "libcuda.so") == {"fast": "failed"}


def test_scripts_and_plugins_do_not_fail_a_wheel(bench):
    files = {
        "demo.py": "",
        "convert.py": "import sys\nname = sys.argv[1]",
        "launch.py": "import sys\nif True:\n    sys.exit(2)",
        "pytest_demo.py": "import pytest",
    }
    others = dict.fromkeys(["convert", "launch", "pytest_demo"], "not run")
    assert bench.check(files) == {"demo": "passed", **others}


def test_a_crash_names_its_module_and_the_rest_are_still_tried(bench):
    found = bench.check({"demo.py": "", "early.py": CRASH, "late.py": ""}, ["pass"])
    assert found == {"demo": "passed", "early": "failed", "late": "passed", "check 1": "not run"}
    assert bench.details["early"].endswith("while importing early")


def test_a_wheel_with_no_modules_does_not_pass_silently(bench):
    assert bench.check({"share/table.csv": ""}) == {"import": "not run"}


def test_a_hang_is_a_failure(bench, monkeypatch):
    monkeypatch.setattr(verify, "IMPORT_SECONDS", 0.5)
    assert bench.check({"demo.py": "import time; time.sleep(60)"}) == {"demo": "failed"}
    assert "stopped after 0.5 s" in bench.details["demo"]


def test_a_process_that_an_import_leaves_is_not_waited_for(bench):
    code = "import subprocess; subprocess.Popen(['sleep', '60'])"
    started = time.monotonic()
    assert bench.check({"demo.py": code}, ["import demo"]) == {
        "demo": "passed",
        "check 1": "passed",
    }
    assert time.monotonic() - started < 50


def test_compiled_modules_are_loaded_and_plain_libraries_are_not(bench):
    unresolved = "void gone(void); void later(void) { gone(); }"
    files = {
        "demo/__init__.py": "",
        "demo/good/fast.abi3.so": bench.compile(EXTENSION % ""),
        "demo/bad/fast.so": bench.compile(EXTENSION % unresolved),
        "demo/kernels.so": bench.compile(unresolved),
        "demo/fast.cpython-20-elsewhere.so": b"PyInit_fast\0",
    }
    found = bench.check(files)
    assert found == {"demo": "passed", "demo.good.fast": "passed", "demo.bad.fast": "failed"}
    assert "undefined symbol: gone" in bench.details["demo.bad.fast"]


def test_an_extension_finds_torch_loaded_and_its_neighbours_in_place(bench):
    c10 = bench.compile("int c10 = 1;", "-Wl,-soname,libc10.so")
    loader = "import ctypes; ctypes.CDLL(__path__[0] + '/libc10.so')"
    bench.install("torch", {"torch/__init__.py": loader, "torch/libc10.so": c10})
    bench.install("blas", {"blas/lib/libnear.so": bench.compile("int near = 1;")})
    fast = bench.compile(
        EXTENSION % "extern int c10, near; int sum(void) { return c10 + near; }",
        *(f"-L{bench.site}/torch", "-lc10", f"-L{bench.site}/blas/lib", "-lnear"),
        "-Wl,-rpath,$ORIGIN/../blas/lib",
    )
    files = {"demo/__init__.py": "from . import fast", "demo/fast.so": fast}
    assert bench.check(files) == {"demo": "passed", "demo.fast": "passed"}


@pytest.mark.parametrize("needed", ["_demo", "demo.part", "linked"])
def test_an_older_copy_hides_nothing(bench, needed):
    (bench.folder / "checkout").mkdir()
    (bench.folder / "checkout/linked.py").touch()
    old = {"demo/__init__.py": "", "demo/part.py": "", "_demo.py": ""}
    bench.install("demo", old | {"demo.pth": str(bench.folder / "checkout")})
    assert bench.check({"demo/__init__.py": f"import {needed}"}) == {"demo": "failed"}
    assert f"No module named '{needed}'" in bench.details["demo"]


@pytest.mark.parametrize(
    "shared",
    [{}, {"ns/__init__.py": ""}, {"ns/__init__.py": "import pkgutil; pkgutil.extend_path([], '')"}],
    ids=["implicit", "regular package", "pkgutil"],
)
def test_a_folder_shared_with_an_installed_package(bench, shared):
    bench.install("ns-base", {"ns/base.py": "", **shared})
    files = {"ns/demo/__init__.py": "import ns.base", "ns/data/table.csv": ""}
    assert bench.check(files, name="ns-demo") == {"ns.demo": "passed"}
    assert (bench.site / "ns/base.py").exists()


def test_a_namespace_that_a_pth_file_has_made(bench):
    made = "import sys, types; m = sys.modules['ns'] = types.ModuleType('ns'); m.__path__ = [%r]"
    bench.install("ns-base", {"ns/base.py": "", "ns-nspkg.pth": made % str(bench.site / "ns")})
    assert bench.check({"ns/demo.py": "import ns.base"}, name="ns-demo") == {"ns.demo": "passed"}


def test_an_editable_install_s_import_hook_is_ignored(bench):
    hook = """
import sys
class Finder:
    def find_spec(self, name, *_):
        assert name != "demo", "the old copy was asked"
sys.meta_path.insert(0, Finder())
"""
    bench.install("demo", {"_demo_editable.py": hook, "demo.pth": "import _demo_editable"})
    assert bench.check({"demo.py": ""}) == {"demo": "passed"}


def test_a_compiled_module_that_only_its_sibling_can_import(bench):
    circular = """
#include <Python.h>
static int run(PyObject *m) { return PyImport_ImportModule("demo.front") ? 0 : -1; }
static PyModuleDef_Slot slots[] = {{Py_mod_exec, run}, {0}};
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "fast", NULL, 0, NULL, slots};
PyMODINIT_FUNC PyInit_fast(void) { return PyModuleDef_Init(&definition); }
"""
    front = "from demo.fast import function"
    files = {
        "demo/__init__.py": "",
        "demo/front.py": front,
        "demo/fast.so": bench.compile(circular),
    }
    assert bench.check(files) == {"demo": "passed", "demo.fast": "not run"}


def test_an_installed_package(bench):
    bench.install("demo", {"demo/__init__.py": "from collections import Mapping"})
    (result,) = bench.run(bench.target.packages["demo"])
    assert (result.name, result.outcome) == ("import demo", "failed")
    assert "cannot import name 'Mapping'" in result.detail


def test_python_2(bench):
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    python = next(pyenv.glob("versions/2.7*/bin/python"), None) or shutil.which("python2.7")
    if not python:
        pytest.skip("needs Python 2.7")
    bench.python = Path(python)
    init = '#include <Python.h>\nPyMODINIT_FUNC initfast(void) { Py_InitModule("fast", NULL); }'
    files = {
        "demo/__init__.py": "print 'old'",
        "demo/fastmodule.so": bench.compile(init),
        "data/loose.py": "1/0",
        "plugin.py": "import absent",
    }
    assert bench.check(files, ["import demo  # é", "raise ValueError('é')"]) == {
        "demo": "passed",
        "demo.fast": "passed",
        "plugin": "not run",
        "check 1": "passed",
        "check 2": "failed",
    }
    assert bench.details["check 2"].endswith("ValueError: é")


@pytest.mark.parametrize(
    "code", ["import sys\nif True:\n    sys.exit(1)", "import sys\nsys.exit('Needs libfoo')"]
)
def test_a_main_module_that_exits_with_an_error_has_failed(bench, code):
    assert bench.check({"demo.py": code}) == {"demo": "failed"}


def test_each_command_is_loaded_and_none_is_run(bench):
    ran = bench.folder / "ran"
    run = f"def main(): open({str(ran)!r}, 'w')\n"
    modules = {
        "good": run + "if __name__ == '__main__': main()",
        "eager": run + "main()",
        "parses": "import argparse\nif True: argparse.ArgumentParser().error('usage')",
        "broken": "from collections import Mapping",
        "nameless": "",
        "undeclared": "import absent",
        "extra": "import yaml",
        "explains": "try: import absent\nexcept ImportError: raise SystemExit('Install absent')",
    }
    files = {"demo/__init__.py": ""} | {f"demo/{name}.py": it for name, it in modules.items()}
    scripts = {name: f"demo.{name}:main" for name in modules} | {"marked": "demo.broken:main [x]"}
    options = {"requires": ["PyYAML; extra == 'dev'"], "entry_points": {"console_scripts": scripts}}
    results = bench.run(wheel_file(make_wheel(bench.folder, "demo", "1.0", files, **options)))
    assert results[0].name == "import demo"
    assert {it.name.removeprefix("command "): it.outcome for it in results[1:]} == {
        "good": "passed",
        **dict.fromkeys(["broken", "nameless", "undeclared"], "failed"),
        **dict.fromkeys(["eager", "parses", "extra", "explains", "marked"], "not run"),
    }
    assert not ran.exists()
