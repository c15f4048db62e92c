"""Resolve, build and check until there is a set of wheels that works. The target is not touched."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.specifiers import SpecifierSet
from packaging.utils import NormalizedName
from packaging.version import Version

from srcpatch.environments.staging import Staging
from srcpatch.errors import BuildError, CheckError, InputError
from srcpatch.events import Reporter
from srcpatch.model.request import Package, Solution, Wanted
from srcpatch.model.sets import PatchSet
from srcpatch.model.settings import Settings
from srcpatch.model.target import Target
from srcpatch.prepare.late_faults import REMOVED_NAMES, Fault, LateFaults
from srcpatch.prepare.supplier import Supplier
from srcpatch.process import side_by_side
from srcpatch.sources.fetcher import Fetcher
from srcpatch.store import Store
from srcpatch.verify.own_tests import Tester, call_for_tests
from srcpatch.verify.proof import proof_of
from srcpatch.verify.verifier import Checked, Verifier, check_error
from srcpatch.wheels.metadata import parse_metadata

if TYPE_CHECKING:
    from srcpatch.prepare.solution_repair import SolutionRepair

_MOST_LATE_FAULTS = 8
_PIP_REFUSES_OLD_BOUNDS_SINCE = Version("3.8")  # the oldest Python of pip 24.1


class Settler:
    def __init__(
        self,
        wanted: Wanted,
        settings: Settings,
        target: Target,
        fetcher: Fetcher,
        supplier: Supplier,
        staging: Staging,
        verifier: Verifier,
        store: Store,
        reporter: Reporter,
    ) -> None:
        self._settings = settings
        self._target = target
        self._fetcher = fetcher
        self._supplier = supplier
        self._staging = staging
        self._verifier = verifier
        self._reporter = reporter
        self._solver = supplier.solver(wanted, staging)
        self._late = LateFaults(
            target, verifier, fetcher, store, settings.provision, settings.refresh
        )
        asked = self._solver.asked
        may_fetch = not (asked.needs_hashes or asked.locked)
        parts = settings, target, verifier, fetcher, store
        self._tester = Tester(*parts, supplier.environments, may_fetch)

    def settle(self, *, tolerant: bool) -> Solution:
        """With `tolerant`, an unpatched package that fails its check gets only a warning."""
        solution = self._solver.solve()
        if self._supplier.is_dry:
            return solution
        # The largest first, so that no core waits for one long wheel at the end.
        by_size = sorted(solution.packages.values(), key=lambda it: (it.file and it.file.size) or 0)
        side_by_side(self._fetch, by_size[::-1])
        if self._settings.repair and not self._solver.asked.needs_hashes:
            solution = self._with_valid_metadata(solution)
        if self._settings.verify:
            solution = self._checked(solution, tolerant=tolerant)
        for artifact in filter(None, (each.artifact for each in solution.packages.values())):
            self._supplier.save(artifact)
        return solution

    def _fetch(self, package: Package) -> None:
        if package.artifact or package.file:
            wheel, _ = self._fetcher.wheel_of(package)
            if package.name not in self._target.packages:  # or it may well stay as it is
                self._staging.start(wheel)

    def _checked(self, solution: Solution, *, tolerant: bool) -> Solution:
        errors: dict[NormalizedName, CheckError | None] = {}
        while self._settings.repair:
            failing = [
                n for n, it in self._check(solution).items() if it.failures and n not in errors
            ]
            if not failing:
                break
            # Dependencies come later, and may be what ails the others.
            solution, errors[failing[-1]] = self._mended(failing[-1], solution)
        may_have_aged = self._settings.repair and not self._solver.asked.wanted.is_of_its_time
        # A dependency with no wheel is seldom kept up either.
        built = (name for name, each in solution.packages.items() if each.artifact)
        for name in dict.fromkeys([*sorted(solution.named), *built]) if may_have_aged else ():
            if name in solution.packages:
                solution = self._without_late_faults(name, solution)
        for name in reversed(self._to_check(solution)) if self._settings.repair else ():
            if name in solution.packages and self._is_tested(name, solution):
                solution = self._without_failed_tests(name, solution)
        packages, proofs = dict(solution.packages), {}
        for name, checked in self._check(solution).items():
            package = packages[name]
            if checked.failures:
                self._tolerate(package, checked, errors.get(name), solution, tolerant=tolerant)
            tests = None
            if self._is_tested(name, solution):
                tests = self._tester.run(package, solution.packages)
            plan = package.artifact and package.artifact.plan
            sets, has_cuda_code = (plan.sets, plan.facts.has_cuda_code) if plan else ((), False)
            proofs[name] = proof_of(checked.results, tests, sets, has_cuda_code=has_cuda_code)
            if artifact := package.artifact:
                log = checked.log if checked.failures else artifact.log
                artifact = replace(artifact, proof=proofs[name], log=log)
                packages[name] = replace(package, artifact=artifact)
        return replace(solution, packages=packages, proofs=proofs)

    def _to_check(self, solution: Solution) -> list[NormalizedName]:
        """Our own wheels, and the published ones that the user names."""
        settings, wanted = self._settings, self._solver.asked.wanted
        takes_published = settings.test or (
            settings.repair and not (wanted.standalone or wanted.is_of_its_time)
        )
        return [
            name
            for name, each in solution.packages.items()
            if each.artifact or (takes_published and name in solution.named)
        ]

    def _check(self, solution: Solution) -> dict[NormalizedName, Checked]:
        packages, names = solution.packages, self._to_check(solution)
        results = side_by_side(lambda name: self._verifier.verify(packages[name], packages), names)
        return dict(zip(names, results, strict=True))

    def _mended(
        self, name: NormalizedName, solution: Solution
    ) -> tuple[Solution, CheckError | None]:
        from srcpatch.prepare.solution_repair import fault_in

        artifact = solution.packages[name].artifact
        checked = self._verifier.verify(solution.packages[name], solution.packages)
        found = self._repair.mend(name, solution, fault_in(checked))
        if isinstance(found, Solution):
            return self._remembered(solution, found), None
        if not artifact or artifact.plan.source.editable:
            return solution, None
        if artifact.plan.repairs and checked.results[0].outcome == "failed":
            # Go back to the wheel that pip would have made, if the source builds as it is.
            with suppress(BuildError, InputError):
                plain = self._solver.solve(solution.repairs.using(artifact.plan.source, ()))
                return self._remembered(solution, plain), None
        return solution, found.explain(check_error(artifact, checked))

    def _without_late_faults(self, name: NormalizedName, solution: Solution) -> Solution:
        """One at a time, so that one which has no fix costs the others nothing."""
        package, asked = solution.packages[name], self._solver.asked
        if not self._may_change(package, solution):
            return solution
        tried: set[str] = set()

        def faults(candidate: Solution) -> list[Fault]:
            return self._late.of(candidate.packages[name], candidate.packages)

        def what_remains(candidate: Solution) -> Fault | None:
            # A rule mends all the removed names that it can at once, and the rest would repeat.
            left = next((it for it in faults(candidate) if it.name == now != REMOVED_NAMES), None)
            if not left and fault and fault.may_be_unused and self._is_tested(name, candidate):
                from srcpatch.prepare.failed_tests import refuse_lost_tests

                refuse_lost_tests(name, solution, candidate, self._tester)
            return left

        while len(tried) < _MOST_LATE_FAULTS:
            if not (fault := next((it for it in faults(solution) if it.name not in tried), None)):
                break
            tried.add(now := fault.name)
            found = self._repair.mend(name, solution, fault, what_remains)
            solution = (
                self._remembered(solution, found) if isinstance(found, Solution) else solution
            )
        risks = [it.findings[0] for it in faults(solution) if it.is_a_risk]
        for risk in risks:
            self._reporter.warn(
                f"{name} may fail or give other results when it is called: {risk.line}. "
                f"That could not be repaired here. {risk.fix}"
            )
        if tried and not risks and not self._settings.offline and not asked.needs_hashes:
            self._late.give_up(solution.packages[name], solution.packages)
        return solution

    def _may_change(self, package: Package, solution: Solution) -> bool:
        """For a fault that shows only in use."""
        asked = self._solver.asked
        # A published wheel that is pinned by its hash, and imports, stays as it is.
        stays = asked.needs_hashes or asked.wanted.standalone or package.direct_url
        if (stays and not package.artifact) or package.editable:
            return False
        if self._verifier.why_not_run(package, solution.packages):
            return False
        return not self._verifier.verify(package, solution.packages).failures

    def _is_tested(self, name: NormalizedName, solution: Solution) -> bool:
        package, setting = solution.packages[name], self._settings.test
        sets = package.artifact.plan.sets if package.artifact else ()
        if name not in solution.named and package.artifact:
            # A dependency's published code that only gets a bound is what its makers tested.
            is_published = package.artifact.plan.source.path.suffix == ".whl"
            sets = tuple(it for it in sets if it.patches or it.tests or not is_published)
        is_asked = call_for_tests(sets) or (setting and name in solution.named)
        if setting is False or not is_asked:
            return False
        return self._verifier.verify(package, solution.packages).results[0].outcome != "failed"

    def _without_failed_tests(self, name: NormalizedName, solution: Solution) -> Solution:
        package = solution.packages[name]
        if not self._may_change(package, solution):
            return solution
        if not self._tester.run(package, solution.packages).errors:
            return solution
        from srcpatch.prepare.failed_tests import mend_failed_tests

        for mended in mend_failed_tests(name, solution, self._tester, self._repair):
            solution = self._remembered(solution, mended)
        return solution

    def _with_valid_metadata(self, solution: Solution) -> Solution:
        """Today's pip refuses to work in an environment that has `pytz>=2011k` in it.

        Packing a wheel again writes each requirement in the nearest valid form.
        """
        repairs = solution.repairs
        is_strict = self._target.version >= _PIP_REFUSES_OLD_BOUNDS_SINCE
        for package in solution.packages.values() if is_strict else ():
            if not package.file or package.direct_url:
                continue
            text = self._fetcher.index.own_metadata(package.file)
            if not parse_metadata(text, Path(package.file.filename)).is_valid:
                release = SpecifierSet(f"=={package.version.public}")
                summary = "Correct the requirements that pip refuses"
                repair = PatchSet(package.name, release, "repair", summary=summary)
                repairs = repairs.using(self._fetcher.index.source(package.file), [repair])
        return solution if repairs is solution.repairs else self._solver.solve(repairs)

    def _remembered(self, before: Solution, after: Solution) -> Solution:
        for name, package in after.packages.items():
            was, artifact = before.packages.get(name), package.artifact
            if artifact and after.repairs.of(artifact.plan.source) is not None:
                is_sdist_anyway = (
                    was and was.artifact and was.artifact.plan.source == artifact.plan.source
                )
                replaces_wheel = not is_sdist_anyway or artifact.plan.source.path.suffix == ".whl"
                self._supplier.remember(artifact.plan, replaces_wheel=replaces_wheel)
        return after

    @cached_property
    def _repair(self) -> SolutionRepair:
        from srcpatch.prepare.solution_repair import SolutionRepair
        from srcpatch.prepare.suspects import Suspects

        asked = self._solver.asked
        suspects = Suspects(asked, self._target, self._fetcher, self._supplier)
        benches = self._supplier.benches(may_fetch=not asked.needs_hashes)
        return SolutionRepair(self._solver, self._verifier, suspects, benches)

    def _tolerate(
        self,
        package: Package,
        checked: Checked,
        error: CheckError | None,
        solution: Solution,
        *,
        tolerant: bool,
    ) -> None:
        first = checked.failures[0]
        if (artifact := package.artifact) and not package.editable:
            # pip could not have built this one, and it is of no use for what it was asked for.
            is_named = package.name in solution.named
            sets = artifact.plan.sets
            is_useless = sets and is_named and first == checked.results[0]
            if is_useless or not tolerant or not all(it.is_made_by_rules for it in sets):
                raise error or check_error(artifact, checked)
        reason = first.reason
        self._reporter.warn(
            f"{package.name} {package.version.public} fails its check ({first.name}): {reason}. "
            "It is installed all the same, as pip would. "
            f"For the cause, run: srcpatch explain {checked.log}"
        )
