"""Operators and arguments that OpInfo's samples leave out."""

import copy

import pytest
import torch
from torch._decomp import decomposition_table

from opwright.frontend import nodes
from opwright.frontend.lowerings import registry
from opwright.frontend.rewrites import REWRITES
from tests.compile.against_eager import EXACT, check, compare, compiled

aten = torch.ops.aten


def randn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def _is_handled(op):
    if nodes.mutates(op):  # tracing turns it into its functional twin
        name = op.overloadpacket.__name__
        packet = getattr(aten, f"{name}_functional", None) or getattr(aten, name.removesuffix("_"))
        twins = (getattr(packet, overload) for overload in packet.overloads())
        return any(_is_handled(twin) for twin in twins if not nodes.mutates(twin))
    if registry.find(op) or registry.find_complex(op):
        return True
    if op in REWRITES or nodes.belongs_to_torch(op) or "sym_" in op.name():
        return True
    decomposes = registry.own_decomposition(op) or op in decomposition_table or op._can_decompose()
    return decomposes and not registry.is_refused(op)


def test_all_of_core_aten_is_handled():
    names = (n for n in torch._C._dispatch_get_all_op_names() if n.startswith("aten::"))
    parts = (name.removeprefix("aten::").partition(".") for name in names)
    ops = (getattr(getattr(aten, name), overload or "default") for name, _, overload in parts)
    core = [op for op in ops if torch.Tag.core in op.tags]
    assert aten.add.Tensor in core
    assert [str(op) for op in core if not _is_handled(op)] == []


@pytest.mark.parametrize(
    "make",
    [
        lambda p: torch.optim.AdamW(p, amsgrad=True, foreach=True),
        lambda p: torch.optim.SGD(p, 0.1, momentum=0.9, weight_decay=0.1, foreach=True),
    ],
    ids=["adamw", "sgd"],
)
def test_an_optimizer_steps_as_in_eager(make):
    eager = [torch.nn.Parameter(randn(3, 5)), torch.nn.Parameter(randn(7))]
    ours = copy.deepcopy(eager)
    torch._dynamo.reset()
    steps = [
        make(eager).step,
        torch.compile(make(ours).step, backend="opwright", options={"fallback": False}),
    ]
    for _ in range(3):
        for step, parameters in zip(steps, (eager, ours), strict=True):
            for parameter in parameters:
                parameter.grad = parameter.detach().sin()
            step()
    torch.testing.assert_close(ours, eager)


def test_foreach_operators():
    def function(a, b, factors):
        xs, ys = [a, b], [a.cos(), b.cos()]
        torch._foreach_mul_(ys, [2, 0.5])
        torch._foreach_copy_(xs, torch._foreach_add(xs, ys, alpha=3))
        return (
            torch._foreach_norm(xs, 1),
            aten._foreach_max(xs),
            torch._foreach_maximum(xs, 0.1),
            torch._foreach_pow(2, xs),
            torch._foreach_addcdiv(xs, ys, xs, [1.5, -2]),
            torch._foreach_div(xs, factors[0]),
            aten._foreach_lerp(xs, ys, 0.3),
        )

    check(function, randn(3, 5), randn(7), randn(2))


def test_masks_among_other_indices():
    def function(x, rows, one, columns):
        written = x.clone()
        written[rows, :, columns] = -1.0
        added = x.index_put((one, columns), x[0, 0], accumulate=True)
        return written, added, x[:, :3][:, rows[:3]]

    rows, one = torch.tensor([True, False, True, True]), torch.tensor([False, False, True, False])
    args = randn(4, 5, 6), rows, one, torch.tensor([4, -1, 0])
    check(function, *args, layouts=False, **EXACT)
    with pytest.raises(IndexError, match="2 true elements"):
        compiled(function)(args[0], rows & ~one, one, args[3])


def test_windows_and_ranges():
    def function(x):
        makers = (
            torch.bartlett_window,
            torch.blackman_window,
            torch.hamming_window,
            torch.hann_window,
        )
        return [
            make(n, periodic)
            for make in makers
            for n, periodic in ((1, True), (8, True), (7, False))
        ] + [
            torch.hamming_window(6, True, 0.3, 0.2) + x,
            torch.linspace(-3, 50, 23, dtype=torch.int32),
        ]

    check(function, randn(6))


def test_small_composites():
    def function(x, mask, small):
        return (
            torch._int_mm(small, small.t()),
            torch._masked_softmax(x, mask, 1, 2),
            aten._is_any_true(mask),
            aten._add_relu(x, x.flip(0), alpha=2),
            aten.masked_scatter_backward(x, mask, [2, 11]),
            aten.resize_(x.t().clone(), [2, 3]),
        )

    check(function, randn(4, 5), torch.eye(4, 5) > 0, (randn(4, 8) * 40).to(torch.int8))


