"""Edit a Python file at the places of its syntax tree's nodes; all else stays byte for byte."""

from __future__ import annotations

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from itertools import accumulate

from srcpatch.repair.editing.scopes import Scopes, bound_by
from srcpatch.repair.editing.syntax import Syntax, shared_syntax

Placed = ast.expr | ast.stmt | ast.keyword


def parse(data: bytes, *, own_tree: bool = False) -> Script | None:
    """None for a file that this Python cannot read. Only an `own_tree` may be changed in place."""
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        text = data.decode(encoding)
        return Script(text, encoding, Syntax(text) if own_tree else shared_syntax(text))
    except (SyntaxError, ValueError, RecursionError, LookupError):
        return None


def dotted(node: ast.AST) -> str:
    """`a.b.c` for a chain of attributes, else the empty string."""
    if isinstance(node, ast.Attribute):
        return f"{base}.{node.attr}" if (base := dotted(node.value)) else ""
    return node.id if isinstance(node, ast.Name) else ""


def called(node: ast.AST) -> str:
    """The last name of what a call calls."""
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "attr", None) or getattr(function, "id", "")


def text_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def argument(call: ast.Call, position: int | None, name: str) -> ast.expr | None:
    if position is not None and len(call.args) > position:
        return call.args[position]
    return next((each.value for each in call.keywords if each.arg == name), None)


