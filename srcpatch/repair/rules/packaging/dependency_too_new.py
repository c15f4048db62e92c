"""A dependency with no upper bound has dropped something: take its last series that has it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from functools import partial

from packaging.utils import NormalizedName
from packaging.version import Version

from srcpatch.model.finding import Finding
from srcpatch.model.large_packages import SLOW_TO_BUILD
from srcpatch.repair.editing import older_releases
from srcpatch.repair.editing.lost_names import dependency_in
from srcpatch.repair.rule import LACKS, REFUSED_CALL, Fix, RepairRule
from srcpatch.repair.workbench import Workbench

_MOST_STEPS_BACK = 14
_NEAR_STEPS = 4

Probe = Callable[[str], tuple[bool, Version | None]]


def _propose(bench: Workbench, finding: Finding) -> Fix | None:
    module, name = finding.values["module"], finding.values.get("name", "")
    if not (distribution := dependency_in(bench, finding)):
        return None
    have = bench.run_versions if bench.stage == "check" else bench.build_versions
    call = finding.values.get("call", "")
    if bench.stage == "check" and bench.installed(distribution) == have[distribution]:
        return None
    probe = partial(older_releases.probe, bench, module=module, name=name, call=call)
    if not (bound := _last_series_with(bench, distribution, have[distribution], probe)):
        return None
    what = f"{module}.{name}" if name else module
    verb = "takes its call of" if call else "has"
    return older_releases.hold_back(bench, bound, f"which still {verb} {what}")


def _last_series_with(
    bench: Workbench, distribution: NormalizedName, version: Version, probe: Probe
) -> str | None:
    if distribution in SLOW_TO_BUILD:
        return _last_with_a_wheel(bench, distribution, version, probe)
    # What nobody has seen fail may never have worked, and is not looked for before its day.
    oldest = None if bench.log else bench.contemporary(distribution)
    for step in range(_MOST_STEPS_BACK):
        if oldest and version.release[:2] <= oldest.release[:2]:
            return None
        # By minor release at first; a long way back, by major release, where those are in use.
        is_near = step < _NEAR_STEPS or version.major <= 1
        bound = f"{distribution}<{version.major}" + (f".{version.minor}" if is_near else "")
        has_it, found = probe(bound)
        if has_it:
            return bound
        if not found:
            return None
        version = found
    return None


def _last_with_a_wheel(
    bench: Workbench, distribution: NormalizedName, version: Version, probe: Probe
) -> str | None:
    """Each look costs a large download, so the oldest is asked first, and the rest by halves."""
    series = sorted({it.release[:2] for it in bench.with_wheels(distribution) if it <= version})
    bounds = [f"{distribution}<{'.'.join(map(str, it))}" for it in series[1:]]

    def lacks_it(bound: str) -> bool:
        return not probe(bound)[0]

    if not bounds or lacks_it(bounds[0]):
        return None
    return bounds[bisect_left(bounds, True, lo=1, key=lacks_it) - 1]


RULE = RepairRule("dependency-too-new", (*LACKS, REFUSED_CALL), _propose, is_last_resort=True)
