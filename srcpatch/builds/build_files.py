"""Find the files that drive a source tree's build, by following what each of them names.

Python is read with patterns and not parsed, since old packages are in Python 2.
"""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from srcpatch.text import decode

_LARGEST_FILE = 4 << 20
_MOST_SCRIPTS = 300
_MOST_FOLDERS = 5000
_NOT_BUILT = re.compile(
    r"\..*|docs?|tests?|examples?|benchmarks?|node_modules|__pycache__|venv"
    r"|conda([._-]?recipes?)?|ci|docker"
)

_IMPORT = re.compile(
    r"(?m)(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^)]*\)|(?:\\\n|[^\n#;])*)"
    r"|import[ \t]+([^\n#;]*))"
)
_NAMED_SCRIPT = re.compile(r"""([\w./-]+\.py)(?=["':])""")
_NAMED_MODULE = re.compile(r"""(?:import_module|__import__|run_module)\(\s*["']([\w.]+)""")
_STRING = re.compile(r"""["']([\w-][\w./-]*)["']""")
_PYTHON_NOISE = re.compile(
    r'''(?ms)^[ \t]*[ru]?(""".*?"""|\'\'\'.*?\'\'\')'''
    r"""|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|#[^\n]*"""
)
_DATA_ARGUMENT = re.compile(r"(?i)(?:package_data|extras_require)\s*=\s*\{[^}]*\}|keywords\s*=.*")
_BUILD_CODE = re.compile(r"\b(?:setuptools|distutils|skbuild|BuildExtension|create_extension)\b")
_BUILD_NAME = re.compile(r"(?i)setup|build|install|tools")
_COMMENT = re.compile(r"(?m)(?:^|\s)#.*")
_SHELL_FILE = re.compile(r"(GNUm|M|m)akefile(\.\w+)?|configure(\.ac)?|.*\.(mk|sh)")
_CMAKE_DRIVER = re.compile(r"scikit.build|\bskbuild\b|CMakeExtension|(cmake.build|build.cmake)")
_RUNS_PROGRAMS = re.compile(r"subprocess|spawn\(|\bsystem\(|popen")
_RUNS_CMAKE = re.compile(r"""(?i)["']cmake3?["' ]""")
_RUNS_MAKE = re.compile(r"""["'](?:g?make|(?:\./|sh )?configure)["' ]|["'./]configure["' ]""")


@dataclass(frozen=True)
class Script:
    path: Path
    text: str = field(compare=False)
    is_entry: bool
    # False for the package's run-time modules, which setup.py imports for a version.
    is_build_code: bool

    @property
    def may_be_jit(self) -> bool:
        """A package's own module may use distutils to compile at run time, as Theano's do."""
        is_named = self.is_entry or _BUILD_NAME.search(f"{self.path.parent.name}/{self.path.name}")
        return not is_named and self.path.with_name("__init__.py").is_file()

    @cached_property
    def code(self) -> str:
        """With no comments or docstrings, nor the arguments of setup() that only list things."""
        return _DATA_ARGUMENT.sub("", _PYTHON_NOISE.sub(lambda found: found[2] or "", self.text))


@dataclass(frozen=True)
class BuildFiles:
    """All but the scripts are the files' text."""

    scripts: tuple[Script, ...]
    cmake: tuple[str, ...]  # of a project that the build drives
    shipped_cmake: tuple[str, ...]  # with no sign that the build runs CMake
    shell: tuple[str, ...]  # Makefiles, configure and shell scripts
    driven: tuple[str, ...]  # the Makefiles and Meson files that the build runs
    rust: tuple[str, ...]


