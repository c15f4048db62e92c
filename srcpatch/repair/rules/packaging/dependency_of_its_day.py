"""An error that no rule knows comes out of a dependency that is newer than the package."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial

from srcpatch.model.finding import Finding
from srcpatch.model.large_packages import SLOW_TO_BUILD
from srcpatch.repair.editing import layout, older_releases
from srcpatch.repair.editing.providers import is_foreign, provider
from srcpatch.repair.editing.script import parse
from srcpatch.repair.evidence import ANY_FAILURE
from srcpatch.repair.rule import Fix, RepairRule
from srcpatch.repair.workbench import Workbench

# A network, a display or a file that is not there is no matter of versions.
_OF_AN_INTERFACE = re.compile(r"(Type|Attribute|Value|Key|Import|NotImplemented|Runtime)Error\b")
_NOT_HELD_BACK = ("setuptools", "torch")


def _propose(bench: Workbench, finding: Finding, *, from_source: bool) -> Fix | None:
    is_known = any(it.kind != ANY_FAILURE for it in bench.findings)
    if bench.stage != "check" or is_known or not _OF_AN_INTERFACE.match(finding.line):
        return None
    for module in _modules_at_fault(bench, finding):
        name = provider(module, bench.run_versions) if is_foreign(bench, module) else None
        have = name and name not in _NOT_HELD_BACK and bench.runs_with(name)
        if name and have and (then := bench.contemporary(name)):
            first = next((it for it in bench.with_wheels(name) if it >= then), have)
            chosen, later = (then, first) if from_source else (first, have)
            if chosen.release[:2] < later.release[:2] and not (
                from_source and name in SLOW_TO_BUILD
            ):
                bound = f"{name}<{chosen.major}.{chosen.minor + 1}"
                why = "that of its day" if from_source else "the nearest to that of its day"
                return older_releases.hold_back(bench, bound, why)
    return None


def _modules_at_fault(bench: Workbench, finding: Finding) -> Iterator[str]:
    """What the package's last frame called, or else what its line names."""
    own = [at for at, (file, _) in enumerate(finding.frames) if layout.locate(bench, file)]
    if not own:
        return
    for file, _ in finding.frames[own[-1] + 1 :]:
        yield from re.findall(r"-packages[/\\](\w+)", file)
    file, line = finding.frames[own[-1]]
    script = parse(bench.read(layout.locate(bench, file) or ""))
    for node in script.nodes if script else ():
        if script and isinstance(node, ast.Name) and node.lineno == line:
            yield from sorted(it for it in script.paths(node) if not it.startswith("builtins."))


# A wheel is tried before a build.
RULES = tuple(
    RepairRule(
        "dependency-of-its-day",
        (ANY_FAILURE,),
        partial(_propose, from_source=from_source),
        is_last_resort=True,
    )
    for from_source in (False, True)
)
