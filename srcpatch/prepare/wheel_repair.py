"""The search for repairs, set up for one wheel: its build fails, or passes with a flaw."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from srcpatch import __version__
from srcpatch.errors import BuildError, CheckError, InputError
from srcpatch.events import Reporter
from srcpatch.frozen import frozen
from srcpatch.model.builds import BuildInputs
from srcpatch.model.failure import Failure, Suspect
from srcpatch.model.finding import Finding
from srcpatch.model.large_packages import is_better_replaced
from srcpatch.model.plan import Artifact, Plan
from srcpatch.model.repairs import Repairs
from srcpatch.model.settings import Settings
from srcpatch.model.source import Source
from srcpatch.prepare import flaws
from srcpatch.repair import evidence
from srcpatch.resolve.locked import Moved
from srcpatch.store import Store, digest

if TYPE_CHECKING:
    from srcpatch.prepare.supplier import Supplier
    from srcpatch.repair.search import GaveUp

Flaw = Callable[[Artifact, Store], Failure | None]


class FailedTrial(BuildError):
    """A build with repairs under trial failed. The search that tries them goes on from here."""

    def __init__(self, error: BuildError | InputError, failure: Failure) -> None:
        super().__init__(error.message, detail=error.detail, hints=error.hints, log=error.log)
        self.failure = failure


@frozen
class WheelRepair:
    supplier: Supplier
    settings: Settings
    store: Store
    reporter: Reporter

    def tried(self, inputs: BuildInputs) -> Artifact:
        try:
            return self._usable(self.supplier.build(inputs))
        except (BuildError, InputError) as error:
            if not error.log:
                raise
            raise FailedTrial(error, _failure(self.supplier.plan(inputs), error)) from error

    def working(self, inputs: BuildInputs) -> Artifact:
        name = inputs.source.name
        may_repair = self.settings.repair and not (
            name and inputs.needed_by and is_better_replaced(name)
        )
        try:
            artifact = self.supplier.build(inputs)
        except (BuildError, InputError) as error:
            unmet = [Finding("unmet", error.message, "", "", 0, {"name": name})] if name else []
            error.hints += _where_the_rest_is(inputs.source, error)
            if not may_repair or not error.log or isinstance(error, Moved):
                error.findings += tuple(unmet)
                raise
            found = self._search(inputs, _failure(self.supplier.plan(inputs), error), None)
            if not isinstance(found, Artifact):
                last = found.explain(error)
                last.findings += tuple(unmet)
                raise last from None
            artifact = found
        for flaw in (flaws.wrong_version, flaws.dropped_module, flaws.late_faults):
            if may_repair and (failure := flaw(artifact, self.store)):
                artifact = self._without(flaw, failure, artifact, inputs)
        return self._usable(artifact)

    def _without(
        self, flaw: Flaw, failure: Failure, artifact: Artifact, inputs: BuildInputs
    ) -> Artifact:
        """A search that led nowhere is not repeated while the faults and the means are the same."""
        means = __version__, self.settings.provision, self.settings.offline, inputs.hashes is None
        faults = sorted(map(repr, evidence.faults(failure.findings)))
        key = digest(artifact.plan.identity, flaw.__name__, faults, means)
        if self.settings.refresh or not self.store.recall("in-vain", key):
            if isinstance(found := self._search(inputs, failure, flaw), Artifact):
                return found
            self.store.remember("in-vain", key, True)
        return artifact

    def _search(
        self, inputs: BuildInputs, failure: Failure, flaw: Flaw | None
    ) -> Artifact | GaveUp:
        from srcpatch.repair.search import search

        def attempt(repairs: Repairs) -> Artifact | Failure:
            tried = replace(inputs, repairs=repairs)
            try:
                built = self.supplier.build(tried)
            except (BuildError, InputError) as error:
                if not error.log:
                    raise
                return _failure(self.supplier.plan(tried), error)
            if flaw is not flaws.late_faults:
                return (flaw and flaw(built, self.store)) or built
            # A suspicion may outlast its cure, so only what is sure counts against a fix.
            left = flaws.late_faults(built, self.store)
            is_worse = not set(flaws.dropped_from(built)) <= had_dropped
            return failure if is_worse else left if left and flaws.fatal_findings(left) else built

        before = [each.artifact for each in failure.suspects() if each.artifact]
        had_dropped = {name for artifact in before for name in flaws.dropped_from(artifact)}
        benches = self.supplier.benches(may_fetch=inputs.hashes is None)
        found = search(failure, inputs.repairs, attempt, benches)
        if isinstance(found, Artifact):
            self.supplier.remember(found.plan)
        return found

    def _usable(self, artifact: Artifact) -> Artifact:
        title, log = artifact.plan.title, artifact.log or artifact.build_log
        for finding in flaws.fatal_findings(flaws.late_faults(artifact, self.store)):
            message = f"{title} was built, but would crash. {finding.cause}"
            raise CheckError(message, hints=[finding.fix], log=log)
        if failure := flaws.dropped_module(artifact, self.store):
            first = failure.findings[0]
            self.reporter.warn(
                f"{title} was built without {', '.join(flaws.dropped_from(artifact))}, which did "
                f"not compile. {f'{first.cause} {first.fix} ' if first.cause else ''}Log: {log}"
            )
        return artifact


def _failure(plan: Plan, error: BuildError | InputError) -> Failure:
    text = f"{error.message}\n{evidence.read_log(error.log) or error.detail}"
    findings = (*error.findings, *evidence.findings_in(text))
    return Failure("build", findings, text, lambda: [Suspect(plan)], error=error)


def _where_the_rest_is(source: Source, error: BuildError | InputError) -> tuple[str, ...]:
    from srcpatch.sources.upstream import checkout_hints

    log = evidence.read_log(error.log)
    # A header in quotes is most likely the package's own.
    is_incomplete = any(
        it.kind == "source-left-out"
        or (it.kind == "unknown-header" and f'#include "{it.values["name"]}"' in log)
        for it in evidence.findings_in(log)
    )
    return checkout_hints(source) if is_incomplete else ()
