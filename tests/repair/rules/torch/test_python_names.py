import json
import os
import subprocess

import pytest

from srcpatch.repair.candidates import sweep
from srcpatch.repair.rules.python import library_names
from tests.repair.bench import make_bench
from tests.repair.rules.nvcc import succeed, torch_python

OLD = """\
import torch
from torch._six import PY2, string_classes
from torch._utils import _accumulate
from torch.onnx.symbolic_registry import register_op

register_op("topk", lambda g, *_: None, "", 11)
assert not PY2 and isinstance("", string_classes) and list(_accumulate([1, 2])) == [1, 3]
matrix = torch.tensor([[2.0, 0.0], [9.0, 4.0]])
assert torch.symeig(matrix).eigenvalues.tolist() == [2, 4]  # of the upper triangle
solution, _ = torch.solve(torch.tensor([[2.0], [17.0]]), matrix)
torch.testing.assert_close(solution, torch.tensor([[1.0], [2.0]]))
assert torch.cholesky(torch.tensor([[4.0, 2], [2, 10]]), True).tolist() == [[2, 1], [0, 3]]
assert torch.qr(torch.ones(3, 2), some=False).Q.shape == (3, 3)
assert torch.rfft(torch.tensor([0.0, 1, 0, 0]), 1).tolist() == [[1, 0], [0, -1], [-1, 0]]
"""
RESULTS = """\
import json, torch
from torch.nn.modules.linear import _LinearWithBias

x = torch.arange(48, dtype=torch.double).sin().view(2, 3, 4, 2)
turn = torch.tensor([[0.0, -2, 0], [1, 0, 0], [0, 1, 3]], dtype=torch.double)
half = torch.rfft(x, 2)
results = [
    torch.fft(x, 2), torch.ifft(x, 1, True), torch.rfft(x, 3, True, False),
    torch.irfft(half, 2, signal_sizes=x.shape[2:]), torch.irfft(x, 1),
    torch.irfft(torch.rfft(x.transpose(1, 3), 2, True), 2, True),
    torch.irfft(torch.rfft(x, 2, onesided=False), 2, onesided=False),
    *torch.eig(turn, True), *torch.symeig(turn), *torch.solve(turn.t(), turn),
    torch.matrix_rank(turn), torch.matrix_rank(turn, 1.5), torch.matrix_rank(turn, symmetric=True),
    *torch.qr(turn), _LinearWithBias(2, 3).bias * 0,
]
print(json.dumps([[list(it.shape), it.flatten().tolist()] for it in results]))
"""


def ported(folder, code):
    bench = make_bench(folder, {"demo/module.py": code}, "", installed={"torch": "2.14.1"})
    return sweep(library_names.RULE, bench).fix.files["demo/module.py"].decode()


def output(python, code):
    return succeed(subprocess.run([python, "-"], input=code, capture_output=True, text=True))


def test_the_module_that_took_a_functions_name_is_left(tmp_path):
    code = ported(tmp_path, "import torch\ntorch.fft(x, 1), torch.fft.fft(x), f(torch.fft)\n")
    assert code.endswith("\n_torch_fft(x, 1), torch.fft.fft(x), f(torch.fft)\n")


@pytest.mark.real
def test_with_torch(tmp_path):
    output(torch_python(), ported(tmp_path, OLD))


@pytest.mark.real
def test_the_backports_give_what_torch_1_7_gave(tmp_path):
    if not (old := os.environ.get("SRCPATCH_TEST_OLD_TORCH")):
        pytest.skip("SRCPATCH_TEST_OLD_TORCH must name a Python with torch 1.7")
    before = json.loads(output(old, RESULTS))
    after = json.loads(output(torch_python(), ported(tmp_path, RESULTS)))
    assert after == [[shape, pytest.approx(values, abs=1e-9)] for shape, values in before]
