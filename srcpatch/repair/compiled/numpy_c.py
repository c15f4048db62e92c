"""Build compiled code for NumPy 2."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from packaging.utils import canonicalize_name

from srcpatch.model.finding import Finding
from srcpatch.model.sets import BuildSettings, MetadataEdits
from srcpatch.repair.compiled.cython import regenerated, sources_for
from srcpatch.repair.compiled.cython_versions import (
    cimports_numpy,
    cython_sources,
    failed_in_cython,
    fitting_cython,
    with_cython,
)
from srcpatch.repair.compiled.numpy_names import (
    cast_arrays,
    free_the_name_i,
    port_c,
    port_cython,
    port_lookups,
    reach_complex_parts,
)
from srcpatch.repair.compiled.stand_ins import shipped_file
from srcpatch.repair.compiled.tree import (
    as_files,
    build_files,
    c_sources,
    encoded,
    include_folder_line,
    rewritten,
    with_prelude,
)
from srcpatch.repair.evidence import ANY_FAILURE
from srcpatch.repair.rule import Fix, RepairRule, requirements
from srcpatch.repair.workbench import Workbench

_DECLARED = (canonicalize_name("numpy"), canonicalize_name("oldest-supported-numpy"))
_STAND_IN = "srcpatch_numpy_distutils.py"
_NO_STRUCT = re.compile(r"(?m)^(\S+):(\d+):\d+: error: request for member .(?:real|imag). in some")
# The first release with wheels for each Python.
_FIRST_NUMPY = {9: (1, 19), 10: (1, 21), 11: (1, 23), 12: (1, 26), 13: (2, 1), 14: (2, 3)}


def _ported_c(bench: Workbench) -> dict[str, bytes]:
    refused: dict[str | None, set[int]] = defaultdict(set)
    for file, line in _NO_STRUCT.findall(bench.log):
        refused[bench.locate(file)].add(int(line))
    sources = c_sources(bench, r"NPY_|PyArray|npy_|\bI\b")
    changed = {
        path: reach_complex_parts(sources[path], refused[path])
        for path in sources
        if path in refused
    }
    steps = [port_c, cast_arrays, *([free_the_name_i] if "__extension__" in bench.log else [])]
    return as_files(changed | rewritten(sources | changed, *steps))


def _is_numpy(bench: Workbench) -> bool:
    """It is in the traceback of every such fault, and is never the one to change."""
    return bench.plan.source.name == "numpy"


def _lacks_numpy(bench: Workbench) -> bool:
    """A module says the same of a NumPy that is absent as of one that does not fit."""
    return bench.stage == "check" and not bench.runs_with("numpy")


def _depend_on_numpy(bench: Workbench, finding: Finding) -> Fix | None:
    used = bench.built_with("numpy")
    if not _lacks_numpy(bench):
        return None
    wanted = "numpy<2" if used and used.major < 2 else "numpy"
    return Fix(f"Depend on {wanted}", metadata=MetadataEdits(add=requirements([wanted])))


def _run_with_added_numpy(bench: Workbench, finding: Finding) -> Fix | None:
    """A module that is compiled against NumPy loads it, whatever the package declares."""
    if not any(it.name.lower() == "numpy" for it in bench.plan.build.requires):
        return None
    if any(it.name.lower() == "numpy" for it in bench.plan.metadata.add):
        return None
    if not (cimports_numpy(bench) or c_sources(bench, r"numpy/\w+\.h")):
        return None
    return Fix("Depend on numpy", metadata=MetadataEdits(add=requirements(["numpy"])))


def _build_for_numpy_2(bench: Workbench, finding: Finding) -> Fix | None:
    """A module built against NumPy 2 runs with NumPy 1 as well."""
    has_code = cimports_numpy(bench) or c_sources(bench, r"numpy/\w+\.h", generated=True)
    if bench.python < (3, 9) or not has_code or _is_numpy(bench):
        return None
    fix = Fix("")
    if cimports_numpy(bench):
        cython = fitting_cython(bench)
        fix = regenerated(bench, cython) or Fix(
            "", sources_for(bench, cython), build=with_cython(bench, cython)
        )
    build = replace(
        fix.build,
        requires=(*fix.build.requires, *requirements(["numpy>=2"])),
        remove=(*fix.build.remove, *_DECLARED),
    )
    files = {**fix.files, **_ported_c(bench)}
    return replace(fix, summary="Build against NumPy 2", files=files, build=build)


def _port_c(bench: Workbench, finding: Finding) -> Fix | None:
    return Fix("Port the C code to NumPy 2", _ported_c(bench))


def _port_cython(bench: Workbench, finding: Finding) -> Fix | None:
    """These names are looked up when the line runs, so the build does not show them."""
    sources = cython_sources(bench)
    ported = {path: new for path, old in sources.items() if (new := port_cython(old)) != old}
    is_blamed = failed_in_cython(finding)
    if _is_numpy(bench) or not (is_blamed or finding.kind in ("sweep", "cython-uses-numpy")):
        return None
    summary = "Replace the removed NumPy names in the Cython code"
    if not bench.files(".pyx"):
        outputs = c_sources(bench, "__pyx_n_s_n(p|umpy)", generated=True)
        return Fix(summary, as_files(rewritten(outputs, port_lookups)))
    # Names of C types and flags fail in the build, if at all.
    if not ported or (finding.kind == "cython-uses-numpy" and not _has_lookups(sources.values())):
        return None
    if finding.kind != "sweep" and (fix := regenerated(bench, fitting_cython(bench))):
        return replace(fix, summary=summary)
    return Fix(summary, encoded(ported))


def _has_lookups(sources: Iterable[str]) -> bool:
    texts = (re.sub(r"\.\w+_t\b|\.bool\b|\bNPY_\w+", "", text) for text in sources)
    return any(port_cython(text) != text for text in texts)


def _stay_on_numpy_1(bench: Workbench, finding: Finding) -> Fix | None:
    installed, used = bench.installed("numpy"), bench.built_with("numpy")
    if bench.python >= (3, 13) or _is_numpy(bench) or (installed and installed.major >= 2):
        return None
    if finding.kind.startswith("cython") and not cimports_numpy(bench):
        return None
    older = requirements(["numpy<2"])
    build = BuildSettings(constraints=older) if not used or used.major >= 2 else BuildSettings()
    return Fix("Build and run with numpy<2", build=build, metadata=MetadataEdits(add=older))


def _lift_pin(bench: Workbench, finding: Finding) -> Fix | None:
    """The build asks for a NumPy that is older than this Python."""
    if bench.stage != "build" or bench.built_with("numpy") or "build requirements" not in bench.log:
        return None
    major, minor = _FIRST_NUMPY.get(bench.python[1], (0, 0))
    for text in bench.plan.facts.build_requires:
        ceiling = re.match(r"numpy\b[^;]*?(==|<=?|~=)\s*(\d+)(?:\.(\d+))?", text)
        if ceiling and (int(ceiling[2]), int(ceiling[3] or 0) - (ceiling[1] == "<")) < (
            major,
            minor,
        ):
            return _build_for_numpy_2(bench, finding)
    return None


def _add_include_folder(bench: Workbench, finding: Finding) -> Fix | None:
    files = with_prelude(bench, include_folder_line("numpy"))
    build = BuildSettings(requires=requirements(["numpy"]))
    return Fix("Give the compiler NumPy's headers", files, build=build) if files else None


def _set_flag_on_builtins(bench: Workbench, finding: Finding) -> Fix | None:
    """Scripts that set the flag go on to import NumPy."""
    files = with_prelude(bench, "import builtins as __builtins__")
    build = BuildSettings(requires=requirements(["numpy"]))
    return Fix("Let setup.py set NumPy's flag on builtins", files, build=build) if files else None


def _uses_numpy_distutils(bench: Workbench) -> bool:
    return bench.stage == "build" and any(
        re.search(r"(?m)^\s*(from|import) numpy\.distutils", text)
        for text in build_files(bench).values()
    )


def _keep_distutils_working(bench: Workbench, finding: Finding) -> Fix | None:
    if bench.python >= (3, 12) or not _uses_numpy_distutils(bench):
        return None
    if not re.search(r"numpy[./]distutils", bench.log):
        return None
    build = BuildSettings(
        requires=requirements(["numpy", "wheel"]), constraints=requirements(["setuptools<60"])
    )
    return Fix("Build with setuptools<60, which numpy.distutils needs", build=build)


def _stand_in_for_distutils(bench: Workbench, finding: Finding) -> Fix | None:
    has_fortran = bench.files(".f", ".f90", ".F", ".F90", ".f95", ".pyf")
    if has_fortran or not _uses_numpy_distutils(bench):
        return None
    if not re.search(r"numpy[./]distutils", bench.log):
        return None
    line = f'import sys; sys.path.append("."); import {_STAND_IN.removesuffix(".py")}'
    if not (files := with_prelude(bench, line)):
        return None
    files[bench.in_project(_STAND_IN)] = shipped_file("numpy_distutils.py.in").encode()
    build = BuildSettings(requires=requirements(["numpy"]))
    return Fix("Build with setuptools in place of numpy.distutils", files, build=build)


_NEEDS_NUMPY_1 = ("numpy-abi", "numpy-c-api", "cython-too-old", "cython-error")

ADDED_NUMPY = RepairRule("numpy-at-run-time", (), _run_with_added_numpy)
CYTHON_NAMES = RepairRule(
    "numpy-names-in-cython", ("missing-attribute", "cython-uses-numpy", ANY_FAILURE), _port_cython
)
RULES = (
    RepairRule("numpy-at-run-time", ("numpy-abi",), _depend_on_numpy),
    RepairRule("numpy-2-build", ("numpy-abi",), _build_for_numpy_2),
    RepairRule("numpy-2-c-api", ("numpy-c-api",), _port_c),
    CYTHON_NAMES,
    RepairRule("numpy-setup-flag", ("numpy-setup-flag",), _set_flag_on_builtins),
    RepairRule("numpy-pin", (ANY_FAILURE,), _lift_pin),
    RepairRule("numpy-headers", ("numpy-header-missing",), _add_include_folder),
    RepairRule("numpy-distutils", ("missing-module", ANY_FAILURE), _keep_distutils_working),
    RepairRule("numpy-distutils-gone", ("numpy-distutils", ANY_FAILURE), _stand_in_for_distutils),
    RepairRule("numpy-1", _NEEDS_NUMPY_1, _stay_on_numpy_1, is_last_resort=True),
)
