"""What a package takes from its dependencies in a call, and what a library says to that."""

import sys

import pytest

from srcpatch.in_target.uses import require
from srcpatch.repair.scan.inner_uses import inner_uses

LIBRARY = """
import functools, inspect, os
def plain(a, b=1, *, c=2):
    raise AssertionError("it was called")
def anything(*given, **named):
    raise AssertionError("it was called")
def renamed(function):
    @functools.wraps(function)
    def wrapper(*given, **named):
        return function(*given, **{k.replace("old", "c"): v for k, v in named.items()})
    return wrapper
translated = renamed(plain)
@functools.wraps(plain)
def validated(*given, **named):
    inspect.signature(plain).bind(*given, **named)
class Thing:
    def __init__(self, size):
        raise AssertionError("it was made")
if os.name == "other":
    def elsewhere(): pass
"""


def uses(code):
    found = inner_uses(["demo.py"], lambda _: code.encode(), (3, 11), ["scipy"])
    return [it.arguments for it in found]


def test_names_and_calls_are_found_however_they_were_imported():
    code = """
import scipy as sp, yaml
def f(x):
    from scipy.stats import mode as most
    if x.is_empty():
        return None
    return most(x, axis=0), sp.signal.hann, sp.fft.fft(*x, n=1), yaml.load(x)
"""
    assert sorted(uses(code)) == [
        ("scipy.fft.fft", None, ["n"]),
        ("scipy.signal.hann", None, []),
        ("scipy.stats.mode", 1, ["axis"]),
    ]


@pytest.mark.parametrize(
    "body",
    [
        "try:\n  scipy.gone\n except AttributeError:\n  pass",
        "try:\n  x\n except ValueError:\n  scipy.gone",
        "try:\n  from scipy import gone\n except ImportError:\n  return\n gone()",
        "if hasattr(x, 'new'):\n  return\n scipy.gone",
        "if SCIPY_GE_1_9:\n  return\n scipy.gone",
        "scipy.added = 1\n scipy.added.real",
        "x.create('Made')\n scipy.Made()",
        "pass\nif looks_old():\n def g():\n  scipy.gone",
        "return hasattr(scipy, 'gone') and scipy.gone",
        "scipy = x\n scipy.gone",
        "def g(a: scipy.gone) -> scipy.gone: pass",
    ],
)
def test_what_may_have_a_fallback_is_passed_over(body):
    assert not uses(f"import scipy\ndef f(x):\n {body}")


@pytest.mark.parametrize(
    ("name", "positional", "keywords", "answer"),
    [
        ("plain", 2, ["c"], None),
        ("anything", 3, ["x"], None),
        ("translated", 1, ["old"], None),
        ("Thing", 0, ["size"], None),
        ("inner.there", None, [], None),
        ("elsewhere", 0, [], None),
        ("needs_more.name", 0, [], None),
        ("gone.name", 0, [], "lacks library.gone"),
        ("inner.gone", 0, [], "lacks library.inner.gone"),
        ("plain", None, ["x"], "refuses the keyword x"),
        ("translated", 1, ["x"], "refuses the keyword x"),
        ("validated", 1, ["x"], "refuses the keyword x"),
        ("plain", 3, [], "refuses these arguments"),
        ("Thing", 0, [], "refuses these arguments"),
    ],
)
def test_the_library_is_asked(tmp_path, monkeypatch, name, positional, keywords, answer):
    (folder := tmp_path / "library").mkdir()
    (folder / "__init__.py").write_text(LIBRARY)
    (folder / "inner.py").write_text("there = 1")
    (folder / "needs_more.py").write_text("import an_extra")
    monkeypatch.syspath_prepend(tmp_path)
    said = None
    try:
        require(f"library.{name}", positional, keywords)
    except ImportError:
        pass
    except SystemExit as stop:
        said = stop.code
    finally:
        for module in ("library", "library.inner"):
            sys.modules.pop(module, None)
    assert said == answer
