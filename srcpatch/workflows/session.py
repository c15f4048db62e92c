"""Wire the parts together for one command."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from srcpatch.catalog.catalog import Catalog
from srcpatch.events import Reporter
from srcpatch.host.target import find_python, probe_target, rescan
from srcpatch.index.wheelhouse import is_exported
from srcpatch.model.builds import BuildInputs
from srcpatch.model.plan import Plan
from srcpatch.model.request import Solution, Wanted
from srcpatch.model.settings import IndexOptions, Settings
from srcpatch.model.source import Source
from srcpatch.model.target import Target
from srcpatch.process import importing_meanwhile
from srcpatch.sources.fetcher import Fetcher
from srcpatch.sources.finder import Index
from srcpatch.sources.locations import local_path
from srcpatch.sources.pip_settings import with_pip_settings
from srcpatch.store import Store, remove_tree

if TYPE_CHECKING:
    from srcpatch.builds.planner import Planner
    from srcpatch.environments.staging import Staging
    from srcpatch.prepare.supplier import Supplier

_FIRST_FEW = 8
_NEW_TARGET_SECONDS = 0.005  # a remembered one is described sooner


class Session:
    """The parts, for one state of the target."""

    def __init__(
        self, settings: Settings, target: Target, store: Store, reporter: Reporter, *, dry_run: bool
    ) -> None:
        self.settings = settings
        self.target = target
        self.store = store
        self.reporter = reporter
        self.dry_run = dry_run
        self.catalog = Catalog(settings.patch_folders, settings.catalog, settings.unpatched)
        self.index = Index(
            _with_exports(settings.index),
            target,
            store,
            reporter,
            offline=settings.offline,
            refresh=settings.refresh,
            mirrors=settings.mirrors,
        )
        self.fetcher = Fetcher(settings, target, self.catalog, self.index, store, reporter)

    # These take long to import, which a command can do while it waits for the index.
    @cached_property
    def planner(self) -> Planner:
        from srcpatch.builds.planner import Planner

        return Planner(self.settings, self.target, self.catalog, self.store, self.reporter)

    @cached_property
    def supplier(self) -> Supplier:
        from srcpatch.prepare.supplier import Supplier

        parts = self.settings, self.target, self.fetcher, self.planner, self.store, self.reporter
        return Supplier(*parts, is_dry=self.dry_run)

    def ask_ahead(self, wanted: Wanted) -> None:
        """Start on the listings that a resolution is sure to need."""
        placed = {it.name for it in (*wanted.requests, *wanted.constraints) if not it.is_from_index}
        names = {it.name for it in wanted.requests if it.name and it.applies(self.target.markers)}
        self.index.ask_ahead(sorted(names - placed - self.target.packages.keys())[:_FIRST_FEW])

    def plan(self, source: Source, *, strict: bool = True) -> Plan:
        """For the target as it is, with the repairs that the source needed before."""
        return self.supplier.plan(BuildInputs(source, self.target), strict=strict)

    def settling(self, staging: Staging, *, tolerant: bool = True) -> Callable[[Wanted], Solution]:
        """With `tolerant`, an unpatched package that fails its check gets only a warning."""
        from srcpatch.prepare.settle import Settler
        from srcpatch.verify.verifier import Verifier

        store, reporter = self.store, self.reporter
        verifier = Verifier(self.target, staging, self.fetcher, store, reporter)
        parts = self.settings, self.target, self.fetcher, self.supplier, staging, verifier
        return lambda wanted: Settler(wanted, *parts, store, reporter).settle(tolerant=tolerant)

    def settle(self, wanted: Wanted, *, tolerant: bool = True) -> Solution:
        """For a command that installs nothing."""
        from srcpatch.environments.staging import Staging

        with Staging(self.target, self.store, beside_target=False) as staging:
            return self.settling(staging, tolerant=tolerant)(wanted)

    def reopened(self, settings: Settings | None = None) -> Session:
        """With the target and the patch sets read again."""
        target, settings = rescan(self.target, self.store), settings or self.settings
        return Session(settings, target, self.store, self.reporter, dry_run=self.dry_run)


def _with_exports(options: IndexOptions) -> IndexOptions:
    """Where pip's settings take an export's constraints, its wheels must be in reach too."""
    paths = [local_path(file) or Path(file) for file in options.constraint_files]
    folders = [str(path.absolute().parent) for path in paths if is_exported(path)]
    return replace(options, find_links=tuple(dict.fromkeys((*options.find_links, *folders))))


@contextmanager
def open_session(
    settings: Settings,
    reporter: Reporter,
    *,
    from_files: IndexOptions | None = None,
    dry_run: bool = False,
) -> Iterator[Session]:
    """`from_files` are the index options of requirements files."""
    executable = find_python(settings.python, os.environ)
    with open_store(settings.cache_dir, reporter) as store:
        with importing_meanwhile(("sources.http", "prepare.supplier"), _NEW_TARGET_SECONDS):
            target = probe_target(executable, store)
        if settings.destination:
            from srcpatch.host.destination import relocated

            target = relocated(target, settings.destination, store)
        settings = with_pip_settings(settings, target, from_files, os.environ)
        yield Session(settings, target, store, reporter, dry_run=dry_run)


@contextmanager
def open_store(cache_dir: Path, reporter: Reporter) -> Iterator[Store]:
    """The cache, or a temporary one where it cannot be written."""
    with ExitStack() as stack:
        try:
            store = stack.enter_context(Store(cache_dir))
        except OSError as error:
            reporter.warn(
                f"Cannot write to the cache {cache_dir} ({error.strerror}); nothing new is kept"
            )
            temporary = Path(tempfile.mkdtemp(prefix="srcpatch-"))
            stack.callback(remove_tree, temporary)
            store = stack.enter_context(Store(temporary, read_only=cache_dir))
        yield store
