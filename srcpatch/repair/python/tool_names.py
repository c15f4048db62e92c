"""Stand-ins for the parts of pip, setuptools and pkg_resources that packages have leant on."""

from __future__ import annotations

_PARSE_REQUIREMENTS = """
def STAND_IN(filename, *args, **kwargs):
    import os, re

    class Line(str):
        req = requirement = property(lambda self: self)
        name = project_name = property(lambda self: re.match(r"[\\w.-]*", self).group())
        link = url = markers = original_link = None
        editable = is_editable = constraint = False

        def match_markers(self, extras=None):
            return True  # the marker stays in the line, for the installer to decide

    with open(filename, encoding="utf-8") as file:
        lines = [re.sub(r"(^|\\s)#.*", "", line).strip() for line in file]
    for line in lines:
        nested = re.match(r"(?:-r|--requirement)[\\s=]*(.+)", line)
        remote = re.match(r"(?:-e\\s*)?(\\S+://\\S+?)#egg=([\\w.-]+)", line)
        if nested:
            for inner in STAND_IN(os.path.join(os.path.dirname(filename), nested.group(1))):
                yield inner
        elif remote:
            yield Line("%s @ %s" % (remote.group(2), remote.group(1)))
        elif line and not line.startswith("-"):
            yield Line(re.split(r"\\s+(?:--|\\\\$)", line)[0])
"""
_SESSION = 'def STAND_IN(*args, **kwargs):\n    """Reading a local file needs no session."""'

PIP = {
    **{
        f"pip.{place}.parse_requirements": _PARSE_REQUIREMENTS
        for place in ("req", "req.req_file", "_internal.req", "_internal.req.req_file")
    },
    **{
        f"pip.{place}.PipSession": _SESSION
        for place in ("download", "_internal.download", "_internal.network.session")
    },
}

# A wheel is built without these commands, so a script needs only something to derive from.
_COMMANDS = "bdist_wininst bdist_msi register upload upload_docs test easy_install"
_FEATURE = """
class STAND_IN(object):
    def __init__(self, description, standard=False, available=True, require_features=(),
                 remove=(), optional=True, **extras):
        self.extras = extras if available and (standard or not optional) else {}

    @staticmethod
    def setup(real_setup, *args, **keywords):
        for feature in keywords.pop("features", {}).values():
            for key, values in feature.extras.items():
                keywords[key] = list(keywords.get(key) or ()) + list(values)
        return real_setup(*args, **keywords)
"""
SETUPTOOLS = {
    **{
        f"{package}.command.{name}.{name}": "setuptools:Command"
        for package in ("setuptools", "distutils")
        for name in _COMMANDS.split()
    },
    "setuptools.Feature": _FEATURE,
    "setuptools.dist.Feature": _FEATURE,
    # Scripts wrap this to change the linker; setuptools no longer calls it, and finds C++'s itself.
    "distutils.sysconfig._init_posix": "def STAND_IN():\n    pass",
    "setuptools.convert_path": "distutils.util:convert_path",
    "distutils.command.build_py.build_py_2to3": "distutils.command.build_py:build_py",
    "distutils.command.build_scripts.build_scripts_2to3": (
        "distutils.command.build_scripts:build_scripts"
    ),
}

_DISTRIBUTION = """
def STAND_IN(requirement):
    import importlib.metadata, re, types
    found = importlib.metadata.distribution(re.match(r"[\\w.-]+", str(requirement)).group())
    name = found.metadata["Name"]
    return RESULT
"""
_FACTS = """types.SimpleNamespace(
        version=found.version, project_name=name, key=name.lower(),
        location=str(found.locate_file("")))"""
_RESOURCE = """
def STAND_IN(package, name):
    import importlib, io, os
    module = importlib.import_module(package)
    folder = os.path.dirname(module.__file__) if module.__file__ else list(module.__path__)[0]
    path = os.path.join(folder, *name.split("/"))
    RESULT
"""
_ENTRY_POINTS = """
def STAND_IN(group, name=None):
    import importlib.metadata
    every = importlib.metadata.entry_points()
    found = every.select(group=group) if hasattr(every, "select") else every.get(group, ())
    return (each for each in found if name in (None, each.name))
"""
_DECLARE_NAMESPACE = """
def STAND_IN(name):
    import pkgutil, sys
    sys.modules[name].__path__ = pkgutil.extend_path(sys.modules[name].__path__, name)
"""
PKG_RESOURCES = {
    f"pkg_resources.{name}": new
    for name, new in {
        "get_distribution": _DISTRIBUTION.replace("RESULT", _FACTS),
        "require": _DISTRIBUTION.replace("RESULT", f"[{_FACTS}]"),
        "DistributionNotFound": "importlib.metadata:PackageNotFoundError",
        "parse_version": "packaging.version:parse",
        "iter_entry_points": _ENTRY_POINTS,
        "declare_namespace": _DECLARE_NAMESPACE,
        **{
            f"resource_{what}": _RESOURCE.replace("RESULT", result)
            for what, result in {
                "filename": "return path",
                "exists": "return os.path.exists(path)",
                "isdir": "return os.path.isdir(path)",
                "listdir": "return os.listdir(path)",
                "stream": 'return io.open(path, "rb")',
                "string": 'with io.open(path, "rb") as file:\n        return file.read()',
            }.items()
        },
    }.items()
}
