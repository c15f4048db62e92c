"""A Python file's syntax tree, and what follows from the tree alone."""

from __future__ import annotations

import ast
import warnings
from collections import defaultdict
from functools import cached_property, lru_cache

from srcpatch.repair.editing.scopes import Scopes, bound_by

_KEPT_FILES = 32


class Syntax:
    def __init__(self, text: str) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the package's own bad escapes
            self.tree = ast.parse(text)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.tree)

    @cached_property
    def bindings(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for node in self.nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name, path in bound_by(node):
                    found[name].add(path)
            elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                found[node.id].add("")
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                found[node.name].add("")
            elif isinstance(node, ast.arg):
                found[node.arg].add("")
        return dict(found)


# One rule after another reads the same few files.
shared_syntax = lru_cache(maxsize=_KEPT_FILES)(Syntax)
