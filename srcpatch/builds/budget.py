"""Share the machine's cores among builds that run side by side."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from srcpatch import process
from srcpatch.backends.step import Runner
from srcpatch.frozen import frozen

_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".f", ".f90", ".m", ".mm")
_IDLE_AFTER_SECONDS = 0.25
_AFTER_A_BUILD = (
    *("builds.finishing", "verify.trial", "environments.changes", "environments.recovery"),
    *("repair.history", "repair.scan.removed", "repair.scan.loaded", "repair.scan.changed"),
    *("repair.scan.inner_imports", "repair.scan.inner_uses", "repair.rules.numpy.numpy_names"),
    *("repair.rules.python.library_names", "repair.rules.python.two_to_three_unseen"),
    *("repair.rules.python.async_as_name", "repair.rules.python.mutable_defaults"),
)


class JobBudget:
    """Each build takes a share of the machine: all of it if it uses all of its allowed jobs."""

    def __init__(self) -> None:
        self._in_use = 0.0
        self._changed = threading.Condition()

    @contextmanager
    def share(self, jobs: int, of: int) -> Iterator[None]:
        part = jobs / of
        with self._changed:
            self._changed.wait_for(lambda: self._in_use + part < 1.001)
            self._in_use += part
        try:
            yield
        finally:
            with self._changed:
                self._in_use -= part
                self._changed.notify_all()


@frozen
class BudgetedRunner(Runner):
    """A build holds its share only while a command runs, not while its tools are being built."""

    share: Callable[[], AbstractContextManager[None]] = nullcontext

    def __call__(self, command: process.Command, cwd: Path, env: Mapping[str, str]) -> None:
        with self.share(), process.importing_meanwhile(_AFTER_A_BUILD, _IDLE_AFTER_SECONDS):
            super().__call__(command, cwd, env)


def useful_jobs(tree: Path, most: int) -> int:
    """How many compilers the tree can keep busy; 0 if it has nothing to compile."""
    count = 0
    for _, _, names in os.walk(tree):
        count += sum(name.endswith(_COMPILED) for name in names)
        if count >= most or {"Cargo.toml", "CMakeLists.txt", "WORKSPACE"} & set(names):
            return most
    return count
