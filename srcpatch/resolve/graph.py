"""Follow requirements through packages whose versions are already chosen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import NormalizedName, canonicalize_name

from srcpatch.frozen import frozen
from srcpatch.host.packages import requirements_of
from srcpatch.model.markers import holds
from srcpatch.model.request import Package
from srcpatch.model.target import Target


@frozen
class Graph:
    packages: Mapping[NormalizedName, Package]
    asked: Mapping[NormalizedName, SpecifierSet]  # all that is required of each name
    unmet: frozenset[NormalizedName]


def follow(
    roots: Iterable[Requirement],
    lookup: Callable[[NormalizedName], Package | None],
    markers: Mapping[str, str],
    *,
    dependencies: bool = True,
) -> Graph:
    packages: dict[NormalizedName, Package] = {}
    asked: dict[NormalizedName, SpecifierSet] = defaultdict(SpecifierSet)
    unmet: set[NormalizedName] = set()
    followed: set[tuple[NormalizedName, str]] = set()
    waiting = list(roots)
    for requirement in waiting:
        name = canonicalize_name(requirement.name)
        asked[name] &= requirement.specifier
        package = packages.get(name) or lookup(name)
        if package is None:
            unmet.add(name)
            continue
        packages[name] = package
        if not requirement.specifier.contains(package.version, prereleases=True):
            unmet.add(name)
        for extra in ("", *requirement.extras) if dependencies else ():
            if (name, extra) not in followed:
                followed.add((name, extra))
                waiting += [item for item in package.requires if holds(item, markers, extra)]
    return Graph(packages, dict(asked), frozenset(unmet))


def installed_package(name: NormalizedName, target: Target) -> Package | None:
    if installed := target.packages.get(name):
        return Package(name, installed.version, tuple(requirements_of(installed)))
    return None


def is_editable(name: NormalizedName, target: Target) -> bool:
    """Whether the installed copy is a checkout that someone works in."""
    if not (installed := target.packages.get(name)):
        return False
    is_elsewhere = installed.metadata_path.parent not in target.site_folders
    origin = installed.metadata_path / "direct_url.json"
    return is_elsewhere or (origin.is_file() and b'"editable":true' in _compact(origin))


def _compact(file: Path) -> bytes:
    """pip and uv space their JSON differently."""
    return b"".join(file.read_bytes().split())
