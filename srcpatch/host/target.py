"""Describe the target Python, asking it only when something about it has changed."""

from __future__ import annotations

import contextlib
import json
import os
import platform
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from packaging.version import Version

from srcpatch import process
from srcpatch.errors import HostError, InputError
from srcpatch.host.files import text_of
from srcpatch.host.identity import file_identity
from srcpatch.host.interpreters import find_python
from srcpatch.host.packages import installed_packages
from srcpatch.host.torch import find_torch
from srcpatch.in_target import script
from srcpatch.model.target import Target
from srcpatch.store import Store, digest

__all__ = ["find_python", "probe_target", "rescan", "with_packages"]

_MARKER = "srcpatch-probe:"
_TIMEOUT_SECONDS = 60
_VARIABLES_THAT_MATTER = (
    "HOME",
    "PYTHONHOME",
    "PYTHONNOUSERSITE",
    "PYTHONUSERBASE",
    "PYTHONPLATLIBDIR",
    "DEB_PYTHON_INSTALL_LAYOUT",
    "MACOSX_DEPLOYMENT_TARGET",
    "_PYTHON_HOST_PLATFORM",
    "_PYTHON_SYSCONFIGDATA_NAME",
    "_CONDA_PYTHON_SYSCONFIGDATA_NAME",
)
_SYSTEMS: dict[str, Literal["macos", "windows"]] = {"darwin": "macos", "win32": "windows"}


def probe_target(executable: Path, store: Store) -> Target:
    facts = _facts(executable.absolute(), store)
    prefix = Path(facts["prefix"])
    kind: Literal["venv", "conda", "system"] = "system"
    if facts["is_venv"]:
        kind = "venv"
    elif (prefix / "conda-meta").is_dir():
        kind = "conda"
    site_folders = tuple(dict.fromkeys(map(Path, [*_python_path(), *facts["site_folders"]])))
    packages = installed_packages(site_folders)
    return Target(
        executable=Path(facts["executable"]),
        prefix=prefix,
        base_prefix=Path(facts["base_prefix"]),
        kind=kind,
        version=Version(facts["version"]),
        implementation=facts["implementation"],
        abi=facts["abi"],
        system=_SYSTEMS.get(facts["markers"]["sys_platform"], "linux"),
        platform=facts["platform"],
        libc=facts["libc"],
        markers=facts["markers"],
        scheme=facts["scheme"],
        config=facts["config"],
        site_folders=site_folders,
        externally_managed=None if kind == "venv" else _managed_message(Path(facts["stdlib"])),
        packages=packages,
        torch=find_torch(packages, store),
    )


def rescan(target: Target, store: Store) -> Target:
    """The target as it is after an install."""
    fresh = probe_target(target.executable, store)
    return fresh if fresh.scheme == target.scheme else with_packages(target, store)


def with_packages(target: Target, store: Store) -> Target:
    packages = installed_packages(target.site_folders)
    return replace(target, packages=packages, torch=find_torch(packages, store))


def _python_path() -> list[str]:
    """pip counts what lies on PYTHONPATH as installed. Relative entries depend on the cwd."""
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return [entry for entry in entries if os.path.isabs(entry) and os.path.isdir(entry)]


def _facts(executable: Path, store: Store) -> dict[str, Any]:
    configs = (folder / "pyvenv.cfg" for folder in executable.parents[:2])
    key = digest(
        [file_identity(path) for path in (script("probe"), executable)],
        # By content: an environment that is made again in the same way is the same.
        [text_of(path) if path.exists() else None for path in configs],
        [os.environ.get(name) for name in _VARIABLES_THAT_MATTER],
        [platform.release(), platform.version(), _own_libc()],
    )
    known = store.recall("targets", key)
    if known and known["state"] == _site_state(known["facts"]):
        return dict(known["facts"])
    facts = _run_probe(executable)
    # A shim or a wrapper script may lead to another Python next time.
    if Path(facts["executable"]) == executable:
        store.remember("targets", key, {"facts": facts, "state": _site_state(facts)})
    return facts


def _own_libc() -> str | None:
    with contextlib.suppress(AttributeError, OSError, ValueError):
        return os.confstr("CS_GNU_LIBC_VERSION")
    return None


def _site_state(facts: dict[str, Any]) -> str:
    """A hash of everything that decides the import path at start-up."""
    state: list[object] = [file_identity(Path(facts["stdlib"], "no-global-site-packages.txt"))]
    scheme = facts["scheme"]
    folders = {*facts["pth_folders"], *facts["site_folders"], scheme["purelib"], scheme["platlib"]}
    for folder in sorted(folders):
        with contextlib.suppress(OSError):
            names = sorted(os.listdir(folder))
            state.append(folder)
            for name in names:
                if name.endswith(".pth") or name in ("sitecustomize.py", "usercustomize.py"):
                    state.append(_startup_file_state(Path(folder, name)))
    return digest(state)


def _startup_file_state(path: Path) -> list[tuple[str, bool]]:
    lines = text_of(path).splitlines()
    return [(line, os.path.exists(path.parent / line.rstrip())) for line in lines]


def _run_probe(executable: Path) -> dict[str, Any]:
    unwanted = ("PYTHONPATH", "PYTHONINSPECT", "PYTHONIOENCODING", "__PYVENV_LAUNCHER__")
    env = {name: value for name, value in os.environ.items() if name not in unwanted}
    env["SETUPTOOLS_USE_DISTUTILS"] = "stdlib"  # importing setuptools' copy is slow
    command: process.Command = [executable, "-B", "-Wignore", script("probe")]
    try:
        answer = process.capture(command, env=env, timeout=_TIMEOUT_SECONDS)
    except HostError as error:
        raise InputError(f"{executable} is not a working Python", detail=error.message) from error
    for line in answer.text.splitlines():
        if line.startswith(_MARKER):
            return dict(json.loads(line.removeprefix(_MARKER)))
    silence = f"It gave no answer in {_TIMEOUT_SECONDS} s." if answer.timed_out else ""
    raise InputError(
        f"{executable} is not a working Python (2.7 or later)",
        detail=silence or "\n".join(answer.stderr.splitlines()[-5:]),
        hints=["Name an interpreter or an environment: --python PATH."],
    )


def _managed_message(stdlib: Path) -> str | None:
    marker = stdlib / "EXTERNALLY-MANAGED"
    if not marker.is_file():
        return None
    import configparser

    parser = configparser.ConfigParser(interpolation=None)
    with contextlib.suppress(configparser.Error):
        parser.read_string(text_of(marker))
    message = parser.get("externally-managed", "Error", fallback="")
    return message or "This Python's packages are managed by the operating system."
