"""The backend "opwright" as a user meets it: options, shapes, threads and explanations."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import opwright
from opwright import ops
from opwright.compiler import toolchain
from tests.compile.against_eager import check, compiled_once

r = torch.randn


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch._dynamo.reset()
    torch.manual_seed(0)


def compiled(function, dynamic=False, **options):
    options = {"fallback": False, **options}
    return torch.compile(
        function, backend="opwright", fullgraph=True, dynamic=dynamic, options=options
    )


def perceptron():
    return nn.Sequential(nn.Linear(24, 40), nn.GELU(), nn.Linear(40, 7))


def test_an_unknown_option_is_named():
    with pytest.raises(Exception, match="no option 'fallbacks'; supported: fallback, pack_weights"):
        compiled(lambda x: x + 1, fallbacks=True)(r(3))


def test_one_compilation_serves_every_batch_and_length():
    layer = nn.TransformerEncoderLayer(32, 4, 48, dropout=0.0, batch_first=True)
    with torch.no_grad():
        fast = compiled_once(layer, [r(3, 9, 32)])
        for batch, length in [(3, 9), (2, 40), (17, 2), (5, 133)]:
            x = r(batch, length, 32)
            assert_close(fast(x), layer(x))


def test_torch_computes_nothing_but_the_draws():
    model = nn.Sequential(nn.Linear(8, 8), nn.Dropout(0.5), nn.LayerNorm(8), nn.Softmax(-1))
    fast, x = compiled(model), r(5, 8)
    fast(x).backward(x)
    model.zero_grad()
    with torch.profiler.profile() as profile:
        fast(x).backward(x)
    ran = {
        event.name.removeprefix("aten::") for event in profile.events() if "aten::" in event.name
    }
    harmless = ("empty", "t", "permute", "as_strided", "view", "detach", "bernoulli", "resize_")
    assert "bernoulli" in ran
    # The draw converts its own integers to bool.
    assert {name for name in ran if not name.startswith(harmless)} <= {"copy_"}
    assert not ran & {"tanh", "threshold", "to"}


def test_a_checkpoint_draws_the_same_again():
    def block(x):
        return F.dropout(F.scaled_dot_product_attention(x, x, x).tanh(), 0.5).sin()

    def function(x):
        return checkpoint(block, x, use_reentrant=False)

    x, results = r(1, 2, 5, 8, requires_grad=True), []
    for version in (compiled(function), function):
        torch.manual_seed(1)
        results.append((y := version(x), torch.autograd.grad(y.sum(), x)))
    assert_close(*results)


def test_threads_share_one_compiled_function():
    model = perceptron().requires_grad_(False)
    fast, inputs = compiled(model), [r(200, 24) for _ in range(32)]
    fast(inputs[0])
    with ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(fast, inputs)), [model(x) for x in inputs])


def test_the_catalogue_is_called_from_generated_code_forward_and_backward():
    def function(x, weight):
        return ops.softmax(ops.rms_norm(x * 2, weight)).square().sum()

    x, weight = r(5, 33, requires_grad=True), r(33, requires_grad=True)
    found = opwright.explain(function, x, weight, backward=True)
    assert {"rms_norm", "softmax", "rms_norm_backward"} <= {fusion.name for fusion in found.fusions}
    assert len(found.sources) == 2
    assert x.grad is None
    ours, eager = (
        torch.autograd.grad(f(x, weight), [x, weight]) for f in (compiled(function), function)
    )
    assert_close(ours, eager)


def test_an_image_operator_gets_its_keywords():
    """The shape fits HWC too, so a layout that is lost would go unnoticed."""

    def function(x):
        more = {"alpha": True, "layout": "CHW"}
        batch = ops.preprocess(x, 3, 2, 0, 1, max_value=100, **more)
        return ops.flip(x, "vertical", layout="CHW"), ops.resize(x, (2, 3), **more), batch

    x = torch.randint(256, (4, 5, 4), dtype=torch.uint8)
    assert all(map(torch.equal, compiled(function)(x), function(x)))


def test_an_image_operator_joins_a_dynamic_graph():
    def function(x):
        return (
            ops.normalize(ops.resize(x, (8, x.shape[1] // 2), "bicubic"), (1.0, 2.0, 3.0), 2.0) + 1
        )

    fast = compiled(function, dynamic=True)
    for size in [(20, 30, 3), (31, 17, 3)]:
        x = torch.randint(256, size, dtype=torch.uint8)
        assert torch.equal(fast(x), function(x))


def test_an_error_of_the_catalogue_reaches_the_caller():
    with pytest.raises(ValueError, match="cross_entropy"):
        compiled(lambda x, y: ops.cross_entropy(x + 1, y))(r(2, 3), torch.tensor([0, 3]))


def test_autocast():
    model, x = perceptron(), r(6, 24)
    with torch.autocast("cpu", torch.bfloat16):
        assert_close(compiled(model)(x), model(x), atol=1e-2, rtol=2e-2)


def test_explain_shows_fusions_fallbacks_and_times():
    def function(x):
        return torch.linalg.eig(F.layer_norm(x + 1, [64]).relu())

    found = opwright.explain(function, r(64, 64), profile=True)
    assert [fusion.operators for fusion in found.fusions] == [("add", "native_layer_norm", "relu")]
    assert [fallback.operator for fallback in found.fallbacks] == ["aten.linalg_eig.default"]
    assert [(timing.name, timing.calls) for timing in found.profile] == [("graph_kernel0", 1)]
    assert "ow_parallel_for" in found.source
    assert "aten.linalg_eig.default" in str(found)


def test_explain_names_modules_and_sums_their_times():
    class Stack(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList(nn.Sequential(nn.Linear(8, 8), nn.Tanh()) for _ in range(2))
            self.heads = nn.ModuleDict({"last": nn.LayerNorm(8)})

        def forward(self, x):
            for layer in self.layers:
                x = layer(x)
            return self.heads["last"](x)

    model = Stack()
    found = opwright.explain(model, r(4, 8), profile=True, backward=True)
    products = [step.modules for step in found.fusions if step.name == "gemm"]
    assert products[:2] == [("layers.0.0",), ("layers.1.0",)]
    assert sorted(products[2:]) == [("layers.0.0",), ("layers.1.0",), ("layers.1.0",)]
    seconds = found.module_profile
    assert seconds.keys() == dict(model.named_modules()).keys()
    assert seconds[""] == pytest.approx(sum(timing.seconds for timing in found.profile))
    assert seconds["layers"] == pytest.approx(seconds["layers.0"] + seconds["layers.1"])
    assert "2 x layers.*\n" in f"{found}\n"


@torch.no_grad()
def test_equal_layers_share_their_kernels_and_workspace():
    def of(layers):
        blocks = [
            m for _ in range(layers) for m in (nn.LayerNorm(32), nn.Linear(32, 32), nn.SiLU())
        ]
        return opwright.explain(nn.Sequential(*blocks), r(20, 32), options={"pack_weights": True})

    few, many = of(2), of(12)
    assert len(many.fusions) == 24
    assert many.source.count("_loops(\n") == few.source.count("_loops(\n") == 2
    assert many.workspace_bytes == few.workspace_bytes


@torch.no_grad()
def test_temporaries_lie_in_a_large_output_until_it_is_written():
    def of(width):
        sizes = [(32, 256), (256, 256), (256, 8), (8, width)]
        return nn.Sequential(*(m for n in sizes for m in (nn.Linear(*n), nn.Tanh())))

    x = r(64, 32)
    assert opwright.explain(of(8), x).workspace_bytes >= 2 * 64 * 256 * 4
    assert opwright.explain(of(4096)[:-1], x).workspace_bytes <= 2 * 64 * 8 * 4
    check(of(4096), x)


@torch.no_grad()
def test_live_filters_are_packed_in_each_call():
    layers = [nn.Conv2d(3, 16, 3, padding=1), nn.Conv2d(16, 16, 3, groups=16), nn.Conv2d(16, 8, 1)]
    model, x = nn.Sequential(*(m for layer in layers for m in (layer, nn.ReLU()))), r(2, 3, 20, 21)
    found = opwright.explain(model, x)
    assert [step.name for step in found.fusions].count("pack_conv") == 3
    assert not found.prepared_bytes
    fast = compiled(model)
    for layer in layers:
        assert_close(fast(x), model(x))
        layer.weight.data.numpy()[:] *= -2  # no version counts this


def test_a_warm_cache_runs_no_compiler(monkeypatch):
    def function(x):
        return (x * 1.25).softmax(0).cumsum(1)

    x = r(9, 21)
    compiled(function)(x)
    torch._dynamo.reset()
    monkeypatch.setattr(toolchain.subprocess, "Popen", None)
    assert_close(compiled(function)(x), function(x))


@pytest.mark.parametrize("norm_first", [False, True])
def test_the_fused_encoder_layer_has_eagers_dtype_under_autocast(norm_first):
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, norm_first=norm_first)
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        (got,), _ = check(layer.eval(), torch.randn(2, 5, 16), atol=0.04, rtol=0.02)
    assert got.dtype == torch.bfloat16


@pytest.mark.filterwarnings("ignore:opwright_ref")
@pytest.mark.parametrize("backend", ["opwright", "opwright_ref"])
@pytest.mark.parametrize("trains", [False, True])
def test_an_unused_draw_advances_the_generator(backend, trains):
    def function(x):
        torch.rand(3)
        torch.nn.functional.dropout(x * 2, 0.5)
        torch.empty(5).exponential_()
        y = x + torch.randn(4)
        torch.randperm(7), torch.multinomial(x, 2), torch.randint(9, (2,)), torch.rand_like(x)
        return y

    def outcome(call):
        torch.manual_seed(0)
        x = torch.ones(4, requires_grad=trains)
        y = call(x)
        return y, torch.autograd.grad(y.sum(), x) if trains else (), torch.rand(2)

    torch.testing.assert_close(
        outcome(torch.compile(function, backend=backend, fullgraph=True)), outcome(function)
    )
