"""Releases of well known libraries that changed what old code does."""

from __future__ import annotations

import datetime
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.version import Version

KIND = "changed-behaviour"


@dataclass(frozen=True)
class Break:
    """The table's first lines describe the fields."""

    library: str
    version: str
    date: datetime.date
    change: str
    module: str = ""
    sign: str = ""
    error: str = ""
    beside: Sequence[str] = ()
    is_pure: bool = False

    @property
    def bound(self) -> str:
        return f"{self.library}<{self.version}"

    @property
    def cause(self) -> str:
        return f"{self.library} {self.version} changed {self.change}."

    def has_reached(self, have: Version | None) -> bool:
        return have is not None and have.release >= Version(self.version).release


@cache
def breaks() -> dict[str, Break]:
    """By what changed."""
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {row["change"]: Break(**row) for row in table["release"]}
