"""Where pandas cannot be held back: give its objects the methods that they used to have."""

from __future__ import annotations

import ast
import re

from srcpatch.diagnose.breaking_releases import KIND
from srcpatch.model.finding import Finding
from srcpatch.repair.editing import layout
from srcpatch.repair.editing.idiom import File
from srcpatch.repair.editing.reach import Reach
from srcpatch.repair.editing.script import Script
from srcpatch.repair.rule import Fix, RepairRule
from srcpatch.repair.workbench import Workbench

_CHANGES = ("append and iteritems", "as_matrix")
_ONLY_FOR_PANDAS = """
import pandas
if not isinstance(it, (pandas.DataFrame, pandas.Series)):
    raise
"""
_METHODS = {
    "iteritems": "return it.items",
    "as_matrix": """
def as_matrix(columns=None):
    return (it if columns is None or it.ndim == 1 else it.reindex(columns=columns)).values.copy()
return as_matrix
""",
    "append": """
def append(other, ignore_index=False, verify_integrity=False, sort=False):
    if it.ndim == 2 and isinstance(other, (dict, pandas.Series)):
        row = pandas.Series(other) if isinstance(other, dict) else other
        if row.name is None and not ignore_index:
            raise TypeError("A row with no name needs ignore_index=True")
        other = row.to_frame().T.infer_objects().rename_axis(it.index.name)
    elif it.ndim == 2 and isinstance(other, list) and other and getattr(other[0], "ndim", 0) != 2:
        other = pandas.DataFrame(other)
        if it.index.name is not None and not ignore_index:
            other.index.name = it.index.name
    parts = [it] + (list(other) if isinstance(other, (list, tuple)) else [other])
    whole = pandas.concat(
        parts, ignore_index=ignore_index, verify_integrity=verify_integrity, sort=sort
    )
    if len(it) or not len(whole):
        return whole
    # An empty start had no say in a column's type, except to keep whole numbers as objects.
    rest = pandas.concat(parts[1:]).dtypes
    if it.ndim == 1:
        return whole.astype(rest)
    names = [name for name in it.columns if name in rest.index and rest[name].kind in "fM"]
    return whole.astype(dict((name, rest[name]) for name in names))
return append
""",
}
_CLUE = re.compile(rf"\.({'|'.join(_METHODS)})\(".encode())


def _mend(file: File) -> None:
    parents = file.script.parents
    for node in file.attributes(*_METHODS):
        call = parents[node]
        if not isinstance(call, ast.Call) or call.func is not node:
            continue
        # A list's append gives nothing, and a table's is of use only for what it gives.
        is_dropped = isinstance(parents[call], ast.Expr | ast.Lambda | ast.ListComp)
        if node.attr != "append" or not is_dropped:
            file.decide_at_run_time(node, _ONLY_FOR_PANDAS + _METHODS[node.attr].strip())


def _propose(bench: Workbench, finding: Finding) -> Fix | None:
    if finding.values["change"] not in _CHANGES or layout.is_own_module(bench, "pandas"):
        return None

    def edit(path: str, script: Script) -> None:
        _mend(File(script, Reach(script, bench.python)))

    files = layout.edit_files(bench, layout.installed_code(bench), _CLUE, edit)
    return Fix(f"Keep pandas' {finding.values['change']}", files)


RULE = RepairRule("old-pandas", (KIND,), _propose)
