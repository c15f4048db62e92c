"""Headers, libraries and tools that the machine lacks."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from srcpatch.diagnose.rule import Rule
from srcpatch.diagnose.rules.c_api import FOLDED_HEADERS
from srcpatch.toolchain import libraries
from srcpatch.toolchain.libraries import Library

Refiner = Callable[[Mapping[str, str]], Mapping[str, str] | None]

_KNOWN_ELSEWHERE = re.compile(
    rf"(Python|pyconfig|xlocale|sys/sysctl|{'|'.join(FOLDED_HEADERS)})\.h"
    r"|(numpy|THC?|ATen|c10|torch|pybind11)/.*|(cuda|cublas|cusparse|cudnn|cusolver|nccl).*"
)
_HEADER_FORMS = (
    ("No such file", r"fatal error: (?P<name>[\w./+-]+): No such file"),
    ("file not found", r"fatal error: '(?P<name>[\w./+-]+)' file not found"),
    ("Cannot open include", r"Cannot open include file: '(?P<name>[\w./+-]+)'"),
)
# A setup script that looks for a header itself.
_SEARCH_FORMS = (
    (
        "not found",
        r"(?<![\w./+-])(?P<name>[\w/+-]+\.h(?:pp)?)\W? (?:header |file |was )*not found$",
    ),
    (" find ", r"(?i)(?:cannot|can't|could not|unable to) find \W?(?P<name>[\w/+-]+\.h(?:pp)?)\b"),
)
_LINK_FORMS = (
    ("cannot find -l", r"cannot find -l(?P<name>[\w.+-]+)"),
    ("not found for -l", r"library not found for -l(?P<name>[\w.+-]+)"),
    ("unable to find library", r"unable to find library -l(?P<name>[\w.+-]+)"),
)
_PROGRAM_FORMS = (
    ("not found", r"(?P<name>[\w.-]+)'?:? (?:command |executable |is |was )?not found"),
    ("No such file", r"No such file or directory: b?'(?P<name>[\w.-]+)'"),
    ("No such file", r"(?:command|execute) '(?P<name>[\w.-]+)'(?: failed)?: No such file"),
    ("which'", r"Command '\['which', '(?P<name>[\w.-]+)'\]' returned non-zero"),
    ("be found", r"Error: .*?`(?P<name>[\w.-]+)`.* could not be found"),
    ("ould not", r"[Cc]ould not (?:run|find|execute) \W?(?P<name>[\w-]+[-_]config)"),
)
_NAME_FORMS = (
    ("pkg-config search", r"Package (?P<name>\S+) was not found in the pkg-config search path"),
    ("No package '", r"No package '(?P<name>[^']+)' found"),
    ("Package '", r"Package '(?P<name>[^']+)',(?: required by '[^']+',)? not found"),
    ("pkg-config --exists", r"pkg-config --exists (?:--\S+ )*\W?(?P<name>[\w.+-]+).*non-zero"),
    ("pkg-config'", r"Command '\['pkg-config', (?:'--[\w-]+', )+'(?P<name>[\w.+-]+).*non-zero"),
    ("ERROR: Dependency", r'ERROR: Dependency "(?P<name>[^"]+)" not found'),
    (
        "configuration file",
        r'Could not find a package configuration file provided by "(?P<name>\w+)',
    ),
    ("could not be found for", r"library files could not be found for (?P<name>\w+)"),
    ("development packages", r"make sure the (?P<name>\w+) (?:and \w+ )?development packages"),
    ("development packages", r"make sure the \w+ and (?P<name>\w+) development packages"),
    ("error: lib", r"error: (?P<name>lib[\w-]+)\.so: cannot open shared object"),
)
# Builds print these about optional parts too.
_LOOSE_NAME_FORMS = (
    ("Could NOT find", r"Could NOT find (?P<name>\w+)"),
    (
        " find ",
        r"(?i)(?:cannot|can't|could not|unable to) find (?:the |library )*\W?(?P<name>[\w+-]+)",
    ),
    ("not found", r"(?i)(?P<name>[\w+-]+) (?:librar(?:y|ies) |headers? )(?:is |was )?not found"),
)


def _known_by(lookup: Callable[[str], Library | None]) -> Refiner:
    def refine(values: Mapping[str, str]) -> Mapping[str, str] | None:
        library = lookup(values["name"])
        return {**values, "library": library.name, "advice": library.advice} if library else None

    return refine


def _unknown_header(values: Mapping[str, str]) -> Mapping[str, str] | None:
    name = values["name"]
    is_known = libraries.with_header(name) or _KNOWN_ELSEWHERE.fullmatch(name)
    return None if is_known or name.endswith((".c", ".cc", ".cpp", ".cxx")) else values


def _unknown_link(values: Mapping[str, str]) -> Mapping[str, str] | None:
    return None if libraries.with_link(values["name"]) else values


RULES = (
    *(
        Rule(kind, clue, pattern, cause, "{advice}", _known_by(lookup), is_symptom)
        for kind, forms, lookup, cause, is_symptom in (
            (
                "missing-header",
                _HEADER_FORMS,
                libraries.with_header,
                "The compiler cannot find {name}, a header of {library}.",
                False,
            ),
            (
                "missing-library",
                _LINK_FORMS,
                libraries.with_link,
                "The linker cannot find the library {name}.",
                False,
            ),
            (
                "missing-program",
                _PROGRAM_FORMS,
                libraries.with_program,
                "The build runs {name}, which is not installed.",
                False,
            ),
            ("missing-library", _NAME_FORMS, libraries.with_any_name, "{name} is missing.", False),
            (
                "header-not-found",
                _SEARCH_FORMS,
                libraries.with_header,
                "The build looked for {name}, a header of {library}, and did not find it.",
                False,
            ),
            (
                "library-not-found",
                _LOOSE_NAME_FORMS,
                libraries.with_any_name,
                "The build did not find {name}.",
                True,
            ),
        )
        for clue, pattern in forms
    ),
    *(
        Rule(
            "unknown-header",
            clue,
            pattern,
            "The compiler cannot find {name}. It belongs to a library that is not installed, "
            "or was left out of the package's source.",
            "Find the package that has it (apt-file search {name}) and install it.",
            _unknown_header,
        )
        for clue, pattern in _HEADER_FORMS
    ),
    *(
        Rule(
            "unknown-library",
            clue,
            pattern,
            "The linker cannot find the library {name}.",
            "Find the package that has it (apt-file search lib{name}.so) and install it.",
            _unknown_link,
        )
        for clue, pattern in _LINK_FORMS
    ),
    *(
        Rule(
            "unknown-library",
            clue,
            pattern,
            "pkg-config does not know {name}, so that library is not installed.",
            "Find the package that has it (apt-file search {name}.pc) and install it.",
            lambda values: None if libraries.with_any_name(values["name"]) else values,
            is_symptom=True,
        )
        for clue, pattern in _NAME_FORMS
        if "pkg-config" in clue
    ),
    Rule(
        "missing-program",
        "Fortran",
        r"No CMAKE_Fortran_COMPILER could be found|no Fortran compiler found",
        "The package has Fortran code, and no Fortran compiler is installed.",
        "{advice}",
        lambda values: _known_by(libraries.with_program)({"name": "gfortran"}),
    ),
    Rule(
        "python-headers-missing",
        "Python.h",
        r"Python\.h'?(?:: No such file| file not found)",
        "This Python was installed without its headers.",
        "Install them: apt install python3-dev, or dnf install python3-devel.",
    ),
    Rule(
        "pybind11-header-missing",
        "pybind11/",
        r"error: '?pybind11/\w+\.h'?(?:: No such file| file not found)",
        "The compiler cannot find pybind11's headers.",
        "Build with pybind11, and add pybind11.get_include() to the include folders.",
    ),
    Rule(
        "compiler-missing",
        "No such file",
        r"(?:(?:command|execute) |No such file or directory: )'(?P<name>(?:[\w-]+-)?"
        r"(?:gcc|g\+\+|cc|c\+\+|clang(?:\+\+)?))'(?:$|(?: failed)?: No such file)",
        "The compiler {name} is not installed.",
        "Install it: apt install build-essential, or conda install -c conda-forge compilers.",
    ),
)
