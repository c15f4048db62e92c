"""A habit that a later release refuses, and the means to find one in a file."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from srcpatch.repair.editing.reach import Reach
from srcpatch.repair.editing.script import Script, dotted, parse

_METHOD = """
def _backport_{name}(it):
    try:
        return it.{name}
    except AttributeError:
{otherwise}
"""


@dataclass(frozen=True)
class File:
    script: Script
    reach: Reach
    is_blamed: bool = False  # the idiom's own error was raised in it
    only_sure: bool = False  # pass over whatever has a fallback

    def calls_of(self, module: str, functions: str) -> Iterator[ast.Call]:
        """By whatever name they were imported, unless that name means something else there."""
        paths = {f"{module}.{function}" for function in functions.split()}
        may_have_it = module == "builtins" or module.partition(".")[0] in self.script.text
        for node in self.script.nodes if may_have_it else ():
            if isinstance(node, ast.Call) and paths & self.script.paths(node.func):  # noqa: SIM102
                if self._matters(node, "TypeError"):
                    yield node

    def attributes(self, *names: str) -> Iterator[ast.Attribute]:
        """Those of objects: what a module has under the name is another thing."""
        for node in self.script.nodes:
            if not isinstance(node, ast.Attribute) or node.attr not in names:
                continue
            is_read = isinstance(node.ctx, ast.Load) and self._matters(node, "AttributeError")
            is_open = self.reach.is_sure(node, "AttributeError", or_swallowed=True)
            if is_read and (is_open or self.is_blamed) and not self._is_its_own(node):
                yield node

    def is_made_by(self, node: ast.expr, makers: str) -> bool:
        """Whether the expression is sure to be a call's result; `makers` matches dotted paths."""
        values = self.script.values(node)
        paths = [self.script.paths(it.func) if isinstance(it, ast.Call) else () for it in values]
        return bool(paths) and all(any(re.fullmatch(makers, it) for it in each) for each in paths)

    def decide_at_run_time(self, node: ast.Attribute, otherwise: str) -> None:
        """An object that has the attribute keeps it. For another, `it`, the given code runs."""
        body = textwrap.indent(otherwise.strip("\n"), " " * 8)
        self.script.define(_METHOD.format(name=node.attr, otherwise=body))
        self.script.wrap(node, f"_backport_{node.attr}(", "")
        self.script.replace_tail(node, node.value, ")")

    def _matters(self, node: ast.AST, error: str) -> bool:
        if getattr(self.script.scopes.of[node], "name", "").startswith("_backport_"):
            return False
        return self.reach.is_sure(node, error) if self.only_sure else not self.reach.is_dead(node)

    def _is_its_own(self, node: ast.Attribute) -> bool:
        """Of something imported, or of an object whose class, in this file, has the method."""
        script, owner = self.script, node.value
        if dotted(owner) and script.imports_behind(owner):
            return not self.is_blamed
        classes: list[ast.AST] = []
        if dotted(owner) == "self":
            classes += [it for it in script.ancestors(node) if isinstance(it, ast.ClassDef)][:1]
        else:
            for value in script.values(owner):
                classes += script.values(value.func) if isinstance(value, ast.Call) else [value]
        return bool(classes) and all(
            isinstance(it, ast.ClassDef) and node.attr in (getattr(m, "name", "") for m in it.body)
            for it in classes
        )


@dataclass(frozen=True)
class Idiom:
    title: str
    since: tuple[int, int]  # the release, of Python or of the library, that refuses it
    clue: str  # a regular expression that every file with the idiom matches
    mend: Callable[[File], None]
    needs: str = ""  # one that some file of the package matches, or the clue means another thing
    error: str = ""  # one for the error that it causes. A file that raised it needs no other sign
    is_sure: bool = False  # what it changes would fail, so it is reason enough for a repair

    def is_likely_in(self, package: Collection[bytes]) -> bool:
        """Not if the package has a method of its own that the clue would take for the idiom."""
        using = [code for code in package if re.search(self.clue.encode(), code)]
        if not using or not any(re.search(self.needs.encode(), code) for code in package):
            return False
        methods = (name for code in package for name in re.findall(rb"def (\w+\()self", code))
        return not any(re.fullmatch(self.clue.encode(), b"." + name) for name in methods)

    def mended(
        self,
        code: bytes,
        python: tuple[int, int],
        *,
        is_blamed: bool = False,
        only_sure: bool = False,
    ) -> bytes | None:
        if not (is_blamed or re.search(self.clue.encode(), code)) or not (script := parse(code)):
            return None
        self.mend(File(script, Reach(script, python), is_blamed, only_sure))
        return script.result()


def removed_method(
    title: str,
    since: tuple[int, int],
    name: str,
    otherwise: str,
    *,
    needs: str = "",
    renamed: tuple[str, str] | None = None,
) -> Idiom:
    """`otherwise` gives the method for `it`, an object without one.

    `renamed` is what makes such objects and the method's new name, for where the type is sure.
    """

    def mend(file: File) -> None:
        is_ever_set = re.search(rf"\.{name} *=[^=]", file.script.text)
        for node in file.attributes(name):
            is_plain = not is_ever_set and not getattr(file.script.parents[node], "keywords", ())
            if renamed and is_plain and file.is_made_by(node.value, renamed[0]):
                file.script.rename_attribute(node, renamed[1])
            else:
                file.decide_at_run_time(node, otherwise)

    return Idiom(title, since, rf"\.{name}\b", mend, needs, error=f"['`]{name}['`]")


def without_keyword(module: str, functions: str, name: str) -> Callable[[File], None]:
    def mend(file: File) -> None:
        for call in file.calls_of(module, functions):
            for keyword in (each for each in call.keywords if each.arg == name):
                file.script.drop_keyword(call, keyword)

    return mend


def with_new_keyword(module: str, functions: str, old: str, new: str) -> Callable[[File], None]:
    def mend(file: File) -> None:
        for call in file.calls_of(module, functions):
            named = {each.arg: each for each in call.keywords}
            if old in named and new not in named:
                text = new + file.script.source(named[old]).removeprefix(old)
                file.script.replace(named[old], text)

    return mend
