"""What a build is shown of a provisioned prefix.

The prefix also holds a C++ runtime, OpenSSL and the like, which would be found before the system's.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from srcpatch.store import Store

_VIEW = "srcpatch-view-2"
_NEVER_LENT = re.compile(r"_.*|python.*|lib(gcc|stdcxx|gomp|gfortran).*|sysroot.*|kernel-.*")
_BUILD_FILE = re.compile(r"(include|lib|share/(pkgconfig|cmake|eigen3))/")
_REQUIRES = re.compile(rb"(?m)^(Requires(?:\.private)?:)(.*)")
_REQUIRED = re.compile(rb"([A-Za-z][\w.+-]*)(?:\s*[<>=!]+\s*[^\s,]+)?")
# The names under which builds ask for these, and Debian has them.
_ALSO_KNOWN_AS = {"ldap": "ldap_r", "ta-lib": "ta_lib"}


def view_of(
    prefix: Path,
    specs: Sequence[str],
    store: Store,
    system_links: Callable[[str], bool],
    system_has_module: Callable[[str], bool],
) -> Path:
    """Links to what was asked for, and to those of its dependencies that the system lacks."""
    view = prefix / _VIEW
    with store.lock(f"view {prefix}"):
        if view.exists():
            return view
        asked = {re.split(r"[^\w.-]", spec)[0] for spec in specs}
        lent: dict[str, Path] = {}
        for record in sorted((prefix / "conda-meta").glob("*.json")):
            package = json.loads(record.read_bytes())
            files = [file for file in package["files"] if _BUILD_FILE.match(file)]
            names = [it[1] for file in files if (it := re.fullmatch(r"lib/lib([^/]+)\.so", file))]
            if package["name"] in asked:
                files += [file for file in package["files"] if file.startswith("bin/")]
                lent |= {f"lib/lib{_other_name(it)}.so": prefix / f"lib/lib{it}.so" for it in names}
            elif _NEVER_LENT.fullmatch(package["name"]) or any(map(system_links, names[:3])):
                continue
            lent |= {file: prefix / file for file in files}
        modules = {Path(file).stem for file in lent if file.endswith(".pc")}
        is_known = cache(lambda module: module in modules or system_has_module(module))
        staging = store.temporary()
        for file, original in lent.items():
            (staging / file).parent.mkdir(parents=True, exist_ok=True)
            if file.endswith(".pc") and original.is_file():
                text = original.read_bytes().replace(bytes(prefix), bytes(view))
                (staging / file).write_bytes(_requiring_only(text, is_known))
            else:
                (staging / file).symlink_to(original)
        staging.rename(view)
    return view


def _other_name(library: str) -> str:
    """hunspell for hunspell-1.7."""
    return _ALSO_KNOWN_AS.get(library) or re.sub(r"-[\d.]+$", "", library)


def _requiring_only(description: bytes, is_known: Callable[[str], bool]) -> bytes:
    """pkg-config refuses a module if one that it requires is absent, though it would link.

    Versions go too: a library finds its own dependencies, in the prefix, when it is loaded.
    """

    def pruned(line: re.Match[bytes]) -> bytes:
        if b"$" in line[2]:
            return line[0]
        return b" ".join(
            [line[1], *(it for it in _REQUIRED.findall(line[2]) if is_known(it.decode()))]
        )

    return _REQUIRES.sub(pruned, description)
