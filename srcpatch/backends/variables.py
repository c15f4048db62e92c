"""The environment variables that a package's build runs with."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from srcpatch.credentials import passed_on_purpose, without_secrets
from srcpatch.environments.empty import Layout
from srcpatch.model.host import Tool
from srcpatch.model.plan import Plan
from srcpatch.sources.tree import workshop_of

_EARLIEST_ZIP_TIME = "315619200"
_JOB_COUNTS = ("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL", "NPY_NUM_BUILD_JOBS", "CARGO_BUILD_JOBS")
_FILE_PREFIX_MAP_SINCE = {"gcc": 8, "clang": 10, "apple-clang": 12}


def is_plain_path(path: Path) -> bool:
    """Whether it survives the word splitting of make, configure and distutils."""
    return bool(re.fullmatch(r"[\w/.+@~-]+", path.as_posix().removeprefix(path.drive), re.ASCII))


def build_environ(
    plan: Plan, tree: Path, cache_root: Path, python: Path, jobs: int, first: Sequence[Path] = ()
) -> dict[str, str]:
    """`python` is the build environment's, and the folders in `first` come before it on PATH."""
    env = without_secrets(os.environ) | passed_on_purpose(os.environ)
    for name in ("PYTHONPATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", *plan.toolchain.unset):
        env.pop(name, None)
    env |= plan.toolchain.env
    for name, value in plan.build.env.items():
        env[name] = f"{env[name]} {value}" if name.endswith("FLAGS") and name in env else value
    # The target's scripts come last: it may hold the only cmake or ninja.
    folders = [*first, python.parent, env.get("PATH", os.defpath), plan.target.scheme["scripts"]]
    env |= {
        "PATH": os.pathsep.join(map(str, folders)),
        "PIP_PYTHON": str(python),  # a setup.py that runs `pip` must not change the user's packages
        "PYTHONNOUSERSITE": "1",
        "PYTHONUNBUFFERED": "1",
        "TORCH_NO_COMPILER_WRAPPER": "1",  # its own use of ccache serves stale objects for nvcc
    }
    hidden = {cache_root: "/srcpatch"}
    if workshop := workshop_of(plan.source, tree):
        # A repository above the cache must not lend the package its version.
        env["GIT_CEILING_DIRECTORIES"] = str(workshop)
        hidden[tree.parent] = "/build"
    if plan.source.kind != "folder":  # work in progress may have the date in its version
        env.setdefault("SOURCE_DATE_EPOCH", _EARLIEST_ZIP_TIME)
    if plan.source.editable:
        env["_SRCPATCH_EDITABLE"] = "1"
    env.setdefault("PYTHONHASHSEED", "0")
    if flags := _hide_paths(plan.toolchain.cc, hidden):
        env["CPPFLAGS"] = " ".join(filter(None, [env.get("CPPFLAGS"), *flags]))
    return {**job_variables(jobs), **env, "_SRCPATCH_JOBS": str(jobs)}


def with_own_pip(env: Mapping[str, str], own: Layout, shared: Layout) -> dict[str, str]:
    """What a setup.py gets with `pip` goes to `own`: other builds are running in `shared`."""
    (own.site / "shared.pth").write_text(f"import site; site.addsitedir({str(shared.site)!a})\n")
    tools = f"{shared.python.parent}{os.pathsep}"
    return {
        **env,
        "PIP_PYTHON": str(own.python),
        "PATH": env["PATH"].replace(tools, f"{tools}{own.python.parent}{os.pathsep}", 1),
        "PYTHONPATH": os.pathsep.join(filter(None, [env.get("PYTHONPATH"), str(own.site)])),
    }


def job_variables(jobs: int) -> dict[str, str]:
    counts = dict.fromkeys((*_JOB_COUNTS, "_SRCPATCH_JOBS"), str(jobs))
    return {**counts, "MAKEFLAGS": f"-j{jobs}"}


def _hide_paths(compiler: Tool | None, names: Mapping[Path, str]) -> list[str]:
    """Flags that keep this build's folders out of the binaries."""
    if not compiler or not compiler.version or compiler.kind not in _FILE_PREFIX_MAP_SINCE:
        return []
    what = "file" if compiler.version.major >= _FILE_PREFIX_MAP_SINCE[compiler.kind] else "debug"
    return [
        f"-f{what}-prefix-map={path}={name}" for path, name in names.items() if is_plain_path(path)
    ]
