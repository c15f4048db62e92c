"""What a command that takes requirements runs in: its projects, pip's settings and a cache."""

from __future__ import annotations

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from srcpatch.cli.console import Console
from srcpatch.cli.options import settings_from
from srcpatch.cli.pip_flags import take_pip_settings
from srcpatch.project import LOCK_FILE, Project, find_project
from srcpatch.requirements.words import is_path
from srcpatch.store import remove_tree

Command = Callable[[argparse.Namespace, Console], int | None]


def in_context(run: Command, args: argparse.Namespace, console: Console) -> int | None:
    args.projects = _projects(args)
    # Paths in a lock are relative to the project; in one that is named, to the working folder.
    args.lock_base = Path.cwd() if args.lock_file else args.projects[0].folder
    args.lock_file = args.lock_file or Path(os.path.relpath(args.lock_base / LOCK_FILE))
    take_pip_settings(args, settings_from(args))
    if not args.no_cache_dir:
        return run(args, console)
    args.cache_dir = tempfile.mkdtemp(prefix="srcpatch-")
    status: int | None = 1
    try:
        status = run(args, console)
        return status
    finally:
        # A failure names its log, which must still be there.
        cache = Path(args.cache_dir)
        logs = set(cache.glob("*/logs")) if status else set()
        for path in set(cache.glob("*/*")) - logs if logs else [cache]:
            remove_tree(path)


def _projects(args: argparse.Namespace) -> list[Project]:
    """The working folder's, then those of -r files and of folders. The first that is one leads."""
    here = find_project(Path.cwd())
    files = [*(args.requirement or ()), *(it.rpartition(":")[0] for it in args.group or ())]
    folders = [*filter(is_path, args.requirements), *(args.editable or ())]
    leading = [here, *_found(files, os.path.isfile)]
    main = next((project for project in leading if project.uses_srcpatch), here)
    return list(dict.fromkeys([main, *leading, *_found(folders, os.path.isdir)]))


def _found(words: list[str], exists: Callable[[str], bool]) -> list[Project]:
    places = (
        os.path.expanduser(word if exists(word) else word.partition("[")[0]) for word in words
    )
    return [find_project(Path(os.path.abspath(place))) for place in places if exists(place)]
