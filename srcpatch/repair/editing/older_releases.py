"""Find the last release of a dependency that has a name, and hold the package to it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from srcpatch import in_target
from srcpatch.errors import SrcpatchError
from srcpatch.model.large_packages import SLOW_TO_BUILD
from srcpatch.model.markers import holds
from srcpatch.model.sets import ALWAYS, BuildSettings, Condition, MetadataEdits
from srcpatch.repair.editing import declared
from srcpatch.repair.rule import Fix, requirements
from srcpatch.repair.workbench import Workbench

# The releases of setuptools that took most away, newest first.
_SETUPTOOLS_BOUNDS = (81, 80, 74, 70, 67, 65, 60, 58, 46)
_OLDEST_ON_3_12 = 67  # 66.1 is the first that starts there
PARTS_OF_SETUPTOOLS = ("setuptools", "pkg_resources", "distutils", "_distutils_hack")
_PROBE = """
import importlib, json, os, runpy, sys, sysconfig
try:
    from importlib.metadata import version
except ImportError:
    from pkg_resources import get_distribution
    version = lambda name: get_distribution(name).version
distribution, module, name, call, uses = sys.argv[1:]
sys.stdout.write("version %s\\n" % version(distribution))
if distribution == "setuptools":
    import setuptools
try:
    found = importlib.import_module(module)
except Exception:
    # Its own dependencies may be too new for it, which is for the next round. Its text tells.
    stem = os.path.join(sysconfig.get_path("platlib"), *module.split("."))
    files = filter(os.path.isfile, [stem + ".py", os.path.join(stem, "__init__.py")])
    has_it = any(name.encode() in open(file, "rb").read() for file in files)
    sys.exit(distribution == "setuptools" or not has_it)
if name and not hasattr(found, name):
    importlib.import_module(module + "." + name)
if call:
    runpy.run_path(uses)["require"](*json.loads(call))
"""


def probe(
    bench: Workbench, bound: str, module: str, name: str, call: str = ""
) -> tuple[bool, Version | None]:
    """Whether the newest release in the bound has the name and takes the call, and which it is."""
    distribution = Requirement(bound).name
    arguments = ["-c", _PROBE, distribution, module, name, call, str(in_target.script("uses"))]
    if distribution in SLOW_TO_BUILD and not has_wheel(bench, bound):
        return False, None
    try:
        done = bench.run_tool([bound], arguments, bench.scratch)
    except SrcpatchError:
        return False, None
    found = re.search(r"(?m)^version (\d+(?:\.\d+)*)", done.tail)
    return not done.status, Version(found[1]) if found else None


def has_wheel(bench: Workbench, bound: str) -> bool:
    """Within the bound, and within what the package itself asks for."""
    wanted = Requirement(bound)
    versions = wanted.specifier
    for item in declared.own_requirements(bench):
        if canonicalize_name(item.name) == wanted.name and holds(item, bench.target.markers):
            versions &= item.specifier
    return any(it in versions for it in bench.with_wheels(wanted.name))


def hold_back(bench: Workbench, bound: str, reason: str, beside: Sequence[str] = ()) -> Fix | None:
    bounds = requirements([bound, *beside])
    if bench.stage != "check":
        return Fix(f"Build with {bound}, {reason}", build=BuildSettings(constraints=bounds))
    for item in bounds:
        installed = bench.installed(item.name)
        if installed and not item.specifier.contains(installed, prereleases=True):
            return None
    return Fix(f"Require {bound}, {reason}", metadata=MetadataEdits(add=bounds))


def is_setuptools_held_back(bench: Workbench) -> bool:
    return any(item.name == "setuptools" and item.specifier for item in bench.plan.metadata.add)


def setuptools_bounds(bench: Workbench, have: Version | None) -> list[int]:
    oldest = _OLDEST_ON_3_12 if bench.python >= (3, 12) else 0
    return [it for it in _SETUPTOOLS_BOUNDS if it >= oldest and (not have or it <= have.major)]


def with_setuptools(bench: Workbench, major: int, summary: str) -> Fix:
    bounds = [f"setuptools<{major}"]
    if major <= _OLDEST_ON_3_12:  # as strict about old metadata as the setuptools of its day
        bounds.append("wheel<0.39")
    # Before 70.1, setuptools has no bdist_wheel of its own.
    requires = [Requirement("wheel")] if major <= 70 and not bench.built_with("wheel") else []
    if not bench.built_with("setuptools"):
        requires.append(Requirement("setuptools"))
    old_python = Condition(versions={"python": SpecifierSet("<3.12")})
    return Fix(
        summary,
        build=BuildSettings(requires=tuple(requires), constraints=requirements(bounds)),
        when=old_python if major < _OLDEST_ON_3_12 else ALWAYS,
    )
