"""What an old package's import does not show, but its use would."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, field
from datetime import date

from packaging.utils import NormalizedName
from packaging.version import Version

from srcpatch import __version__
from srcpatch.frozen import frozen
from srcpatch.model.finding import Finding
from srcpatch.model.request import Package
from srcpatch.model.target import Target
from srcpatch.plan.make import TORCH
from srcpatch.sources.fetcher import Fetcher
from srcpatch.store import Store, digest
from srcpatch.verify.verifier import Packages, Verifier
from srcpatch.wheels.contents import dist_info, open_wheel

REMOVED_NAMES = "removed names"


@frozen
class Fault:
    name: str  # the same for as long as the fault lasts
    traceback: str = ""
    findings: tuple[Finding, ...] = ()  # where there is no traceback to read them from
    is_a_risk: bool = False  # results may be wrong, so the user is told if it stays
    may_be_unused: bool = False  # so its fix must not cost a test


@frozen
class _Contents:
    paths: Sequence[str]
    read: Callable[[str], bytes]
    metadata: bytes


@frozen
class LateFaults:
    target: Target
    verifier: Verifier
    fetcher: Fetcher
    store: Store
    may_provision: bool
    refresh: bool
    _seen: set[str] = field(default_factory=set)  # the keys that this command has looked into

    def of(self, package: Package, packages: Packages) -> list[Fault]:
        key = self._key(package, packages)
        is_stale = self.refresh and key not in self._seen
        if is_stale or (known := self.store.recall("late-faults", key)) is None:
            self._seen.add(key)
            known = [asdict(fault) for fault in self._look(package, packages)]
            self.store.remember("late-faults", key, known)
        return [
            Fault(**{**it, "findings": tuple(Finding(**each) for each in it["findings"])})
            for it in known
        ]

    def give_up(self, package: Package, packages: Packages) -> None:
        """The next install need not try again what is left."""
        self.store.remember("late-faults", self._key(package, packages), [])

    def _key(self, package: Package, packages: Packages) -> str:
        built = {name: each.artifact.sha256 for name, each in packages.items() if each.artifact}
        means = __version__, self.target.abi, self.may_provision
        return digest(means, package.name, built, self._versions(packages))

    def _versions(self, packages: Packages) -> dict[NormalizedName, Version]:
        had = {name: each.version for name, each in self.target.packages.items()}
        return had | {name: each.version for name, each in packages.items()}

    def _look(self, package: Package, packages: Packages) -> list[Fault]:
        from srcpatch.repair.scan import removed
        from srcpatch.repair.scan.loaded import find_absent_libraries

        target, artifact = self.target, package.artifact
        python = target.version.major, target.version.minor
        if artifact and artifact.plan.is_patched:
            return []
        with self._contents(package) as contents:
            modules = sum(map(removed.is_for_use, contents.paths))
            beside, is_small = self._versions(packages), modules <= removed.MOST_MODULES
            if not (artifact and artifact.plan.sets) and not removed.is_old(
                contents.metadata, python, modules
            ):
                return self._changed(package, contents, beside) if is_small else []
            claimed = removed.newest_claimed(contents.metadata)
            uses = removed.find_removed_uses(contents.paths, contents.read, python, beside, claimed)
            faults = [Fault(REMOVED_NAMES, findings=uses)] if uses else []
            faults += self._failed_imports(package, packages, contents)
            faults += self._changed(package, contents, beside)
            faults += self._failed_uses(package, packages, contents) if is_small else []
            if self.may_provision and (
                absent := find_absent_libraries(contents.paths, contents.read)
            ):
                faults.append(Fault("absent libraries", findings=absent))
            return faults

    def _changed(
        self, package: Package, contents: _Contents, beside: Mapping[NormalizedName, Version]
    ) -> list[Fault]:
        from srcpatch.repair.history import History
        from srcpatch.repair.scan.changed import find_changed_uses

        def released() -> date | None:
            source = package.artifact and package.artifact.plan.source
            if source and source.kind != "index":
                return None
            wheel = None if package.is_installed else self.fetcher.wheel_of(package)[0].path
            archive = source.path if source else wheel
            return History(self.fetcher.index).released(package.name, package.version, archive)

        found = find_changed_uses(contents.paths, contents.read, beside, released)
        return [Fault(name, findings=it, is_a_risk=True) for name, it in found.items()]

    def _failed_imports(
        self, package: Package, packages: Packages, contents: _Contents
    ) -> list[Fault]:
        """The import statements alone are run: a module itself might do anything."""
        from srcpatch.repair.scan.inner_imports import inner_imports, is_for_an_extra
        from srcpatch.repair.scan.removed import named_by_authors

        needed, version = self.verifier.needed_by(package, packages), self.target.version
        dependencies = needed.packages.keys() - {package.name}
        named, python = named_by_authors(contents.metadata), (version.major, version.minor)
        # Extensions take it for granted. The index's own fits a torch that has no local label.
        torch = self.target.packages.get(TORCH)
        is_extension = package.artifact and TORCH in package.artifact.plan.matched
        imports = inner_imports(
            contents.paths,
            contents.read,
            python,
            dependencies,
            named,
            takes_torchvision=bool(is_extension and torch and not torch.version.local),
        )
        if not imports or needed.unmet:  # with --no-deps, what is missing was not wanted
            return []
        trial = self.verifier.trial(f"imports {package.name}")
        statements = [(each.statement, each.path, each.line) for each in imports]
        with trial.reporter.step(f"Checking what {package.name} imports"):
            failed = trial.statements(statements, self.fetcher.wheels_of(packages.values()))
        return [Fault(text, it) for text, it in failed.items() if not is_for_an_extra(text, it)]

    def _failed_uses(
        self, package: Package, packages: Packages, contents: _Contents
    ) -> list[Fault]:
        """The libraries themselves are asked, so no table has to know what they have lost."""
        from srcpatch.repair.scan.inner_uses import inner_uses

        needed, version = self.verifier.needed_by(package, packages), self.target.version
        dependencies = needed.packages.keys() - {package.name}
        python = version.major, version.minor
        if not dependencies or needed.unmet or python < (3, 7):
            return []
        if not (uses := inner_uses(contents.paths, contents.read, python, dependencies)):
            return []
        trial = self.verifier.trial(f"uses {package.name}")
        wheels = self.fetcher.wheels_of(packages.values())
        with trial.reporter.step(f"Checking what {package.name} calls"):
            answers = trial.uses([it.arguments for it in uses], wheels)
        found: dict[str, list[Finding]] = {}
        for use, answer in zip(uses, answers, strict=False):
            if finding := use.finding(answer):
                name = f"{finding.values['module']}.{finding.values['name']} {answer}"
                found.setdefault(name, []).append(finding)
        return [
            Fault(name, findings=tuple(it), is_a_risk=True, may_be_unused=True)
            for name, it in found.items()
        ]

    @contextmanager
    def _contents(self, package: Package) -> Iterator[_Contents]:
        if not package.is_installed:
            path = self.fetcher.wheel_of(package)[0].path
            with open_wheel(path) as wheel:
                metadata = wheel.read(f"{dist_info(path, wheel)}/METADATA")
                yield _Contents(wheel.namelist(), wheel.read, metadata)
            return
        from srcpatch.host.records import installed_files

        installed = self.target.packages[package.name]

        def read(name: str) -> bytes:
            path = installed.metadata_path.parent / name
            return path.read_bytes() if path.is_file() else b""

        metadata = read(f"{installed.metadata_path.name}/METADATA")
        yield _Contents(installed_files(installed), read, metadata)
