"""Tell whether a library still has a name and takes a call, without doing the call's work."""

import importlib
import inspect
import linecache
import re
import types
import warnings

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def require(path, positional, keywords):
    # type: (str, int | None, list[str]) -> None
    """Exit with "lacks NAME" or "refuses ERROR". `positional` is None where it does not show."""
    warnings.simplefilter("ignore")
    parts = path.split(".")
    found = importlib.import_module(parts[0])  # type: Any
    for at, name in enumerate(parts[1:], 2):
        so_far = ".".join(parts[:at])
        if hasattr(found, name) or not isinstance(found, types.ModuleType):
            found = getattr(found, name)
            continue
        try:
            found = importlib.import_module(so_far)
        except ImportError as error:
            if getattr(error, "name", "") == so_far and not is_conditional(found, name):
                raise SystemExit("lacks " + so_far)
            raise
    refused = refusal(found, positional, keywords)
    if refused:
        raise SystemExit("refuses " + refused)


def is_conditional(module, name):
    # type: (Any, str) -> bool
    """Defined, but only on some systems or beside some other package."""
    path = getattr(module, "__file__", None) or ""
    text = "".join(linecache.getlines(path)) if path.endswith(".py") else ""
    return bool(re.search(r"(?m)^\s+((def|class|from .* import) %s\b|%s = )" % (name, name), text))


def refusal(function, positional, keywords):
    # type: (Any, int | None, list[str]) -> str
    is_class = isinstance(function, type)
    inner = function.__init__ if is_class else function
    has_own_ways = is_class and (
        function.__new__ is not object.__new__ or type(function).__call__ is not type.__call__
    )
    if has_own_ways or not isinstance(inner, types.FunctionType):
        return ""  # only Python's own functions are sure to go by their signatures
    shown = inspect.signature(function)
    needed = [it for it in shown.parameters.values() if it.default is it.empty]
    by_place = sum(it.kind <= it.POSITIONAL_OR_KEYWORD for it in needed)
    by_name = [it.name for it in needed if it.kind == it.KEYWORD_ONLY]
    for keyword in keywords:
        if misfit(shown.bind_partial, 0, [keyword]):
            # A decorator may translate it. With one that nothing takes, the body cannot start.
            by_name += [keyword, "srcpatch_"]
            is_refused = "'%s'" % keyword in misfit(function, by_place, by_name)
            return "the keyword " + keyword if is_refused else ""
    if positional is None or hasattr(inner, "__wrapped__") or hasattr(inner, "__signature__"):
        return ""
    return "these arguments" if misfit(shown.bind, positional, keywords) else ""


def misfit(function, positional, keywords):
    # type: (Any, int, list[str]) -> str
    try:
        function(*[None] * positional, **dict.fromkeys(keywords))
    except TypeError as error:
        return str(error)
    return ""
