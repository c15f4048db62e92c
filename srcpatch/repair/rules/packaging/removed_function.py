"""No release that the target can have has the function. Copy it from the one of the package's day.

What the copy imports may be gone too. That is the next failure, and is mended in the same way.
"""

from __future__ import annotations

import ast
import builtins
import textwrap
import zipfile
from importlib.util import resolve_name

from srcpatch.model.finding import Finding
from srcpatch.repair.editing import layout
from srcpatch.repair.editing.lost_names import dependency_in, lost_names
from srcpatch.repair.editing.script import parse
from srcpatch.repair.editing.sweeping import failed_files, rename
from srcpatch.repair.rule import LACKS, Fix, RepairRule
from srcpatch.repair.workbench import Workbench

_MOST_LINES = 300
_MOST_HOPS = 4

Definitions = dict[str, ast.stmt]


def _propose(bench: Workbench, finding: Finding) -> Fix | None:
    library = dependency_in(bench, finding)
    if not library or bench.stage != "check" or not (names := lost_names(bench, finding)):
        return None
    if not (then := bench.contemporary(library)) or not (path := bench.any_wheel(library, then)):
        return None
    with zipfile.ZipFile(path) as wheel:
        copies = {it: _copy(wheel, *it.rpartition(".")[::2], _MOST_HOPS) for it in names}
    origin = f"# Copied from {library} {then}, and under its licence."
    if not (table := {old: f"{origin}\n{code}" for old, code in copies.items() if code}):
        return None
    mended = rename(bench, table, failed_files(bench, finding) or (), ())
    return Fix(f"Copy {layout.listed(mended.names)} from {library} {then}", mended.files)


def _copy(wheel: zipfile.ZipFile, module: str, name: str, hops: int) -> str | None:
    known, starred = _definitions(wheel, module)
    node = known.get(name)
    if isinstance(node, ast.FunctionDef):
        return _with_its_needs(name, known)
    places = [(it, name) for it in starred]
    if isinstance(node, ast.ImportFrom):
        places = [(str(node.module), node.names[0].name)]
    found = (_copy(wheel, *place, hops - 1) for place in places if hops)
    return next(filter(None, found), None)


def _definitions(wheel: zipfile.ZipFile, module: str) -> tuple[Definitions, list[str]]:
    """The statement that binds each of a module's names, and the modules that it takes all of."""
    stem = module.replace(".", "/")
    path = next((it for it in (f"{stem}/__init__.py", f"{stem}.py") if it in wheel.namelist()), "")
    script = parse(wheel.read(path), own_tree=True) if path else None
    package = path.rpartition("/")[0].replace("/", ".")
    known: Definitions = {}
    starred = []
    for node in script.tree.body if script else ():
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            known[node.name] = node
        elif isinstance(node, ast.Assign):
            known |= {it.id: node for it in node.targets if isinstance(it, ast.Name)}
        elif isinstance(node, ast.Import):
            known |= {it.asname or it.name.split(".")[0]: ast.Import([it]) for it in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module != "__future__":
            source = resolve_name("." * node.level + (node.module or ""), package)
            starred += [source for it in node.names if it.name == "*"]
            known |= {it.asname or it.name: ast.ImportFrom(source, [it], 0) for it in node.names}
    return known, starred


def _with_its_needs(name: str, known: Definitions) -> str | None:
    """None if it reads a name whose origin does not show, or keeps state."""
    needed = [name]
    for each in needed:  # grows
        node = known[each]
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            decorators = node.decorator_list
            decorators[:] = [it for it in decorators if "deprecat" not in ast.unparse(it).lower()]
            node.body = node.body[ast.get_docstring(node) is not None :] or [ast.Pass()]
        script = parse(ast.unparse(node).encode())
        for inner in script.nodes if script else ():
            if isinstance(inner, ast.Global) or (isinstance(inner, ast.ImportFrom) and inner.level):
                return None
            if script and isinstance(inner, ast.Name) and not script.scopes.definitions(inner):
                if inner.id not in known and inner.id not in vars(builtins):
                    return None
                needed += [inner.id] if inner.id in known and inner.id not in needed else []
    statements = dict.fromkeys(ast.unparse(it) for key, it in known.items() if key in needed)
    body = textwrap.indent("\n".join([*statements, f"return {name}"]), "    ")
    is_short = body.count("\n") < _MOST_LINES
    return f"def BACKPORT():\n{body}\nBACKPORT = BACKPORT()" if is_short else None


RULE = RepairRule("removed-function", LACKS, _propose, is_last_resort=True)
