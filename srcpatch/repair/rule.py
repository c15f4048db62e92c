"""A repair rule, and the fix that it proposes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from packaging.requirements import Requirement

from srcpatch.model.finding import Finding
from srcpatch.model.sets import ALWAYS, BuildSettings, Check, Condition, MetadataEdits
from srcpatch.repair.workbench import Workbench

# Kinds of finding that several rules answer.
LACKS = ("missing-module", "missing-name", "missing-attribute")
REFUSED_CALL = "refused-call"
REMOVED = (*LACKS, "removed-idiom", "latent-use")


@dataclass(frozen=True)
class Fix:
    """What a fix already has in the plan is dropped, and one with nothing left is passed over."""

    summary: str  # an imperative sentence with no full stop: "Build with Cython<3"
    files: Mapping[str, bytes] = field(default_factory=dict)  # new content, by path in the tree
    delete: tuple[str, ...] = ()
    build: BuildSettings = field(default_factory=BuildSettings)
    metadata: MetadataEdits = field(default_factory=MetadataEdits)
    checks: tuple[Check, ...] = ()
    when: Condition = ALWAYS  # where it is not right everywhere; it must hold on this target


@dataclass(frozen=True)
class RepairRule:
    """Asked about each finding of its kinds, and again after each fix, while the finding lasts."""

    name: str
    kinds: tuple[str, ...]
    propose: Callable[[Workbench, Finding], Fix | None]
    # Tried only when no other rule has a fix for any of the findings.
    is_last_resort: bool = False


def requirements(texts: Iterable[str]) -> tuple[Requirement, ...]:
    return tuple(map(Requirement, texts))
