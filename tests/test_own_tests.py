"""A package's own tests, through the command line."""

import json
import shutil
import socket
import subprocess
import sys
import zipfile
from importlib import metadata

import pytest

from srcpatch.backends.step import without_network
from srcpatch.store import file_sha256

pytestmark = pytest.mark.skipif(not without_network(), reason="the network cannot be cut here")

LEXERS = ("__init__", "_mapping", "python", "diff")  # all that pytest uses of hundreds
# Its import fails until a rule mends it.
AGED = "from collections import Mapping\nVALUE = 1\n"
PASSES = "import demo\ndef test_value(): assert demo.VALUE == 1\n"


@pytest.fixture(scope="session")
def runner_wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runner")
    for name in ("pytest", "pluggy", "iniconfig", "pygments"):
        installed = metadata.distribution(name)
        kept = [f for f in installed.files if f.suffix != ".pyc" and f.parts[0] != ".."]
        kept = [f for f in kept if "lexers" not in f.parts or f.stem in LEXERS]
        with zipfile.ZipFile(folder / f"{name}-{installed.version}-py3-none-any.whl", "w") as wheel:
            for file in kept:
                if file.name == "RECORD":
                    wheel.writestr(str(file), "".join(f"{each},,\n" for each in kept))
                elif file.name not in ("INSTALLER", "REQUESTED"):
                    wheel.write(file.locate(), str(file))
    return folder


@pytest.fixture
def project(project, runner_wheels):
    shutil.copytree(runner_wheels, project.files, dirs_exist_ok=True)
    return project


def record_of(project):
    (path,) = project.venv.glob("**/demo-*.dist-info/srcpatch.json")
    return json.loads(path.read_text())


def last_line(done):
    return done.stdout.splitlines()[-1]


def test_after_a_repair_they_run_once_against_the_wheel_and_cut_off(project):
    with socket.create_server(("127.0.0.1", 0)) as outside:
        cut_off = f"""
import os, socket, subprocess, sys, pytest, demo
def test_the_wheel_is_what_runs():
    assert "site-packages" in os.path.realpath(demo.__file__)
    code = "import demo, os; print(os.path.realpath(demo.__file__))"
    assert b"site-packages" in subprocess.check_output([sys.executable, "-c", code])
def test_data_is_found_from_the_root():
    assert open("tests/data/table.txt").read() == "7"
def test_no_credential():
    assert "DEMO_TOKEN" not in os.environ
def test_only_its_own_servers_answer():
    with pytest.raises(OSError):
        socket.create_connection({outside.getsockname()!r})
    with socket.create_server(("127.0.0.1", 0)) as own:
        socket.create_connection(own.getsockname())
"""
        files = {
            "demo/__init__.py": AGED,
            "demo/tests/test_inside.py": PASSES,
            "tests/test_cut_off.py": cut_off,
            "tests/data/table.txt": "7",
            "tests/unit/test_cut_off.py": "def test_fixture(seven): assert seven == 7",
            "conftest.py": "import pytest\n@pytest.fixture\ndef seven(): return 7",
            "setup.cfg": "[tool:pytest]\naddopts = --cov=demo\nfilterwarnings = error\n",
            "examples/test_demo.py": "def test_not_one_of_them(): assert False",
        }
        project.sdist("demo", "1.0", files)
        env = {"DEMO_TOKEN": "secret", "SRCPATCH_PASS_VARIABLES": "DEMO_TOKEN"}
        done = project.run("install", "demo", env=env)
    assert last_line(done) == "Checked demo: imports; 6 of 6 of its own tests", done.stdout
    assert record_of(project)["proof"]["summary"] == "imports; 6 of 6 of its own tests"
    assert list(project.installed()) == ["demo"]
    again = project.run("install", "demo", env=env)
    assert "Running" not in again.stderr and "Nothing to do" in again.stdout
    assert last_line(again) == last_line(done)


