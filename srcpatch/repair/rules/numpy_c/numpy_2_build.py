"""A module that was built against NumPy 1 cannot run with NumPy 2."""

from __future__ import annotations

import re
from dataclasses import replace

from packaging.utils import canonicalize_name

from srcpatch.model.finding import Finding
from srcpatch.repair.editing.build_files import build_files, include_folder_line, with_prelude
from srcpatch.repair.editing.c_numpy import for_numpy_2, is_numpy
from srcpatch.repair.editing.c_sources import c_sources
from srcpatch.repair.editing.cython_output import with_fitting_cython
from srcpatch.repair.editing.cython_text import cimports_numpy
from srcpatch.repair.rule import Fix, RepairRule, requirements
from srcpatch.repair.workbench import Workbench

_DECLARED = (canonicalize_name("numpy"), canonicalize_name("oldest-supported-numpy"))
_OLD_FOLDER = re.compile(r"""\bcore["', /]+include""")


def build_for_numpy_2(bench: Workbench, finding: Finding) -> Fix | None:
    """A module built against NumPy 2 runs with NumPy 1 as well."""
    has_code = cimports_numpy(bench) or c_sources(bench, r"numpy/\w+\.h", generated=True)
    if bench.python < (3, 9) or not has_code or is_numpy(bench):
        return None
    fix = with_fitting_cython(bench) if cimports_numpy(bench) else Fix("")
    build = replace(
        fix.build,
        requires=(*fix.build.requires, *requirements(["numpy>=2"])),
        remove=(*fix.build.remove, *_DECLARED),
    )
    files = {**fix.files, **for_numpy_2(bench)}
    if any(map(_OLD_FOLDER.search, build_files(bench).values())):
        script = files.get(bench.in_project("setup.py"))
        files |= with_prelude(bench, include_folder_line("numpy"), script)
    return replace(fix, summary="Build against NumPy 2", files=files, build=build)


RULE = RepairRule("numpy-2-build", ("numpy-abi",), build_for_numpy_2)
