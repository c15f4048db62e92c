"""Port an extension's C++ to the installed torch."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from packaging.version import Version

from srcpatch.diagnose.logs import plain_text
from srcpatch.model.finding import Finding
from srcpatch.repair.editing.c_moves import Move, Moved, due, ported, with_include
from srcpatch.repair.editing.c_sources import as_files, c_sources, rewritten
from srcpatch.repair.editing.c_text import Code
from srcpatch.repair.editing.c_types import type_of
from srcpatch.repair.editing.cuda_sources import from_torch, knowing, torch_of
from srcpatch.repair.evidence import ANY_FAILURE
from srcpatch.repair.rule import Fix, RepairRule
from srcpatch.repair.rules.torch.api_table import (
    CHECKS,
    FOR_THC,
    HEADER_OF,
    TABLE,
    TYPE_IN_DISPATCH,
    TYPED_DATA,
)
from srcpatch.repair.workbench import Workbench

_HAS_CUDA = "#if __has_include(<c10/cuda/impl/cuda_cmake_macros.h>) && __has_include(<cuda.h>)"
_CUDA_HEADER = re.compile(r"(c10|ATen)/cuda/.*|cuda(_runtime(_api)?)?\.h")
_KIND = "torch-api-removed"
_THC = Moved("1.11", "THC/THCGeneral.h", ())
_HAS_TENSOR = r"ATen/(?:ATen|(?:core/)?Tensor)\.h|torch/(?:extension|torch|script|all|types)\.h"
_LACKS_TENSOR = re.compile(
    r"error: (?=.*incomplete type).*\bat::Tensor|error: .*\bAT_DISPATCH_\w+\W+(?:is undef|was not)"
)
_CLUE = r"\b(at|torch|c10|ATen)(::|/)|\bAT_|\bTH[A-Z]|\bTensor\b"


def _propose(bench: Workbench, finding: Finding) -> Fix | None:
    """All at once: each round of compiling against torch takes a minute."""
    if not (torch := torch_of(bench, finding)):
        return None
    include = torch.folder / "include"
    # A fallback under `#ifndef TORCH_CHECK` is for an older torch.
    sources = {path: knowing(it, TORCH_CHECK=1) for path, it in c_sources(bench, _CLUE).items()}
    table = [*TABLE, *_other_thc_headers(sources.values())]
    if not c_sources(bench, r"glog/|#\s*define\s+D?CHECK_(?:EQ|NE|[LG][ET]|NOTNULL)\b"):
        table += CHECKS
    changed, since = ported(sources, due(table, torch.version, include))
    for move, step in (
        (TYPE_IN_DISPATCH, _dispatch_by_scalar_type),
        (TYPED_DATA, _data_pointers),
        (_THC, _without_thc_state),
    ):
        if due([move], torch.version, include) and (more := rewritten(sources | changed, step)):
            changed, since = changed | more, max(since, Version(move.since))
    if any("PYBIND11_MODULE" in it.line for it in bench.findings if it.kind == _KIND):
        changed |= rewritten(sources | changed, _with_bindings)
    if _LACKS_TENSOR.search(bench.log):
        changed |= rewritten(sources | changed, _with_tensor)
    for name, header in HEADER_OF.items():
        if (include / header).is_file():
            changed |= _including(bench, sources | changed, name, header)
    if torch.cuda is None and not torch.is_rocm:
        host = {p: it for p, it in (sources | changed).items() if not p.endswith((".cu", ".cuh"))}
        changed |= rewritten(host, _guard_cuda_includes)
    return Fix("Port the C++ code to this torch", as_files(changed), when=from_torch(since))


def _other_thc_headers(sources: Iterable[Code]) -> list[Move]:
    """They were often included for nothing. A name that one declared is still reported."""
    names = {name for code in sources for name, _ in code.includes()}
    names -= {move.name for move in TABLE}
    return [
        Moved(_THC.since, name, ("ATen/ATen.h",) if name.startswith("TH/") else FOR_THC)
        for name in sorted(names)
        if name.startswith(("TH/", "THC/"))
    ]


def _without_thc_state(code: Code) -> Code:
    """CUDA starts by itself. A state that the package still hands around is never looked into."""
    declared = r"\b(?:extern\s+|static\s+)?THCState\s*\*\s*(\w+)\s*"
    made = r"at::globalContext\(\)\.(?:lazyInitCUDA|getTHCState)\(\)"
    changes = []
    for found in code.find(rf"{declared}=\s*{made}\s*;|(?=extern){declared};"):
        name = found[1] or found[2]
        is_used = len([*code.find(rf"\b{name}\b")]) > len([*code.find(rf"THCState\W+{name}\b")])
        changes.append((*found.span(), f"static THCState *{name} = nullptr;" * is_used))
    code = code.changed(changes)
    if not code.uses(r"\bTHCState\b") or code.uses(r"\bstruct\s+THCState\b"):
        return code
    first = next(code.includes(), ("", (0, 0)))[1][0]
    return code.changed([(first, first, "struct THCState;\n")])


def _including(
    bench: Workbench, sources: dict[str, Code], name: str, header: str
) -> dict[str, Code]:
    """In the files where the compiler missed the name."""
    missed = rf"(?m)^(\S+?)[(:]\d+[\d:)]* error: .*['\"](?:\w+::)*{name}['\"]"
    lines = plain_text([it for it in bench.log.splitlines() if name in it])
    blamed = {bench.locate(it) for it in re.findall(missed, lines)}
    failed = {path: code for path, code in sources.items() if path in blamed}
    return rewritten(failed, lambda code: with_include(code, header))


def _dispatch_by_scalar_type(code: Code) -> Code:
    def ends() -> Iterator[int]:
        for call in code.calls(r"\w*DISPATCH_\w+"):
            if _dispatches_with_torch(code, call.name):
                yield from (end for _, end in call.arguments[:-1])

    return code.changed(
        (end - len("type()"), end, "scalar_type()")
        for end in ends()
        if code.mask.endswith((".type()", "->type()"), 0, end)
    )


def _dispatches_with_torch(code: Code, macro: str) -> bool:
    """A macro of the package's own may still want the old type."""
    definition = rf"#\s*define\s+{macro}\b((?:\\\r?\n|.)*)"
    bodies = "".join(found[1] for each in code.with_headers for found in each.find(definition))
    if not bodies:
        return macro.startswith("AT_DISPATCH_")
    return "scalarType" not in bodies and bool(re.search(r"AT_DISPATCH_|scalar_type", bodies))


