"""Compile old code as the compilers of its day did."""

from __future__ import annotations

import re
from collections.abc import Callable

from srcpatch.diagnose.rules.compiler import GCC_14_ERRORS, STANDARD_HEADER_OF
from srcpatch.model.finding import Finding
from srcpatch.model.sets import BuildSettings
from srcpatch.repair.compiled.c_text import Code
from srcpatch.repair.compiled.tree import as_files, c_sources, in_build_files, rewritten, with_flags
from srcpatch.repair.rule import Fix, RepairRule
from srcpatch.repair.workbench import Workbench

_STANDARDS = ("98", "03", "0x", "11", "1y", "14", "1z", "17", "2a", "20", "2b", "23")
_STANDARD_FLAG = re.compile(
    r"(-std[=:](?:c|gnu)\+\+|/std:c\+\+|CXX_STANDARD[ =]\"?|cxx_std=|cpp_std=c\+\+)(\w\w)\b"
)
# C library functions that are wrong when undeclared, or that glibc has moved.
_C_HEADER_OF = {
    **{n: f"{h[1:]}.h" for n, h in STANDARD_HEADER_OF.items() if h.startswith("c")},
    **dict.fromkeys(("major", "minor", "makedev"), "sys/sysmacros.h"),
    "strdup": "string.h",
    "gettimeofday": "sys/time.h",  # Python.h included it until 3.13
}


def _is_gcc(bench: Workbench) -> bool:
    compiler = bench.plan.toolchain.cc
    return compiler is None or compiler.kind == "gcc"


def _compile_with(flag: str, variable: str) -> Callable[[Workbench, Finding], Fix | None]:
    def propose(bench: Workbench, finding: Finding) -> Fix | None:
        build = with_flags(bench, [flag], variable)
        if flag.startswith("-std=") and not _is_gcc(bench):
            # Only gcc passes over a standard that is meant for the other language.
            build = BuildSettings(env={variable: f"-O2 {flag}"})
        return Fix(f"Compile with {flag}", build=build)

    return propose


def _including(code: Code, header: str) -> Code:
    if any(name == header for name, _ in code.includes()):
        return code
    line = f"#include <{header}>\n"
    if not header.endswith(".h"):
        line = f'#ifdef __cplusplus\nextern "C++" {{\n{line}}}\n#endif\n'
    # Python.h must come before the standard headers.
    python = (span[1] for name, span in code.includes() if name == "Python.h")
    if end := next(python, None):
        return code.changed([(end, end, "\n" + line.rstrip())])
    start = 3 if code.text.startswith("\xef\xbb\xbf") else 0
    return code.changed([(start, start, line)])


def _add_includes(bench: Workbench, finding: Finding) -> Fix | None:
    """Also in the files that the build has not reached yet."""
    findings = [it for it in bench.findings if it.kind == "missing-include"]
    headers = sorted({it.values["header"] for it in findings})
    blamed = {(bench.locate(it.file), it.values["header"]) for it in findings}
    sources, changed = c_sources(bench), {}
    for header in headers:
        names = "|".join(name for name, home in STANDARD_HEADER_OF.items() if home == header)
        use = rf"\b(?:{names})\b" if header == "cstdint" else rf"\bstd::(?:{names})\b"
        for path, code in sources.items():
            has_c_form = any(name == f"{header[1:]}.h" for name, _ in code.includes())
            is_likely = not path.endswith((".c", ".inc")) and not has_c_form and code.uses(use)
            if is_likely or (path, header) in blamed:
                changed[path] = sources[path] = _including(code, header)
    build = BuildSettings()
    if (None, "cstdint") in blamed:  # in a file that the build fetches or generates
        build = with_flags(bench, ["-include stdint.h"], "CXXFLAGS")
    listed = ", ".join(f"<{header}>" for header in headers)
    return Fix(f"Include {listed} where it is used", as_files(changed), build=build)


def with_standard(bench: Workbench, needed: str) -> dict[str, bytes]:
    """The build files that ask for an older C++."""

    def raised(found: re.Match[str]) -> str:
        is_older = found[2] in _STANDARDS[: _STANDARDS.index(needed)]
        return found[1] + needed if is_older else found[0]

    return in_build_files(bench, _STANDARD_FLAG.pattern, raised)


def _raise_standard(bench: Workbench, finding: Finding) -> Fix | None:
    needed = finding.values["standard"]
    if files := with_standard(bench, needed):
        return Fix(f"Compile as C++{needed}", files)
    return _compile_with(f"-std=gnu++{needed}", "CXXFLAGS")(bench, finding)


