"""The opwright_ref backend, against eager torch. The profiler says which kernels ran."""

import copy
import math
import warnings
from contextlib import nullcontext

import pytest
import torch
import torch.nn.functional as F
from torch._dynamo.exc import BackendCompilerFailed
from torch._dynamo.testing import CompileCounterWithBackend
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils import _pytree as pytree

from opwright import ops, registry
from opwright.backends.reference import backend
from opwright.contract import ContractError
from opwright.contract.aten import parse_rule
from opwright.frontend.fallback import FallbackWarning
from opwright.frontend.substitution import rules as reference_rules

STRICT = {"fallback": False}
sdpa = F.scaled_dot_product_attention


@pytest.fixture(autouse=True)
def _fresh():
    torch._dynamo.reset()
    torch.manual_seed(0)


def r(*shape, dtype=torch.float32):
    return torch.randn(shape).to(dtype)


def channels_last(x):
    return x.contiguous(memory_format=torch.channels_last)


def step(function, inputs, train):
    """The results, the inputs afterwards, and any gradients."""
    inputs = [x.clone().requires_grad_(train and x.is_floating_point()) for x in inputs]
    torch.manual_seed(1)
    results = pytree.tree_leaves(function(*inputs))
    if train:
        torch.autograd.backward(results, [r(*y.shape, dtype=y.dtype) for y in results])
    return results, inputs, [x.grad for x in inputs]