class Script:
    def __init__(self, text: str, encoding: str, syntax: Syntax) -> None:
        self.text = text
        self.tree = syntax.tree
        self._syntax = syntax
        self._encoding = encoding
        self._data = text.encode()  # the tree counts columns in UTF-8 bytes
        self._starts = [0, *accumulate(map(len, self._data.splitlines(keepends=True)))]
        self._newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        self._edits: list[tuple[int, int, str]] = []
        self._imports: dict[str, None] = {}
        self._definitions: dict[str, None] = {}

    @property
    def nodes(self) -> list[ast.AST]:
        return self._syntax.nodes

    def calls(self, *names: str) -> Iterator[ast.Call]:
        return (n for n in self.nodes if isinstance(n, ast.Call) and called(n) in names)

    @property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return self._syntax.parents

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        parents = self.parents
        while node in parents:
            node = parents[node]
            yield node

    @property
    def bindings(self) -> dict[str, set[str]]:
        """What each name is bound to anywhere in the file: a dotted path, or "" for a value."""
        return self._syntax.bindings

    @property
    def scopes(self) -> Scopes:
        return self._syntax.scopes

    def values(self, node: ast.expr) -> list[ast.AST]:
        """What was assigned to a name, or the definition where that does not show; else itself."""
        found = self.scopes.definitions(node) if isinstance(node, ast.Name) else [node]
        return [
            up.value if it is not node and isinstance(up, ast.Assign) and it in up.targets else it
            for it, up in ((it, self.parents[it]) for it in found)
        ]

    def imports_behind(self, node: ast.expr) -> list[ast.Import | ast.ImportFrom]:
        """Those that bind the head of a dotted name. None if it may hold something else there."""
        while isinstance(node, ast.Attribute):
            node = node.value
        # An optional dependency is set to None where it is missing.
        values = [it for it in self.values(node) if not isinstance(it, ast.Constant)]
        imports = [it for it in values if isinstance(it, ast.Import | ast.ImportFrom)]
        return imports if imports == values else []

    def paths(self, node: ast.expr) -> set[str]:
        """What a dotted name is sure to be one of, such as `numpy.ones` or `builtins.open`."""
        if isinstance(node, ast.Name) and not self.scopes.definitions(node):
            return {f"builtins.{node.id}"}
        head, dot, rest = dotted(node).partition(".")
        bound = (pair for each in self.imports_behind(node) for pair in bound_by(each))
        return {f"{path}{dot}{rest}" for name, path in bound if name == head}

    def source(self, node: Placed) -> str:
        start, end = self.span(node)
        return self._data[start:end].decode()

    def span(self, node: Placed) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        start = self._starts[node.lineno - 1] + node.col_offset
        return start, self._starts[node.end_lineno - 1] + node.end_col_offset

    def replace(self, node: Placed, text: str) -> None:
        self._edits.append((*self.span(node), text))

    def wrap(self, node: Placed, before: str, after: str) -> None:
        """Unlike `replace`, this leaves room for edits inside the node."""
        start, end = self.span(node)
        self._edits += [(start, start, before), (end, end, after)]

    def replace_tail(self, node: Placed, kept: Placed, text: str) -> None:
        """Replace what follows `kept`, the part that the node begins with."""
        start, end = self.span(kept)[1], self.span(node)[1]
        opened = self._data[self.span(node)[0] : self.span(kept)[0]].count(b"(")
        self._edits.append((start, end, ")" * opened + text))

    def replace_operator(self, left: Placed, right: Placed, old: str, new: str) -> None:
        start = self.span(left)[1]
        between = self._data[start : self.span(right)[0]]
        for found in re.finditer(rb"#.*|( ?%b)" % re.escape(old.encode()), between):
            if found[1]:
                self._edits.append((start + found.start(), start + found.end(), new))

    def rename_attribute(self, node: ast.Attribute, name: str) -> None:
        end = self.span(node)[1]
        if self._data[:end].endswith(node.attr.encode()):
            self._edits.append((end - len(node.attr.encode()), end, name))

    def replace_statement(self, node: ast.stmt, statements: list[str]) -> None:
        """With none, the line goes, unless its block would be left empty."""
        start, end = self.span(node)
        assert node.end_lineno is not None
        line, next_line = self._starts[node.lineno - 1], self._starts[node.end_lineno]
        before, after = self._data[line:start], self._data[end:next_line].strip()
        is_alone = not before.strip() and after[:1] in (b"", b"#")
        if not statements and is_alone and self.parents[node] is self.tree:
            self._edits.append((line, next_line, ""))
        else:
            separator = f"\n{before.decode()}" if is_alone else "; "
            self._edits.append((start, end, separator.join(statements or ["pass"])))

    def insert_before(self, node: ast.stmt, code: str) -> None:
        """`code` is whole lines, indented by four spaces a level."""
        first = min([node, *getattr(node, "decorator_list", ())], key=lambda each: each.lineno)
        at = self._starts[first.lineno - 1]
        line = self._data[at : self._starts[first.lineno]].decode()
        indent = line[: len(line) - len(line.lstrip())]
        lines = [indent + each if each.strip() else each for each in code.splitlines(True)]
        self._edits.append((at, at, "".join(lines)))

    def drop_keyword(self, call: ast.Call, keyword: ast.keyword) -> None:
        start, end = self.span(keyword)
        before = self._data[self.span(call)[0] : start].rstrip()
        rest = self._data[end : self.span(call)[1]]
        if before.endswith(b",") and b"#" not in before.rpartition(b"\n")[2]:
            start = self.span(call)[0] + len(before) - 1
        elif rest.lstrip().startswith(b","):
            end += rest.index(b",") + 1
        self._edits.append((start, end, ""))

    def add_keyword(self, call: ast.Call, text: str) -> None:
        if call.keywords:
            self.wrap(call.keywords[0], f"{text}, ", "")
        elif call.args:
            self.wrap(call.args[-1], "", f", {text}")
        else:
            end = self.span(call)[1] - 1
            self._edits.append((end, end, text))

    def module(self, name: str) -> str:
        """Import a module ahead of the first edit, and return what to call it by."""
        top = name.partition(".")[0]
        if self.bindings.get(top, {top}) != {top}:
            alias = "_" + name.replace(".", "_")
            self._imports[f"import {name} as {alias}"] = None
            return alias
        self._imports[f"import {name}"] = None
        return name

    def define(self, code: str) -> None:
        """Put code ahead of the first edit, once."""
        self._definitions[code.strip("\n")] = None

    def result(self) -> bytes | None:
        """None if nothing changed. Of two edits that overlap, the outer one counts."""
        if not (self._edits or self._imports or self._definitions):
            return None
        pieces, done = [], 0
        edits = [*self._prelude(), *self._edits]
        for start, end, text in sorted(edits, key=lambda e: (e[0], e[0] != e[1], -e[1])):
            if start >= done:
                new = text.replace("\r\n", "\n").replace("\n", self._newline)
                pieces += [self._data[done:start], new.encode()]
                done = end
        text = b"".join([*pieces, self._data[done:]]).decode()
        try:
            shared_syntax(text)
        except SyntaxError:
            return None
        return text.encode(self._encoding) if text != self.text else None

    def _prelude(self) -> Iterator[tuple[int, int, str]]:
        body = self.tree.body[ast.get_docstring(self.tree, False) is not None :]
        # As late as may be: a setup.py may look for the version in a file's first line.
        needed_at = min((start for start, _, _ in self._edits), default=0)
        body = [it for it in body if self.span(it)[1] >= needed_at]
        first = next((it for it in body if getattr(it, "module", None) != "__future__"), None)
        if first is None:
            return
        at = self._starts[min(n.lineno for n in (first, *getattr(first, "decorator_list", ()))) - 1]
        text = "".join(f"{line}\n" for line in self._imports)
        if self._definitions:
            text += "".join(f"\n{code}\n\n" for code in self._definitions) + "\n"
        yield at, at, text
