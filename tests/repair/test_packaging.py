"""Rules for build scripts, metadata and dependencies, each against a log of its fault."""

import sys

import pytest
from packaging.version import Version

from srcpatch import process
from srcpatch.model.source import SourceFacts
from srcpatch.repair.candidates import sweep
from srcpatch.repair.registry import SWEEPS
from tests.repair.bench import fixes, make_bench

NEW_TOOLS = {"setuptools": "82.0.1", "wheel": "0.46.3"}


def build_log(error, line=1, inner=""):
    return (
        "Traceback (most recent call last):\n"
        '  File "/env/lib/python3.12/site-packages/setuptools/build_meta.py", line 317\n'
        f'  File "<string>", line {line}, in <module>\n{inner}{error}\n'
    )


def import_log(error, file="demo/__init__.py"):
    frame = f'  File "/prefix/lib/python3.12/site-packages/{file}", line 1, in <module>'
    return f"Traceback (most recent call last):\n{frame}\n{error}\n"


def lacks(module):
    return f"ModuleNotFoundError: No module named '{module}'"


def texts(requirements):
    return [str(item) for item in requirements]


def run_setup(folder, fix):
    """The arguments that the repaired setup.py gives to setup()."""
    given = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder / "demo-1.0")
        exec(fix.files["setup.py"], {"setup": lambda **keywords: given.update(keywords)})
    return given


def test_undeclared_build_requirements_come_at_once(tmp_path):
    setup = "import os, numpy\nfrom Cython.Build import cythonize\ntry:\n import yaml\nexcept: pass"
    fix = fixes(tmp_path, {"setup.py": setup}, build_log(lacks("numpy")))["undeclared-dependency"]
    assert texts(fix.build.requires) == ["numpy", "cython"]


def test_a_distribution_is_never_guessed_from_a_module_name(tmp_path):
    files = {"demo/__init__.py": "import obscure"}
    assert not fixes(tmp_path, files, import_log(lacks("obscure")), stage="check")
    files["requirements.txt"] = "python-obscure>=1\n"
    found = fixes(tmp_path, files, import_log(lacks("obscure")), stage="check")
    assert texts(found["undeclared-dependency"].metadata.add) == ["python-obscure"]


def test_pkg_resources_at_build_time(tmp_path):
    log = build_log(lacks("pkg_resources"))
    found = fixes(tmp_path, {"setup.py": "import pkg_resources"}, log, built_with=NEW_TOOLS)
    assert texts(found["setuptools-with-name"].build.constraints) == ["setuptools<81"]


def test_the_users_setuptools_is_not_downgraded_for_pkg_resources(tmp_path):
    code = "import pkg_resources\nV = pkg_resources.get_distribution('pytest').version\n"
    log = import_log(lacks("pkg_resources"))
    found = fixes(tmp_path, {"demo/__init__.py": code}, log, stage="check", installed=NEW_TOOLS)
    assert list(found) == ["pkg-resources-stand-ins"]
    exec(found["pkg-resources-stand-ins"].files["demo/__init__.py"], names := {})
    assert names["V"] == pytest.__version__


def releases(has_it_below):
    def run_tool(requirements, arguments, cwd):
        bound = float(requirements[0].partition("<")[2])
        said = f"print('version {bound - 0.1:.1f}'); raise SystemExit({bound > has_it_below})"
        return process.run([sys.executable, "-Sc", said])

    return run_tool


FEATURE = (
    "ImportError: cannot import name 'Feature' from 'setuptools' (/env/setuptools/__init__.py)"
)


def test_feature_needs_a_stand_in_where_no_old_setuptools_runs(tmp_path):
    setup = (
        "from setuptools import Feature\n"
        "setup(features={'a': Feature('', standard=True, ext_modules=[1]),"
        " 'b': Feature('', ext_modules=[2])})"
    )
    options = {"built_with": NEW_TOOLS, "run_tool": releases(46)}
    old = fixes(tmp_path, {"setup.py": setup}, build_log(FEATURE), python="3.11", **options)
    assert "setuptools<46" in texts(old["setuptools-with-name"].build.constraints)
    new = fixes(tmp_path, {"setup.py": setup}, build_log(FEATURE), python="3.12", **options)
    assert "setuptools-with-name" not in new
    assert run_setup(tmp_path, new["setuptools-stand-ins"]) == {"ext_modules": [1]}


