"""Names that torch's Python side has lost, by release, for `library-names`."""

from __future__ import annotations

from srcpatch.repair.editing.renaming import moved_from

_COMPLEX_TRANSFORM = """
def BACKPORT(input, signal_ndim, normalized=False):
    import torch
    axes, norm = tuple(range(-signal_ndim, 0)), "ortho" if normalized else "backward"
    signal = torch.complex(input[..., 0], input[..., 1])
    return torch.view_as_real(torch.fft.{}(signal, dim=axes, norm=norm))
"""
_AS_IT_IS = """
def BACKPORT(decorated, *options):
    return decorated
"""
LOST: dict[str, dict[str, str]] = {
    "1.2": {
        **moved_from("torch", "torch", "btrifact=lu btrisolve=lu_solve trtrs=triangular_solve"),
        **{
            f"torch._jit_internal.weak_{name}": _AS_IT_IS
            for name in ("module", "script", "script_method")
        },
    },
    "1.8": {
        "torch.fft()": _COMPLEX_TRANSFORM.format("fftn"),
        "torch.ifft": _COMPLEX_TRANSFORM.format("ifftn"),
        "torch.irfft": """
def BACKPORT(input, signal_ndim, normalized=False, onesided=True, signal_sizes=()):
    import torch
    axes, norm = tuple(range(-signal_ndim, 0)), "ortho" if normalized else "backward"
    signal = torch.complex(input[..., 0], input[..., 1])
    sizes = list(signal_sizes or signal.shape[-signal_ndim:])
    if onesided and not signal_sizes:
        sizes[-1] = 2 * sizes[-1] - 1
    return torch.fft.irfftn(signal, s=sizes, dim=axes, norm=norm)
""",
        "torch.rfft": """
def BACKPORT(input, signal_ndim, normalized=False, onesided=True):
    import torch
    transform = torch.fft.rfftn if onesided else torch.fft.fftn
    axes, norm = tuple(range(-signal_ndim, 0)), "ortho" if normalized else "backward"
    return torch.view_as_real(transform(input, dim=axes, norm=norm))
""",
    },
    "1.9": {
        "torch.nn.modules.linear._LinearWithBias": (
            "torch.nn.modules.linear:NonDynamicallyQuantizableLinear"
        ),
        "torch._six.container_abcs": "import collections.abc as BACKPORT",
        "torch.nn.modules.utils.container_abcs": "import collections.abc as BACKPORT",
        "torch._six.int_classes": "builtins:int",
        "torch._six.FileNotFoundError": "builtins:FileNotFoundError",
        "torch._six.PY2": "BACKPORT = False",
        "torch._six.PY3": "BACKPORT = True",
        "torch._six.PY37": 'BACKPORT = __import__("sys").version_info >= (3, 7)',
        "torch._six.istuple": """
def BACKPORT(obj):
    return isinstance(obj, tuple)
""",
        "torch._six.imap": "builtins:map",
        "torch._six.StringIO": "io:StringIO",
        "torch._six.builtins": "import builtins as BACKPORT",
        "torch._six.queue": "import queue as BACKPORT",
        "torch.autograd.gradcheck.zero_gradients": """
def BACKPORT(tensors):
    if not hasattr(tensors, "grad"):
        for each in tensors:
            BACKPORT(each)
    elif tensors.grad is not None:
        tensors.grad.detach_().zero_()
""",
    },
    "1.10": {"torch.set_deterministic": "torch:use_deterministic_algorithms"},
    "1.11": {"torch.hub._download_url_to_file": "torch.hub:download_url_to_file"},
    "1.13": {
        "torch.eig": """
def BACKPORT(input, eigenvectors=False):
    import collections, torch
    result = collections.namedtuple("eig", "eigenvalues eigenvectors")
    values, vectors = torch.linalg.eig(input)
    # Of a conjugate pair, the first column had the real part and the second the imaginary one.
    vectors = torch.where(values.imag < 0, -vectors.imag, vectors.real)
    return result(torch.view_as_real(values), vectors if eigenvectors else vectors.new_empty(0))
""",
        "torch.matrix_rank": """
def BACKPORT(input, tol=None, symmetric=False):
    import torch
    return torch.linalg.matrix_rank(input, atol=tol, hermitian=symmetric)
""",
        "torch.onnx.symbolic_registry.register_op": """
def BACKPORT(opname, op, domain, version):
    import torch.onnx
    torch.onnx.register_custom_op_symbolic("%s::%s" % (domain or "aten", opname), op, version)
""",
        "torch.solve": """
def BACKPORT(input, A):
    import collections, torch
    result = collections.namedtuple("solve", "solution LU")
    factors, pivots = torch.linalg.lu_factor(A)
    return result(torch.linalg.lu_solve(factors, pivots, input), factors)
""",
    },
    "2.0": {
        **moved_from("torch._six", "math", "inf nan"),
        "torch._six.string_classes": "BACKPORT = (str, bytes)",
        "torch.symeig": """
def BACKPORT(input, eigenvectors=False, upper=True):
    import collections, torch
    result = collections.namedtuple("symeig", "eigenvalues eigenvectors")
    values, vectors = torch.linalg.eigh(input, UPLO="U" if upper else "L")
    return result(values, vectors if eigenvectors else vectors.new_empty(0))
""",
    },
    "2.3": {"torch._utils._accumulate": "itertools:accumulate"},
    "2.14": {
        "torch.cholesky": """
def BACKPORT(input, upper=False):
    import torch
    return torch.linalg.cholesky(input, upper=upper)
""",
        "torch.qr": """
def BACKPORT(input, some=True):
    import torch
    return torch.linalg.qr(input, "reduced" if some else "complete")
""",
    },
}
