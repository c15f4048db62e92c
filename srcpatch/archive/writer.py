"""Write an archive's members into a folder, so that none leads out of it."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import IO

from srcpatch.archive.members import (
    CHUNK,
    LONGEST_PATH,
    Member,
    Refused,
    check_limits,
    inside,
    is_absolute,
    root_prefix,
)
from srcpatch.model.settings import Limits

_MOST_LINK_HOPS = 40


class Writer:
    """Symlinks are made last, so nothing is ever written through one."""

    def __init__(self, staging: Path, limits: Limits) -> None:
        self._staging = staging
        self._limits = limits
        self._bytes = 0
        self._folders: dict[str, float | None] = {"": None}  # with their times
        self._links: dict[str, str] = {}
        self._tops: dict[str, bool] = {}

    def add(self, member: Member) -> None:
        top, _, rest = member.path.partition("/")
        self._tops[top] = bool(rest) or member.kind == "folder"
        if member.kind == "special":
            raise Refused(f"holds a device or other special file: {member.path}")
        if member.kind == "folder":
            self._make_folder(member.path)
            self._folders[member.path] = member.mtime
            return
        self._make_folder(member.path.rpartition("/")[0])
        if member.path in self._folders:
            raise Refused(f"holds {member.path} both as a folder and as a file or link")
        if member.kind == "file":
            self._write(member, member.size, member.open)
        elif member.kind == "symlink":
            self._link(member.path, member.target)
        elif (original := inside(member.target)) in self._links:
            self._link(member.path, self._links[original])
        elif not (source := self._staging / original).is_file():
            raise Refused(f"links {member.path} to {member.target}, which it does not hold")
        elif original != member.path:
            # A copy, so that patching one name leaves the other alone.
            self._write(member, source.stat().st_size, lambda: source.open("rb"))

    def finish(self, destination: Path) -> None:
        if not self._tops:
            raise Refused("holds no files")
        prefix = root_prefix(self._tops)
        for path, target in self._links.items():
            if not self._stays_inside(path, prefix):
                raise Refused(f"has a link that leaves the tree: {path} -> {target}")
        for path, target in self._links.items():
            os.symlink(target, self._staging / path)
        for item in list((self._staging / prefix).iterdir()):
            item.rename(destination / item.name)
        for path, mtime in self._folders.items():
            if mtime is not None and path.startswith(prefix):
                _set_time(destination / path.removeprefix(prefix), mtime)

    def _make_folder(self, path: str) -> None:
        if path in self._folders:
            return
        self._make_folder(path.rpartition("/")[0])
        folder = self._staging / path
        if path in self._links or folder.is_file():
            raise Refused(f"holds {path} both as a folder and as a file or link")
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
        self._folders[path] = None
        check_limits(len(self._folders) - 1, 0, self._limits)

    def _link(self, path: str, target: str) -> None:
        (self._staging / path).unlink(missing_ok=True)
        self._links[path] = target

    def _write(self, member: Member, size: int, open_source: Callable[[], IO[bytes]]) -> None:
        self._bytes += size
        check_limits(0, self._bytes, self._limits)
        self._links.pop(member.path, None)
        path = os.path.join(self._staging, member.path)
        with open_source() as source, open(path, "wb") as output:
            shutil.copyfileobj(source, output, max(1, min(size, CHUNK)))
        os.chmod(path, 0o755 if member.executable else 0o644)
        _set_time(path, member.mtime)

    def _stays_inside(self, link: str, prefix: str) -> bool:
        """Follow the link as the system would, through other links too."""
        floor = prefix.count("/")
        here: list[str] = []
        ahead, hops = link.split("/")[::-1], 0
        while ahead and hops <= _MOST_LINK_HOPS:
            part = ahead.pop()
            if part == "..":
                if len(here) <= floor:
                    return False
                here.pop()
            elif (target := self._links.get("/".join([*here, part]))) is not None:
                if is_absolute(target) or len(target) > LONGEST_PATH:
                    return False
                ahead += target.split("/")[::-1]
                hops += 1
            elif part not in ("", "."):
                here.append(part)
        return True  # a loop leads nowhere


def _set_time(path: str | Path, mtime: float) -> None:
    with contextlib.suppress(OverflowError, ValueError):
        os.utime(path, (mtime, mtime))
