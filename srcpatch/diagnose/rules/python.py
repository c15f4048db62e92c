"""Python code that a later Python, or a later library, no longer runs."""

from __future__ import annotations

import sys
from collections.abc import Mapping

from srcpatch.diagnose.rule import Rule

_REMOVED_MODULES = {
    name: version
    for version, names in {
        "3.0": """__builtin__ BaseHTTPServer commands ConfigParser Cookie cookielib copy_reg cPickle
            cStringIO exceptions htmlentitydefs HTMLParser httplib md5 Queue SocketServer StringIO
            thread Tkinter urllib2 urlparse UserDict xmlrpclib""",
        "3.10": "formatter parser symbol",
        "3.12": "asynchat asyncore distutils imp smtpd",
        "3.13": """aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap msilib nis nntplib
            ossaudiodev pipes sndhdr spwd sunau telnetlib uu xdrlib""",
    }.items()
    for name in names.split()
}
_REPAIR = "`srcpatch install` repairs this."
_BUILD_OR_RUN = "Add it to the build's requirements, or install it if the error came at run time."


def _about_module(values: Mapping[str, str]) -> Mapping[str, str] | None:
    module = values["module"]
    top = module.partition(".")[0]
    if module in ("_C", "torch._C", "enum") or "pywrap_tensorflow" in module:
        return None  # other rules know more about these
    if module in _REMOVED_MODULES:
        why = f"Python {_REMOVED_MODULES[module]} removed the module {module}."
        cure = f"Port the code, or install a backport. {_REPAIR}"
    elif top == "pkg_resources":
        why = (
            "pkg_resources is missing: setuptools 82 removed it, and new venvs have no setuptools."
        )
        cure = f"Use setuptools<81, or importlib.metadata. {_REPAIR}"
    elif top in ("setuptools", "distutils") and top != module:
        why, cure = f"setuptools has removed {module}.", f"Use an older setuptools. {_REPAIR}"
    elif top == "pip":
        why = "The package imports pip, which an isolated build lacks and whose insides change."
        cure = f"Do without pip's internals. {_REPAIR}"
    elif module.endswith("six.moves"):
        why = "six before 1.16, also as a copy inside a package, does not work on Python 3.12."
        cure = f"Use a newer six. {_REPAIR}"
    else:
        why, cure = f"The module {module} is imported, but not installed.", _BUILD_OR_RUN
    return {**values, "why": why, "cure": cure}


def _about_name(values: Mapping[str, str]) -> Mapping[str, str]:
    module, name = values["module"], values["name"]
    top = module.partition(".")[0]
    if top in ("setuptools", "distutils", "pkg_resources"):
        why, cure = f"setuptools has removed {module}.{name}.", "Use an older setuptools."
    elif name == "ImpImporter":
        why, cure = "setuptools before 66.1 cannot run on Python 3.12.", "Use a newer setuptools."
    elif name == "SafeConfigParser":
        why = "Python 3.12 removed SafeConfigParser, which old copies of versioneer.py use."
        cure = "Use ConfigParser, and read_file for readfp."
    elif top in sys.stdlib_module_names or top in _REMOVED_MODULES:
        why = f"This Python's standard library has no {module}.{name}."
        cure = (
            "Import it from collections.abc." if top == "collections" else "Use what replaced it."
        )
    elif top == "numpy":
        why, cure = f"NumPy has removed {module}.{name}.", "Use what replaced it."
    else:
        why = f"The installed {top} has no {module}.{name}."
        return {**values, "why": why, "cure": f"Use the release of {top} that this code expects."}
    return {**values, "why": why, "cure": f"{cure} {_REPAIR}"}


def _idiom(clue: str, pattern: str, cause: str, fix: str) -> Rule:
    return Rule("removed-idiom", clue, pattern, cause, f"{fix} {_REPAIR}")


