"""Convert Python 2 code with 2to3, as a patch."""

from __future__ import annotations

import ast
import re
import shutil
from collections.abc import Iterable, Iterator

from packaging.specifiers import SpecifierSet

from srcpatch.model.sets import Condition
from srcpatch.repair.editing import declared, layout
from srcpatch.repair.editing.arithmetic import with_old_arithmetic
from srcpatch.repair.editing.script import Script, parse, text_of
from srcpatch.repair.workbench import Workbench

RULES = ("2to3", "2to3-demanded", "2to3-unseen")
ON_PYTHON_3 = Condition(versions={"python": SpecifierSet(">=3")})
_PYTHON_2_SYNTAX = re.compile(rb"(?m)^\s*(print [^(=]|except [\w.]+, ?\w+:|raise \w+,)|\b\d+L\b")
_ASKS_FOR_2TO3 = re.compile(r"use_2to3|build_py_2to3|run_2to3|Mixin2to3")
# Each file by itself, so that one which cannot be parsed stops nothing.
_CONVERT = """
import functools, importlib, sys
library, excluded, listing = sys.argv[1:]
refactor = importlib.import_module(library + ".refactor")
fixers = refactor.get_fixers_from_package(library + ".fixes")
fixers = [name for name in fixers if name.rpartition(".")[2] not in excluded.split()]
fixers = [name for name in fixers if not name.endswith("fix_sorted")]
@functools.lru_cache()
def tool(has_print_function):
    return refactor.RefactoringTool(fixers, {"print_function": has_print_function})
for line in open(listing, encoding="utf-8").read().splitlines():
    for has_print_function in (line[0] == "3", line[0] != "3"):
        try:
            tool(has_print_function).refactor_file(line[1:], write=True)
            break
        except Exception as error:
            print(line[1:], repr(error))
"""

_KNOWS_PYTHON_3 = re.compile(
    rb"(?m)^\s*(?:import|from) (?:six|future)\b|\bPY3\b|\bversion_info\S* *[<>=]=? *\(?3\b"
)
_ONLY_IN_PYTHON_3 = (
    ast.JoinedStr,
    ast.AnnAssign,
    ast.AsyncFunctionDef,
    ast.Nonlocal,
    ast.YieldFrom,
)


def has_python_2_syntax(code: bytes) -> bool:
    return bool(_PYTHON_2_SYNTAX.search(code)) and not parse(code)


def asks_for_2to3(bench: Workbench) -> bool:
    names = map(bench.in_project, ("setup.py", "setup.cfg"))
    return any(_ASKS_FOR_2TO3.search(declared.text(bench, name)) for name in names)


def is_for_python_2_alone(bench: Workbench) -> bool:
    """Whether nothing shows that the package's authors ever ran it on Python 3."""
    metadata = declared.release_metadata(bench)
    is_claimed = "Python :: 3" in " ".join(metadata.get_all("Classifier") or ())
    is_required = re.search(r"[>~=]= ?3|> ?3", str(metadata.get("Requires-Python", "")))
    tags = b"".join(map(bench.read, bench.files(".dist-info/WHEEL")))
    if is_claimed or is_required or re.search(rb"Tag: .*[cp][py]3", tags) or asks_for_2to3(bench):
        return False
    for code in map(bench.read, layout.code_files(bench)):
        nodes = script.nodes if (script := parse(code)) else []
        if _KNOWS_PYTHON_3.search(code) or any(
            isinstance(it, _ONLY_IN_PYTHON_3) or getattr(it, "annotation", None) for it in nodes
        ):
            return False
    return True


def convert(bench: Workbench, paths: Iterable[str]) -> dict[str, bytes]:
    """The new files. 2to3 spoils what it has converted before, so that is passed over."""
    paths = [it for it in dict.fromkeys(paths) if not bench.was_changed_by(RULES, it)]
    files = _run_2to3(bench, paths) if paths else {}
    # What setuptools converted was tried on Python 3, with that Python's arithmetic.
    if files and not asks_for_2to3(bench):
        is_alone = is_for_python_2_alone(bench)
        for path in files:
            if is_alone or not parse(bench.read(path)):
                files[path] = with_old_arithmetic(files[path], bench.read(path))
    setup = bench.in_project("setup.py")
    return files | _without_options(bench, files.get(setup) or bench.read(setup))


