"""Sorting and selection give eager's values, and among equal ones eager's positions."""

import pytest
import torch

from tests.compile.against_eager import EXACT, check, compare, compiled

# On both sides of each change of algorithm.
LENGTHS = [5, 12, 13, 17, 40, 255, 256, 319, 320, 3000]


def _rows(n, dtype):
    """Rows with few ties and with many, in order and reversed, and with special values."""
    torch.manual_seed(n)
    ramp = torch.arange(n) - n // 2
    rows = [torch.randint(-spread, spread, (n,)) for spread in (1, 3, 100, 2**62)]
    x = torch.stack([*rows, ramp, -ramp, ramp.abs(), ramp * 0]).to(dtype)
    if dtype.is_floating_point:
        special = torch.tensor([torch.nan, -torch.nan, torch.inf, -torch.inf, 0.0, -0.0, 0.5])
        x = torch.cat([x, special[torch.randint(7, (2, n))].to(dtype)])
    return x


def _orders(x):
    return (
        x.sort(stable=True),
        x.t().sort(dim=0, descending=True, stable=True),
        x.sort(),
        x.t().sort(dim=0, descending=True),
        x[1].sort(),
        x.topk(5),
        x.topk(x.size(1) // 2, largest=False),
        x.topk(3, sorted=False),
        x.kthvalue(4),
        x.median(1),
        x.nanmedian(1, keepdim=True),
        x[:8].mode(),
        x.median(),
        x.nanmedian(),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64], ids=str)
def test_every_length(dtype):
    ours = compiled(_orders, dynamic=True)
    for n in LENGTHS:
        compare(ours, _orders, [_rows(n, dtype)], **EXACT)


def test_ties_in_long_rows_of_integers():
    ours = compiled(lambda x: x.sort(), dynamic=True)
    for n in (32767, 32768):
        compare(ours, torch.sort, [torch.arange(n) % 7], **EXACT)


def test_other_dtypes():
    dtypes = (torch.float64, torch.bfloat16, torch.int8, torch.uint8)
    check(
        lambda *tensors: [(x.sort(stable=True), x.topk(2)) for x in tensors],
        *(_rows(300, dtype) for dtype in dtypes),
        **EXACT,
    )


def test_empty_and_0d():
    def function(empty, one):
        return empty.sort(0), empty.topk(2), empty.median(), one.sort(), one.topk(1), one.mode()

    check(function, torch.ones(0, 3), torch.tensor(2.0), **EXACT)


def test_unique():
    def function(x, special):
        everything = {"return_inverse": True, "return_counts": True}
        return (
            x.unique(**everything),
            x.unique(dim=0, **everything),
            x.unique_consecutive(**everything),
            x.unique_consecutive(dim=1, **everything),
            special.unique(return_counts=True),
        )

    x = torch.randint(2, (30, 3), generator=torch.Generator().manual_seed(0))
    check(function, x, torch.tensor([torch.nan, 1, 0, torch.nan, 1]), layouts=False, **EXACT)
