"""Which of a package's failed tests are a matter for repair, and whether a fix may be kept."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from functools import partial

from packaging.utils import NormalizedName

from srcpatch.errors import InputError
from srcpatch.model.proof import OwnTests
from srcpatch.model.request import Solution
from srcpatch.prepare.late_faults import Fault
from srcpatch.prepare.solution_repair import SolutionRepair
from srcpatch.repair import evidence
from srcpatch.store import digest
from srcpatch.verify.own_tests import Tester
from srcpatch.verify.suite import is_for_tests

_FRAME = re.compile(r'(?m)^  File "([^"]+)", line \d+.*\n(?:    .*\n)*')
_START = "Traceback (most recent call last):\n"
_MOST_TRACEBACKS = 400
_MOST_FAULTS = 8


def mend_failed_tests(
    name: NormalizedName, solution: Solution, tester: Tester, repair: SolutionRepair
) -> Iterator[Solution]:
    """Each better solution. One fault at a time, so that one with no fix costs the rest nothing."""
    settings, store = tester.settings, tester.store

    def key() -> str:
        limits = [str(repair.solver.asked.versions(it)) for it in sorted(solution.packages)]
        tested = tester.key(solution.packages[name], solution.packages)
        return digest(tested, limits, settings.provision)

    # No fix may downgrade what is installed, so with less installed one may yet be found.
    installed, was = sorted(tester.target.packages), store.recall("in-vain", key())
    if not settings.refresh and was is not None and set(was) <= set(installed):
        return
    tried: set[str] = set()
    while len(tried) < _MOST_FAULTS:
        package = solution.packages[name]
        before, files = tester.run(package, solution.packages), repair.suspects.files_of(package)
        if not (left := [it for it in _faults_in(before, files) if it[0].name not in tried]):
            break
        fault, tests = left[0]
        tried.add(fault.name)
        what_remains = partial(_what_remains, name, tester, files, before, fault, tests)
        if isinstance(found := repair.mend(name, solution, fault, what_remains), Solution):
            yield (solution := found)
    store.remember("in-vain", key(), installed)


def refuse_lost_tests(
    name: NormalizedName, before: Solution, after: Solution, tester: Tester
) -> None:
    """Only the tests that fail after a fix need to run without it."""
    failed = tester.run(after.packages[name], after.packages).errors
    if failed and (lost := tester.run(before.packages[name], before.packages, failed).passed):
        raise InputError(f"{min(lost)} would no longer pass")


def _what_remains(
    name: NormalizedName,
    tester: Tester,
    files: Collection[str],
    before: OwnTests,
    fault: Fault,
    tests: Collection[str],
    candidate: Solution,
) -> Fault | None:
    """First only the tests that showed the fault. The whole suite runs once they are cured."""
    package = candidate.packages[name]
    after = tester.run(package, candidate.packages, tests)
    left = [each for each, _ in _faults_in(after, files)]
    if any(each.name == fault.name for each in left):
        return fault
    if not after.passed:
        if left:
            return left[0]
        # A test may go on to a removed name of its own. Any other end may be a wrong result.
        if not after.errors or not all(map(_known, after.errors.values())):
            raise InputError("the tests that showed the fault still do not pass")
    after = tester.run(package, candidate.packages)
    lost = set(before.passed) - set(after.passed)
    if after.unfinished:  # those that the time did not reach say nothing
        lost = {it for it in lost if it in after.failed or it.partition("::")[0] in after.unloaded}
    if lost:
        raise InputError(f"{min(lost)} would no longer pass")
    return None


def _faults_in(tests: OwnTests, own_files: Collection[str]) -> list[tuple[Fault, list[str]]]:
    """Each error that a rule answers, with the tests that show it. The commonest comes first."""
    found: dict[str, tuple[Fault, list[str]]] = {}
    own = {file.partition(".")[0] for file in own_files}  # a Cython frame names the .pyx
    for name, traceback in list(tests.errors.items())[:_MOST_TRACEBACKS]:
        text, files = _below_the_test(traceback)
        if any(file.partition(".")[0] in own for file in files) and (fault := _known(text)):
            found.setdefault(fault.name, (fault, []))[1].append(name)
    return sorted(found.values(), key=lambda each: -len(each[1]))


def _below_the_test(traceback: str) -> tuple[str, list[str]]:
    """The last traceback from where the tests' own code ends, and the files that it names."""
    text, start = traceback.rpartition(_START)[2] + "\n", 0
    files: list[str] = []
    for frame in _FRAME.finditer(text):
        file = re.sub(r".*/(?:site|dist)-packages/", "", frame[1])
        if not file.startswith("/") and is_for_tests(file):
            start, files = frame.end(), []
        else:
            files.append(file)
    return _START + text[start:], files


def _known(traceback: str) -> Fault | None:
    from srcpatch.repair.registry import RULES

    answered = {kind for rule in RULES for kind in rule.kinds} - {evidence.ANY_FAILURE}
    findings = tuple(it for it in evidence.findings_in(traceback) if it.kind in answered)
    name = repr(sorted(map(repr, evidence.faults(findings))))
    return Fault(name, traceback, findings) if findings else None
