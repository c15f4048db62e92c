"""Run a plan's backend on a fresh copy of its patched source."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import field, replace
from functools import partial
from pathlib import Path

from srcpatch.authoring.worktree import is_work_tree
from srcpatch.backends.step import Built, Runner, may_pass_serially
from srcpatch.builds import editables
from srcpatch.builds.budget import BudgetedRunner, JobBudget, useful_jobs
from srcpatch.builds.planner import Planner
from srcpatch.environments.build import Environments
from srcpatch.errors import BuildError
from srcpatch.events import Reporter
from srcpatch.frozen import frozen
from srcpatch.host.target import probe_target
from srcpatch.model.plan import Plan
from srcpatch.model.settings import Settings
from srcpatch.store import Store, remove_tree


@frozen
class Workshop:
    _settings: Settings
    _planner: Planner
    _store: Store
    _reporter: Reporter
    _budget: JobBudget = field(default_factory=JobBudget)

    def metadata(self, plan: Plan, environments: Environments) -> bytes | None:
        """What the backend says of the wheel without compiling it, if it can."""
        from srcpatch.backends import pep517

        if _backend_for(plan) is not pep517.build_wheel:
            return None
        environments = self._isolated_or_not(plan, environments)
        log = self._store.new_log(f"metadata {plan.title}")
        with (
            self._tree(plan) as (tree, output),
            self._reporter.step(f"Preparing the metadata of {plan.title}"),
        ):
            run = self._runner(plan, tree, log, compilers=0)
            return pep517.read_metadata(
                plan, tree, output, environments=environments, store=self._store, run=run, jobs=1
            )

    def compile(self, plan: Plan, environments: Environments) -> tuple[Built, list[str], Path]:
        log = self._store.new_log(plan.title)
        try:
            return *self._attempt(plan, environments, log, plan.toolchain.jobs), log
        except BuildError:
            if plan.toolchain.jobs == 1 or not may_pass_serially(log):
                raise
            self._reporter.note(
                f"{plan.title} failed to build in parallel; trying one job at a time"
            )
            log = self._store.new_log(plan.title)
            return *self._attempt(plan, environments, log, 1), log

    def _attempt(
        self, plan: Plan, environments: Environments, log: Path, most_jobs: int
    ) -> tuple[Built, list[str]]:
        from srcpatch.builds.dropped import dropped_modules

        store, reporter = self._store, self._reporter
        environments = self._isolated_or_not(plan, environments)
        with self._tree(plan) as (tree, output):
            compilers = useful_jobs(tree, most_jobs)
            jobs, run = max(compilers, 1), self._runner(plan, tree, log, compilers)
            is_a_copy = plan.source.editable and tree != plan.source.path
            before = editables.modules_in(tree).items() if is_a_copy else ()
            with reporter.step(f"Building {plan.title}"):
                built = _backend_for(plan)(
                    plan, tree, output, environments=environments, store=store, run=run, jobs=jobs
                )
            if is_a_copy:
                editables.move_home(built.wheel, tree, plan, before, store.root)
            dropped = dropped_modules(log, built.wheel, tree if plan.source.editable else None)
            return replace(built, wheel=Path(shutil.move(built.wheel, store.temporary()))), dropped

    def _runner(self, plan: Plan, tree: Path, log: Path, compilers: int) -> Runner:
        from srcpatch.toolchain.ccache import find_launcher, with_launcher

        settings, store = self._settings, self._store
        run = BudgetedRunner(
            plan.title,
            log,
            self._reporter,
            network=settings.build_network and not settings.offline,
            must_cut_network=not settings.build_network,
            share=partial(self._budget.share, max(compilers, 1), of=plan.toolchain.jobs),
        )
        # Bazel has a cache of its own, and its sandbox would not let ccache write.
        # CMake would keep the launcher's path in an editable's own build folder.
        is_useful = compilers > 0 and plan.build.backend != "bazel" and not plan.source.editable
        if not is_useful or not (launcher := find_launcher(settings, store, self._reporter)):
            return run
        return replace(
            run, adjust=lambda env: with_launcher(env, launcher, plan.toolchain, tree, store)
        )

    @contextmanager
    def _tree(self, plan: Plan) -> Iterator[tuple[Path, Path]]:
        """The patched tree, and a folder for what its build makes."""
        from srcpatch.backends.variables import is_plain_path
        from srcpatch.mirroring import rewrite_tree
        from srcpatch.sources.tree import place_for

        # In the cache, unless its path has characters that build scripts trip over.
        in_cache = is_plain_path(self._store.root)
        folder = self._store.temporary() if in_cache else Path(tempfile.mkdtemp(prefix="srcpatch-"))
        try:
            tree = plan.source.path
            if not editables.is_built_in_place(plan):
                tree = place_for(replace(plan.source, editable=False), folder)
                self._planner.lay_out(plan.source, plan.sets, tree)
                for change in rewrite_tree(tree, self._settings.mirrors, plan.sets):
                    self._reporter.note(f"Mirrored {change}")
            if plan.source.kind == "git":
                from srcpatch.sources.git_command import hide_changes

                hide_changes(tree)  # or setuptools-scm would call it a later, dirty version
            (folder / "srcpatch-out").mkdir()
            yield tree, folder / "srcpatch-out"
        finally:
            remove_tree(folder)

    def _isolated_or_not(self, plan: Plan, environments: Environments) -> Environments:
        """Asked afresh, since with --target the plan's target lacks the environment's packages."""
        if self._settings.build_isolation:
            return environments
        own = probe_target(plan.target.executable, self._store)
        return replace(environments, instead=own.site_folders)


def _backend_for(plan: Plan) -> Callable[..., Built]:
    if plan.source.path.suffix == ".whl" or (
        plan.build.backend == "wheel" and is_work_tree(plan.source.path)
    ):
        from srcpatch.backends.repack import repack_wheel

        return lambda plan, tree, output, **_: repack_wheel(plan, tree, output)
    if plan.build.backend == "bazel":
        from srcpatch.backends import bazel

        return bazel.build_wheel
    from srcpatch.backends import pep517

    return pep517.build_wheel
