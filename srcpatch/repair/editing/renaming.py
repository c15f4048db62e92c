"""Point the uses of names that a module has lost at what replaces them."""

from __future__ import annotations

import ast
import builtins
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property

from srcpatch.repair.editing.reach import Reach, asks_for_abc
from srcpatch.repair.editing.scopes import bound_by
from srcpatch.repair.editing.script import Script, dotted, text_of

# By the old dotted name: "module:name", or the code of a backport that is called BACKPORT.
# A name that ends in "()" counts only where it is called.
Replacements = Mapping[str, str]

_MOVED = re.compile(r"([\w.]+):(\w+)")
_COMPATIBILITY_LAYER = re.compile(r".*\b(?:six\.moves|future\.moves|backports)\.")


def moved_from(old: str, new: str, names: str) -> dict[str, str]:
    """Each name stays the same, or is written old=new."""
    pairs = (name.partition("=") for name in names.split())
    return {f"{old}.{name}": f"{new}:{other or name}" for name, _, other in pairs}


def sieve(table: Replacements, gone: Iterable[str]) -> Callable[[bytes], bool]:
    """A quick test that every file which needs parsing passes, and few others."""
    names: dict[bytes, list[bytes]] = defaultdict(list)
    for old in table:
        names[old.partition(".")[0].encode()].append(_last(old).encode())
    patterns = {
        top: re.compile(
            rb"[.'\"](?:%b)\b|\b%b[\w.]*\s+import\s(?:[^(\n]*?|\s*\([^)]*?)(?:\*|\\|\b(?:%b)\b)"
            % (b"|".join(lasts), top, b"|".join(lasts))
        )
        for top, lasts in names.items()
    }
    lost = b"|".join(name.encode() for name in gone) or b"(?!)"
    imports_lost = re.compile(rb"(?:import|from) [\w., ]*?\b(?:%b)\b" % lost)

    def may_need_it(code: bytes) -> bool:
        return bool(imports_lost.search(code)) or any(
            (top in code or (top == b"numpy" and b"np." in code)) and pattern.search(code)
            for top, pattern in patterns.items()
        )

    return may_need_it