def _data_pointers(code: Code) -> Code:
    return code.changed(
        (*found.span(1), "data_ptr")
        for found in code.find(r"(?:\.|->)(?:template\s+)?(data)<[\w:\s<>]+>\(\)")
        for owner in [type_of(code, (code.operand_start(found.start()), found.start()))]
        if owner in ("Tensor", "Variable") or not code.defines("data")
    )


def _with_bindings(code: Code) -> Code:
    if not code.uses(r"\bPYBIND11_MODULE\b") or "torch/extension.h" in code.text:
        return code
    spans = (span for name, span in code.includes() if name == "torch/torch.h")
    return code.changed((*span, "#include <torch/extension.h>") for span in spans)


def _with_tensor(code: Code) -> Code:
    """ATen's headers for CUDA used to bring the rest of ATen. CUDAUtils.h still counts on it."""
    needs = "ATen/cuda/CUDAUtils.h"
    first = None
    for name, (start, _) in code.includes():
        own = [each for it in code.library(name) for each in it.with_headers]
        names = [name, *(included for it in own for included, _ in it.includes())]
        if any(re.fullmatch(_HAS_TENSOR, it) for it in names):
            return code
        if first is None and name.startswith(("ATen/cuda/", "THC/")):
            first = start
        if name == needs:
            break
    if first is None or not (needs in code.text or code.uses(r"\bTensor\b|\bAT_DISPATCH_")):
        return code
    return code.changed([(first, first, "#include <ATen/ATen.h>\n")])


def _guard_cuda_includes(code: Code) -> Code:
    """Code that does use CUDA still fails to compile without it."""
    if _HAS_CUDA in code.text:
        return code
    return code.changed(
        (*span, f"{_HAS_CUDA}\n{code.at(span)}\n#endif")
        for name, span in code.includes()
        if _CUDA_HEADER.fullmatch(name)
    )


RULE = RepairRule("torch-api", (_KIND, "torch-cuda-header", ANY_FAILURE), _propose)