def test_other_failures_are_counted_and_named_and_stop_nothing(project):
    rough = """
import os, resource, time, unittest, pytest
def test_wrong(): assert 1 == 2
def test_crash():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.abort()
def test_hang(): time.sleep(600)
def test_outdated():
    from collections import Mapping
def test_optional(): __import__("demo").plot()
def test_skipped(): pytest.skip()
def test_unserved(fixture_that_the_sdist_left_out): pass
class Base(unittest.TestCase):
    def test_alias(self): self.assertEquals(self.number, 1)
class Old(Base): number = 1
"""
    files = {
        "demo.py": "VALUE = 1\ndef plot(): import matplotlib\n",
        "tests/test_rough.py": rough,
        "tests/test_two.py": "def test_it(: pass\n",
        "tests/test_z.py": PASSES,
    }
    project.sdist("demo", "1.0", files)
    project.write("patches/demo/1.0/patchset.toml", "[tests]\nseconds = 48\n")
    demo = project.install("demo")["demo"]
    tests = demo["proof"]["tests"]
    failed = [name.removeprefix("tests/test_rough.py::") for name in tests["failed"]]
    assert failed == ["test_crash", "test_outdated", "test_wrong"]
    assert "SIGABRT" in tests["errors"]["tests/test_rough.py::test_crash"]
    assert demo["proof"]["summary"] == (
        "imports; 2 of 6 of its own tests "
        "(3 failed, 1 out of time, 3 more skipped, 1 file not loaded)"
    )
    assert [each["origin"] for each in demo["plan"]["sets"]] == ["project"]
    said = project.run("install", "demo").stdout
    assert "test failed: tests/test_rough.py::test_wrong (AssertionError)" in said


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="needs lib2to3")
def test_an_old_suite_runs_and_hides_no_fault_of_the_package(project):
    numpy = "def __getattr__(name): raise AttributeError('gone')\n"
    project.wheel("numpy", "9.0", {"numpy.py": numpy})
    old = """
import numpy as np, demo
def check(number):
    assert number < 3
def test_prints():
    print 'old'
def test_yields():
    yield check, 1
def test_yields_a_wrong_one():
    yield check, 1
    yield check, 3
class TestInClass:
    def test_yields(self):
        yield check, 2
def test_own_name():
    assert np.float is float
def test_packages_name():
    demo.kind()
"""
    module = "import numpy\ndef kind(): return getattr(numpy, 'float')\n"
    project.sdist("demo", "1.0", {"demo.py": module, "tests.py": old}, requires=["numpy"])
    tests = project.install("demo", "--test", "--no-repair")["demo"]["proof"]["tests"]
    assert tests["failed"] == ["tests.py::test_packages_name", "tests.py::test_yields_a_wrong_one"]
    assert tests["passed"] == 4


def calls_what_is_gone(project, *, older_gives, call="getattr(base, 'gone')()"):
    """Only a call shows that base 2.0 lacks `gone`."""
    project.wheel("base", "1.0", {"base.py": f"def gone(): return 5\nKEPT = {older_gives}\n"})
    project.wheel("base", "2.0", {"base.py": "KEPT = 1\n"})
    files = {
        "demo.py": f"import base\ndef five(): return {call}\ndef one(): return base.KEPT\n",
        "test_demo.py": "import demo\ndef test_five(): assert demo.five() == 5\n"
        "def test_one(): assert demo.one() == 1\n",
    }
    project.sdist("demo", "1.0", files, requires=["base"])


def test_a_known_error_in_a_test_is_repaired(project):
    calls_what_is_gone(project, older_gives=1)
    assert last_line(project.run("install", "demo")) == "Checked demo: imports"
    done = project.run("install", "demo", "--test")
    assert project.installed()["base"] == "2.0"  # the user has it by now
    project.new_venv()
    done = project.run("install", "demo", "--test")
    assert last_line(done) == "Checked demo: imports; 2 of 2 of its own tests"
    assert project.evaluate("demo", "five()") == "5"


def test_a_fix_that_spoils_another_test_is_not_kept_nor_tried_twice(project):
    calls_what_is_gone(project, older_gives=0)
    done = project.run("install", "demo", "--test")
    assert "Repairing demo" in done.stderr
    assert last_line(done) == "Checked demo: imports; 1 of 2 of its own tests (1 failed)"
    assert project.installed() == {"base": "2.0", "demo": "1.0"}
    assert "Repairing" not in project.run("install", "demo", "--test").stderr