def observe(action):
    """What `action` gives once compiled, our kernels that it runs, and the fallbacks announced."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        action()
    with torch.autograd.profiler.profile() as profile:
        result = action()
    names = [event.name.partition("::") for event in profile.function_events]
    kernels = {name for namespace, _, name in names if namespace == "opwright"}
    return result, kernels, [str(w.message) for w in caught if w.category is FallbackWarning]


def check(function, *inputs, train=False, **settings):
    """Holds the compiled function to eager. Returns the kernels and the fallbacks."""
    compiled = torch.compile(function, backend=backend, fullgraph=True, **settings)
    got, kernels, fallbacks = observe(lambda: step(compiled, inputs, train))
    expected = step(function, inputs, train)
    torch.testing.assert_close(got, expected, equal_nan=True)
    assert [(y.stride(), y.requires_grad) for y in got[0]] == [
        (y.stride(), y.requires_grad) for y in expected[0]
    ]
    return kernels, fallbacks


def test_every_rule_that_is_spelled_out_fits_this_torch():
    for entry in registry.entries().values():
        for rule in entry.contract.aten:
            assert reference_rules.fit(entry.contract, rule) or rule.implied


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("addd", "name an operator that"),
        ("add_.Tensor", "writes to no argument"),
        ("add.Tensor(a, b, beta=1)", "follow aten::add.Tensor(Tensor self"),
        ("add.Scalar", "follow aten::add.Scalar("),
        ("lerp.Tensor", "Tensor weight"),
    ],
)
def test_a_rule_that_fits_nothing_is_explained(text, words):
    add = registry.entries()["add"].contract
    with pytest.raises(ContractError, match=r"ops/add/BUILD\.bazel.*`aten`") as caught:
        reference_rules.fit(add, parse_rule(text, "add", add.params, 1, add.dtypes))
    assert words in str(caught.value)


torch.manual_seed(0)
CLASSES = torch.tensor([1, -100, 4, 0])
QKV = r(2, 4, 5, 8), r(2, 4, 6, 8), r(2, 4, 6, 8)
TAKEN = {
    "add": (lambda a, b: a + b, r(3, 1, 4), r(5, 4)),
    "matmul": (
        lambda a, b, v: (a @ b, torch.bmm(a, a.mT), b.T.mm(b), b.T.mv(v), v.dot(v)),
        *(r(2, 3, 4), r(4, 5), r(4)),
    ),
    "softmax": (lambda x: (x.softmax(-1), F.softmax(x.mT, 0)), r(3, 4, 5)),
    "log_softmax": (lambda x: F.log_softmax(x, 1), channels_last(r(2, 3, 4, 5))),
    "gelu": (lambda x: (F.gelu(x), F.gelu(x.T, approximate="tanh")), r(3, 4)),
    "layer_norm": (
        lambda x, w, b: (F.layer_norm(x, [4], w, b, 0.1), F.layer_norm(x.mT, [3])),
        *(r(2, 3, 4), r(4), r(4)),
    ),
    "rms_norm": (lambda x, w: F.rms_norm(x.T, [3], w, 0.1), r(3, 4), r(3)),
    "attention": (
        lambda q, k, v, mask: (
            sdpa(q, k, v, is_causal=True),
            sdpa(q.transpose(1, 2).contiguous().transpose(1, 2), k, v, scale=0.3),
            sdpa(q, k, v, mask),
        ),
        *(*QKV, r(2, 1, 5, 6) > -1),
    ),
    "conv2d": (
        lambda x, w, b: (
            F.conv2d(x, w, b, [2], (1, 0), groups=2),
            F.conv2d(x, channels_last(w), padding="same", dilation=2, groups=2),
        ),
        *(r(2, 4, 7, 6), r(6, 2, 3, 3), r(6)),
    ),
    "cross_entropy": (
        lambda x, t: [F.cross_entropy(x, t, reduction=how) for how in ("none", "mean", "sum")],
        *(r(4, 5), CLASSES),
    ),
    "swiglu": (lambda a, b: ops.swiglu(a, torch.ops.opwright.swiglu(b, a)), r(3, 4), r(3, 4)),
}


@pytest.mark.parametrize("name", TAKEN)
def test_an_operator_and_its_backward_take_the_calls(name):
    kernels, _ = check(*TAKEN[name], train=True, options=STRICT)
    assert {name, f"{name}_backward"} <= kernels


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_inference_takes_composites_and_plain_operators(mode):
    def block(x, w, b):
        return F.gelu(F.linear(F.layer_norm(x, [4]), w, b))

    with mode():
        kernels, _ = check(block, r(2, 3, 4), r(5, 4), r(5), options=STRICT)
    assert kernels == {"layer_norm", "matmul", "add", "gelu"}


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_rms_norm_has_torchs_default_eps(dtype):
    x = r(3, 8) * (1e-8 if dtype is torch.float64 else 3e-4)
    kernels, _ = check(lambda x, w: F.rms_norm(x, [8], w), x.to(dtype), r(8, dtype=dtype))
    assert kernels == {"rms_norm"}


def test_a_half_product_and_its_bias_are_rounded_once():
    x, bias = torch.full((2, 2), 200.0).half(), torch.full((2,), -60000.0).half()
    assert (x @ x).isinf().all()
    assert check(torch.addmm, bias, x, x, options=STRICT)[0] == {"matmul", "add"}


REFUSED = {
    "alpha is 2": (lambda a: torch.add(a, a, alpha=2), r(3)),
    "b is 1": (lambda a: a + 1, r(3)),
    "float64": (torch.add, r(3), r(3, dtype=torch.float64)),
    "int64": (torch.add, r(3), torch.tensor(2)),
    "complex": (torch.add, *[r(3, dtype=torch.complex64)] * 2),
    "beta is 0": (lambda c, a: torch.addmm(c, a, a, beta=0), r(3) * math.nan, r(3, 3)),
    "int32": (torch.mm, *[r(3, 3, dtype=torch.int32)] * 2),
    "transposed is True": (F.conv_transpose2d, r(1, 2, 4, 4), r(2, 2, 3, 3)),
    "aten.convolution": (F.conv1d, r(2, 2, 5), r(2, 2, 3)),
    "aten.native_layer_norm": (lambda x: F.layer_norm(x, [3, 4]), r(2, 3, 4)),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_call_that_the_contract_does_not_take_falls_back_and_says_why(words):
    kernels, (warning,) = check(*REFUSED[words])
    assert not kernels
    assert words in warning


@pytest.mark.parametrize(
    "case",
    [
        (lambda q, k, v: sdpa(q, k, v, dropout_p=0.5), *QKV),
        (sdpa, *QKV, r(5, 6)),  # the mask needs a gradient
        (lambda x, t: F.cross_entropy(x, t, label_smoothing=0.2), r(4, 5), CLASSES),
        (lambda x, p: F.cross_entropy(x, p), r(4, 5), r(4, 5).softmax(1)),
    ],
)
def test_the_parts_of_a_refused_composite_are_offered(case):
    kernels, _ = check(*case, train=True)
    assert kernels & {"matmul", "log_softmax"}
    assert not kernels & {"attention", "cross_entropy"}


def unsupported(x):
    return torch.fft.rfft(x.sin().sin() + x).abs()


def test_each_fallback_is_named_once():
    kernels, fallbacks = check(unsupported, r(8))
    assert kernels == {"add"}
    assert [text.split()[1] for text in fallbacks] == [
        "aten.sin.default",
        "aten._fft_r2c.default",
        "aten.abs.default",
    ]


def test_without_fallback_the_error_lists_them_all():
    with pytest.raises(BackendCompilerFailed, match=r"(?s)aten\.sin.*aten\._fft_r2c.*aten\.abs"):
        torch.compile(unsupported, backend=backend, options=STRICT)(r(8))


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"options": {"fall": False}}, "no option 'fall'"), ({"mode": "fast"}, "no mode 'fast'")],
)
def test_a_wrong_setting_is_refused(settings, words):
    with pytest.raises(BackendCompilerFailed, match=words):
        torch.compile(unsupported, backend=backend, **settings)(r(8))


def test_views_sizes_and_draws_are_no_fallbacks():
    def function(x):
        rows = x.mT.reshape(x.shape[0] * x.shape[2], -1)[1:]
        return rows + torch.rand_like(rows) + torch.randn(3)

    assert check(function, r(2, 3, 4), options=STRICT, dynamic=True)[0] == {"add"}


def test_heads_may_be_grouped():
    inputs = r(2, 4, 5, 8), r(2, 2, 6, 8), r(2, 2, 6, 8)
    kernels, _ = check(
        lambda *qkv: sdpa(*qkv, enable_gqa=True), *inputs, train=True, options=STRICT
    )
    assert kernels == {"attention", "attention_backward"}


@pytest.mark.parametrize("dynamic", [False, True])
def test_results_have_torchs_strides(dynamic):
    def function(x, w, a, b):
        # Each view is valid only with the strides that torch gives.
        return F.conv2d(x, w).permute(0, 2, 3, 1).view(-1), (a + b).T.view(-1), x + x[:, :1]

    inputs = r(1, 4, 5, 5), channels_last(r(3, 4, 2, 2)), r(4, 3).T, r(3, 4)
    assert check(function, *inputs, train=True, dynamic=dynamic)[0] >= {"conv2d", "add"}


def test_writes_to_inputs_and_their_views_arrive():
    def function(x, y):
        x += y
        x[1].add_(y[0])
        ops.gelu_(y)
        return torch.add(x, y, out=torch.empty_like(x)), x.T

    assert check(function, r(3, 4), r(3, 4), options=STRICT)[0] == {"add", "gelu"}


def test_a_tensor_that_only_our_backward_saves_may_be_overwritten():
    def function(x, target):
        logits = x * 2
        loss = F.cross_entropy(logits, target)
        return loss, logits.mul_(3)

    assert "cross_entropy_backward" in check(function, r(4, 5), CLASSES, train=True)[0]


@pytest.mark.parametrize(
    "case",
    [
        (F.cross_entropy, r(2, 3), torch.tensor([0, 3])),
        (torch.add, *[torch.ones(2, dtype=torch.uint16)] * 2),
        (torch.addmm, r(2, dtype=torch.bfloat16), r(2, 2), r(2, 2)),
        (sdpa, QKV[0], QKV[1][:, :2], QKV[2][:, :2]),
    ],
)
@pytest.mark.filterwarnings("ignore::opwright.frontend.fallback.FallbackWarning")
def test_what_torch_refuses_is_refused(case):
    function, *inputs = case
    with pytest.raises((IndexError, RuntimeError)) as eager:
        function(*inputs)
    with pytest.raises(eager.type):
        torch.compile(lambda *xs: function(*xs), backend=backend)(*inputs)


def test_data_that_a_kernel_refuses_and_torch_takes_falls_back():
    refusals = [ValueError("picky: not these")]

    @torch.library.custom_op("reference_test::picky", mutates_args=())
    def picky(x: torch.Tensor) -> torch.Tensor:
        if refusals:
            raise refusals.pop()
        return x * 2

    picky.register_fake(torch.empty_like)
    x = torch.ones(2)
    with pytest.warns(FallbackWarning) as caught:
        y = torch.compile(lambda x: picky(x.add_(x)), backend=backend, fullgraph=True)(x)
    assert (x.tolist(), y.tolist()) == ([2, 2], [4, 4])
    assert "the whole graph (picky: not these)" in str(caught[-1].message)


@pytest.mark.parametrize("inside", [False, True])
def test_autocast_picks_the_dtypes(inside):
    def autocast(enabled):
        return torch.autocast("cpu") if enabled else nullcontext()

    def function(x, w, b):
        with autocast(inside):
            y = F.linear(x, w, b)
            return y, x.mv(w[0]), F.cross_entropy(x, CLASSES), F.layer_norm(x, [5]), y.softmax(1)

    with autocast(not inside):
        kernels, _ = check(function, r(4, 5), r(3, 5), r(3))
    assert kernels == {"matmul", "add", "cross_entropy", "layer_norm", "softmax"}


def test_one_compilation_serves_changing_sizes():
    def block(x, w, b):
        heads = F.linear(F.layer_norm(x, [8]), w, b).unflatten(2, (2, 4)).transpose(1, 2)
        return sdpa(heads, heads, heads, is_causal=True).transpose(1, 2).flatten(2) + x

    counter = CompileCounterWithBackend(backend)
    compiled = torch.compile(block, backend=counter, dynamic=True, fullgraph=True)
    for batch, length in [(3, 5), (2, 11), (7, 3)]:
        inputs = r(batch, length, 8), r(8, 8) / 3, r(8)
        got, kernels, fallbacks = observe(lambda: step(compiled, inputs, True))  # noqa: B023
        torch.testing.assert_close(got, step(block, inputs, True))
        assert "attention_backward" in kernels
        assert not fallbacks
    assert counter.frame_count == 1


def test_symbolic_strides_that_are_products_compile():
    assert check(lambda a: torch.bmm(a, a.mT), r(4, 3, 4), dynamic=True)[0] == {"matmul"}


def test_sizes_that_depend_on_data_fall_back():
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        _, fallbacks = check(lambda x: F.gelu(x[x > 0]), r(9))
    assert "depends on data" in fallbacks[-1]


def test_torch_func_keeps_torchs_derivatives():
    def function(x, w):
        return torch.vmap(torch.func.grad(lambda row: F.layer_norm(row @ w, [4])[0]))(x)

    assert "matmul" in check(function, r(3, 4), r(4, 4))[0]


def test_tracing_leaves_no_hook_behind():
    def hooks():
        return [
            dict(getattr(t, "py_kernels", {}))
            for t in reference_rules.candidates(registry.entries().values())
        ]

    before = hooks()
    with pytest.raises(BackendCompilerFailed):
        check(unsupported, r(8), options=STRICT)
    assert hooks() == before


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_cuda_calls_are_taken_where_there_is_a_kernel(dtype):
    """On fake tensors, so that it needs no GPU."""
    gm = torch.fx.symbolic_trace(lambda a, b: (a @ b,))
    has_kernel = (
        dtype is torch.float32 and (registry.entries()["matmul"].folder / "cuda.so").exists()
    )
    with FakeTensorMode() as mode, torch.no_grad():
        inputs = [torch.empty(3, 3, dtype=dtype, device="cuda") for _ in "ab"]
    with (
        torch._guards.tracing(torch._guards.TracingContext(mode)),
        nullcontext() if has_kernel else pytest.raises(NotImplementedError, match=r"aten\.mm"),
    ):
        backend(gm, inputs, STRICT)


# Inputs that broke other kernel libraries.


def strictly(function, *inputs):
    return torch.compile(lambda *xs: function(*xs), backend=backend, options=STRICT)(*inputs)


def rms_norm(x, weight):
    return F.rms_norm(x, weight.shape, weight, 0.0)


def test_strides_are_read():
    x = torch.tensor([[3.0, 6], [4, -8]]).T
    expected = torch.tensor([[3, 4], [3, -4]]) / 12.5**0.5
    torch.testing.assert_close(strictly(rms_norm, x, torch.ones(2)), expected)


def test_half_types_accumulate_in_float32():
    ones = torch.ones(512, dtype=torch.bfloat16)
    assert strictly(torch.dot, ones, ones) == 512
    assert (strictly(rms_norm, torch.full((8,), 300.0).half(), torch.ones(8).half()) == 1).all()


def test_a_masked_block_does_not_become_nan():
    x = torch.full((2, 8193), -math.inf)
    x[0, -1] = 0
    y = strictly(lambda x: x.softmax(1), x)
    assert y[0].tolist() == [0] * 8192 + [1]
    assert y[1].isnan().all()


def test_an_empty_input_has_a_weight_gradient_of_zeros():
    weight = torch.ones(8, requires_grad=True)
    y = strictly(rms_norm, torch.empty(0, 8), weight)
    y.sum().backward()
    assert (y.shape, weight.grad.tolist()) == ((0, 8), [0] * 8)


def test_remainders_divisions_and_comparisons_stay_torchs():
    def function(a, b, i, j):
        return a % b, a // b, i // j, i % j, a < b

    a, b = torch.tensor([[5.5, 1e20] * 16 + [1.0], [math.inf, 3] * 16 + [0.1]])
    check(function, a, b, *torch.tensor([[-7, 7], [2, -2]], dtype=torch.int32))


# Operators from outside the catalogue, with no `aten` in their contracts.


def test_a_python_function_of_torch_is_mapped_by_the_reference():
    assert check(torch.nn.Softsign(), r(3, 5), options=STRICT)[0] == {"shapes_softsign"}
    assert "shapes_softsign" not in check(F.softsign, r(3, 5), train=True)[0]


def test_an_operator_without_a_backward_trains_with_torchs():
    kernels, (warning,) = check(lambda x: F.leaky_relu(x, 0.3), r(3, 4), train=True)
    assert kernels == {"shapes_leaky"}
    assert "aten.leaky_relu_backward" in warning


def test_a_later_size_that_breaks_the_contract_falls_back():
    def function(x):
        return F.leaky_relu(x)

    assert check(function, r(3, 4), dynamic=True) == ({"shapes_leaky"}, [])
    _, (warning,) = check(function, r(3, 5), dynamic=True)
    assert "aten.leaky_relu.default (shapes_leaky: x has shape [3, 5]; a row must" in warning


# Whole models.

TEXT = {
    "vocab_size": 50,
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "max_position_embeddings": 16,
}
COMMON = {"matmul", "cross_entropy"}
MODELS = {
    "GPT2LMHeadModel": (
        TEXT | {"bos_token_id": 0, "eos_token_id": 0, "use_cache": False},
        {"attention", "layer_norm"},
    ),
    "BertForMaskedLM": (TEXT, {"attention", "layer_norm", "gelu"}),
    "LlamaForCausalLM": (TEXT | {"num_key_value_heads": 2, "use_cache": False}, {"attention"}),
    "ResNetForImageClassification": (
        {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]},
        {"conv2d"},
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_and_its_gradients_match_eager(name):
    import transformers

    settings, own = MODELS[name]
    kind = getattr(transformers, name)
    model = kind(kind.config_class(**settings)).eval()
    model.loss_type = model.loss_type or "ForCausalLM"  # or GPT-2 logs, which breaks the graph
    tokens = torch.randint(50, (2, 7))
    first, labels = (r(2, 3, 16, 16), CLASSES[::3]) if "conv2d" in own else (tokens, tokens)

    def train(module):
        module.zero_grad()
        output = module(first, labels=labels)
        output.loss.backward()
        return output.logits, output.loss, [p.grad for p in module.parameters()]

    compiled = torch.compile(copy.deepcopy(model), backend=backend, fullgraph=True)
    got, kernels, fallbacks = observe(lambda: train(compiled))
    torch.testing.assert_close(got, train(model))
    assert kernels >= {kernel + end for kernel in own | COMMON for end in ("", "_backward")}
    assert "add" in kernels
    for part in ("mm.", "convolution", "attention", "softmax", "layer_norm", "gelu", "nll_loss"):
        assert not [text for text in fallbacks if part in text]
