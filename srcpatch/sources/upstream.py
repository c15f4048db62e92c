"""Where to get the code that an sdist lacks."""

from __future__ import annotations

import re

from srcpatch.archive import read_matching
from srcpatch.model.settings import Limits
from srcpatch.model.source import Source
from srcpatch.wheels.headers import Headers

_READ = re.compile(r"[^/]+/(?:PKG-INFO|setup\.py)")
_LARGEST = 4 * 1024**2
_REPOSITORY = re.compile(r"https://(?:github\.com|gitlab\.com|bitbucket\.org)/[\w.-]+/[\w.-]+")
_LINKED_TAG = re.compile(
    r"/(?:archive(?:/refs/tags)?|tarball|tree|releases/(?:tag|download))/([\w.+-]+?)"
    r"(?:\.tar\.gz|\.zip)?(?:/|$)",
    re.M,
)
_TAG_PREFIX = re.compile(rb"""\btag\w*\s*=\s*f?["']([\w-]*)\{""")


def checkout_hints(source: Source) -> tuple[str, ...]:
    """Nothing is fetched: an address in a package's metadata is the user's to trust."""
    if source.kind not in ("index", "archive") or source.path.suffix == ".whl":
        return ()
    files = {
        name.partition("/")[2]: data
        for name, data in read_matching(source.path, _READ, _LARGEST, Limits())
    }
    headers = Headers.parse(files.get("PKG-INFO", b""))
    fields = ("Download-URL", "Home-page", "Project-URL")
    links = "\n".join(value for field in fields for value in headers.values(field))
    repositories = [it for it in _REPOSITORY.findall(links) if "/sponsors/" not in it]
    if not (repositories and source.name and source.version):
        return ()
    version = source.version.public
    tags = [tag for tag in _LINKED_TAG.findall(links) if tag.endswith(version)]
    tags += [it.decode() + version for it in _TAG_PREFIX.findall(files.get("setup.py", b""))]
    tag = tags[0] if tags else f"v{version}"
    doubt = "" if tags else "likely "
    return (
        f"The sdist seems to lack code. Its repository should have it, {doubt}at the tag {tag}."
        f" Build that: srcpatch install '{source.name} @ git+{repositories[0]}@{tag}'",
    )