def test_nor_is_one_for_a_call_that_was_only_read(project):
    calls_what_is_gone(project, older_gives=0, call="base.gone()")
    assert "demo may fail" in project.run("install", "demo").stderr
    assert project.installed() == {"base": "2.0", "demo": "1.0"}


def test_a_published_wheel_is_tested_with_its_sdists_tests_and_their_needs(project):
    project.wheel("base", "1.0", {"base.py": "VALUE = 1"})
    project.wheel("base", "2.0", {"base.py": "VALUE = 2"})
    project.wheel("helper", "1.0", requires=["base"])
    project.wheel("demo", "1.0", {"demo/__init__.py": "VALUE = 1"}, requires=["base<2"])
    test = "import base, helper\nfrom .. import VALUE\ndef test_it(): assert VALUE == base.VALUE"
    files = {
        "src/demo/__init__.py": "VALUE = 'the source'",
        "src/demo/tests/__init__.py": "",
        "src/demo/tests/test_it.py": test,
        "requirements-test.txt": "helper==0.1\nunused\n",
        "conftest.py": "import absent_plugin",
    }
    project.sdist("demo", "1.0", files)
    demo = project.install("demo", "--test")["demo"]
    assert (demo["origin"], demo["checks"][0]["outcome"]) == ("wheel", "passed")
    assert demo["proof"]["summary"] == "imports; 1 of 1 of its own tests"
    assert project.installed() == {"base": "1.0", "demo": "1.0"}
    assert last_line(project.run("verify", "demo")).endswith("1 of 1 of its own tests")
    assert not list(project.venv.glob("**/demo/tests"))


def test_when_they_are_not_run_the_last_line_says_why(project):
    sdist = project.sdist("demo", "1.0", {"demo.py": AGED, "test_demo.py": PASSES})
    project.sdist("bare", "1.0", {"bare.py": AGED})
    assert last_line(project.run("install", "bare")).endswith("not run (it ships none)")
    assert last_line(project.run("install", "demo", "--no-test")) == "Checked demo: imports"
    offline = project.run("install", "demo", "--offline")
    assert last_line(offline).endswith("own tests not run (pytest is not at hand)")
    project.write("pinned.txt", f"demo==1.0 --hash=sha256:{file_sha256(sdist)}")
    pinned = project.run("install", "-r", "pinned.txt")
    assert last_line(pinned).endswith("own tests not run (pytest is not pinned)")


def test_a_built_wheel_records_its_proof_and_is_still_one_build(project):
    project.sdist("demo", "1.0", {"demo.py": AGED, "test_demo.py": PASSES})
    wheels = []
    for folder, *options in (["a"], ["b", "--refresh"], ["c", "--no-test"]):
        project.run("build", "demo", "-o", folder, *options)
        wheels += (project.folder / folder).glob("*.whl")
        project.run("publish", wheels[-1], "--to", "shelf")
    assert wheels[0].read_bytes() == wheels[1].read_bytes() != wheels[2].read_bytes()
    with zipfile.ZipFile(wheels[0]) as wheel:
        (name,) = (it for it in wheel.namelist() if it.endswith("/srcpatch.json"))
        assert json.loads(wheel.read(name))["proof"]["tests"]["passed"] == 1


def test_a_sets_table_chooses_the_tests_and_changes_no_identity_or_lock(project):
    checks = "import demo\ndef test_a(): assert demo.VALUE == 2\ndef test_slow(): assert False\n"
    project.sdist(
        "demo", "1.0", {"demo.py": "VALUE = 1\n", "qa/all.py": checks, "test_x.py": PASSES}
    )
    project.patch("demo", "1.0")
    project.write("requirements.txt", "demo")
    project.run("lock", "-r", "requirements.txt")
    before, lock = project.install("demo")["demo"], (project.folder / "srcpatch.lock").read_text()
    table = '[tests]\npaths = "qa/*.py"\narguments = ["-k", "not slow"]\n'
    project.write("patches/demo/1.0/patchset.toml", table)
    after = project.install("demo")["demo"]
    assert after["proof"]["summary"] == "imports; 1 of 1 of its own tests"
    assert (after["sha256"], after["changed"]) == (before["sha256"], False)
    project.run("lock", "-r", "requirements.txt")
    assert (project.folder / "srcpatch.lock").read_text() == lock


