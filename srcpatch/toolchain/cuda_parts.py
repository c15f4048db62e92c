"""Complete a toolkit: many lack the headers and libraries of cuBLAS and its kin."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from srcpatch.errors import HostError
from srcpatch.host.driver import find_driver
from srcpatch.host.toolkits import pip_folders, toolkit_at
from srcpatch.model.host import Toolkit
from srcpatch.toolchain.conflicts import OLDEST_TO_PROVISION
from srcpatch.toolchain.links import folder_of_links
from srcpatch.toolchain.supply import Supply

_COMPILER = ("cuda-nvcc-impl", "cuda-cudart-dev", "cuda-driver-dev", "cuda-cuobjdump")
# By the start of a header's name.
_PACKAGES = {
    "cublas": "libcublas-dev",
    "cufft": "libcufft-dev",
    "curand": "libcurand-dev",
    "cusolver": "libcusolver-dev",
    "cusparse": "libcusparse-dev",
    "npp": "libnpp-dev",
    "nvjpeg": "libnvjpeg-dev",
    "nvrtc": "cuda-nvrtc-dev",
    "cuda_profiler_api": "cuda-profiler-api",
    "libcuda.so": "cuda-driver-dev",
}
# Not cuDNN or NCCL: a build may have linked the system's, and cuDNN opens its own parts by name.
_OF_A_TOOLKIT = re.compile(r"lib(?:cu(?!dnn)|npp|nvjpeg|nvrtc|nvJitLink)")


@dataclass(frozen=True)
class Parts:
    includes: tuple[Path, ...]
    libraries: tuple[Path, ...]
    prefixes: tuple[Path, ...]  # provisioned
    carried: tuple[Path, ...]  # of libraries that the loader would not find


def fetch_toolkit(supply: Supply, version: Version) -> Toolkit | None:
    prefix = supply.fetch([f"cuda-version={version}", *_COMPILER])
    if prefix is None:
        return None
    if toolkit := toolkit_at(prefix, "--provision", supply.store, supply.environ):
        return toolkit
    raise HostError(f"The nvcc {version} that was fetched into {prefix} does not run here")


def parts_of(toolkit: Toolkit, supply: Supply) -> Parts:
    """The toolkit's own folders, then the target's nvidia packages, then what was fetched."""
    homes = pip_folders(supply.target, toolkit.version.major)
    from_pip = _folders(homes, "lib")
    prefixes = [toolkit.home] if toolkit.kind == "provisioned" and toolkit.home.name else []
    includes = [*toolkit.includes, *_folders(homes, "include")]
    missing = [
        name
        for name in supply.needs.cuda_headers
        if not any((folder / name).exists() for folder in includes)
    ]
    if "cuda.h" in supply.needs.cuda_headers and not _can_link_driver(toolkit, supply):
        missing.append("libcuda.so")
    if packages := _packages_with(missing):
        can_fetch = toolkit.version >= OLDEST_TO_PROVISION
        if can_fetch and (prefix := supply.fetch([f"cuda-version={toolkit.version}", *packages])):
            homes += [*prefix.glob("targets/*"), prefix / "Library"]
            prefixes.append(prefix)
        else:  # no refusal: the source may include them under an #if
            cure = "Pass --provision to fetch them, or install" if can_fetch else "Install"
            supply.warn(
                f"{supply.needs.package} may need {', '.join(missing)}, which CUDA"
                f" {toolkit.version} in {toolkit.home} lacks. {cure} the full toolkit."
            )
    libraries = list(dict.fromkeys([*toolkit.libraries, *_folders(homes, "lib/x64", "lib")]))
    # The stubs let a machine with no driver link against libcuda.
    stubs = _folders(libraries, "stubs")
    # From CUDA 13 Thrust and CUB are in a folder that nvcc knows of, and the host compiler not.
    includes = [*toolkit.includes, *_folders(toolkit.includes, "cccl"), *_folders(homes, "include")]
    fetched = [it for it in libraries if any(map(it.is_relative_to, prefixes))]
    return Parts(
        tuple(dict.fromkeys(includes)),
        (*libraries, *_linker_names(libraries, supply), *stubs),
        tuple(prefixes),
        # torch brings the CUDA libraries that its extensions load.
        () if supply.needs.links_torch else (*fetched, *_only_from_pip(toolkit, from_pip, supply)),
    )


def _only_from_pip(toolkit: Toolkit, folders: Sequence[Path], supply: Supply) -> list[Path]:
    installed = () if toolkit.kind == "pip" else toolkit.libraries
    links = {
        path.name: path
        for folder in folders
        for path in folder.glob("lib*.so.*")
        if _OF_A_TOOLKIT.match(path.name)
        if not any((it / path.name).exists() for it in installed)
    }
    return [folder_of_links(links, supply.store)] if links else []


def _can_link_driver(toolkit: Toolkit, supply: Supply) -> bool:
    if supply.target.system != "linux" or not toolkit.home.name or find_driver(supply.environ):
        return True
    folders = [*toolkit.libraries, *_folders(toolkit.libraries, "stubs")]
    return any((folder / "libcuda.so").exists() for folder in folders)


def _packages_with(headers: Sequence[str]) -> list[str]:
    return sorted(
        {it for start, it in _PACKAGES.items() if any(h.startswith(start) for h in headers)}
    )


def _folders(homes: Sequence[Path], *names: str) -> list[Path]:
    return [home / name for home in homes for name in names if (home / name).is_dir()]


def _linker_names(folders: Sequence[Path], supply: Supply) -> list[Path]:
    """pip's packages have libcudart.so.13 but not libcudart.so, which -lcudart looks for."""
    links: dict[str, Path] = {}
    for path in (path for folder in folders for path in sorted(folder.glob("lib[cn]*.so.*"))):
        name = re.sub(r"(\.\d+)+$", "", path.name)
        is_cuda = name.startswith(("libcu", "libnv", "libnccl", "libnpp"))
        if is_cuda and not any((folder / name).exists() for folder in folders):
            links.setdefault(name, path)
    return [folder_of_links(links, supply.store)] if links else []