def test_a_dependency_is_held_back_unless_the_user_has_it(tmp_path):
    log = import_log("ImportError: cannot import name 'gone' from 'jinja2' (/x/jinja2/__init__.py)")
    files = {"demo/__init__.py": "from jinja2 import gone"}
    options = {"stage": "check", "run_tool": releases(3.1)}
    fix = fixes(tmp_path, files, log, runs_with={"jinja2": "3.2"}, **options)["dependency-too-new"]
    assert texts(fix.metadata.add) == ["jinja2<3.1"]
    assert not fixes(tmp_path, files, log, installed={"jinja2": "3.2"}, **options)


def test_pip_internals(tmp_path):
    files = {
        "setup.py": "import pip\ntry:\n from pip._internal.req import parse_requirements\n"
        "except ImportError:\n from pip.req import parse_requirements\n"
        "setup(needs=[str(r.req) for r in parse_requirements('a.txt', pip.download.PipSession())])",
        "a.txt": "# note\nsix>=1  # why\n-r b.txt\n--index-url x\n",
        "b.txt": "attrs; python_version < '4'\n",
    }
    fix = fixes(tmp_path, files, build_log(lacks("pip")))["pip-internals"]
    assert run_setup(tmp_path, fix) == {"needs": ["six>=1", "attrs; python_version < '4'"]}
    assert not fix.build.requires


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("README.rst", b"About it\n"),
        ("/cache/run/demo-1.0/./requirements/base.txt", b"six\nenum34; python_version<'3'\n"),
        ("requirements-plot.txt", b"matplotlib\n"),
        ("test-requirements.txt", b""),
        ("VERSION", b"1.0\n"),
        ("src/engine.c", None),
        ("model.bin", None),
    ],
)
def test_a_missing_file_is_made_only_where_its_content_is_known_or_idle(tmp_path, path, content):
    files = {
        "PKG-INFO": "Name: demo\n\nAbout it\n",
        "demo.egg-info/PKG-INFO": "",
        "demo.egg-info/requires.txt": "six\n\n[:python_version<'3']\nenum34\n\n[plot]\nmatplotlib",
    }
    log = build_log(f"FileNotFoundError: [Errno 2] No such file or directory: '{path}'")
    fix = fixes(tmp_path, files, log).get("missing-file")
    assert (fix and next(iter(fix.files.values()))) == content


def test_invalid_requirements_are_corrected_wherever_they_stand(tmp_path):
    files = {
        "setup.py": "extras = {'a': ['cv>=3.', 'six']}\n"
        "setup(extras_require=extras, python_requires='>=3.5.*', tests_require={'x'},"
        " entry_points={'s': ['a=b:c']})",
        "requirements.txt": "torch>=1.4.*\r\n-e .\r\n",
    }
    log = "error in demo setup command: 'extras_require' must be a dictionary whose values are"
    fix = fixes(tmp_path, files, log)["invalid-requirement"]
    assert fix.files["requirements.txt"] == b"torch>=1.4\r\n-e .\r\n"
    assert run_setup(tmp_path, fix) == {
        "extras_require": {"a": ["cv>=3", "six"]},
        "python_requires": ">=3.5",
        "tests_require": ["x"],
        "entry_points": {"s": ["a=b:c"]},
    }