def _run_2to3(bench: Workbench, paths: list[str]) -> dict[str, bytes]:
    copy = bench.scratch / "2to3"
    shutil.rmtree(copy, ignore_errors=True)
    # The fixer of relative imports looks at what lies beside a file.
    for path in bench.files(".py", ".c", ".pyx", ".so"):
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        (copy / path).write_bytes(_readable(bench.read(path)) if path in paths else b"")
        if path.endswith((".c", ".pyx")):
            (copy / path).with_suffix(".so").touch()
    listing = bench.scratch / "files.txt"
    lines = [("3" if parse(bench.read(it)) else "2") + f"./{it}" for it in paths]
    listing.write_text("\n".join(lines), encoding="utf-8")
    excluded = " ".join(re.findall(r"lib2to3\.fixes\.(fix_\w+)", _excluded(bench)))
    for library, needs in (("lib2to3", []), ("fissix", ["fissix"])):
        if not bench.run_tool(
            needs, ["-c", _CONVERT, library, excluded, str(listing)], copy
        ).status:
            return {path: (copy / path).read_bytes() for path in paths}
    return {}


def _readable(data: bytes) -> bytes:
    """Python 2 took a tab for eight columns, mixed with spaces; Python 3 refuses the mixture."""
    try:
        compile(data, "", "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    except TabError:
        pass
    except (SyntaxError, ValueError):
        if not (re.search(rb"(?m)^\t+\w", data) and re.search(rb"(?m)^ {4,}\w", data)):
            return data
    else:
        return data
    lines = data.splitlines(keepends=True)
    in_strings: set[int] = set()
    for found in re.finditer(rb"(?s)(\"\"\"|''').*?\1", data):
        first = data.count(b"\n", 0, found.start()) + 1
        in_strings.update(range(first, first + found[0].count(b"\n")))
    return b"".join(
        line if at in in_strings else re.sub(rb"^[ \t]+", lambda it: it[0].expandtabs(8), line)
        for at, line in enumerate(lines)
    )


def _excluded(bench: Workbench) -> str:
    setup = declared.text(bench, bench.in_project("setup.py"))
    return " ".join(re.findall(r"use_2to3_exclude_fixers[^\[=]*=\s*\[([^\]]*)", setup))


def _without_options(bench: Workbench, setup: bytes) -> dict[str, bytes]:
    files = {}
    if script := parse(setup):
        for name, value in _settings(script):
            if name == "use_2to3":
                script.replace(value, "False")
        for node in script.nodes:  # distutils' own converting commands
            if isinstance(node, ast.ImportFrom) and "_2to3" in (text := script.source(node)):
                plain = re.sub(r"\b(build_\w+?)_2to3\b(?!\s+as\b)", r"\1 as \1_2to3", text)
                script.replace(node, re.sub(r"\b(build_\w+?)_2to3(?=\s+as\b)", r"\1", plain))
        if new := script.result():
            files[bench.in_project("setup.py")] = new
    config = bench.read(bench.in_project("setup.cfg"))
    if b"use_2to3" in config:
        files[bench.in_project("setup.cfg")] = re.sub(rb"(?m)^(?=use_2to3\s*[=:])", b"# ", config)
    return files


def _settings(script: Script) -> Iterator[tuple[str | None, ast.expr]]:
    """Every keyword argument, item of a dict and assignment to an item, with its value."""
    for node in script.nodes:
        if isinstance(node, ast.keyword):
            yield node.arg, node.value
        elif isinstance(node, ast.Dict):
            yield from zip(map(text_of, node.keys), node.values, strict=True)
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
            yield text_of(node.targets[0].slice), node.value
