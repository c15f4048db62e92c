"""What a package's modules import from other packages, read without running any of them."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from packaging.utils import NormalizedName

from srcpatch.repair.editing.providers import provider
from srcpatch.repair.editing.reach import Reach
from srcpatch.repair.editing.script import parse
from srcpatch.repair.rules.python.stdlib_names import REMOVED_MODULES, is_pythons
from srcpatch.repair.scan.removed import is_for_use

# Nobody makes one of these an optional dependency: their authors took them for granted.
_TAKEN_FOR_GRANTED = ("six", "future", "packaging", "typing-extensions", "setuptools")
_NEVER_ADDED = ("torch", "torchvision")  # the user chooses which build
_SLOW_AND_SOUND = re.compile(
    r"(import|from) (matplotlib\.pyplot|pylab)\b|from matplotlib import pyplot"
)
_IMPORTED = re.compile(rb"(?m)^[ \t]*(?:from|import) +([A-Za-z][\w.]*)")
_STATEMENT = re.compile(r"(?m)^(?:from +(\.*)([\w.]*) +)?import +(\([^)]*|[^#\n]*)")
_GUARDED = re.compile(
    r"(?m)^[ \t]*(?:try|(?:el)?if .*\b(?:platform|os\.name)\b.*):.*\n"
    r"((?:[ \t]+(?:from|import) .*\n)+)"
)
_FOR_WINDOWS = re.compile(rb"(?m)^(?:from|import) .*\b(?:_?winreg|msvcrt|win32\w+|wintypes)\b")
_MOST_STATEMENTS = 400


@dataclass(frozen=True)
class InnerImport:
    statement: str
    path: str  # the first file that has it
    line: int


def inner_imports(
    paths: Iterable[str],
    read: Callable[[str], bytes],
    python: tuple[int, int],
    dependencies: Collection[NormalizedName],
    named_by_authors: Collection[NormalizedName],
    *,
    takes_torchvision: bool = False,
) -> list[InnerImport]:
    """Those that must work: of a dependency, or of a module that is plainly meant to be one."""
    files, read = list(paths), cache(read)  # three passes go over the modules
    own = {re.split(r"[/.]", path)[0] for path in files}
    modules = [path for path in files if is_for_use(path)]
    found: dict[NormalizedName, list[InnerImport]] = defaultdict(list)
    known = {*dependencies, *named_by_authors}

    @cache
    def provider_of(module: str) -> NormalizedName | None:
        is_foreign = not is_pythons(module) and module.partition(".")[0] not in own
        return provider(module, known) if is_foreign else None

    loaded = _loaded_by_import(_by_name(modules), read)
    for path in modules_in_use(files, read):
        if not any(map(provider_of, modules_named(code := read(path)))):
            continue  # parsing is what takes the time
        for module, each in imports_of(path, code, python):
            if name := provider_of(module):
                found[name].append(each)
    chosen: dict[str, InnerImport] = {}
    for name, imports in found.items():
        is_widespread = 2 * len({each.path for each in imports}) >= max(len(modules), 3)
        is_meant = name in _TAKEN_FOR_GRANTED or name in named_by_authors or is_widespread
        is_added = is_meant and name not in _NEVER_ADDED
        if name in dependencies or is_added or (takes_torchvision and name == "torchvision"):
            passed = {each.statement for each in imports if each.path in loaded}
            for each in imports:
                if each.statement not in passed:
                    chosen.setdefault(each.statement, each)
    wanted = [each for each in chosen.values() if not _SLOW_AND_SOUND.match(each.statement)]
    return wanted[:_MOST_STATEMENTS]


def modules_in_use(files: Iterable[str], read: Callable[[str], bytes]) -> list[str]:
    """Not those for Windows, nor those that the package itself takes to be optional."""
    modules = [path for path in files if is_for_use(path)]
    optional = _optional(_by_name(modules), read)
    return [it for it in modules if not (it.startswith(optional) or _FOR_WINDOWS.search(read(it)))]


def _by_name(modules: Iterable[str]) -> dict[str, str]:
    return {re.sub(r"(/__init__)?\.py$", "", path).replace("/", "."): path for path in modules}


def is_for_an_extra(statement: str, traceback: str) -> bool:
    """A dependency's module may need a package that is optional for it, and so for its users."""
    if not (missing := re.search(r"No module named '(\w+)'$", traceback.rstrip())):
        return False
    module = missing[1]
    is_basic = (
        module in (*REMOVED_MODULES, "pkg_resources") or provider(module, ()) in _TAKEN_FOR_GRANTED
    )
    return not is_basic and module != re.split(r"[ .]", statement)[1]


def _loaded_by_import(by_name: Mapping[str, str], read: Callable[[str], bytes]) -> set[str]:
    """The files that the import check has run, going by the imports in their first column."""
    waiting = [name for name in by_name if "." not in name]
    for name in waiting:
        for chain in _own_imports(read(by_name[name]).decode("latin-1"), name, by_name):
            waiting += [it for it in chain if it not in waiting]
    return {by_name[name] for name in waiting}


def _optional(by_name: Mapping[str, str], read: Callable[[str], bytes]) -> tuple[str, ...]:
    """The files and folders that the package itself imports in a `try`, or on some systems."""
    found = set()
    for name, path in by_name.items():
        guarded = "".join(_GUARDED.findall(read(path).decode("latin-1")))
        for chain in _own_imports(re.sub(r"(?m)^\s+", "", guarded), name, by_name):
            place = by_name[chain[-1]].removesuffix("__init__.py")
            if len(chain) > 1 and not path.startswith(place):
                found.add(place)
    return tuple(found)


def _own_imports(code: str, module: str, by_name: Mapping[str, str]) -> Iterator[list[str]]:
    """For each of the package's modules that the code names: its parents, and then itself."""
    package = module if by_name[module].endswith("/__init__.py") else module.rpartition(".")[0]
    for dots, source, names in _STATEMENT.findall(code):
        base = package.rsplit(".", len(dots) - 1)[0] if dots else ""
        for item in re.findall(r"[\w.]+|\*", names):
            parts = ".".join(filter(None, [base, source, item])).split(".")
            prefixes = (".".join(parts[: at + 1]) for at in range(len(parts)))
            if chain := [it for it in prefixes if it in by_name]:
                yield chain


def modules_named(code: bytes) -> list[str]:
    lists = re.findall(rb"(?m)^import ([\w., ]+)", code)
    names = *_IMPORTED.findall(code), *re.findall(rb"[\w.]+", b" ".join(lists))
    return [it.decode() for it in names]


def imports_of(path: str, code: bytes, python: tuple[int, int]) -> list[tuple[str, InnerImport]]:
    if not (script := parse(code)):
        return []
    reach, found = Reach(script, python), []
    for node in script.nodes:
        if isinstance(node, ast.Import) and reach.runs_on_import(node):
            statements = {it.name: f"import {it.name}" for it in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level and reach.runs_on_import(node):
            names = ", ".join(it.name for it in node.names)
            statements = {node.module or "": f"from {node.module} import {names}"}
        else:
            continue
        found += [(it, InnerImport(text, path, node.lineno)) for it, text in statements.items()]
    return found