@pytest.mark.parametrize(
    ("rule", "setup", "error", "expected"),
    [
        (
            "stated-version",
            "setup(name='demo', version='1.0-' + 'final')",
            "packaging.version.InvalidVersion: Invalid version: '1.0-final'",
            {"name": "demo", "version": "1.0"},
        ),
        (
            "setup-builtins",
            "__builtins__.__DEMO__ = 1\nsetup(flag=__DEMO__)\ndel __builtins__.__DEMO__",
            "AttributeError: 'dict' object has no attribute '__DEMO__'",
            {"flag": 1},
        ),
        (
            "invalid-requirement",
            "needs = {'b', 'a'}\nsetup(install_requires=needs)",
            "error in x: 'install_requires' must be a string; Unordered types are not allowed",
            {"install_requires": ["a", "b"]},
        ),
        (
            "no-discovery",
            "setup(name='demo')",
            "error: Multiple top-level packages discovered in a flat-layout: ['a', 'b'].",
            {"name": "demo", "py_modules": []},
        ),
        (
            "setuptools-bootstrap",
            "import ez_setup\nez_setup.use_setuptools()\nsetup(name='demo')",
            lacks("ez_setup"),
            {"name": "demo"},
        ),
    ],
)
def test_setup_script(tmp_path, rule, setup, error, expected):
    fix = fixes(tmp_path, {"setup.py": setup}, build_log(error))[rule]
    assert run_setup(tmp_path, fix) == expected


def test_setup_gets_constants_without_importing_the_package(tmp_path):
    files = {
        "setup.py": "import demo\nsetup(version=demo.__version__, author=demo.AUTHOR)",
        "demo/__init__.py": "from demo._compiled import x\nAUTHOR = 'A'\n__version__ = x()",
    }
    inner = '  File "/cache/demo-1.0/demo/__init__.py", line 1, in <module>\n'
    fix = fixes(tmp_path, files, build_log(lacks("demo._compiled"), inner=inner))
    assert run_setup(tmp_path, fix["setup-imports-itself"]) == {"version": "1.0", "author": "A"}


def test_a_setuptools_pin_from_before_the_python_is_lifted(tmp_path):
    inner = '  File "/env/lib/python3.12/site-packages/pkg_resources/__init__.py", line 2\n'
    log = build_log("AttributeError: module 'pkgutil' has no attribute 'ImpImporter'", inner=inner)
    facts = SourceFacts(build_requires=("setuptools<60", "cython<3"))
    fix = fixes(tmp_path, {"setup.py": ""}, log, facts=facts)["outdated-build-pins"]
    assert (fix.build.remove, texts(fix.build.requires)) == (("setuptools",), ["setuptools"])


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="fetches fissix")
def test_use_2to3_becomes_a_patch(tmp_path):
    files = {
        "setup.py": "extra = {}\nextra['use_2to3'] = True\nsetup(**extra)\n",
        "demo/__init__.py": "import sibling\nprint 'a', unicode(1)\n",
        "demo/sibling.py": "print('a', 'b')\n",
    }
    fix = fixes(tmp_path, files, "error in demo setup command: use_2to3 is invalid.")["2to3"]
    assert fix.files["demo/__init__.py"] == b"from . import sibling\nprint('a', str(1))\n"
    assert "demo/sibling.py" not in fix.files
    assert run_setup(tmp_path, fix) == {"use_2to3": False}


@pytest.mark.parametrize(
    ("rule", "files", "error", "expected"),
    [
        (
            "tried-imports",
            {"setup.py": "try:\n import numpy\nexcept ImportError:\n exit('no')"},
            "no",
            "numpy",
        ),
        (
            "absolute-sources",
            {"a.egg-info/SOURCES.txt": "/home/a.c\nb.c\n"},
            "error: Error: setup script specifies an absolute path:",
            "b'b.c\\n'",
        ),
        ("utf8-mode", {}, "UnicodeDecodeError: 'ascii' codec can't decode byte", "PYTHONUTF8"),
        (
            "stated-version",
            {},
            "LookupError: setuptools-scm was unable to detect version",
            "PRETEND",
        ),
        ("setup-source", {"setup.py": "pass"}, "OSError: could not get source code", "linecache"),
        ("own-folder-on-path", {"setup.py": "pass", "aid.py": ""}, lacks("aid"), "sys.path.insert"),
        ("older-setuptools", {}, "TypeError: spawn() got an unexpected 'dry_run'", "setuptools<80"),
    ],
)
def test_small_rules(tmp_path, rule, files, error, expected):
    assert expected in repr(fixes(tmp_path, files, build_log(error), built_with=NEW_TOOLS)[rule])


