"""From a source to a wheel that carries the right sets, repaired if it has to be."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import NormalizedName, canonicalize_name
from packaging.version import Version

from srcpatch import __version__
from srcpatch.authoring.worktree import is_work_tree
from srcpatch.builds.builder import Builder
from srcpatch.builds.planner import AbsentSource, Planner, awaited_by
from srcpatch.environments.build import Environments
from srcpatch.environments.staging import Staging
from srcpatch.errors import BuildError, HostError, InputError, NeedsInstalled
from srcpatch.events import Reporter
from srcpatch.model.builds import BuildInputs, Declared
from srcpatch.model.plan import Artifact, Plan
from srcpatch.model.repairs import LIFTING
from srcpatch.model.request import Solution, Wanted
from srcpatch.model.sets import PatchSet
from srcpatch.model.settings import Settings
from srcpatch.model.source import Source
from srcpatch.model.target import Target
from srcpatch.once import Once
from srcpatch.plan.make import TORCH, build_key, merge_build, merge_metadata
from srcpatch.prepare.tools import BuildTools, settings_key
from srcpatch.prepare.wheel_repair import WheelRepair
from srcpatch.repair.memory import Memory, content_of
from srcpatch.resolve.solver import Solver
from srcpatch.sources.fetcher import Fetcher
from srcpatch.store import Store, digest
from srcpatch.wheels.metadata import parse_metadata, read_metadata

if TYPE_CHECKING:
    from srcpatch.repair.benches import Benches


class Supplier:
    """Any thread may call it. Those that need the same wheel wait for one result."""

    def __init__(
        self,
        settings: Settings,
        target: Target,
        fetcher: Fetcher,
        planner: Planner,
        store: Store,
        reporter: Reporter,
        *,
        is_dry: bool,
    ) -> None:
        self.is_dry = is_dry
        self._settings = settings
        self._target = target
        self._fetcher = fetcher
        self._planner = planner
        self._store = store
        self._reporter = reporter
        self._builder = Builder(settings, planner, fetcher.index, store, reporter)
        self._memory = Memory(store, fetcher.catalog)
        self._once = Once()

    def solver(self, wanted: Wanted, staging: Staging) -> Solver:
        parts = self._settings, self._fetcher, self, staging, self._target
        return Solver(wanted, *parts, self._store, self._reporter)

    def sets(self, name: NormalizedName, version: Version, target: Target) -> Sequence[PatchSet]:
        if not (candidates := self._planner.candidates(name, version)):
            return ()
        for awaited in awaited_by(name, candidates, target):
            raise NeedsInstalled(name, awaited, target.executable)

        def decide() -> Sequence[PatchSet]:
            try:
                return self._planner.decide(name, candidates, target).sets
            except HostError:  # it may lack only a torch that is coming; its plan will tell
                return candidates

        return self._once(("sets", name, version, self._state(target)), decide)

    def repairs(self, inputs: BuildInputs) -> Sequence[PatchSet]:
        tried = inputs.repairs.of(inputs.source)
        others = self._recalled(inputs) if tried is None else tried
        return (*(it for it in inputs.repairs.lifts_of(inputs.source) if it not in others), *others)

    def _recalled(self, inputs: BuildInputs) -> Sequence[PatchSet]:
        if not self._settings.repair or inputs.repairs.is_afresh(inputs.source):
            return ()
        known = self._memory.recall(inputs.source, inputs.target)
        fetches = any(it.build.requires or it.build.native or LIFTING in it.rules for it in known)
        return () if fetches and inputs.hashes is not None else known

    def repaired_file(self, name: NormalizedName, version: Version, target: Target) -> str | None:
        return (
            self._memory.published_wheel(name, version, target) if self._settings.repair else None
        )

    def shared_source(
        self, name: NormalizedName, version: Version, target: Target
    ) -> Source | None:
        from srcpatch.builds.published import recorded_sources

        found = dict(recorded_sources(name, version, target.python_tag, self._fetcher.index))
        for source in found.values():
            inputs = BuildInputs(source, target)
            try:
                if self._builder.shared(self.plan(inputs), inputs):
                    return source
            except NeedsInstalled:
                return source
        if not found:
            return None
        raise InputError(
            f"No published wheel of {name} {version} has the patches and settings that apply here, "
            "and there is no sdist to build one from",
            detail="\n".join(f"found {filename}" for filename in found),
            hints=["Update the patch sets, or add an index with the sdist: --extra-index-url URL"],
        )

    def declared(self, inputs: BuildInputs) -> Declared:
        source, target = inputs.source, inputs.target
        sets = (
            self.sets(source.name, source.version, target) if source.name and source.version else ()
        )
        sets = (*sets, *self.repairs(inputs))
        requires, python = self._as_released(source)
        edits = merge_metadata([each.metadata for each in sets])
        requires = [item for item in requires if canonicalize_name(item.name) not in edits.remove]
        against = set(merge_build(each.build for each in sets).match)
        names_torch = TORCH in {canonicalize_name(item.name) for item in requires}
        if (names_torch or not source.name) and self._planner.facts(source).links_torch:
            against.add(TORCH)
        python = SpecifierSet() if sets else python  # a patch may widen it
        return Declared((*requires, *edits.add), python, frozenset(against), is_sure=False)

    def identified(self, inputs: BuildInputs) -> tuple[NormalizedName, Version, Declared] | None:
        plan = self.plan(inputs)
        if not inputs.may_build or isinstance(inputs.source, AbsentSource):
            return None
        if self.is_dry or not (data := self._builder.metadata(plan, self.environments(inputs))):
            return None
        found = parse_metadata(data, inputs.source.path)
        kept = [
            it for it in found.requires if canonicalize_name(it.name) not in plan.metadata.remove
        ]
        requires, against = (*kept, *plan.metadata.add), frozenset(plan.matched)
        return found.name, found.version, Declared(requires, found.requires_python, against)

    def plan(self, inputs: BuildInputs, *, strict: bool = True) -> Plan:
        source, repairs, asked = inputs.source, self.repairs(inputs), inputs.config_settings
        if not inputs.needed_by:  # the project's sets do not limit a build's tools
            self._refuse_uncovered(source)
        key = digest(repr(source), content_of(repairs), asked, strict)
        return self._once(
            ("plan", key, self._state(inputs.target)),
            lambda: self._planner.plan(source, repairs, inputs.target, asked, strict=strict),
        )

    def wheel(self, inputs: BuildInputs) -> Artifact:
        plan, source = self.plan(inputs), inputs.source
        if inputs.needed_by.count(source.name) > 1:  # once, it may be an older release
            chain = " needs ".join(inputs.needed_by)
            raise BuildError(f"{source.name} has no wheel, and is needed to build itself: {chain}")
        if self.is_dry:
            from srcpatch.builds.metadata_only import planned_wheel

            cached = self._builder.cached(plan, inputs, self.environments(inputs))
            return cached or planned_wheel(plan, self.declared(inputs), self._store.temporary())
        repair = WheelRepair(self, self._settings, self._store, self._reporter)
        is_on_trial = inputs.repairs.of(source) is not None
        artifact = self._once(
            ("wheel", _key(plan, inputs), is_on_trial),
            lambda: repair.tried(inputs) if is_on_trial else repair.working(inputs),
        )
        if inputs.repairs.lifts_of(source) and not is_on_trial:
            self.remember(artifact.plan, replaces_wheel=source.path.suffix == ".whl")
        if not (source.name and source.version) and artifact.name in self._fetcher.catalog.names():
            # Only the build could tell which package this is, and it has sets.
            named = replace(source, name=artifact.name, version=artifact.release)
            return self.wheel(replace(inputs, source=named))
        return artifact

    def build(self, inputs: BuildInputs) -> Artifact:
        """With the repairs that the inputs give, and no others."""
        plan = self.plan(inputs)
        if plan.repairs and not inputs.is_locked:  # a repair may ask for other tools
            inputs = replace(inputs, pins=None)

        def make() -> Artifact:
            artifact = self._builder.make(plan, inputs, self.environments(inputs))
            if self._settings.verify:
                self._inspect(artifact)
            return artifact

        return self._once(("build", _key(plan, inputs)), make)

    def benches(self, *, may_fetch: bool) -> Benches:
        from srcpatch.repair.benches import Benches

        parts = self._planner, self._fetcher.index, self.environments()
        return Benches(self._settings, self._target, *parts, self._store, self._reporter, may_fetch)

    def environments(self, inputs: BuildInputs | None = None) -> Environments:
        """Those of one build; with no `inputs`, for a tool that belongs to none."""

        def solve(wanted: Wanted) -> Solution:
            with Staging(self._target, self._store, beside_target=False) as staging:
                solution = self.solver(wanted, staging).solve()
            for artifact in filter(None, (each.artifact for each in solution.packages.values())):
                self.save(artifact)
            return solution

        tools = BuildTools(inputs, self._fetcher, solve)
        key = settings_key(self._fetcher.index, inputs)
        parts = self._target, self._store, self._reporter
        return Environments(*parts, key, tools.solve, tools.is_current)

    def remember(self, plan: Plan, *, replaces_wheel: bool = False) -> None:
        self._memory.remember(plan, replaces_wheel=replaces_wheel)

    def save(self, artifact: Artifact) -> None:
        """With --save, write the artifact's repairs beside the project's own sets."""
        plan = artifact.plan
        version = plan.source.version or artifact.release

        def write() -> None:
            from srcpatch.repair.saving import save_repairs

            source = replace(plan.source, name=artifact.name, version=version)
            candidates = self._planner.candidates(artifact.name, version)
            own = [each for each in candidates if each.origin == "project"]
            patches = next(iter(self._settings.patch_folders), Path("patches"))
            folder = save_repairs(replace(plan, source=source), own, patches)
            self._reporter.note(f"Saved the repairs of {plan.title} in {folder}")

        if self._settings.save and plan.repairs and not self.is_dry:
            self._once(("save", plan.identity), write)

    def _state(self, target: Target) -> str:
        """What tells one expected target from another. It is held, so that its id stays its own."""
        packages = target.packages.values()
        return self._once(id(target), lambda: (digest([vars(it) for it in packages]), target))[0]

    def _as_released(self, source: Source) -> tuple[list[Requirement], SpecifierSet]:
        if isinstance(source, AbsentSource):
            return [], SpecifierSet()
        if source.path.suffix == ".whl":
            found = read_metadata(source.path)
            return list(found.requires), found.requires_python
        key = digest(__version__, source.digest, source.subdirectory)
        if not (known := self._store.recall("declared", key)):
            from srcpatch.builds.declared import read_declared

            with self._store.scratch() as scratch:
                requires, python = read_declared(source, scratch)
            known = [[str(item) for item in requires], str(python)]
            if any(item.url for item in requires):  # an address may hold a login
                return requires, python
            self._store.remember("declared", key, known)
        return [Requirement(line) for line in known[0]], SpecifierSet(known[1])

    def _inspect(self, artifact: Artifact) -> None:
        """On every use: a cache may be shared by machines with other GPUs."""
        plan, tools = artifact.plan, artifact.plan.toolchain
        is_about_cuda = tools.cuda or plan.facts.has_cuda_code or plan.facts.lacks_kernels
        if plan.matched or tools.provisioned or is_about_cuda:
            from srcpatch.host.driver import gpus_to_serve

            key = digest(artifact.sha256, plan.identity, repr(gpus_to_serve(os.environ)))
            if not plan.source.editable and not self._store.recall("inspections", key):
                from srcpatch.verify.inspection import inspect_wheel

                inspect_wheel(artifact.path, plan, self._store, self._reporter)
                self._store.remember("inspections", key, True)

    def _refuse_uncovered(self, source: Source) -> None:
        if source.kind == "folder" and is_work_tree(source.path):
            return  # it brings its own patches, perhaps for a release that no set covers yet
        name, version = source.name, source.version
        ranges = self._fetcher.catalog.covered(name) if name else ()
        if version and ranges and not any(r.contains(version.public, True) for r in ranges):
            raise InputError(
                f"{source.location} holds {name} {version}, which this project's sets don't cover",
                detail="\n".join(f"a set covers {name}{each}" for each in ranges),
                hints=[f"Carry the patches over: srcpatch rebase {name} --to {version}"],
            )


def _key(plan: Plan, inputs: BuildInputs) -> str:
    limits = repr(inputs.pins), inputs.hashes, inputs.may_build
    return digest(build_key(plan), plan.source.editable, limits, len(inputs.needed_by))
