"""Where there is no NVIDIA driver, load the modules that link it with the toolkit's stub."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Sequence
from pathlib import Path

from srcpatch.model.plan import Plan
from srcpatch.model.proof import CheckResult
from srcpatch.verify.excuses import NO_GPU, Excuses
from srcpatch.verify.imports import import_all
from srcpatch.verify.sandbox import Sandbox
from srcpatch.wheels.modules import Module

# Any other failure may come from a call that the stub refused.
_WHATEVER_THE_DRIVER = re.compile(
    r"undefined symbol: (?!cu[A-Z])|compiled using NumPy 1|numpy\.\w+ size changed|_ARRAY_API"
    r"|lib(?:cu(?!da\.)|npp|nvrtc|nvjpeg)\w*\.so[.\d]*: cannot open"
)


def driver_stub(plan: Plan) -> Path | None:
    folders = plan.toolchain.env.get("LIBRARY_PATH", "").split(os.pathsep)
    stubs = (Path(it, "libcuda.so") for it in folders if Path(it).name == "stubs")
    return next(filter(Path.is_file, stubs), None)


def loaded_with_stub(
    stub: Path,
    results: list[CheckResult],
    modules: Sequence[Module],
    sandbox: Sandbox,
    excuses: Excuses,
) -> list[CheckResult]:
    """It can only add failures: what loads with a stub has not been shown to work."""
    excused = {it.name for it in results if it.outcome == "not run" and it.detail == NO_GPU}
    if not excused:
        return results
    folder, stubbed = Path(sandbox.env["HOME"], "driver"), copy.copy(sandbox)
    folder.mkdir()
    (folder / "libcuda.so.1").symlink_to(stub)
    path = filter(None, [sandbox.env.get("LD_LIBRARY_PATH"), str(folder)])
    stubbed.env = {**sandbox.env, "LD_LIBRARY_PATH": os.pathsep.join(path)}
    failed = {
        it.name: it
        for it in import_all(modules, stubbed, excuses)
        if it.outcome == "failed" and it.name in excused and _WHATEVER_THE_DRIVER.search(it.detail)
    }
    return [failed.get(it.name, it) for it in results]
