"""A library has changed what the code does. Its release from before keeps all of the meaning."""

from __future__ import annotations

from srcpatch.diagnose.breaking_releases import KIND, breaks
from srcpatch.model.finding import Finding
from srcpatch.repair.editing import older_releases
from srcpatch.repair.rule import Fix, RepairRule
from srcpatch.repair.workbench import Workbench


def _propose(bench: Workbench, finding: Finding) -> Fix | None:
    known = breaks()[finding.values["change"]]
    if bench.plan.source.name == known.library:
        return None
    have = (bench.runs_with if bench.stage == "check" else bench.built_with)(known.library)
    bounds = [*known.beside] if known.is_pure else [known.bound, *known.beside]
    if not known.has_reached(have) or not all(older_releases.has_wheel(bench, it) for it in bounds):
        return None
    reason = f"from before it changed {known.change}"
    return older_releases.hold_back(bench, known.bound, reason, known.beside)


RULE = RepairRule("breaking-release", (KIND,), _propose)