def test_async_as_a_name(tmp_path):
    files = {
        "demo/__init__.py": "from .async import f\nf(async=1)  # async\n",
        "demo/async.py": "f = 1",
    }
    log = import_log("SyntaxError: invalid syntax")
    fix = fixes(tmp_path, files, log, stage="check")["async-as-name"]
    assert fix.files == {
        "demo/__init__.py": b"from .async_ import f\nf(async_=1)  # async\n",
        "demo/async_.py": b"f = 1",
    }


def test_mutable_defaults(tmp_path):
    code = (
        "from dataclasses import dataclass, field\n@dataclass\nclass In:\n  n: int = 1\n"
        "@dataclass\nclass Out:\n  a: In = In()\n  b: In = field(default=In(2))\n"
    )
    log = import_log("ValueError: mutable default <class 'In'> for field a is not allowed: use")
    fix = fixes(tmp_path, {"demo/__init__.py": code}, log, stage="check")["mutable-defaults"]
    exec(fix.files["demo/__init__.py"], names := {"__name__": __name__})
    assert (names["Out"]().a.n, names["Out"]().b.n) == (1, 2)


def test_a_setup_py_that_demands_2to3(tmp_path):
    setup = (
        "try:\n  from distutils.command.build_py import build_py_2to3 as build_py\n"
        "except ImportError:\n  raise SystemExit('needs 2to3')\n"
    )
    fix = fixes(tmp_path, {"setup.py": setup, "demo.py": "print 1\n"}, "needs 2to3")[
        "2to3-demanded"
    ]
    assert fix.files["demo.py"] == b"print(1)\n"
    assert b"import build_py as build_py\n" in fix.files["setup.py"]


def test_a_six_from_before_python_3_12(tmp_path):
    files, log = {"demo/__init__.py": "import six.moves"}, import_log(lacks("six.moves"))
    found = fixes(tmp_path, files, log, stage="check", runs_with={"six": "1.15"})
    assert texts(found["outdated-six"].metadata.add) == ["six>=1.16"]
    assert "outdated-six" not in fixes(
        tmp_path, files, log, stage="check", runs_with={"six": "1.16"}
    )


@pytest.mark.parametrize(("later_code", "is_taken"), [("/* 1.1 */", True), ("int more;", False)])
def test_a_header_comes_only_from_a_release_whose_code_is_the_same(tmp_path, later_code, is_taken):
    later = tmp_path / "later"
    (later / "src").mkdir(parents=True)
    for name, text in {"a.c": later_code, "a.h": "A", "b.h": "B", "new.c": ""}.items():
        (later / "src" / name).write_text(text)
    found = fixes(
        tmp_path,
        {"src/a.c": "/* 1.0 */"},
        "src/a.c:2:10: fatal error: a.h: No such file or directory",
        as_released=lambda: tmp_path / "demo-1.0",
        later_releases=lambda: [(Version("1.1"), later)],
    )
    taken = found["left-out-source"].files if found else None
    assert taken == ({"src/a.h": b"A", "src/b.h": b"B"} if is_taken else None)


@pytest.mark.parametrize(("installed", "added"), [({}, ["setuptools<81"]), (NEW_TOOLS, [])])
def test_a_package_that_runs_builds_keeps_the_setuptools_for_it(tmp_path, installed, added):
    code = "import setuptools.command.build_ext\ncopy_file(a, b, dry_run=self.dry_run)"
    bench = make_bench(tmp_path, {"demo/__init__.py": code}, "", installed=installed)
    swept = filter(None, (sweep(rule, bench) for rule in SWEEPS))
    assert [text for each in swept for text in texts(each.fix.metadata.add)] == added
