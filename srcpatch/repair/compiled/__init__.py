"""Repair rules for compiled code."""

from __future__ import annotations

from srcpatch.repair.compiled import (
    build_tools,
    c_api,
    cython,
    generated_c,
    numpy_c,
    pybind11,
    strictness,
    torch_api,
    type_flags,
)

# Replacing generated or bundled code comes before porting it.
RULES = (
    *pybind11.RULES,
    *cython.RULES,
    *c_api.RULES,
    *generated_c.RULES,
    *type_flags.RULES,
    *numpy_c.RULES,
    *torch_api.RULES,
    *build_tools.RULES,
    *strictness.RULES,
)
SWEEPS = (
    cython.ADDED_CYTHON,
    c_api.LENGTHS,
    numpy_c.ADDED_NUMPY,
    numpy_c.CYTHON_NAMES,
    build_tools.SUFFIX,
)
