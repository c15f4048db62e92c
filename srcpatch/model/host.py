"""The machine's tools, and those chosen for one build."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from pathlib import Path
from typing import Literal

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from srcpatch.frozen import frozen
from srcpatch.model.sets import Condition


@frozen
class Tool:
    kind: str  # gcc, clang, apple-clang, msvc, cmake, bazel
    path: Path
    version: Version | None
    found_by: str = ""  # "$CC", "PATH"


@frozen
class CompilerLimit:
    versions: SpecifierSet
    told_by: str  # a header's path, or "srcpatch's table"
    is_certain: bool = True


@frozen
class Toolkit:
    version: Version  # major.minor
    home: Path
    nvcc: Path
    kind: Literal["system", "conda", "pip", "provisioned"]
    found_by: str
    release: str = ""  # 13.0.88
    includes: tuple[Path, ...] = ()
    libraries: tuple[Path, ...] = ()
    # What the toolkit says of itself. Where it is silent, the compatibility table speaks.
    architectures: tuple[str, ...] = ()
    compilers: Mapping[str, CompilerLimit] = field(default_factory=dict)  # by Tool.kind


@frozen
class Gpu:
    name: str
    capability: str | None  # 8.6


@frozen
class Driver:
    version: Version | None
    gpus: tuple[Gpu, ...]  # those that CUDA_VISIBLE_DEVICES leaves
    found_by: str


@frozen
class CudaLibrary:
    name: str  # cudnn, nccl
    version: Version
    home: Path
    include: Path
    lib: Path
    found_by: str
    cuda_major: int | None = None  # where its package says which CUDA it is for


@frozen
class Conflict:
    message: str
    cures: tuple[str, ...] = ()
    is_fatal: bool = True


@frozen
class Cuda:
    """The toolkit that a build uses, and the GPUs that it builds for."""

    version: Version  # major.minor
    home: Path
    architectures: tuple[str, ...]  # 8.0, 9.0a, 8.6+PTX
    cudnn: Version | None = None
    is_demanded: bool = True  # False: chosen only because this machine has a GPU


@frozen
class Needs:
    """What a package and its patch sets ask of the toolchain."""

    package: str
    requires: tuple[Condition, ...] = ()
    mentions: frozenset[str] = frozenset()  # tools that a condition or a placeholder names
    native: tuple[str, ...] = ()
    links_torch: bool = False
    has_cuda_code: bool = False
    always_cuda: bool = False  # its build files have no way to leave the CUDA code out
    cuda_is_optional: bool = False  # the sets that require CUDA apply only where it is chosen
    cuda_headers: tuple[str, ...] = ()  # of CUDA's libraries, such as cublas_v2.h
    strict: bool = True  # False for a first look: refuse nothing, fetch nothing, warn of nothing


@frozen
class Toolchain:
    cc: Tool | None = None
    cxx: Tool | None = None
    cmake: Tool | None = None
    bazel: Tool | None = None
    cuda: Cuda | None = None
    env: Mapping[str, str] = field(default_factory=dict)  # makes a build use these tools
    unset: frozenset[str] = frozenset()  # exported variables that the build must not see
    ambient_cuda: Version | None = None  # none was chosen, but the package may find this one
    provisioned: tuple[Path, ...] = ()  # prefixes in the cache that the tools come from
    placeholders: Mapping[str, str] = field(default_factory=dict)  # cuda.home and the like
    libc: str | None = None  # of a sysroot that stands in for the target's
    library_folders: tuple[Path, ...] = ()  # the wheel must carry what it uses of these
    jobs: int = 1
