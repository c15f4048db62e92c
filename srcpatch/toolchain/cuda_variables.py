"""Make a build use the chosen CUDA, or none."""

from __future__ import annotations

import os
import shutil
from dataclasses import replace
from pathlib import Path

from srcpatch.host.cuda_libraries import find_libraries
from srcpatch.host.toolkits import HOME_VARIABLES
from srcpatch.model.host import Cuda, CudaLibrary, Toolchain, Toolkit
from srcpatch.toolchain.architectures import capability, for_cmake, for_nvcc, is_keyword
from srcpatch.toolchain.cuda import WithCuda
from srcpatch.toolchain.cuda_parts import parts_of
from srcpatch.toolchain.links import folder_of_links
from srcpatch.toolchain.supply import HOST_COMPILER_VARIABLES, Supply

# What torch extensions read, where they would otherwise look for a GPU.
_SWITCHES_ON = ("FORCE_CUDA", "USE_CUDA", "WITH_CUDA")
_SWITCHES_OFF = {
    "FORCE_ONLY_CPU": "1",
    "FORCE_CPU": "1",
    "NO_CUDA": "1",
    "CUDA_VISIBLE_DEVICES": "-1",
}
_ARCHITECTURE_VARIABLES = ("TORCH_CUDA_ARCH_LIST", "CUDAARCHS", "CMAKE_CUDA_ARCHITECTURES")


def with_cuda(toolchain: Toolchain, choice: WithCuda, supply: Supply) -> Toolchain:
    toolkit, host, environ = choice.toolkit, choice.host_compiler, supply.environ
    parts = parts_of(toolkit, supply)
    # torch 0.3's own build splits the list at spaces; extensions split it at semicolons.
    separator = ";" if supply.needs.links_torch else " "
    env = {
        **toolchain.env,
        **dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"), str(toolkit.home)),
        "CUDACXX": str(toolkit.nvcc),
        "TORCH_CUDA_ARCH_LIST": separator.join(choice.architectures),
        "CUDAARCHS": for_cmake(choice.architectures),
        "CMAKE_CUDA_ARCHITECTURES": for_cmake(choice.architectures),
    }
    for name in () if supply.settings.arch else _ARCHITECTURE_VARIABLES:
        if is_keyword(environ.get(name, "")):
            del env[name]
    if host and host.kind != "msvc":
        env |= dict.fromkeys(HOST_COMPILER_VARIABLES, str(host.path))
    if supply.needs.links_torch:
        env |= {name: "1" for name in _SWITCHES_ON if name not in environ}
        if "TORCH_CUDA_ARCH_LIST" in env:
            env["_SRCPATCH_GENCODE"] = for_nvcc(choice.architectures)  # for build_hooks
        if "CC" in env and toolchain.cc:  # torch passes it to nvcc as one word
            env["CC"] = str(toolchain.cc.path)
    if toolkit.includes:
        env["CUDA_INC_PATH"] = str(toolkit.includes[0])
    # Unlike CPATH, these come after every folder that the build names, and so shadow nothing.
    is_windows = supply.target.system == "windows"
    for names, folders in [
        (["INCLUDE"] if is_windows else ["C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"], parts.includes),
        (["LIB"] if is_windows else ["LIBRARY_PATH", "CMAKE_LIBRARY_PATH"], parts.libraries),
    ]:
        # Naming /usr/include again would break libstdc++'s #include_next.
        listed = [str(it) for it in folders if it != Path("/usr/include")]
        for name in names if listed else ():
            env[name] = os.pathsep.join(filter(None, [env.get(name, environ.get(name)), *listed]))
    path = env.get("PATH", environ.get("PATH", os.defpath))
    if toolkit.home.name and shutil.which("nvcc", path=path) != str(toolkit.nvcc):
        first = [choice.compilers.first_on_path, toolkit.nvcc.parent, path]
        env["PATH"] = os.pathsep.join(map(str, filter(None, first)))

    values = {
        "cuda.enabled": "1",
        "cuda.home": str(toolkit.home),
        "cuda.version": str(toolkit.version),
        "cuda.major": str(toolkit.version.major),
        "cuda.nvcc": str(toolkit.nvcc),
        "cuda.archs": ",".join(choice.architectures),
        "cuda.gencode": for_nvcc(choice.architectures),
        "cuda.capabilities": ",".join(dict.fromkeys(map(capability, choice.architectures))),
    }
    if host:
        values["cuda.host_compiler"] = str(host.path)
    cudnn, nccl = (_library(name, toolkit, supply) for name in ("cudnn", "nccl"))
    for library in filter(None, (cudnn, nccl)):
        values[f"{library.name}.home"] = str(library.home)
        values[f"{library.name}.version"] = str(library.version)
        values[f"{library.name}.major"] = str(library.version.major)
        values[f"{library.name}.include"] = str(library.include)
        values[f"{library.name}.lib"] = str(library.lib)
    return replace(
        toolchain,
        cuda=Cuda(
            toolkit.version,
            toolkit.home,
            choice.architectures,
            cudnn.version if cudnn else None,
            choice.is_demanded,
        ),
        env=env,
        placeholders={**toolchain.placeholders, **values},
        provisioned=(*toolchain.provisioned, *parts.prefixes),
        library_folders=(*toolchain.library_folders, *parts.carried),
    )


def hiding_cuda(toolchain: Toolchain, supply: Supply) -> Toolchain:
    """Many packages choose CUDA whenever they find nvcc."""
    folders = os.get_exec_path({**supply.environ, **toolchain.env})
    kept = [shown for folder in folders if (shown := _without_nvcc(folder, supply))]
    env = {
        **toolchain.env,
        **_SWITCHES_OFF,
        "PATH": os.pathsep.join(kept),
        "CUDACXX": "no-nvcc-in-a-cpu-build",  # CMake looks beyond PATH
        "_SRCPATCH_NO_CUDA": "1",
    }
    unset = {*HOME_VARIABLES, *_SWITCHES_ON, *_ARCHITECTURE_VARIABLES, "FORCE_ONLY_CUDA"}
    return replace(toolchain, env=env, unset=frozenset(unset - env.keys()))


def _without_nvcc(folder: str, supply: Supply) -> str | None:
    if not any(os.path.exists(os.path.join(folder, name)) for name in ("nvcc", "nvcc.exe")):
        return folder
    if supply.target.system == "windows":  # links need a privilege there
        return None
    others = {path.name: path for path in Path(folder).absolute().iterdir() if path.name != "nvcc"}
    return str(folder_of_links(others, supply.store))


def _library(name: str, toolkit: Toolkit, supply: Supply) -> CudaLibrary | None:
    ranges = supply.ranges(name)
    if not ranges and name not in supply.needs.mentions:
        return None
    found = find_libraries(name, [toolkit], supply.target, supply.environ)
    found = [it for it in found if it.cuda_major in (None, toolkit.version.major)]
    fitting = [it for it in found if all(it.version in wanted for wanted in ranges)]
    return next(iter(fitting or found), None)
