"""The names that a package takes from its dependencies only when it is called, and its calls."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from packaging.utils import NormalizedName

from srcpatch.model.finding import Finding
from srcpatch.repair.editing.providers import provider
from srcpatch.repair.editing.reach import Reach
from srcpatch.repair.editing.script import Script, parse, text_of
from srcpatch.repair.rule import REFUSED_CALL
from srcpatch.repair.rules.python.stdlib_names import is_pythons
from srcpatch.repair.scan.inner_imports import modules_in_use, modules_named

# NumPy's losses are in a table. The others take long to import, or have rules of their own.
_PASSED_OVER = re.compile(
    r"(numpy|torch\w*|tensorflow\w*|jax\w*|setuptools|pkg_resources|pylab|matplotlib\.pyplot)\b"
)
_FOR_MANY_RELEASES = re.compile(r"(?i)compat|backport|fixes|legacy|shim")
_ASKS = re.compile(
    r"(?i:version)|(has|get)attr\(|signature|__main__|\b_*[A-Z][A-Z\d]+(_[A-Z\d]+)+\b"
    r"|(?i:_([lg][te])_?\d|\b(is|has|have)_\w+\b(?!\())"
)
_BY_STRING = ("hasattr", "getattr", "setattr", "create", "register", "define", "add")
_MOST_USES = 1000


@dataclass(frozen=True)
class Use:
    name: str  # dotted, from the top module
    positional: int | None  # None if it is not called, or with a star
    keywords: tuple[str, ...]
    path: str = field(compare=False)
    line: int = field(compare=False)

    @property
    def arguments(self) -> tuple[str, int | None, list[str]]:
        """For `require` in in_target/uses.py."""
        return self.name, self.positional, list(self.keywords)

    def finding(self, answer: str) -> Finding | None:
        """From what `require` raised."""
        verb, _, what = answer.removeprefix("SystemExit: ").partition(" ")
        if verb not in ("lacks", "refuses"):
            return None
        module, _, name = (what if verb == "lacks" else self.name).rpartition(".")
        values, kind = {"module": module, "name": name}, "missing-attribute"
        problem = f"uses {what}, which is not there"
        if verb == "refuses":
            values["call"], kind = json.dumps(self.arguments), REFUSED_CALL
            problem = f"calls {self.name}, which does not take {what}"
        line = f"{self.path}, line {self.line}, {problem}"
        fix = f"An older release of {module.partition('.')[0]} may serve."
        return Finding(kind, f"{line}.", fix, line, 0, values, self.path)


def inner_uses(
    paths: Iterable[str],
    read: Callable[[str], bytes],
    python: tuple[int, int],
    dependencies: Collection[NormalizedName],
) -> list[Use]:
    """Those with no sign of a fallback, each once."""
    files, read = list(paths), cache(read)
    own = {re.split(r"[/.]", path)[0] for path in files}

    @cache
    def is_wanted(name: str) -> bool:
        if is_pythons(name) or name.partition(".")[0] in own or _PASSED_OVER.match(name):
            return False
        return provider(name, dependencies) in dependencies

    uses: dict[Use, None] = {}
    # A package may give a library a name itself, or ask for it first, by way of a string.
    assigned: set[str] = set()
    strings: set[str | None] = set()
    for path in modules_in_use(files, read):
        if any(map(is_wanted, modules_named(read(path)))) and (script := parse(read(path))):
            stores = (it for it in script.nodes if isinstance(it, ast.Attribute))
            assigned.update(*(script.paths(it) for it in stores if isinstance(it.ctx, ast.Store)))
            strings.update(
                text_of(it) for call in script.calls(*_BY_STRING) for it in call.args[:2]
            )
            if not _FOR_MANY_RELEASES.search(path):
                uses |= dict.fromkeys(_uses_in(script, path, Reach(script, python), is_wanted))
    kept = (it for it in uses if not f"{it.name}.".startswith(tuple(f"{a}." for a in assigned)))
    return [it for it in kept if strings.isdisjoint(it.name.split(".")[1:])][:_MOST_USES]


def _uses_in(
    script: Script, path: str, reach: Reach, is_wanted: Callable[[str], bool]
) -> Iterator[Use]:
    @cache
    def asks(scope: ast.AST) -> bool:
        """Anywhere in a function, since it may return early for one release."""
        is_function = isinstance(scope, ast.FunctionDef | ast.AsyncFunctionDef)
        branches = (it for it in (ast.walk(scope) if is_function else [scope]))
        tests = (it.test for it in branches if isinstance(it, ast.If | ast.IfExp))
        return any(_ASKS.search(ast.unparse(it)) for it in tests)

    def is_open(node: ast.AST, *errors: str) -> bool:
        above = list(script.ancestors(node))
        if any(isinstance(it, ast.ExceptHandler | ast.arg) or asks(it) for it in above):
            return False
        # A branch outside any function chooses between environments, whatever it asks.
        inner = [at for at, it in enumerate(above) if isinstance(it, ast.FunctionDef)]
        if any(isinstance(it, ast.If) for it in above[max(inner, default=0) :]):
            return False
        return all(reach.is_sure(node, it) for it in errors)

    for node in script.nodes:
        if not isinstance(node, ast.Name | ast.Attribute) or not isinstance(node.ctx, ast.Load):
            continue
        parent = script.parents[node]
        if isinstance(parent, ast.Attribute) or getattr(parent, "returns", None) is node:
            continue
        names = script.paths(node)
        if len(names) != 1 or "." not in (name := names.pop()) or not is_wanted(name):
            continue
        if not all(is_open(it, "ImportError") for it in script.imports_behind(node)):
            continue
        if not is_open(node, "AttributeError", "TypeError", "ImportError"):
            continue
        if not isinstance(parent, ast.Call) or parent.func is not node:
            yield Use(name, None, (), path, node.lineno)
            continue
        keywords = tuple(it.arg for it in parent.keywords if it.arg)
        is_starred = any(isinstance(it, ast.Starred) for it in parent.args)
        is_plain = not is_starred and len(keywords) == len(parent.keywords)
        yield Use(name, len(parent.args) if is_plain else None, keywords, path, node.lineno)
