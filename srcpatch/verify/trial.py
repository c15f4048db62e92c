"""Run a package as if it, and the wheels beside it, were installed. The target is not touched."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import field
from pathlib import Path

from srcpatch import in_target
from srcpatch.environments.staging import Overlay, Staging
from srcpatch.events import Reporter
from srcpatch.frozen import frozen
from srcpatch.host.packages import requirements_of
from srcpatch.host.records import installed_files
from srcpatch.model.proof import COMMAND, CheckResult
from srcpatch.model.request import WheelFile
from srcpatch.model.sets import Check
from srcpatch.model.target import Installed, Target
from srcpatch.store import Store
from srcpatch.verify import imports
from srcpatch.verify.driver_stub import loaded_with_stub
from srcpatch.verify.editables import editable_modules
from srcpatch.verify.excuses import Excuses
from srcpatch.verify.sandbox import Attempt, Sandbox
from srcpatch.verify.set_checks import run_set_checks
from srcpatch.wheels.metadata import read_metadata
from srcpatch.wheels.modules import entry_modules, module_files, modules_to_import

_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")


@frozen
class Staged:
    scratch: Path
    info: Path  # its .dist-info
    site: Path  # the folder that has the package under check
    files: Sequence[str]  # its own, relative to that
    sandbox: Sandbox
    excuses: Excuses
    reporter: Reporter
    log: Path


@frozen
class Trial:
    target: Target
    staging: Staging
    store: Store
    reporter: Reporter
    log: Path
    env: Mapping[str, str] = field(default_factory=dict)
    driver_stub: Path | None = None  # the libcuda.so that the package was linked against

    def check(
        self,
        subject: WheelFile | Installed,
        beside: Sequence[WheelFile] = (),
        checks: Sequence[Check] = (),
        missing: Collection[str] = (),
    ) -> tuple[CheckResult, ...]:
        """`missing` names dependencies that are left out."""
        title = f"Checking {subject.name} {subject.version.public}"
        with self.reporter.step(title), self.staged(subject, beside, missing) as staged:
            sandbox, excuses = staged.sandbox, staged.excuses
            modules = modules_to_import(subject.name, staged.files, staged.site, self.target)
            after = modules[0].after if modules else ()
            modules += entry_modules(staged.info, staged.files, staged.site, after)
            results = list(imports.import_all(modules, sandbox, excuses))
            if self.driver_stub:
                results = loaded_with_stub(self.driver_stub, results, modules, sandbox, excuses)
            results.sort(key=lambda result: result.name.startswith(COMMAND))
            return (*results, *run_set_checks(checks, results, sandbox, excuses))

    @contextmanager
    def staged(
        self,
        subject: WheelFile | Installed,
        beside: Sequence[WheelFile],
        missing: Collection[str] = (),
    ) -> Iterator[Staged]:
        with self.store.scratch() as scratch:
            wheels = [subject, *beside] if isinstance(subject, WheelFile) else beside
            overlay = self.staging.overlay(wheels, scratch / "prefix") if wheels else None
            sandbox = self._sandbox(scratch, overlay, self.reporter.output)
            if isinstance(subject, Installed):
                files, site = installed_files(subject), subject.metadata_path.parent
                info, requires = subject.metadata_path, tuple(requirements_of(subject))
            else:
                assert overlay is not None
                files, site = list(overlay.files), overlay.site
                info = site / next(it for it in files if _METADATA.fullmatch(it)).partition("/")[0]
                requires = read_metadata(subject.path).requires
            site, files = editable_modules(subject.name, info) or (site, files)
            excuses = Excuses(requires, module_files(files), missing, sandbox.env)
            yield Staged(scratch, info, site, files, sandbox, excuses, self.reporter, self.log)

    def statements(
        self, statements: Sequence[tuple[str, str, int]], wheels: Sequence[WheelFile]
    ) -> dict[str, str]:
        """The traceback of each that fails, as if it stood in its file at its line."""
        steps = [
            {"code": "\n" * (line - 1) + text, "file": f"/site-packages/{path}"}
            for text, path, line in statements
        ]
        tried = zip(statements, self._attempts(steps, wheels), strict=False)
        return {text: attempt.detail for (text, _, _), attempt in tried if attempt.detail}

    def uses(self, uses: Sequence[tuple[object, ...]], wheels: Sequence[WheelFile]) -> list[str]:
        """What in_target/uses.py raises for each, as far as the process lives."""
        load = f"import runpy, sys; sys.uses = runpy.run_path({str(in_target.script('uses'))!r})"
        codes = [load, *(f"import sys; sys.uses['require']{it!r}" for it in uses)]
        attempts = self._attempts([{"code": it, "file": "<use>"} for it in codes], wheels)
        return [it.summary for it in attempts[1:]]

    def _attempts(
        self, steps: Sequence[Mapping[str, object]], wheels: Sequence[WheelFile]
    ) -> list[Attempt]:
        with self.store.scratch() as scratch:
            overlay = self.staging.overlay(wheels, scratch / "prefix") if wheels else None
            sandbox = self._sandbox(scratch, overlay, lambda line: None)
            return sandbox.run(steps, imports.IMPORT_SECONDS)

    def _sandbox(
        self, scratch: Path, overlay: Overlay | None, on_line: Callable[[str], None]
    ) -> Sandbox:
        bytecode = self.store.bytecode
        return Sandbox(scratch, self.target, overlay, self.env, self.log, on_line, bytecode)
