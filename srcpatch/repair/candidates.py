"""Ask the rules for fixes, and turn a fix into a patch set."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from srcpatch.model.finding import Finding
from srcpatch.model.sets import ALWAYS, BuildSettings, MetadataEdits, Patch, PatchSet
from srcpatch.patching.diff import diff_files
from srcpatch.repair.editing.lost_names import with_its_module
from srcpatch.repair.registry import RULES
from srcpatch.repair.rule import Fix, RepairRule
from srcpatch.repair.workbench import Workbench

ErrorHandler = Callable[[str, Exception], None]

_MOST_FINDINGS_OF_A_KIND = 12


@dataclass(frozen=True)
class Proposal:
    rule: str
    finding: Finding
    fix: Fix


def proposals(
    bench: Workbench, on_error: ErrorHandler | None = None, rules: Sequence[RepairRule] = RULES
) -> Iterator[Proposal]:
    """Lazily, for the root cause first. None of them is empty, and no two are the same."""
    seen: list[Fix] = []
    findings = [with_its_module(bench, it) for it in _worth_asking(bench.findings)]
    for is_last_resort in (False, True):
        for finding in findings:
            for rule in rules:
                if rule.is_last_resort != is_last_resort or finding.kind not in rule.kinds:
                    continue
                proposal = _ask(rule, bench, finding, on_error)
                if proposal and _effect(proposal.fix) not in seen:
                    seen.append(_effect(proposal.fix))
                    yield proposal


def sweep(
    rule: RepairRule, bench: Workbench, on_error: ErrorHandler | None = None
) -> Proposal | None:
    """Ask a rule about the tree alone, with no finding to point at a file."""
    return _ask(rule, bench, Finding("sweep", "", "", "", 0), on_error)


def as_patch_set(proposal: Proposal, bench: Workbench) -> PatchSet:
    fix, source = proposal.fix, bench.plan.source
    changes = {
        path: (bench.read(path) if bench.has(path) else None, content)
        for path, content in fix.files.items()
    }
    number = 1 + sum(len(each.patches) for each in bench.plan.sets if each.origin == "repair")
    name = f"{number:04}-{re.sub(r'[^a-z0-9]+', '-', proposal.rule)}.patch"
    header = f"Subject: {fix.summary}\n\n".encode()
    return PatchSet(
        name=source.name or canonicalize_name("unnamed"),
        versions=SpecifierSet(f"=={source.version.public}" if source.version else ""),
        origin="repair",
        summary=fix.summary,
        when=fix.when,
        patches=(Patch(name, header + diff_files(changes), strip=1),) if changes else (),
        delete=fix.delete,
        rules=(proposal.rule,),
        build=fix.build,
        metadata=fix.metadata,
        checks=fix.checks,
    )


def _effect(fix: Fix) -> Fix:
    return replace(fix, summary="", when=ALWAYS)


def _ask(
    rule: RepairRule, bench: Workbench, finding: Finding, on_error: ErrorHandler | None
) -> Proposal | None:
    try:
        fix = rule.propose(bench, finding)
    except Exception as error:
        if on_error is None:
            raise
        on_error(rule.name, error)
        return None
    new = _what_is_new(fix, bench) if fix else None
    if not new or (not bench.may_fetch and _needs_more_files(new)):
        return None
    return Proposal(rule.name, finding, new)


def _needs_more_files(fix: Fix) -> bool:
    return bool(fix.build.requires or fix.build.native or fix.metadata.add)


def _worth_asking(findings: tuple[Finding, ...]) -> Iterator[Finding]:
    counts: dict[str, int] = {}
    for finding in findings:
        counts[finding.kind] = counts.get(finding.kind, 0) + 1
        if counts[finding.kind] <= _MOST_FINDINGS_OF_A_KIND:
            yield finding


def _what_is_new(fix: Fix, bench: Workbench) -> Fix | None:
    build, had, metadata = fix.build, bench.plan.build, bench.plan.metadata
    has_new_metadata = not (
        set(fix.metadata.add) <= set(metadata.add)
        and set(fix.metadata.remove) <= set(metadata.remove)
    )
    fix = replace(
        fix,
        files={p: new for p, new in fix.files.items() if not bench.has(p) or bench.read(p) != new},
        delete=tuple(path for path in fix.delete if any(bench.tree.glob(path))),
        build=replace(
            build,
            requires=tuple(item for item in build.requires if item not in had.requires),
            remove=tuple(item for item in build.remove if item not in had.remove),
            constraints=tuple(item for item in build.constraints if item not in had.constraints),
            native=tuple(item for item in build.native if item not in had.native),
            match=tuple(item for item in build.match if item not in had.match),
            env={k: v for k, v in build.env.items() if not _has_variable(had, k, v)},
            config_settings={
                k: v for k, v in build.config_settings.items() if had.config_settings.get(k) != v
            },
        ),
        metadata=fix.metadata if has_new_metadata else MetadataEdits(),
    )
    if bench.plan.source.path.suffix == ".whl":  # nothing is built, so only Python can change
        files = {path: new for path, new in fix.files.items() if path.endswith(".py")}
        loaded = BuildSettings(native=fix.build.native if files else ())
        fix = replace(fix, files=files, delete=(), build=loaded)
    is_new = fix.files or fix.delete or fix.build != BuildSettings() or has_new_metadata
    return fix if is_new else None


def _has_variable(build: BuildSettings, name: str, value: str) -> bool:
    if name.endswith("FLAGS"):
        return f" {value} " in f" {build.env.get(name, '')} "
    return build.env.get(name) == value
