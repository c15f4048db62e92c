"""Since Python 3.11, a type that claims garbage collection must say how it is traversed."""

from __future__ import annotations

import re
from collections.abc import Iterator

from srcpatch.model.finding import Finding
from srcpatch.repair.compiled.c_text import Change, Code
from srcpatch.repair.compiled.tree import as_files, c_sources, rewritten
from srcpatch.repair.rule import Fix, RepairRule
from srcpatch.repair.workbench import Workbench

_FLAG = "Py_TPFLAGS_HAVE_GC"
_TYPE = r"\bPyTypeObject\s+(\w+)\s*=\s*\{([^;]*)\}\s*;"
_SLOTS_TO_TRAVERSE, _SLOTS_TO_BASE = 2, 11  # counted from tp_flags


def _inherit_collection(bench: Workbench, finding: Finding) -> Fix | None:
    """Without the flag, a subtype takes both it and the function from its base."""
    everything = "\n".join(code.mask for code in c_sources(bench, "tp_(base|traverse)").values())

    def is_set(name: str, initializer: str, field: str, distance: int) -> bool:
        if re.search(rf"\b{name}\.{field}\s*=", everything) or f".{field}" in initializer:
            return True
        slots = [] if ".tp_flags" in initializer else initializer.partition(_FLAG)[2].split(",")
        slot = slots[distance] if len(slots) > distance else "0"
        return not re.fullmatch(r"\s*(\(\w+\))?\s*(0|NULL|nullptr)?\s*", slot)

    def changes(code: Code) -> Iterator[Change]:
        for found in code.find(_TYPE):
            name, initializer = found[1], found[2]
            if _FLAG not in initializer or is_set(
                name, initializer, "tp_traverse", _SLOTS_TO_TRAVERSE
            ):
                continue
            if is_set(name, initializer, "tp_base", _SLOTS_TO_BASE):
                start = found.start(2) + initializer.index(_FLAG)
                yield start, start + len(_FLAG), "0"

    changed = rewritten(c_sources(bench, _FLAG), lambda code: code.changed(changes(code)))
    return Fix("Let subtypes inherit garbage collection from their base", as_files(changed))


RULES = (RepairRule("gc-flag", ("gc-without-traverse",), _inherit_collection),)
