"""Point the download URLs in a tree's Bazel and CMake files at mirrors."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from srcpatch.credentials import redact
from srcpatch.mirroring.redirects import Redirects, Splice
from srcpatch.model.sets import PatchSet
from srcpatch.model.settings import Mirror

__all__ = ["Change", "rewrite_tree"]

_STARLARK = re.compile(r"WORKSPACE(\.\w+)?|(.*\.)?MODULE\.bazel|.*\.bzl")
_CMAKE = re.compile(r"(.*CMakeLists\.txt|.*\.cmake)(\.in)?|CMakeLists\..*\.in", re.IGNORECASE)


@dataclass(frozen=True)
class Change:
    file: str  # below the root, with forward slashes
    line: int
    before: str  # of a URL that the file puts together, the part that is written out
    after: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.before} -> {self.after}"


def rewrite_tree(
    tree: Path, mirrors: Sequence[Mirror], sets: Iterable[PatchSet] = ()
) -> tuple[Change, ...]:
    """The user's mirrors outrank those of the sets. A mirror's login is not written."""
    moved = [Mirror(*pair) for it in reversed(list(sets)) for pair in it.build.mirrors.items()]
    if not mirrors and not moved:
        return ()
    redirects = Redirects(tuple(mirrors), tuple(moved))
    changes = []
    for path, find_splices in _build_files(tree):
        text = path.read_bytes().decode("utf-8", "surrogateescape")  # gives back the same bytes
        splices = sorted(find_splices(text, redirects), key=lambda splice: splice.start)
        if not splices:
            continue
        name = path.relative_to(tree).as_posix()
        for splice in splices:
            if splice.urls:
                line = text.count("\n", 0, splice.start) + 1
                changes.append(Change(name, line, *map(_shown, splice.urls)))
        for splice in reversed(splices):
            text = text[: splice.start] + splice.text + text[splice.end :]
        # Replaced, not written over: it may be read-only, or a hard link to another file.
        mode = path.stat().st_mode
        path.unlink()
        path.write_bytes(text.encode("utf-8", "surrogateescape"))
        path.chmod(mode)
    return tuple(changes)


def _build_files(tree: Path) -> Iterator[tuple[Path, Callable[[str, Redirects], Iterable[Splice]]]]:
    from srcpatch.mirroring import cmake, starlark  # most builds have no mirror

    for folder, below, names in os.walk(tree):
        below[:] = sorted(name for name in below if name != ".git")
        for name in sorted(names):
            is_starlark = _STARLARK.fullmatch(name)
            if is_starlark or _CMAKE.fullmatch(name):
                path = Path(folder, name)
                if path.is_file() and not path.is_symlink():
                    yield path, starlark.splices if is_starlark else cmake.splices


def _shown(url: str) -> str:
    return redact(url).encode("utf-8", "replace").decode()
