"""Repairs of Python code and of packaging."""

from __future__ import annotations

from srcpatch.repair.evidence import ANY_FAILURE
from srcpatch.repair.python import (
    build_tools,
    dataclass_defaults,
    dependencies,
    left_out,
    metadata,
    missing_files,
    removed,
    setup_script,
    syntax,
)
from srcpatch.repair.rule import RepairRule

_LACKS = ("missing-module", "missing-name", "missing-attribute")
_REMOVED = (*_LACKS, "removed-idiom", "latent-use")
_LEFT_OUT = ("missing-file", "unknown-header", "generated-c-missing", "cython-source-missing")
_PKG_RESOURCES = RepairRule(
    "pkg-resources-in-use", ("latent-use",), build_tools.pkg_resources_in_use
)
_ASYNC = RepairRule("async-as-name", ("syntax-error", "latent-use"), syntax.async_as_name)
_UNSEEN = RepairRule("2to3-unseen", ("latent-use",), syntax.python_2_unseen)
_STANDARD_LIBRARY = RepairRule("standard-library", _REMOVED, removed.standard_library)
_NUMPY = RepairRule("numpy-names", _REMOVED, removed.numpy)
_DEFAULTS = RepairRule(
    "mutable-defaults", ("mutable-default", "latent-use"), dataclass_defaults.mutable_defaults
)
_LIBRARIES = RepairRule("library-names", _REMOVED, removed.libraries)

RULES: tuple[RepairRule, ...] = (
    _ASYNC,
    _UNSEEN,
    RepairRule("2to3", ("use-2to3", "syntax-error", "python-2-name", *_LACKS), syntax.two_to_three),
    RepairRule("2to3-demanded", (ANY_FAILURE,), syntax.two_to_three_demanded),
    RepairRule("setuptools-bootstrap", ("missing-module", ANY_FAILURE), build_tools.bootstrap),
    RepairRule("pip-internals", (*_LACKS, "pip-internals"), build_tools.pip_internals),
    RepairRule("own-folder-on-path", ("missing-module",), setup_script.own_folder_on_path),
    RepairRule("setuptools-with-name", _LACKS, build_tools.setuptools_with_name),
    RepairRule("setuptools-stand-ins", _LACKS, build_tools.setuptools_stand_ins),
    RepairRule("pkg-resources-stand-ins", ("missing-module",), build_tools.pkg_resources_stand_ins),
    RepairRule("undeclared-dependency", ("missing-module",), dependencies.undeclared),
    RepairRule("outdated-six", ("missing-module",), dependencies.outdated_six),
    RepairRule("outdated-build-pins", (ANY_FAILURE,), dependencies.outdated_build_pins),
    _STANDARD_LIBRARY,
    _NUMPY,
    _LIBRARIES,
    _PKG_RESOURCES,
    _DEFAULTS,
    RepairRule("missing-file", ("missing-file",), missing_files.missing_file),
    RepairRule("left-out-source", _LEFT_OUT, left_out.from_a_later_release),
    RepairRule("invalid-requirement", ("invalid-requirement",), metadata.invalid_requirements),
    RepairRule("stated-version", ("invalid-version", "version-from-git"), metadata.stated_version),
    RepairRule("no-discovery", ("package-discovery",), setup_script.no_discovery),
    RepairRule("setup-builtins", ("setup-builtins",), setup_script.builtins_module),
    RepairRule("absolute-sources", ("absolute-path",), setup_script.absolute_sources),
    RepairRule("utf8-mode", ("locale-encoding",), setup_script.utf8_mode),
    RepairRule("setup-source", ("setup-source",), setup_script.readable_source),
    RepairRule("tried-imports", (ANY_FAILURE,), dependencies.tried_imports, is_last_resort=True),
    RepairRule("dependency-too-new", _LACKS, dependencies.too_new, is_last_resort=True),
    RepairRule(
        "setup-imports-itself",
        (ANY_FAILURE,),
        setup_script.without_importing_itself,
        is_last_resort=True,
    ),
    *(
        RepairRule(
            "older-setuptools",
            (ANY_FAILURE,),
            build_tools.older_setuptools(major),
            is_last_resort=True,
        )
        for major in (80, 67, 58)
    ),
)
SWEEPS: tuple[RepairRule, ...] = (
    _ASYNC,
    _UNSEEN,
    _STANDARD_LIBRARY,
    _NUMPY,
    _LIBRARIES,
    _DEFAULTS,
    RepairRule("setuptools-in-use", (), build_tools.setuptools_in_use),
    _PKG_RESOURCES,
)
