import pytest

from tests.cuda.machine import write
from tests.repair.bench import fixes
from tests.repair.rules.driver import Case
from tests.repair.rules.nvcc import OF_TORCH, compiled, real_torch, repaired, succeed, with_torch
from tests.repair.rules.samples import CPU_TORCH

SOURCE = "a.cu"
LOG = "a.cu:1:10: fatal error: THC/THC.h: No such file or directory"
OPTIONS = {"torch": CPU_TORCH}
EVERYTHING = """
#include <ATen/ATen.h>
#include <ATen/CUDAGeneratorImpl.h>
#include <ATen/CPUGenerator.h>
#include <ATen/NamedTensorUtils.h>
#include <ATen/SparseTensorUtils.h>
#include <ATen/cuda/CUDAGuard.h>
#include <TH/TH.h>
#include <THC/THC.h>
#include <THC/THCAtomics.cuh>
#include <THC/THCBlas.h>
#include <THC/THCDeviceUtils.cuh>
#include <THC/THCNumerics.cuh>
#include <THC/THCTensorMath.h>
#include <c10/util/variant.h>
extern THCState *shared;
CAFFE2_API void launch(THCState *state);
void g(at::Tensor x, c10::variant<int> choice) {
  launch(CHECK_NOTNULL(shared));
  CHECK_EQ(x.dim(), 2);
  DCHECK_GT(x.dim(), 1);
  switch (x.scalar_type()) {
    AT_PRIVATE_CASE_TYPE("g", at::ScalarType::Float, float, [&] { x.data_ptr<scalar_t>(); })
    AT_PRIVATE_CASE_TYPE(at::kInt, int, [&] { x.data_ptr<scalar_t>(); })
  }
  at::zeros(x.type(), {1, 2}).toType(x.type());
  x.type().tensor({x.type().elementSizeInBytes()});
  THAssertMsg(at::isIntegralType(x.scalar_type()), "integers");
  c10::guts::make_unique<bool>(at::globalContext().deterministic());
  THCusparseCheck(cusparseSetStream(THCState_getCurrentSparseHandle(shared), 0));
  THCudaCheckWarn(cudaGetLastError());
}
template <class T> __global__ void k(T *p, int n) { atomicAdd(p, T(THCCeilDiv(n, 64))); }
void f(at::Tensor x, at::IntList sizes) {
  THCState *state = at::globalContext().lazyInitCUDA();
  AT_CHECK(x.type().is_cuda(), "x");
  AT_WARN(c10::guts::to_string(x.toCFloat() + x.toCLong()));
  THArgCheck(x.size(0) > 0, 1, "empty");
  THAssert(THCState_getCurrentDeviceProperties(state)->major);
  if (!x.dim()) THError("scalar");
  if (!x.dim()) AT_INDEX_ERROR("scalar");
  THCudaFree(state, THCudaMalloc(state, THCRoundUp(3, 4)));
  THCublasCheck(cublasSetStream(THCState_getCurrentBlasHandle(state),
                                THCState_getCurrentStreamOnDevice(state, 0)));
  AT_DISPATCH_ALL_TYPES_AND_HALF(x.type(), "f", [&] {
    k<<<1, 1, 0, THCState_getCurrentStream(state)>>>(x.data<scalar_t>(), 1);
  });
  THCudaCheck(cudaStreamSynchronize(at::globalContext().getCurrentCUDAStream()));
}
"""
UTILITIES_FIRST = "#include <ATen/cuda/CUDAUtils.h>\n#include <torch/extension.h>"
INCOMPLETE = 'CUDAUtils.h(16): error: incomplete type "at::Tensor" is not allowed'

