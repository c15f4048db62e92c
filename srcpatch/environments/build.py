"""Build environments: made once for a list of requirements, then shared by every build."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from srcpatch import in_target
from srcpatch.environments.empty import Layout, create_empty
from srcpatch.events import Reporter
from srcpatch.frozen import frozen
from srcpatch.model.request import WheelFile
from srcpatch.model.target import Target
from srcpatch.store import Store, digest, file_sha256

_READY = "srcpatch-environment.json"
_HOOKS = "_srcpatch_build_hooks"


@frozen
class BuildEnvironment:
    layout: Layout
    pins: tuple[str, ...]  # name==version

    def satisfies(self, requirement: Requirement) -> bool:
        versions = dict(pin.split("==") for pin in self.pins)
        version = versions.get(canonicalize_name(requirement.name))
        return bool(
            version
            and not requirement.extras
            and requirement.specifier.contains(version, prereleases=True)
        )


@frozen
class Tool:
    wheel: WheelFile
    mark: str  # its sha256, after "built:" if it is one of our own builds

    @property
    def pin(self) -> str:
        """No index has our own label, and a pin may be used on another machine."""
        return f"{self.wheel.name}=={str(self.wheel.version).partition('+sp.')[0]}"


@dataclass
class Environments:
    """Those of one build. Each is shared with every other build that has the same wheels."""

    target: Target
    store: Store
    reporter: Reporter
    settings_key: str  # the user's settings that decide which build requirements are chosen
    solve: Callable[[Sequence[str], Sequence[str], Path], Sequence[Tool]]
    is_current: Callable[[str, str], bool]  # given a pin and the mark that it had
    # With --no-build-isolation: the folders whose packages serve in place of any requirement.
    instead: tuple[Path, ...] | None = None
    _marks: dict[str, str] = field(default_factory=dict)

    def get(
        self, requirements: Sequence[str], constraints: Sequence[str], log: Path
    ) -> BuildEnvironment:
        requirements = requirements if self.instead is None else ()
        tools = self.solve(requirements, constraints, log) if requirements else ()
        self._marks |= {tool.pin: tool.mark for tool in tools}
        name = digest(
            [self.target.base_prefix, self.target.version, self.target.abi],
            [sorted(tool.mark for tool in tools), self.instead],
            [file_sha256(it) for it in sorted(in_target.BUILD_HOOKS.glob("*.py"))],
        )[:16]
        with self.store.lock(f"environment {name}"):
            layout = Layout.at(self.store.place("environments", name), self.target)
            if not _is_intact(layout):
                self.store.discard("environments", name)
                with self.reporter.step(f"Preparing a build environment{_listed(requirements)}"):
                    self._make(layout, [tool.wheel.path for tool in tools])
        return BuildEnvironment(layout, tuple(sorted(tool.pin for tool in tools)))

    def hashes(self, pins: Sequence[str]) -> dict[str, str]:
        return {pin: self._marks[pin] for pin in pins}

    def still_gives(self, marks: Mapping[str, str]) -> bool:
        """Whether a build with these pins would get the same wheels as an earlier one did."""
        return all(self.is_current(pin, mark) for pin, mark in marks.items())

    def _make(self, layout: Layout, wheels: Sequence[Path]) -> None:
        from srcpatch.environments.bytecode import compile_ahead
        from srcpatch.wheels.unpack import install_into

        create_empty(layout.root, self.target)
        scheme = {"purelib": layout.site, "platlib": layout.site, "scripts": layout.python.parent}
        scheme |= {"data": layout.root, "headers": layout.root / "include" / "site"}
        install_into(wheels, {key: str(path) for key, path in scheme.items()}, layout.python)
        compile_ahead(layout.site, layout.python)
        no_bytecode = shutil.ignore_patterns("__pycache__")
        shutil.copytree(in_target.BUILD_HOOKS, layout.site / _HOOKS, ignore=no_bytecode)
        (layout.site / f"{_HOOKS}.pth").write_text(f"import {_HOOKS}; {_HOOKS}.start()\n")
        if self.instead:
            # Named to be read last, so that a torch which is being installed comes first.
            lines = (f"import site; site.addsitedir({str(it)!a})\n" for it in self.instead)
            (layout.site / "zz-srcpatch-target.pth").write_text("".join(lines))
        (layout.root / _READY).write_text(json.dumps(_contents(layout)))


def _listed(requirements: Sequence[str]) -> str:
    return f" ({', '.join(requirements)})" if requirements else ""


def _contents(layout: Layout) -> dict[str, list[int]]:
    """The size and time of each installed file. Python adds bytecode as it goes."""
    found = {}
    for folder, subfolders, names in os.walk(layout.site):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        for path in (os.path.join(folder, name) for name in names if not name.endswith(".pyc")):
            status = os.lstat(path)
            found[path] = [status.st_size, int(status.st_mtime)]
    return found


def _is_intact(layout: Layout) -> bool:
    """False for one that is unfinished or damaged, or that a build installed something into."""
    try:
        ready = json.loads((layout.root / _READY).read_text())
        found = _contents(layout)
    except (OSError, ValueError):
        return False
    has_intruder = any(".dist-info" in path for path in found.keys() - ready.keys())
    unchanged = all(found.get(path) == status for path, status in ready.items())
    return layout.python.exists() and unchanged and not has_intruder