def test_verify_finishes_a_proof_and_finds_later_damage(project):
    project.env["CUDA_VISIBLE_DEVICES"] = ""
    project.sdist("demo", "1.0", {"demo.py": "VALUE = 1\n", "test_demo.py": PASSES})
    project.write("patches/demo/1.0/patchset.toml", '[[verify]]\ngpu = true\npython = "1 / 0"')
    no_kernel = "no kernel was run, as there is no GPU here"
    assert last_line(project.run("install", "demo")).endswith(f"sets' checks; {no_kernel}")
    whole = f"imports; 0 of 1 of its sets' checks; 1 of 1 of its own tests; {no_kernel}"
    assert last_line(project.run("verify", "Demo")) == f"Checked demo: {whole}"
    project.run("verify", "demo", "--no-test")
    assert record_of(project)["proof"]["summary"] == whole
    assert not project.install("demo")["demo"]["changed"]
    code = "from importlib import metadata as m; import base64, hashlib\n"
    code += "(f,) = [f for f in m.files('demo') if f.name == 'srcpatch.json']\n"
    code += "d = base64.urlsafe_b64encode(hashlib.sha256(f.read_binary()).digest()).decode()\n"
    subprocess.run([project.python, "-c", code + "assert f.hash.value == d[:-1]"], check=True)
    next(project.venv.glob("**/site-packages/demo.py")).write_text("import gone")
    assert last_line(project.run("verify", "demo", status=1)).startswith("Checked demo: does not")
    assert "absent is not installed" in project.run("verify", "absent", status=2).stderr


def test_a_command_that_cannot_start_is_repaired(project):
    files = {"demo/__init__.py": "", "demo/cli.py": f"{AGED}def main(): print('ran')\n"}
    project.wheel("demo", "1.0", files, entry_points={"console_scripts": {"demo": "demo.cli:main"}})
    done = project.run("install", "demo", "--no-test")
    assert last_line(done) == "Checked demo: imports; its command loads"
    assert subprocess.check_output([project.python.with_name("demo")], text=True) == "ran\n"


@pytest.mark.parametrize(
    "conftest",
    ["def pytest_namespace(): pass", "def pytest_runtest_logstart(): raise RuntimeError"],
    ids=["a removed hook", "a failing hook"],
)
def test_a_fault_of_pytest_is_not_counted_against_the_tests(project, conftest):
    files = {"demo.py": "VALUE = 1\n", "tests/conftest.py": conftest, "tests/test_z.py": PASSES}
    project.sdist("demo", "1.0", files)
    proof = project.install("demo", "--test")["demo"]["proof"]
    assert proof["summary"] == "imports; 1 of 1 of its own tests"


def test_a_plain_class_is_set_up_and_torn_down_as_nose_did(project):
    suite = """
calls = []
class TestOld:
    def setUp(self): calls.append("up")
    def tearDown(self): calls.append("down")
    def test_one(self): assert calls == ["up"]
    def test_two(self): assert calls == ["up", "down", "up"]
class TestUnit(__import__("unittest2").TestCase):
    def setUp(self): self.count = getattr(self, "count", 0) + 1
    def test_once(self): assert self.count == 1
"""
    project.sdist("demo", "1.0", {"demo.py": "", "tests/test_nose.py": suite})
    proof = project.install("demo", "--test")["demo"]["proof"]
    assert proof["summary"] == "imports; 3 of 3 of its own tests"


def test_a_published_dependency_that_only_gets_a_bound_is_not_tested(project):
    project.wheel("base", "1.0", {"base.py": "VALUE = 1"})
    project.wheel("base", "1.1", {"base.py": ""})
    files = {
        "helper/__init__.py": "from base import VALUE",
        "helper/test_it.py": "def test(): pass",
    }
    project.wheel("helper", "1.0", files, requires=["base"])
    project.wheel("demo", "1.0", {"demo.py": "from helper import VALUE"}, requires=["helper"])
    said = project.run("install", "demo").stderr
    assert "Repairing helper" in said and "tests of helper" not in said
    assert project.evaluate("demo") == "1"
