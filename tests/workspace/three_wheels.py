"""Three operators named rms_norm in one process. consumer_test.py installs them."""

import importlib
import sys
import warnings

import acme
import numpy as np

x, weight = np.array([3, -3], np.float32), np.array([1, 4], np.float32)
assert np.allclose(acme.ops.rms_norm(x, weight), [2, -5])
assert "torch" not in sys.modules

# One wheel was imported before torch, and the other is after it.
torch, rival, opwright = map(importlib.import_module, ["torch", "rival", "opwright"])
importlib.reload(acme.ops)


def by_functions(x, weight):
    ours = opwright.ops.rms_norm(x, weight)
    return ours, acme.ops.rms_norm(x, weight), rival.ops.rms_norm(x.detach())


def by_torch_ops(x, weight):
    ours = torch.ops.opwright.rms_norm(x, weight)
    return ours, torch.ops.acme.rms_norm(x, weight), torch.ops.rivals.rms_norm(x.detach())


def by_formulas(x, weight):
    unit = x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6)
    return unit * weight, unit * (1 + weight), 3 * x.detach()


def with_gradients(function):
    torch.manual_seed(0)
    x, weight, grad = torch.randn(3, 20, requires_grad=True), torch.randn(20), torch.randn(3, 20)
    results = function(x, weight)
    return results, torch.autograd.grad(results[:2], x, [grad, grad.flip(0)])


warnings.filterwarnings("error", ".* in eager torch")
compiled = [
    torch.compile(by_functions, fullgraph=True, backend=backend)
    for backend in ("aot_eager", "opwright", "opwright_ref")
]
for function in (by_functions, by_torch_ops, *compiled):
    torch.testing.assert_close(with_gradients(function), with_gradients(by_formulas))

out = torch.zeros(2)
torch.ops.rivals.rms_norm(torch.ones(2), out=out)
assert out.tolist() == [3, 3]
assert not hasattr(torch.ops.acme, "softmax")
assert not hasattr(rival.ops, "rms_norm_backward")

folder = opwright.export_c(by_functions, (torch.randn(3, 20), torch.randn(20)), "exported")
assert {path.name for path in folder.glob("operators/*")} == {"acme__rms_norm", "rms_norm"}
assert "ow_fused_rivals__rms_norm" in (folder / "src/kernels.c").read_text()
