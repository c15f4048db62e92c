"""PyYAML 6 wants to be told the loader. The releases just before it took FullLoader."""

from __future__ import annotations

import ast
import re

from srcpatch.model.finding import Finding
from srcpatch.repair.editing import layout
from srcpatch.repair.editing.idiom import File
from srcpatch.repair.editing.reach import Reach
from srcpatch.repair.editing.script import Script
from srcpatch.repair.rule import REFUSED_CALL, Fix, RepairRule
from srcpatch.repair.workbench import Workbench

_CLUE = re.compile(rb"yaml")


def _propose(bench: Workbench, finding: Finding) -> Fix | None:
    if finding.kind == REFUSED_CALL and finding.values["module"] != "yaml":
        return None
    have = bench.runs_with("pyyaml") if bench.stage == "check" else bench.built_with("pyyaml")
    if not have or have.major < 6 or layout.is_own_module(bench, "yaml"):
        return None

    def edit(path: str, script: Script) -> None:
        for call in File(script, Reach(script, bench.python)).calls_of("yaml", "load load_all"):
            given = [*call.args, *call.keywords]
            is_starred = any(isinstance(it, ast.Starred) for it in call.args)
            if len(given) == 1 and not is_starred and getattr(given[0], "arg", "") is not None:
                script.add_keyword(call, f"Loader={script.module('yaml')}.FullLoader")

    files = layout.edit_files(bench, layout.code_files(bench), _CLUE, edit)
    return Fix("Name the loader that yaml.load used to take", files)


RULE = RepairRule("yaml-loader", (REFUSED_CALL, "yaml-loader"), _propose)
