"""Find signs that a package relies on what a library has changed since its release."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from functools import cache

from packaging.utils import NormalizedName, canonicalize_name
from packaging.version import Version

from srcpatch.diagnose.breaking_releases import KIND, Break, breaks
from srcpatch.model.finding import Finding
from srcpatch.repair.editing.script import parse
from srcpatch.repair.scan import columns, small_integers
from srcpatch.repair.scan.removed import is_for_use

PROMOTION = "scalar promotion"
_COLUMNS = "a column's ravel() and view()"
_LONGEST_LINE = 2000  # a longer one is data, and slow to search
_IS_A_GUARD = re.compile(r"(?i)version|hasattr|__main__|(Type|Attribute|Import)Error")


def find_changed_uses(
    paths: Iterable[str],
    read: Callable[[str], bytes],
    beside: Mapping[NormalizedName, Version],
    released: Callable[[], date | None],
) -> dict[str, tuple[Finding, ...]]:
    """By what changed, a finding for each file."""
    reached = [
        it for it in breaks().values() if it.has_reached(beside.get(canonicalize_name(it.library)))
    ]
    texts = {path: read(path) for path in paths if reached and is_for_use(path)}
    own = {re.split(r"[/.]", path)[0] for path in texts}
    released, code_of = cache(released), cache(lambda path: _code(texts[path]))
    found = {}
    for known in reached:
        module = known.module or known.library
        if module in own or f"google/{module}/__init__.py" in texts:
            continue
        imports = re.compile(rb"(?:import|from) [\w., ]*?\b%b\b" % module.encode())
        using = [path for path, it in texts.items() if module.encode() in it and imports.search(it)]
        if not using or (released() or date.max) >= known.date:
            continue
        if known.change == PROMOTION:
            files = _overflowing({path: texts[path] for path in using})
        elif known.change == _COLUMNS:
            files = columns.files_giving_columns(texts, using)
        else:
            sign = re.compile(known.sign or "(?!)", re.M)
            files = [path for path in using if sign.search(code_of(path))]
        if files:
            found[known.change] = tuple(_finding(known, path) for path in files)
    return found


def _code(text: bytes) -> str:
    """A statement to a line, with no comments, docstrings or code that has a fallback."""
    if not (script := parse(text, own_tree=True)):
        return ""

    def is_left_out(node: ast.AST) -> bool:
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        asks_version = isinstance(node, ast.If) and _IS_A_GUARD.search(ast.unparse(node.test))
        catches = (it.type for it in getattr(node, "handlers", ()) if it.type)
        has_fallback = any(_IS_A_GUARD.search(ast.unparse(it)) for it in catches)
        return bool(is_text or asks_version or has_fallback)

    for node in script.nodes:
        for field in ("body", "orelse"):
            if isinstance(block := getattr(node, field, None), list):
                block[:] = [ast.Pass() if is_left_out(it) else it for it in block]
    lines = ast.unparse(script.tree).split("\n")
    return "\n".join(it for it in lines if len(it) < _LONGEST_LINE and "_backport_" not in it)


def _overflowing(texts: Mapping[str, bytes]) -> list[str]:
    scripts = {path: parse(it) for path, it in texts.items() if small_integers.CLUE.search(it)}
    names = {name for it in scripts.values() if it for name in small_integers.names_of_bytes(it)}
    for path in texts.keys() - scripts.keys():
        if any(f"{name}[".encode() in texts[path] for name in names):
            scripts[path] = parse(texts[path])
    return sorted(p for p, it in scripts.items() if it and small_integers.may_overflow(it, names))


def _finding(known: Break, path: str) -> Finding:
    line = f"{path} relies on what {known.library} {known.version} changed: {known.change}"
    fix = f"Use {known.bound}."
    return Finding(KIND, known.cause, fix, line, 0, {"change": known.change}, path)