def read_file(path: Path) -> str:
    """Empty where there is no such file."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return decode(file.read(_LARGEST_FILE), errors="replace")
    except OSError:
        return ""


def find_build_files(tree: Path, pyproject: Mapping[str, Any]) -> BuildFiles:
    scripts = _scripts(tree, pyproject)
    code = "\n".join(script.code for script in scripts if script.is_build_code)
    system = str(pyproject.get("build-system", "")).lower()
    runs_programs = bool(_RUNS_PROGRAMS.search(code))
    runs_cmake = bool(_CMAKE_DRIVER.search(system + code)) or (
        runs_programs and bool(_RUNS_CMAKE.search(code))
    )
    runs_make = runs_programs and bool(_RUNS_MAKE.search(code))
    cmake, shell, driven, rust = [], [], [], []
    for path in _walk(tree):
        name = path.rpartition(os.sep)[2]
        if name == "CMakeLists.txt" or name.endswith((".cmake", ".cmake.in")):
            cmake.append(_COMMENT.sub("", read_file(Path(path))))
        elif name == "meson.build" and "meson" in system:
            driven.append(_COMMENT.sub("", read_file(Path(path))))
        elif name == "build.rs":
            rust.append(read_file(Path(path)))
        elif _SHELL_FILE.fullmatch(name):
            is_run = name in code if name.endswith(".sh") else runs_make
            at_the_top = os.path.dirname(path) == str(tree)
            if is_run or at_the_top or _BUILD_NAME.search(name) or not name.endswith(".sh"):
                shell.append(_COMMENT.sub("", read_file(Path(path))))
            if is_run:
                driven.append(shell[-1])
    return BuildFiles(
        scripts,
        tuple(cmake) if runs_cmake else (),
        () if runs_cmake else tuple(cmake),
        tuple(shell),
        tuple(driven),
        tuple(rust),
    )


def _walk(tree: Path) -> Iterator[str]:
    """Shallow files first, so that a limit cuts off only the depths of vendored trees."""
    folders = deque([str(tree)])
    for _ in range(_MOST_FOLDERS):
        if not folders:
            return
        try:
            entries = sorted(os.scandir(folders.popleft()), key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield entry.path
            elif not _NOT_BUILT.fullmatch(entry.name):
                folders.append(entry.path)


def _table(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _entry_points(tree: Path, pyproject: Mapping[str, Any], roots: list[Path]) -> Iterator[Path]:
    yield from (tree / name for name in ("setup.py", "hatch_build.py", "pdm_build.py"))
    backend = _table(pyproject, "build-system", "build-backend")
    if isinstance(backend, str) and _table(pyproject, "build-system", "backend-path"):
        yield from _module_paths(backend.partition(":")[0], roots)
    for tool in ("hatch", "pdm", "poetry"):
        for name in _NAMED_SCRIPT.findall(repr(_table(pyproject, "tool", tool, "build"))):
            yield tree / name
    commands = str(_table(pyproject, "tool", "setuptools", "cmdclass"))
    for name in re.findall(r"([\w.]+)[.:]\w+'", commands):
        yield from _module_paths(name, roots)


def _scripts(tree: Path, pyproject: Mapping[str, Any]) -> tuple[Script, ...]:
    backend_path = _table(pyproject, "build-system", "backend-path")
    folders = backend_path if isinstance(backend_path, list) else []
    roots = [*(tree / str(folder) for folder in folders), tree, tree / "src"]
    entries = {Path(os.path.normpath(path)) for path in _entry_points(tree, pyproject, roots)}
    waiting, seen = deque(sorted(entries)), set(entries)
    inside = Path(os.path.normpath(tree))
    entry_folders = {path.parent for path in entries}
    scripts: list[Script] = []
    while waiting and len(scripts) < _MOST_SCRIPTS:
        path = waiting.popleft()
        if not path.is_relative_to(inside) or not (text := read_file(path)):
            continue
        parts = path.relative_to(inside).parts
        is_build_code = bool(
            path.parent in entry_folders
            or _BUILD_NAME.search(parts[0])
            or re.search("setup|build", path.name)
            or _BUILD_CODE.search(text)
        )
        scripts.append(Script(path, text, path in entries, is_build_code))
        # Beyond build code, only what reads the environment can lead anywhere of interest.
        if is_build_code or "environ" in text or "getenv" in text or path.name == "__init__.py":
            for named in _named_by(scripts[-1], roots):
                named = Path(os.path.normpath(named))
                if named not in seen:
                    seen.add(named)
                    waiting.append(named)
    return tuple(scripts)


def _named_by(script: Script, roots: list[Path]) -> Iterator[Path]:
    """Files that it may import or exec. Most don't exist. It may add to `roots`."""
    here = script.path.parent
    folders = []
    if script.is_build_code:
        names = {name for name in _STRING.findall(script.text) if len(name) < 100}
        folders = [here / name for name in sorted(names) if os.path.isdir(here / name)]
        if "sys.path" in script.text:
            roots += [folder for folder in folders if folder not in roots]
        for name in _NAMED_SCRIPT.findall(script.text):
            yield from (folder / name.lstrip("/") for folder in (here, *roots, *folders))
    for name in _NAMED_MODULE.findall(script.text):
        yield from _module_paths(name, roots)
    for origin, members, plain in _IMPORT.findall(script.text):
        bases = [here, *roots]
        if dots := len(origin) - len(origin.lstrip(".")):
            bases = [here.joinpath(*[".."] * (dots - 1))]
        for item in (members or plain).strip("()").replace("\\", " ").split(","):
            if words := item.split():
                yield from _module_paths(f"{origin}.{words[0]}", bases)


def _module_paths(name: str, roots: list[Path]) -> Iterator[Path]:
    """The files of a module and of the packages above it."""
    for root in roots:
        folder = str(root)
        for part in filter(None, name.split(".")):
            folder = os.path.join(folder, part)
            if os.path.isfile(f"{folder}.py"):
                yield Path(f"{folder}.py")
            if not os.path.isdir(folder):
                break
            yield Path(folder, "__init__.py")