def test_as_strided_counts_from_the_memory_of_each_call():
    def function(x):
        x.add_(x.as_strided((4,), (1,), 0).sum())

    ours = compiled(function)
    for start in (0, 3):
        memories = torch.arange(8.0), torch.arange(8.0)
        function(memories[0][start : start + 4])
        ours(memories[1][start : start + 4])
        torch.testing.assert_close(*memories, **EXACT)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_numbers_are_rounded_to_half_types_where_eager_rounds_them(dtype):
    def function(x, y, s):
        return x + 0.1, x * 0.1, s * x, x % 0.1, torch.add(x, y, alpha=0.1), 0.1 - x

    check(function, randn(256).to(dtype), randn(1, 256).to(dtype), torch.tensor(0.1), **EXACT)


def test_bytes_are_resized_in_eagers_fixed_point():
    def function(x):
        resize = torch.nn.functional.interpolate
        return (
            resize(x, (7, 40), mode="bilinear"),
            resize(x, scale_factor=(1.7, 0.6), mode="bicubic"),
            resize(x, (23, 9), mode="bicubic", align_corners=True),
            resize(x, (5, 37), mode="bilinear", antialias=True),
            torch.ops.aten.upsample_bilinear2d.default(x, (9, 11), False),
        )

    check(function, (randn(2, 3, 23, 31) * 200).long().to(torch.uint8), **EXACT)


def test_eagers_nans_and_overflows():
    def function(x, half):
        loss = torch.nn.functional.soft_margin_loss(half, -half, reduction="none")
        return torch.special.zeta(x, x[:, None]), x.polygamma(1), x.polygamma(3), loss

    check(function, torch.tensor([torch.inf, 1, 2.5]), torch.tensor([4, 0.5]).half())


def test_what_could_differ_from_eager_is_refused():
    def function(x):
        return torch.linalg.svd(x), x.half().matrix_exp(), x.unique_consecutive(dim=-1)

    with pytest.raises(RuntimeError, match=r"(?s)_linalg_svd.*matrix_exp.*unique_consecutive"):
        compiled(function)(randn(3, 3))


def test_views_whose_bounds_come_from_data():
    def function(x, end):
        return (x + 1)[:, : end.item()] * 2

    ours = compiled(function)
    for end in (1, -1, 30, 0):
        compare(ours, function, (randn(3, 4), torch.tensor(end)), layouts=False, **EXACT)


def test_a_selection_that_turns_out_empty():
    x = -torch.ones(5)
    assert compiled(lambda x: x[x > 0].median())(x).isnan()
    with pytest.raises(RuntimeError, match="no elements"):
        compiled(lambda x: x[x > 0].max())(x)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: x.index_reduce(0, i, x[:2], "amax"),
        lambda x, i: x.slice_scatter(x[:2], 0, 2, 3),
        lambda x, i: x.select_scatter(x[0], 0, 3),
        lambda x, i: x.select_scatter(x[0], 1, 0),
        lambda x, i: x.diagonal_scatter(x[0]),
        lambda x, i: x.as_strided_scatter(x[0], (5,), (1,)),
        lambda x, i: x.index_put((i[:2] > 0,), x[0, 0]),
        lambda x, i: x.index_put((i > 0,), x[:2, :3]),
        lambda x, i: x.index_put((i,), x[:2]),
        lambda x, i: x.index_put((i[:2] > 0, i), x[0, 0]),
        lambda x, i: torch.searchsorted(x[:2], x),
        lambda x, i: torch.searchsorted(x[0], x, sorter=i),
        lambda x, i: torch.bucketize(x, x),
    ],
)
def test_shapes_that_tracing_does_not_compare(function):
    """Each would read or write outside a tensor."""
    for version in (function, compiled(lambda x, i: function(x, i))):
        with pytest.raises((RuntimeError, IndexError)):
            version(randn(3, 4), torch.arange(3))


def test_sizes_are_compared_on_each_call():
    ours = compiled(lambda x, i, y, n: (x.index_reduce(0, i, y, "amax"), i**n), dynamic=True)
    x, i = randn(7, 2), torch.arange(3)
    ours(x, i, randn(3, 2), 2)
    with pytest.raises(RuntimeError, match="size 4 in dimension 0, and needs 3"):
        ours(x, i, randn(4, 2), 2)
    with pytest.raises(RuntimeError, match="negative power"):
        ours(x, i, randn(3, 2), -2)


@pytest.mark.parametrize(
    ("function", "given", "message"),
    [
        (torch.bincount, [1, -1], "non-negative"),
        (torch.repeat_interleave, [2, -1], "negative"),
        (lambda n: torch.repeat_interleave(n, output_size=3), [2, 2], "output_size is 3"),
        (torch.histc, [1.0, torch.inf], "not finite"),
        (lambda n: torch.segment_reduce(torch.ones(4), "sum", lengths=n), [2, 3], "does not fit"),
        (lambda n: torch.searchsorted(torch.ones(2), 1.0, sorter=n), [0, 2], "out of bounds"),
    ],
)
def test_bad_values_raise(function, given, message):
    with pytest.raises((RuntimeError, IndexError)):
        function(torch.tensor(given))
    with pytest.raises((RuntimeError, IndexError), match=message):
        compiled(lambda x: function(x))(torch.tensor(given))