RULES = (
    Rule(
        "missing-module",
        "No module named",
        r"(?:Error|Unavailable|^\s*error|python[\d.]*): No module named '?(?P<module>[\w.]+)",
        "{why}",
        "{cure}",
        _about_module,
    ),
    Rule(
        "missing-name",
        "cannot import name",
        r"cannot import name '(?P<name>\w+)' from (?:partially initialized module )?"
        r"'(?P<module>[\w.]+)'",
        "{why}",
        "{cure}",
        _about_name,
    ),
    Rule(
        "missing-name-only",
        "cannot import name",
        r"ImportError: cannot import name '?(?P<name>\w+)'?$",
        "A module that this code imports no longer has {name}.",
        f"Use the release of that library that the code expects. {_REPAIR}",
    ),
    Rule(
        "missing-attribute",
        "has no attribute",
        r"AttributeError: module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)'",
        "{why}",
        "{cure}",
        _about_name,
    ),
    Rule(
        "missing-attribute",
        "was removed in the NumPy",
        r"`np\.(?P<name>\w+)` was removed in the NumPy",
        "{why}",
        "{cure}",
        lambda values: _about_name({**values, "module": "numpy"}),
    ),
    Rule(
        "syntax-error",
        "Error: ",
        r"^\W*(?:Syntax|Tab|Indentation)Error: (?P<message>.+)",
        "This Python cannot read the code ({message}). It may be for Python 2, or use `async` "
        "as a name.",
        f"Convert it with 2to3, or rename the name. {_REPAIR}",
    ),
    Rule(
        "python-2-name",
        "is not defined",
        r"NameError: name '(?P<name>unicode|basestring|long|xrange|unichr|raw_input|execfile"
        r"|reduce|reload|file|StandardError|intern|apply|buffer)' is not defined",
        "{name} exists only in Python 2.",
        f"Convert the code with 2to3. {_REPAIR}",
    ),
    Rule(
        "python-2-name",
        "object has no attribute",
        r"'\w+' object has no attribute '(?P<name>iter(?:items|keys|values)|has_key|func_\w+)'",
        "{name} exists only in Python 2.",
        f"Convert the code with 2to3. {_REPAIR}",
    ),
    Rule(
        "mutable-default",
        "mutable default",
        r"ValueError: mutable default .* for field (?P<field>\w+) is not allowed",
        "Since Python 3.11, a dataclass refuses an unhashable default, as that of {field}.",
        f"Use field(default_factory=...). {_REPAIR}",
    ),
    _idiom(
        "global flags not at the start",
        "global flags not at the start",
        "Since Python 3.11, flags such as (?i) must begin a regular expression.",
        "Move them to the start.",
    ),
    _idiom(
        "invalid mode",
        r"invalid mode: '\w*U\w*'",
        "Python 3.11 removed the file mode U.",
        "Leave it out.",
    ),
    _idiom(
        "has no attribute",
        r"object (?:'\w+' )?has no attribute '(?P<name>readfp|isAlive|getchildren|getiterator"
        r"|tostring|fromstring|unescape|find_module|current_task|all_tasks|assert\w+|failUnless\w*)'",
        "This Python has removed the method {name}.",
        "Use what replaced it.",
    ),
    _idiom(
        "'EntryPoints' object",
        r"'EntryPoints' object has no attribute 'get'",
        "Since Python 3.12, entry_points() returns no dict.",
        "Use entry_points(group=...).",
    ),
    _idiom(
        "unexpected keyword argument",
        r"unexpected keyword argument '(?P<name>loop|encoding|codeset)'",
        "This Python has removed the argument {name}.",
        "Leave it out.",
    ),
    Rule(
        "yaml-loader",
        "'Loader'",
        r"TypeError: load(_all)?\(\) missing 1 required positional argument: 'Loader'",
        "Since PyYAML 6, yaml.load must be given a loader.",
        f"Pass Loader=yaml.FullLoader, or call yaml.safe_load. {_REPAIR}",
    ),
    _idiom(
        "generator raised StopIteration",
        "generator raised StopIteration",
        "Since Python 3.7, a generator may not raise StopIteration.",
        "Return instead.",
    ),
    _idiom(
        "KeyError: '",
        r"KeyError: '(?P<name>_*(?:version|VERSION)_*)'",
        "Since Python 3.13, what exec() sets inside a function, as {name}, is not in locals().",
        "Give exec a dict of its own.",
    ),
    _idiom(
        "Unable to avoid copy",
        "Unable to avoid copy while creating an array",
        "In NumPy 2, copy=False forbids a copy.",
        "Use numpy.asarray.",
    ),
)
