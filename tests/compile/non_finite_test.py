"""NaN and infinities land where eager puts them. opinfo_test.py plants them in other operators."""

import itertools
import math
import random

import pytest
import torch
import torch.nn.functional as F

from tests.compile.against_eager import check, compare, compiled, compiled_once

NAN, INF = math.nan, math.inf
LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}


@pytest.fixture(autouse=True)
def _seeded():
    random.seed(0)
    torch.manual_seed(0)


def planted(*shape, count=3):
    x = torch.randn(shape)
    for _ in range(count):
        x.view(-1)[random.randrange(x.numel())] = random.choice((NAN, INF, -INF))
    return x


def test_one_nan_stays_one_at_the_same_size():
    x = torch.randn(1, 1, 16, 16)
    x[0, 0, 5, 7] = NAN
    (got,), _ = check(lambda x: F.interpolate(x, (16, 16), mode="bilinear"), x)
    assert got.isnan().sum() == 1


def _modes(rank):
    yield from ({"mode": "nearest"}, {"mode": "nearest-exact"})
    yield from ({"mode": LINEAR[rank], "align_corners": corners} for corners in (False, True))
    if rank == 2:
        yield from ({"mode": "bicubic", "align_corners": corners} for corners in (False, True))
        yield from ({"mode": mode, "antialias": True} for mode in ("bilinear", "bicubic"))


def test_interpolation_in_every_mode_and_size():
    def function(x, like):
        return [F.interpolate(x, like.shape, **mode) for mode in _modes(2)]

    fast = compiled_once(function, [torch.ones(4, 3, 5, 7), torch.empty(11, 13)])
    for _ in range(60):
        source = [random.randint(2, 40) for _ in range(2)]
        target = [random.choice((n, 2 * n, 3 * n, random.randint(2, 130))) for n in source]
        compare(fast, function, [planted(4, 3, *source), torch.empty(target)], atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_interpolation_by_factors_and_its_gradient(rank):
    """A factor of 1.1 keeps these sizes, and 2.1 doubles them."""

    def function(x, weights):
        factors = (2.1, 1.1, 0.7)[:rank]
        made = [F.interpolate(x, scale_factor=factors, **mode) for mode in _modes(rank)]
        return [y * weights for y in made]

    x, weights = planted(2, 4, *(9, 7, 5)[:rank]), planted(*(18, 7, 3)[:rank], count=1)
    check(function, x.requires_grad_(), weights, layouts=False)


def test_interpolation_under_vmap_and_in_channels_last():
    def function(x):
        def resize(x):
            return F.interpolate(x, (6, 9), mode="bilinear")

        return resize(x), torch.vmap(resize)(x[:, None]).contiguous()

    check(function, planted(2, 6, 5, 4).permute(0, 3, 1, 2))


def test_tracing_is_left_as_it_was():
    kernels = torch.ops.aten.upsample_bilinear2d.vec.py_kernels
    before = dict(kernels)
    compiled(torch.neg)(torch.ones(1))
    assert kernels == before


@pytest.mark.parametrize("rank", [2, 3])
def test_grid_sample(rank):
    modes = ("bilinear", "nearest", "bicubic")[: 5 - rank]
    settings = list(itertools.product(modes, ("zeros", "border", "reflection")))

    def function(x, grid):
        return [F.grid_sample(x, grid, *pair, k % 4 == 3) for k, pair in enumerate(settings)]

    fast, shape = compiled(function), (1, 2, *(7, 11, 6)[:rank])
    # Its points are the pixels, give or take a rounding.
    identity = F.affine_grid(torch.eye(rank, rank + 1)[None], shape, align_corners=False)
    for _ in range(10):
        for grid in (identity, planted(*identity.shape, count=12)):
            compare(fast, function, [planted(*shape), grid], atol=1e-4, rtol=1e-4)


def test_norms():
    def function(x, weight, bias, centre, spread):
        gaps = x[:, :, ::2]
        return (
            *torch.var_mean(x, 2),
            F.layer_norm(x.mT, [6], weight, bias).contiguous(),
            F.group_norm(x, 3, weight, bias),
            F.instance_norm(x, weight=weight, bias=bias),
            *(F.batch_norm(y, None, None, weight, bias, training=True) for y in (x, gaps)),
            *(F.batch_norm(y, centre, spread.abs(), weight, bias) for y in (x, gaps)),
        )

    fast = compiled(function)
    for _ in range(40):
        tensors = [planted(*shape, count=random.randint(0, 1)) for shape in [(2, 6, 9), *[[6]] * 4]]
        compare(fast, function, tensors, atol=1e-4, rtol=1e-4)


def test_spectra_of_an_infinite_matrix_are_nan_and_of_nan_an_error():
    def function(a):
        return torch.linalg.svdvals(a), torch.linalg.eigvalsh(a)

    a, fast = torch.rand(4, 4), compiled(function)
    a[2, 2] = INF
    assert all(values.isnan().all() for values in fast(a))
    for refusing in (torch.linalg.pinv, torch.linalg.qr, torch.cholesky_inverse):
        with pytest.raises(torch.linalg.LinAlgError, match="non-finite"):
            compiled(refusing)(a)
    a[2, 2] = NAN
    with pytest.raises(torch.linalg.LinAlgError, match="non-finite"):
        fast(a)


def test_reflectors_leave_the_columns_before_their_own_alone():
    packed, tau = torch.randn(2, 5, 4), torch.rand(2, 3)
    packed[0, 3, 2], packed[1, 4, 0], packed[1, 2, 1] = NAN, 0, INF
    check(torch.linalg.householder_product, packed, tau)


def test_distances_and_their_gradients():
    def function(a, b):
        return torch.stack([torch.cdist(a, b, p) for p in (1, 2, 3, INF)])

    a, b = torch.randn(4, 3), torch.randn(5, 3)
    a[1, 2], a[2, 0] = NAN, INF
    check(function, a.requires_grad_(), b)


def test_a_margin_of_nan_does_not_count():
    labels = torch.tensor([[3, 1, -1, 2], [0, -1, 0, 0], [-1, 1, 2, 3]])
    x = torch.tensor([[NAN, 1, 0.5, 2], [1, -INF, 3, NAN], [INF, 0, 1, 2]])

    def function(x):
        single = F.multi_margin_loss(x, torch.tensor([1, 0, 2]), reduction="none")
        return single, F.multilabel_margin_loss(x, labels, reduction="none")

    check(function, x.requires_grad_())