CHANGED = [
    (
        "at::zeros(x.type().toScalarType(at::kByte), {n, 2}); y = p->x.type().tensor(x.sizes());",
        "at::zeros({n, 2}, x.type().toScalarType(at::kByte));"
        " y = at::empty(x.sizes(), p->x.options());",
    ),
    ("at::isIntegralType(f(a, b));", "at::isIntegralType(f(a, b), false);"),
    ("extern THCState *state;", ""),
    *(
        Case(code, INCOMPLETE, after=f"#include <ATen/ATen.h>\n{code}", facts=OF_TORCH)
        for code in (UTILITIES_FIRST, "#include <ATen/cuda/CUDAContext.h>\nat::Tensor x;")
    ),
    ("CHECK_LT(at::f(), 2);", "#include <c10/util/Logging.h>\nTORCH_CHECK_LT(at::f(), 2);"),
    (
        "THCState *state = at::globalContext().lazyInitCUDA();\nlaunch(state);",
        "struct THCState;\nstatic THCState *state = nullptr;\nlaunch(state);",
    ),
    Case(
        "AT_WARN(1);",
        "a.cu(1): error: what no pattern knows",
        after="TORCH_WARN(1);",
        facts=OF_TORCH,
    ),
    Case(
        "n = THCCeilDiv(a, b); s = THCState_getCurrentStreamOnDevice(state, 1);",
        after="#include <ATen/cuda/CUDAContext.h>\n#include <ATen/ceil_div.h>\n"
        "n = at::ceil_div(a, b); s = at::cuda::getCurrentCUDAStream(1);",
    ),
    Case(
        "#include <THC/THC.h>\nAT_CHECK(x);",
        after="#include <THC/THC.h>\nTORCH_CHECK(x);",
        torch=with_torch("1.7.1"),
    ),
    (
        "#define MY_DISPATCH_REAL(t, f) AT_DISPATCH_FLOATING_TYPES(t, f)\n"
        "MY_DISPATCH_REAL(x.type(), f);",
        "#define MY_DISPATCH_REAL(t, f) AT_DISPATCH_FLOATING_TYPES(t, f)\n"
        "MY_DISPATCH_REAL(x.scalar_type(), f);",
    ),
    (
        "#include <THC/THC.h>\nAT_CHECK(x.type().is_cuda());\n"
        'AT_DISPATCH_ALL_TYPES(x.type(), "f", [&] { g(x.data<scalar_t>(), x.type()); });',
        "#include <ATen/cuda/CUDAContext.h>\n#include <ATen/ceil_div.h>\n"
        "#include <c10/cuda/CUDACachingAllocator.h>\nTORCH_CHECK(x.is_cuda());\n"
        'AT_DISPATCH_ALL_TYPES(x.scalar_type(), "f", '
        "[&] { g(x.data_ptr<scalar_t>(), x.type()); });",
    ),
]
LEFT_ALONE = [
    Case(f"#include <torch/types.h>\n{UTILITIES_FIRST}", INCOMPLETE, facts=OF_TORCH),
    Case(
        {"a.cu": f'#include "b.h"\n{UTILITIES_FIRST}', "b.h": "#include <ATen/ATen.h>"},
        INCOMPLETE,
        facts=OF_TORCH,
    ),
    Case("AT_CHECK(x);", "", facts=OF_TORCH, stage="check"),
    Case("AT_CHECK(x);", ""),
    Case("AT_CHECK(x);", "RuntimeError: setup.py gave up", facts=OF_TORCH),
    Case({"a.cu": "CHECK_LT(at::f(), 2);", "b.h": "#include <glog/logging.h>"}),
    "at::zeros({2}, x.type()); at::isIntegralType(t, true);",
    Case("#include <THC/THC.h>\nAT_CHECK(x);", torch=with_torch("1.4.0")),
    "#ifndef TORCH_CHECK\n#define TORCH_CHECK AT_CHECK\n#endif\n#ifdef AT_WARN\n#endif",
    "#define AT_DISPATCH_OWN(t, f) switch (t.scalarType())\nAT_DISPATCH_OWN(x.type(), f);",
    '// AT_CHECK\nauto text = "at::IntList";',
    "#define AT_CHECK TORCH_CHECK\nAT_CHECK(x);",
    "int THCCeilDiv(int a, int b) { return a / b + 1; }",
    "struct Own { template <class T> T *data() { return 0; } };\n"
    "void f(at::Tensor t, Own own) { own.data<int>(); }",
]


@pytest.mark.real
def test_with_nvcc_and_torch(tmp_path):
    torch = real_torch()
    tree = repaired(tmp_path, {"a.cu": EVERYTHING}, "torch-api", "a.cu", torch)
    succeed(compiled(tree, "a.cu", torch=torch))
    # What this torch only deprecates stays.
    assert all(it in (tree / "a.cu").read_text() for it in ("IntList", ".data<", "type().is_cuda"))


@pytest.mark.real
def test_a_cuda_header_that_needs_the_rest_of_aten(tmp_path):
    torch, files = real_torch(), {"a.cu": "#include <ATen/cuda/CUDAUtils.h>\n"}
    succeed(compiled(repaired(tmp_path, files, "torch-api", "a.cu", torch), "a.cu", torch=torch))


def test_a_header_is_included_where_the_compiler_missed_its_name(tmp_path):
    torch = with_torch("2.14", tmp_path / "torch")
    write(torch.folder / "include/c10/cuda/CUDAGuard.h")
    files = dict.fromkeys(("a.cu", "b.cu"), "at::cuda::CUDAGuard guard(0);")
    log = '/build/a.cu(1): error: namespace "at::cuda" has no member "CUDAGuard"'
    fix = fixes(tmp_path, files, log, torch=torch)["torch-api"]
    assert fix.files == {"a.cu": b"#include <c10/cuda/CUDAGuard.h>\nat::cuda::CUDAGuard guard(0);"}
