"""Choose the Cython that fits both the target and the code."""

from __future__ import annotations

import re

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from srcpatch.model.finding import Finding
from srcpatch.model.sets import BuildSettings
from srcpatch.repair.compiled.tree import (
    CYTHON_ENDINGS,
    build_files,
    encoded,
    generator_of,
    text_of,
)
from srcpatch.repair.rule import requirements
from srcpatch.repair.workbench import Workbench

OLD, FIRST_3, ANY_3 = "Cython>=0.29.37,<3", "Cython>=3.0.12,<3.1", "Cython>=3.0.12"
# What Cython 0.29 did unasked.
_OLD_MEANING = {
    "language_level": "2",
    "legacy_implicit_noexcept": "True",
    "c_api_binop_methods": "True",
    "cpow": "True",
}


def cython_sources(bench: Workbench) -> dict[str, str]:
    return {path: text_of(bench, path) for path in bench.files(*CYTHON_ENDINGS)}


def failed_in_cython(finding: Finding) -> bool:
    return any(file.endswith((".pyx", ".pxi")) for file, _ in finding.frames)


def is_for_cython_3(bench: Workbench) -> bool:
    for text in bench.plan.facts.build_requires:
        try:
            declared = Requirement(text)
        except InvalidRequirement:
            continue
        floors = (it.version for it in declared.specifier if it.operator in (">=", "==", "~=", ">"))
        if declared.name.lower() == "cython" and any(it.startswith("3") for it in floors):
            return True
    versions = filter(None, (generator_of(bench, it) for it in bench.files(".c", ".cpp")))
    return any(version >= (3, 0) for version in versions) or any(
        re.search(r"\)\s*(nogil\s+)?noexcept\b", text) for text in cython_sources(bench).values()
    )


def cimports_numpy(bench: Workbench) -> bool:
    pattern = re.compile(r"(?m)^\s*(cimport\s+numpy|from\s+numpy\S*\s+cimport)")
    return any(pattern.search(text) for text in cython_sources(bench).values())


def fitting_cython(bench: Workbench) -> str:
    """The oldest line that knows the target: old code is likeliest to keep its meaning there."""
    if bench.python >= (3, 14):
        return "Cython>=3.1"
    if is_for_cython_3(bench):
        versions = filter(None, (generator_of(bench, it) for it in bench.files(".c", ".cpp")))
        return ANY_3 if any(version >= (3, 1) for version in versions) else FIRST_3
    return FIRST_3 if bench.python >= (3, 13) else OLD


def with_cython(bench: Workbench, requirement: str) -> BuildSettings:
    """In place of whatever the package declares."""
    # The last NumPy that Cython 0.29 can cimport. What is built against it runs with later ones.
    holds_numpy = requirement == OLD and cimports_numpy(bench)
    return BuildSettings(
        requires=requirements([requirement]),
        remove=(canonicalize_name("cython"),),
        constraints=requirements(["numpy<2.3"] if holds_numpy else []),
    )


def with_old_meaning(bench: Workbench, sources: dict[str, str]) -> dict[str, bytes]:
    """The sources, with each .pyx telling Cython 3 to read it as Cython 0.29 did."""
    if is_for_cython_3(bench):
        return encoded(sources)
    settings = "\n".join(build_files(bench).values())
    result = dict(sources)
    for path, text in sources.items():
        told = settings + "".join(re.findall(r"(?m)^#\s*cython\s*:.*", text))
        if re.search(r"cython\b.* -3\b", settings):
            told += "language_level"
        missing = [f"{name}={value}" for name, value in _OLD_MEANING.items() if name not in told]
        if missing and path.endswith(".pyx"):
            # After the lines that must come first.
            head = re.match(r"(?:\xef\xbb\xbf)?(?:#(?:!|.*coding[:=]).*\n)*", text)
            end = head.end() if head else 0
            result[path] = f"{text[:end]}# cython: {', '.join(missing)}\n{text[end:]}"
    return encoded(result)
