"""Write bytecode before it is needed."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from packaging.utils import NormalizedName

from srcpatch import process
from srcpatch.errors import HostError
from srcpatch.host.records import installed_files
from srcpatch.model.target import Target
from srcpatch.store import Store

# What a build imports, in its order, but for what it gets to before another Python has started.
_LATER_IN_SETUPTOOLS = (
    *("_vendor/backports/tarfile/__init__", "../packaging/**/*", "dist", "discovery", "config/*"),
    *("command/bdist_[ew]*", "command/egg_info", "_distutils/compilers/C/base", "command/build*"),
    *("_distutils/command/build*", "_distutils/command/install", "_distutils/command/sdist"),
)


def compile_ahead(site: Path, python: Path) -> None:
    """Half of a small package's first build is compiling setuptools. Another core can share it."""

    def run() -> None:
        with suppress(HostError, KeyboardInterrupt):  # Python 2 fails too, which does no harm
            process.capture([python, "-ISm", "compileall", "-q", *files])

    setuptools = site / "setuptools"
    if files := [file for it in _LATER_IN_SETUPTOOLS for file in setuptools.glob(f"{it}.py")]:
        threading.Thread(target=run).start()


def compile_packages(names: Iterable[NormalizedName], target: Target, store: Store) -> None:
    """For --compile. As with pip, a file that doesn't compile is passed over."""
    files = [
        installed.metadata_path.parent / file
        for installed in filter(None, map(target.packages.get, names))
        for file in installed_files(installed)
        if file.endswith(".py") and not file.startswith("..")
    ]
    if files:
        folder = store.temporary()
        (folder / "files").write_bytes(b"\n".join(map(os.fsencode, files)))
        process.capture([target.executable, "-Em", "compileall", "-qi", "files"], cwd=folder)