class Renamer:
    def __init__(
        self, script: Script, python: tuple[int, int], table: Replacements, *, everywhere: bool
    ) -> None:
        """With `everywhere`, also where a failure would be caught: the file has failed."""
        self._script = script
        self._reach = Reach(script, python)
        self._table = table
        self._everywhere = everywhere
        self._replaced: set[ast.AST] = set()
        self.names: list[str] = []

    def run(self) -> None:
        # A file that puts a name back into its module has repaired itself.
        restored = {
            dotted(node): node.lineno
            for node in self._script.nodes
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if not self._reach.is_dead(node)
        }
        lasts = set(map(_last, self._table))
        for node in self._script.nodes:
            if isinstance(node, ast.ImportFrom) and node.module and not node.level:
                if self._matters(node, "ImportError"):
                    self._from_import(node, _COMPATIBILITY_LAYER.sub("", node.module))
            elif test := asks_for_abc(node):
                if (asked := f"collections.{text_of(test.args[1])}") in self._table:
                    self._script.replace(test.args[0], self._script.module("collections.abc"))
                    self.names.append(asked)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                paths = self._meanings(node) if node.attr in lasts else []
                if paths and getattr(self._script.parents[node], "func", None) is node:
                    paths += [f"{path}()" for path in paths]
                old = next((path for path in paths if path in self._table), None)
                is_restored = restored.get(dotted(node), node.lineno) < node.lineno
                if old and not is_restored and self._matters(node, "AttributeError"):
                    self._attribute(node, old)

    def drop_imports(self, is_gone: Callable[[str], bool], lent: Collection[str] = ()) -> list[str]:
        """Remove the imports of lost modules that no code needs now; return those still needed.

        `lent` are names that other files may take from this one.
        """
        needed = []
        for node in self._script.nodes:
            if isinstance(node, ast.Import):
                pairs = zip(node.names, bound_by(node), strict=True)
                lost = {alias: name for alias, (name, _) in pairs if is_gone(alias.name)}
                if not lost or not self._matters(node, "ImportError"):
                    continue
                unused = [a for a, it in lost.items() if it not in lent and not self._is_read(it)]
                needed += [alias.name for alias in lost if alias not in unused]
                if unused:
                    rest = ", ".join(ast.unparse(it) for it in node.names if it not in unused)
                    lines = [f"import {rest}"] if rest else []
                    # A module may tidy up with `del`, which needs the name.
                    lines += [
                        f"{lost[it]} = None" for it in unused if self._uses(lost[it], ast.Del)
                    ]
                    self._script.replace_statement(node, lines)
                    self.names += [alias.name for alias in unused]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                is_left = any(f"{node.module}.{it.name}" not in self._table for it in node.names)
                if is_gone(node.module) and is_left and self._matters(node, "ImportError"):
                    needed.append(node.module)
        return needed

    def _uses(self, name: str, kind: type[ast.expr_context]) -> list[ast.Name]:
        names = (it for it in self._script.nodes if isinstance(it, ast.Name))
        return [it for it in names if it.id == name and isinstance(it.ctx, kind)]

    def _is_read(self, name: str) -> bool:
        return any(
            not all(isinstance(it, ast.arg) for it in self._script.scopes.definitions(node))
            and self._replaced.isdisjoint(self._script.ancestors(node))
            and not self._reach.is_dead(node)
            for node in self._uses(name, ast.Load)
        )

    def _meanings(self, node: ast.Attribute) -> list[str]:
        """The dotted paths that the node may stand for, going by the imports that run."""
        head, _, rest = dotted(node).partition(".")
        first: set[str] = set()
        fallback: set[str] = set()
        for each in self._script.imports_behind(node):
            is_first = self._reach.is_sure(each, "") or _is_tried(self._script, each)
            for name, path in () if self._reach.is_dead(each) else bound_by(each):
                if name == head:
                    path = "numpy" if path.endswith(".np") else _COMPATIBILITY_LAYER.sub("", path)
                    (first if is_first else fallback).add(f"{path}.{rest}")
        is_python_2s = any(path[:1].isupper() for path in first)  # so the fallback runs
        return sorted(first | fallback if is_python_2s or not first else first)

    def _matters(self, node: ast.AST, error: str) -> bool:
        """Never in a backport, which may fall back on the very name that it stands for."""
        around = {getattr(it, "name", None) for it in self._script.ancestors(node)} - {None}
        if around and not around.isdisjoint(self._backport_names):
            return False
        return (
            not self._reach.is_dead(node) if self._everywhere else self._reach.is_sure(node, error)
        )

    @cached_property
    def _backport_names(self) -> set[str]:
        return set(map(_backport_name, self._table))

    def _attribute(self, node: ast.Attribute, old: str) -> None:
        script = self._script
        if "".join(script.source(node).split()).replace("\\", "") != dotted(node):
            return  # before Python 3.12, places inside an f-string can be wrong
        self.names.append(old)
        moved = _MOVED.fullmatch(self._table[old])
        if moved and moved[1] == old.rpartition(".")[0]:
            script.rename_attribute(node, moved[2])
            return
        self._replaced.add(node)
        is_late = not all(map(self._reach.runs_on_import, script.imports_behind(node)))
        if not moved or (is_late and _is_third_party(moved[1])):
            script.replace(node, self._backport(old, is_late=is_late))
        elif moved[1] == "builtins" and not self._may_be_shadowed(moved[2]):
            script.replace(node, moved[2])
        else:
            script.replace(node, f"{script.module(moved[1])}.{moved[2]}")

    def _may_be_shadowed(self, name: str) -> bool:
        return name in self._script.bindings or "*" in self._script.bindings

    def _from_import(self, node: ast.ImportFrom, module: str) -> None:
        aliases = node.names
        if aliases[0].name == "*":
            aliases = [*aliases, *map(ast.alias, self._taken_from_star(module))]
        imports: dict[str, list[str]] = defaultdict(list)
        assignments = []
        for alias in sorted(aliases, key=lambda it: f"{module}.{it.name}" in self._table):
            old, name = f"{module}.{alias.name}", alias.asname or alias.name
            if old not in self._table:
                imports[node.module or ""].append(ast.unparse(alias))
                continue
            self.names.append(old)
            self._replaced.add(node)
            if moved := _MOVED.fullmatch(self._table[old]):
                # A name cannot stand beside a star, so it gets a statement of its own.
                key = f"{moved[1]} " if aliases[0].name == "*" else moved[1]
                imports[key].append(name if name == moved[2] else f"{moved[2]} as {name}")
            else:
                is_late = not self._reach.runs_on_import(node)
                assignments.append(f"{name} = {self._backport(old, is_late=is_late)}")
        if node in self._replaced:
            lines = [
                f"from {it.strip()} import {', '.join(names)}" for it, names in imports.items()
            ]
            self._script.replace_statement(node, [*lines, *assignments])

    def _taken_from_star(self, module: str) -> list[str]:
        names = {node.id for node in self._script.nodes if isinstance(node, ast.Name)}
        free = names - self._script.bindings.keys() - set(dir(builtins))
        return sorted(name for name in free if f"{module}.{name}" in self._table)

    def _backport(self, old: str, *, is_late: bool) -> str:
        """A library that the file imports late, or may lack, is not imported any sooner."""
        name = _backport_name(old)
        moved = _MOVED.fullmatch(self._table[old])
        code = f"from {moved[1]} import {moved[2]} as BACKPORT" if moved else self._table[old]
        if is_late and any(map(_is_third_party, re.findall(r"(?m)^(?:from|import) (\w+)", code))):
            body = textwrap.indent(f"{code.strip()}\nreturn BACKPORT", "    ")
            self._script.define(f"def {name}():\n{body.replace('BACKPORT', 'found')}")
            return f"{name}()"
        self._script.define(code.replace("BACKPORT", name))
        return name


def _last(old: str) -> str:
    return old.removesuffix("()").rpartition(".")[2]


def _backport_name(old: str) -> str:
    return "_" + old.removesuffix("()").replace(".", "_").replace("__", "_")


def _is_third_party(module: str) -> bool:
    return module.partition(".")[0] not in sys.stdlib_module_names


def _is_tried(script: Script, node: ast.AST) -> bool:
    parent = script.parents[node]
    return isinstance(parent, ast.Try) and node in parent.body
