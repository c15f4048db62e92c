"""The repairs that worked, kept in the cache so that the next install does not fail first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from packaging.utils import NormalizedName, canonicalize_name
from packaging.version import Version

from srcpatch import __version__
from srcpatch.errors import InputError
from srcpatch.model.plan import Plan
from srcpatch.model.sets import PatchSet
from srcpatch.model.source import Source
from srcpatch.model.target import Target
from srcpatch.plan.make import settings_of, tree_changes
from srcpatch.store import Store, digest

_FORMAT = 1


class Memory:
    """`sets` are always the catalog's candidates, which the repairs were made on top of."""

    def __init__(self, store: Store, target: Target) -> None:
        self._store = store
        self._target = target

    def recall(self, source: Source, sets: Sequence[PatchSet]) -> tuple[PatchSet, ...]:
        return self._read(self._store.recall("repairs", self._source_key(source, sets)))

    def published_wheel(
        self, name: NormalizedName, version: Version, sets: Sequence[PatchSet]
    ) -> str | None:
        """The file that was repaired when the release's published wheel failed, by name."""
        entry = self._store.recall("repairs", self._release_key(name, version, sets))
        return str(entry["file"]) if self._read(entry) else None

    def remember(self, plan: Plan, sets: Sequence[PatchSet], *, replaces_wheel: bool) -> None:
        from srcpatch.catalog.writer import write_set

        source, repairs = plan.source, repairs_in(plan)
        key = digest(_FORMAT, source.name, [[_content(it), it.summary, it.when] for it in repairs])
        if repairs and not self._store.find("repair-sets", key):
            with self._store.create("repair-sets", key) as folder:
                for number, repair in enumerate(repairs):
                    write_set(repair, folder / repair.name / f"{number:03}")
        entry = {
            "sets": key,
            "file": source.location,
            "matched": {name: str(version) for name, version in plan.matched.items()},
        }
        self._store.remember("repairs", self._source_key(source, sets), entry)
        if replaces_wheel and source.name and source.version:
            self._store.remember(
                "repairs", self._release_key(source.name, source.version, sets), entry
            )

    def _read(self, entry: object) -> tuple[PatchSet, ...]:
        if not isinstance(entry, dict) or not (
            folder := self._store.find("repair-sets", entry["sets"])
        ):
            return ()
        have = {name: each.version for name, each in self._target.packages.items()}
        if any(str(have.get(name)) != version for name, version in entry["matched"].items()):
            return ()
        from srcpatch.catalog.reader import read_set

        try:
            found = [read_set(path, "repair") for path in sorted(folder.glob("*/*"))]
        except InputError:
            self._store.discard("repair-sets", entry["sets"])
            return ()
        # What was right for another environment may downgrade a package in this one.
        for requirement in (item for repair in found for item in repair.metadata.add):
            installed = have.get(canonicalize_name(requirement.name))
            if installed and not requirement.specifier.contains(installed, prereleases=True):
                return ()
        return tuple(replace(repair, folder=None) for repair in found)

    def _source_key(self, source: Source, sets: Sequence[PatchSet]) -> str:
        return self._key([source.digest, source.subdirectory], sets)

    def _release_key(self, name: str, version: Version, sets: Sequence[PatchSet]) -> str:
        return self._key([name, version.public], sets)

    def _key(self, what: object, sets: Sequence[PatchSet]) -> str:
        target = self._target
        machine = [target.abi, target.platform, target.libc]
        # A later srcpatch may have a better rule.
        return digest(_FORMAT, __version__, what, machine, [_content(each) for each in sets])


def repairs_in(plan: Plan) -> tuple[PatchSet, ...]:
    return tuple(each for each in plan.sets if each.origin == "repair")


def _content(patch_set: PatchSet) -> list[object]:
    metadata = [[str(item) for item in patch_set.metadata.add], patch_set.metadata.remove]
    checks = [check.python for check in patch_set.checks]
    return [tree_changes([patch_set]), settings_of(patch_set.build), metadata, checks]
