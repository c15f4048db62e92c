"""Find the default C and C++ compilers, and others where those don't fit."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path

from packaging.specifiers import SpecifierSet

from srcpatch.events import Reporter
from srcpatch.frozen import frozen
from srcpatch.host import toolkits
from srcpatch.model.host import Tool
from srcpatch.model.target import Target
from srcpatch.process import side_by_side
from srcpatch.store import Store
from srcpatch.toolchain.links import folder_of_links
from srcpatch.toolchain.tools import ToolFinder, program_in

_CXX_NAME = re.compile(r"(?:\w+-conda\w*-linux-gnu-)?(?:g|clang)\+\+(?:-(?:mp-)?\d+(?:\.\d+)?)?")
_RED_HAT_TOOLSETS = "opt/rh/*toolset-*/root/usr/bin"


@frozen
class Compilers:
    cc: Tool | None
    cxx: Tool | None
    env: Mapping[str, str] = field(default_factory=dict)
    first_on_path: Path | None = None
    prefix: Path | None = None  # where they were provisioned


@frozen
class _Language:
    variable: str
    linker_variable: str
    commands: tuple[str, ...]


_C = _Language("CC", "LDSHARED", ("cc", "gcc", "clang"))
_CXX = _Language("CXX", "LDCXXSHARED", ("c++", "g++", "clang++"))


def default_compilers(
    finder: ToolFinder, target: Target, reporter: Reporter, environ: Mapping[str, str]
) -> Compilers:
    """Those that pip would build with."""
    cc, cxx = side_by_side(lambda it: _compiler(it, finder, target, reporter, environ), (_C, _CXX))
    env = _redirection(_C, cc, target, environ) | _redirection(_CXX, cxx, target, environ)
    return Compilers(cc, cxx, env)


def installed_compilers(
    finder: ToolFinder, target: Target, environ: Mapping[str, str]
) -> list[Tool]:
    """Every C++ compiler: gcc before clang, and the newest first."""
    if target.system == "windows":
        return finder.visual_studios()
    found: dict[Path, Tool] = {}
    for folder, found_by in _folders(target, environ):
        names = sorted(os.listdir(folder)) if os.access(folder, os.R_OK) and folder.is_dir() else []
        for name in filter(_CXX_NAME.fullmatch, names):
            if (tool := finder.compiler(str(folder / name), found_by)) and tool.version:
                found.setdefault(tool.path.resolve(), tool)
    return sorted(found.values(), key=lambda it: (it.kind == "gcc", it.version), reverse=True)


def switch_to(cxx: Tool, finder: ToolFinder, target: Target, store: Store) -> Compilers:
    """`cxx` and its C compiler, also for builds that call plain `gcc`, as nvcc does."""
    if cxx.kind == "msvc":
        toolset = next((it for it in reversed(cxx.path.parts) if re.match(r"14\.\d+\.", it)), None)
        return Compilers(cxx, cxx, {"VCToolsVersion": toolset} if toolset else {})
    name = cxx.path.name.replace("clang++", "clang").replace("g++", "gcc").replace("c++", "cc")
    cc = finder.compiler(str(cxx.path.with_name(name)), cxx.found_by) or cxx
    plain_cc, plain_cxx = ("gcc", "g++") if cxx.kind == "gcc" else ("clang", "clang++")
    links = {"cc": cc.path, plain_cc: cc.path, "c++": cxx.path, plain_cxx: cxx.path}
    env = {"CC": str(cc.path), "CXX": str(cxx.path)}
    for language, tool in ((_C, cc), (_CXX, cxx)):
        linker = target.config.get(language.linker_variable, "")
        if program := program_in(linker):
            env[language.linker_variable] = f"{tool.path}{linker.partition(program)[2]}"
    return Compilers(cc, cxx, env, folder_of_links(links, store))


def gcc_spec(ranges: Sequence[SpecifierSet]) -> str:
    """The conda package of a gcc in every range."""
    import platform

    subdir = {"x86_64": "64"}.get(platform.machine(), platform.machine())
    clauses = sorted({str(clause) for each in ranges for clause in each})
    return f"gxx_impl_linux-{subdir} {','.join(clauses)}".strip()


def provisioned_gcc(prefix: Path, finder: ToolFinder, target: Target, store: Store) -> Compilers:
    _detach_from(prefix, store)
    paths = prefix.glob("bin/*-linux-gnu-g++")
    cxx = next(filter(None, (finder.compiler(str(it), "--provision") for it in paths)), None)
    if cxx is None:
        return Compilers(None, None)
    return replace(switch_to(cxx, finder, target, store), prefix=prefix)


def _detach_from(prefix: Path, store: Store) -> None:
    """conda's gcc writes its prefix into what it links, and doesn't see the system's headers."""
    mark = "-idirafter /usr/include"
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        if mark not in (text := specs.read_text("utf-8", "surrogateescape")):
            text = re.sub(r"%\{!static:-rpath [^}]*\}", "", text)
            staging = store.temporary() / "specs"
            staging.write_text(
                f"{text.rstrip()}\n\n*cpp:\n+ {mark}\n\n", "utf-8", "surrogateescape"
            )
            staging.replace(specs)


def _folders(target: Target, environ: Mapping[str, str]) -> Iterator[tuple[Path, str]]:
    yield from ((Path(it), "PATH") for it in os.get_exec_path(environ) if os.path.isabs(it))
    yield Path(target.scheme["scripts"]), "the target environment"
    yield from ((it, "a usual place") for it in toolkits.ROOT.glob(_RED_HAT_TOOLSETS))


def _compiler(
    language: _Language,
    finder: ToolFinder,
    target: Target,
    reporter: Reporter,
    environ: Mapping[str, str],
) -> Tool | None:
    variable = language.variable
    if command := environ.get(variable, "").strip():
        tool = finder.compiler(command, f"${variable}")
        if tool is None:
            reporter.warn(f"${variable} is {command!r}, but there is no such program")
        return tool
    if target.system == "windows":
        return finder.compiler("cl", "PATH") or finder.visual_studio()
    if tool := finder.compiler(target.config.get(variable, ""), "sysconfig"):
        return tool
    return next(filter(None, (finder.compiler(name, "PATH") for name in language.commands)), None)


def _redirection(
    language: _Language, tool: Tool | None, target: Target, environ: Mapping[str, str]
) -> dict[str, str]:
    """Variables that stand `tool` in for a compiler which the target names but this host lacks."""
    missing = program_in(target.config.get(language.variable, ""))
    if tool is None or tool.found_by != "PATH" or not missing:
        return {}
    env = {}
    for variable in (language.variable, language.linker_variable):
        _, found, flags = target.config.get(variable, "").partition(missing)
        if found and not environ.get(variable):
            env[variable] = tool.path.name + flags
    return env
