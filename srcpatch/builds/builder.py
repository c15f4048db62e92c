"""From a plan to its wheel: out of the cache, published by a teammate, or built."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from srcpatch.builds.cache import WheelCache
from srcpatch.builds.planner import Planner
from srcpatch.environments.build import Environments
from srcpatch.errors import InputError
from srcpatch.events import Reporter
from srcpatch.host.identity import file_identity
from srcpatch.host.target import probe_target
from srcpatch.model.builds import BuildInputs
from srcpatch.model.plan import Artifact, Plan
from srcpatch.model.settings import Settings
from srcpatch.once import Once
from srcpatch.plan.make import build_key, settings_of, target_abi, tree_changes
from srcpatch.plan.variables import withheld_warning
from srcpatch.sources.finder import Index
from srcpatch.store import Store, digest

if TYPE_CHECKING:
    from srcpatch.backends.step import Built
    from srcpatch.builds.workshop import Workshop


class Builder:
    def __init__(
        self, settings: Settings, planner: Planner, index: Index, store: Store, reporter: Reporter
    ) -> None:
        self._settings = settings
        self._planner = planner
        self._index = index
        self._store = store
        self._reporter = reporter
        self._cache = WheelCache(store, reporter)
        self._once = Once()
        # What each backend gave in this run. A repair of requirements alone compiles nothing.
        self._made: dict[str, tuple[Built, list[str], Path, dict[str, str]]] = {}

    def make(self, plan: Plan, inputs: BuildInputs, environments: Environments) -> Artifact:
        """Without pins in `inputs`, the build requirements of the last build still hold."""
        if artifact := self.cached(plan, inputs, environments):
            return artifact

        def say_waiting() -> None:
            self._reporter.note(f"Waiting for another run that is building {plan.title}")

        # A build waits only for deeper ones, its tools, so no two can wait for each other.
        with self._store.lock(f"build {build_key(plan)} {len(inputs.needed_by)}", say_waiting):
            return (
                self.cached(plan, inputs, environments)
                or self.shared(plan, inputs)
                or self._build(plan, inputs, environments)
            )

    def cached(
        self, plan: Plan, inputs: BuildInputs, environments: Environments
    ) -> Artifact | None:
        if self._settings.refresh:
            return None
        pins = None if inputs.pins is None else [str(item.requirement) for item in inputs.pins]
        found = self._cache.recall(self._key(plan, pins, environments), plan)
        return found[0] if found and environments.still_gives(found[1]) else None

    def shared(self, plan: Plan, inputs: BuildInputs) -> Artifact | None:
        if not plan.label or plan.source.kind == "folder":
            return None
        from srcpatch.builds.published import find_shared

        in_version = self._settings.local_version
        return find_shared(plan, inputs, self._index, self._reporter, local_version=in_version)

    def metadata(self, plan: Plan, environments: Environments) -> bytes | None:
        return self._workshop.metadata(plan, environments)

    @property
    def _workshop(self) -> Workshop:
        from srcpatch.builds.workshop import Workshop  # a cache hit has no use for it

        parts = self._settings, self._planner, self._store, self._reporter
        return self._once("workshop", lambda: Workshop(*parts))

    def _key(self, plan: Plan, pins: Sequence[str] | None, environments: Environments) -> str:
        tools = environments.settings_key if pins is None else sorted(pins)
        key = digest(build_key(plan), plan.source.name, self._settings.local_version, tools)
        if self._settings.build_isolation:
            return key
        packages = probe_target(plan.target.executable, self._store).packages.values()
        return digest(key, sorted(str(file_identity(each.metadata_path)) for each in packages))

    def _build(self, plan: Plan, inputs: BuildInputs, environments: Environments) -> Artifact:
        if not inputs.may_build and plan.source.path.suffix != ".whl":
            raise InputError(
                f"{plan.title} has to be built from source, and --only-binary forbids a build",
                detail="\n".join(f"it has the set {it.folder}" for it in plan.sets if it.folder),
                hints=[f"Allow this one: --no-binary {plan.source.name}"],
            )
        if text := withheld_warning(plan.title, os.environ, plan.facts.variable_names):
            self._reporter.warn(text)
        if plan.repairs and (made := self._made.get(_backend_key(plan))):
            built, dropped, log, tools = made
            artifact = self._finished(plan, built, dropped, log)
        else:
            built, dropped, log = self._workshop.compile(plan, environments)
            tools = environments.hashes(built.build_requirements)
            artifact = self._finished(plan, built, dropped, log)
            if not plan.source.editable:
                self._made[_backend_key(plan)] = built, dropped, log, tools
        # No key holds what lies around a folder, or the header that a dropped module lacked.
        if not dropped and plan.source.kind != "folder":
            pins = artifact.build_requirements
            for key in (pins, None) if inputs.pins is None else (pins,):
                self._cache.remember(self._key(plan, key, environments), artifact, tools)
        return artifact

    def _finished(self, plan: Plan, built: Built, dropped: Sequence[str], log: Path) -> Artifact:
        from srcpatch.builds.finishing import finish

        with self._store.scratch() as scratch:
            in_version = self._settings.local_version
            wheel = finish(plan, built, dropped, scratch, self._reporter, local_version=in_version)
            return self._cache.keep(plan, wheel, built.build_requirements, log)


def _backend_key(plan: Plan) -> str:
    changes = tree_changes(plan.sets), settings_of(plan.build), plan.variables
    return digest(repr(plan.source), changes, target_abi(plan), repr(plan.toolchain))