def _allow_old_c(bench: Workbench, finding: Finding) -> Fix | None:
    """An undeclared function is taken to return int, so the known ones get their header."""
    undeclared = re.findall(r"(?:declaration of|undeclared) (?:\w+ )?function \W(\w+)", bench.log)
    changed: dict[str, Code] = {}
    for name in sorted(_C_HEADER_OF.keys() & set(undeclared)):
        for path, code in c_sources(bench, rf"\b{name}\s*\(").items():
            changed[path] = _including(changed.get(path, code), _C_HEADER_OF[name])
    names = GCC_14_ERRORS[:-1] if _is_gcc(bench) else (*GCC_14_ERRORS[:4], GCC_14_ERRORS[-1])
    build = with_flags(bench, [f"-Wno-error={name}" for name in names], "CFLAGS")
    return Fix(
        "Let the warnings that gcc 14 made errors be warnings", as_files(changed), build=build
    )


def _allow_old_cxx(bench: Workbench, finding: Finding) -> Fix | None:
    flag = finding.values["flag"].replace("-W", "-Wno-")
    return _compile_with(flag, "CXXFLAGS")(bench, finding)


def _allow_warnings(bench: Workbench, finding: Finding) -> Fix | None:
    kinds = {it.values["warning"] for it in bench.findings if it.kind == finding.kind} - {""}
    named = "".join(f"={re.escape(name)}|" for name in kinds)
    files = in_build_files(bench, rf"-Werror(?={named}[^=\w-])", "-Wno-error")
    flags = [f"-Wno-error={name}" for name in sorted(kinds)] or ["-Wno-error"]
    build = with_flags(bench, flags, "CFLAGS", "CXXFLAGS")
    return Fix("Stop treating warnings as errors", files, build=build)


def _follow_glibc(bench: Workbench, finding: Finding) -> Fix | None:
    """A real use of sysctl() still fails, when the module is linked or imported."""
    forms = {
        "xlocale.h": "#include <locale.h>",
        "sys/sysctl.h": "#ifndef __linux__\n#include <sys/sysctl.h>\n#endif",
    }

    def port(code: Code) -> Code:
        if forms["sys/sysctl.h"] in code.text:
            return code
        return code.changed((*span, forms[name]) for name, span in code.includes() if name in forms)

    changed = rewritten(c_sources(bench, r"xlocale\.h|sysctl\.h"), port)
    return Fix("Stop including headers that glibc removed", as_files(changed))


def _fix_stack_sizes(bench: Workbench, finding: Finding) -> Fix | None:
    """Above what the largest register files need, which is why glibc asks the kernel now."""

    def port(code: Code) -> Code:
        if code.uses(r"#\s*(?:define|undef|ifn?def)\s+(?:MIN)?SIGSTKSZ"):
            return code
        return code.replaced(r"\bMINSIGSTKSZ\b", "32768").replaced(r"\bSIGSTKSZ\b", "131072")

    changed = rewritten(c_sources(bench, "SIGSTKSZ"), port)
    return Fix("Give the signal stack a fixed size", as_files(changed))


def _define_symbol(bench: Workbench, finding: Finding) -> Fix | None:
    symbol = finding.values["symbol"]
    sources = c_sources(bench, rf"\b{symbol}\s*\(")
    if symbol in ("major", "minor", "makedev"):
        changed = rewritten(sources, lambda code: _including(code, _C_HEADER_OF[symbol]))
        return Fix(f"Include <sys/sysmacros.h> for {symbol}", as_files(changed))
    inline = rf"(?i)^(?!.*\bstatic\b).*inline\w*\b[^;(){{}}]*\b{symbol}\s*\("
    if any(code.uses(inline) for code in sources.values()):
        return _compile_with("-fgnu89-inline", "CFLAGS")(bench, finding)
    return None


RULES = (
    RepairRule("common-symbols", ("common-symbols",), _compile_with("-fcommon", "CFLAGS")),
    RepairRule("missing-include", ("missing-include",), _add_includes),
    RepairRule(
        "before-cxx17", ("cxx-standard-too-new",), _compile_with("-std=gnu++14", "CXXFLAGS")
    ),
    RepairRule("cxx-standard", ("cxx-standard-too-old",), _raise_standard),
    RepairRule("before-c23", ("c23-default",), _compile_with("-std=gnu17", "CFLAGS")),
    RepairRule("old-c", ("c-strictness",), _allow_old_c),
    RepairRule("old-cxx", ("cxx-strictness",), _allow_old_cxx, is_last_resort=True),
    RepairRule("werror", ("warnings-as-errors",), _allow_warnings),
    RepairRule("glibc-headers", ("glibc-removed",), _follow_glibc),
    RepairRule("signal-stack", ("signal-stack-size",), _fix_stack_sizes),
    RepairRule("undefined-c-symbol", ("c-symbol-missing",), _define_symbol),
)
