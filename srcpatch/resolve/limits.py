"""Everything that limits a resolution: requests, constraints, the lock and the project's sets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import NormalizedName
from packaging.version import Version

from srcpatch.errors import InputError
from srcpatch.links.folder import by_name
from srcpatch.model.config_settings import as_table
from srcpatch.model.request import Request, Wanted
from srcpatch.model.target import Target
from srcpatch.resolve.locked import Locked
from srcpatch.sources.fetcher import Fetcher, pinned_version
from srcpatch.sources.locations import local_path


class Asked:
    """What `wanted` means on this target."""

    def __init__(self, wanted: Wanted, target: Target, fetcher: Fetcher) -> None:
        self.wanted = wanted
        self._fetcher = fetcher
        self._target = target
        self._limits: dict[NormalizedName, SpecifierSet] = {}
        self.constraints = self._applying((*wanted.constraints, *self._configured()))
        self.requests = self._applying(wanted.requests)
        self.needs_hashes = replace(wanted, constraints=tuple(self.constraints)).needs_hashes
        if wanted.needed_by:  # build constraints may give hashes for only some of the tools
            self.needs_hashes = False
        self._about: dict[NormalizedName | None, list[Request]] = defaultdict(list)
        for item in (*self.requests, *self.constraints):
            self._about[item.name].append(item)
        self.named = {item.name for item in self.requests if item.name}
        self.locked = Locked(wanted.lock, target, fetcher.catalog) if wanted.lock else None
        if self.locked:
            self.locked.refuse_other_requests([*self.requests, *self.constraints])

    def with_default(self, request: Request) -> Request:
        """A bare name means what its set says, unless something else limits it."""
        is_alone = request.name and all(
            item.is_from_index and not item.specifier for item in self._about[request.name]
        )
        return self._fetcher.with_default(request) if is_alone and not self.locked else request

    def versions(self, name: NormalizedName) -> SpecifierSet:
        """What the requests, the constraints and the lock leave of a package."""
        asked = SpecifierSet()
        for item in self._about.get(name, ()):
            asked &= item.specifier
        if self.locked and (version := self.locked.version(name)):
            asked &= SpecifierSet(f"=={version}")
        return asked

    def covered(self, name: NormalizedName) -> SpecifierSet:
        """The versions that the project's own sets cover. They do not limit build requirements."""
        if name not in self._limits and not self.wanted.needed_by:
            self._limits[name] = self._fetcher.limit(name, self.versions(name))
        return self._limits.get(name, SpecifierSet())

    def hashes(self, name: NormalizedName | None) -> tuple[str, ...]:
        """As in pip, a file must have a hash that every line about it lists."""
        lists = [item.hashes for item in self._about.get(name, ()) if name and item.hashes]
        common = tuple(it for it in lists[0] if all(it in each for each in lists)) if lists else ()
        if lists and not common:
            raise InputError(f"The lines about {name} have no --hash in common")
        return common

    def label(self, name: NormalizedName) -> Version | None:
        """The srcpatch build that is asked for by its label, as `pip freeze` writes it."""
        pins = (pinned_version(item.specifier) for item in self._about.get(name, ()))
        return next((pin for pin in pins if pin and is_labelled(pin)), None)

    def config_settings(self, name: NormalizedName | None) -> dict[str, str]:
        tables = [as_table(item.config_settings) for item in self._about.get(name, ())]
        return {key: value for table in tables for key, value in table.items()}

    def upgrades(self, name: NormalizedName) -> bool:
        return self.wanted.upgrade and (self.wanted.eager or name in self.named)

    def reinstalls(self, name: NormalizedName) -> bool:
        return self.wanted.reinstall and (self.wanted.eager or name in self.named)

    def reasons(self, name: NormalizedName) -> list[str]:
        """For people: what limits a package, beside the requirements on it."""
        limits = [it for it in self.constraints if it.name == name and it.specifier]
        reasons = [f"A constraint limits {name} to {item.specifier}." for item in limits]
        if limit := self._limits.get(name):
            reasons.append(f"This project's patch sets limit {name} to {limit}.")
        if self.locked and (version := self.locked.version(name)):
            reasons.append(f"{self.locked.path} has {name} {version}. Update it: srcpatch lock")
        return reasons

    def _applying(self, items: Iterable[Request]) -> list[Request]:
        return [by_name(item) for item in items if item.applies(self._target.markers)]

    def _configured(self) -> list[Request]:
        """The constraints that pip's settings name."""
        wanted, index = self.wanted, self._fetcher.index
        found: list[Request] = []
        options = index.options
        for file in (
            options.build_constraint_files if wanted.needed_by else options.constraint_files
        ):
            from srcpatch.index.wheelhouse import is_exported
            from srcpatch.requirements.files import read_constraints

            limits = read_constraints([file], index.read_url).constraints
            if not is_exported(local_path(file) or Path(file)):
                found += limits
            elif not wanted.standalone and not wanted.lock:
                # An export is a copy of earlier builds. The sets at hand outrank it.
                found += [it for it in limits if not self._fetcher.catalog.covered(str(it.name))]
        return found


def is_labelled(version: Version) -> bool:
    return (version.local or "").startswith("sp.")
