"""A long sum is at most twice as far from the exact result as eager's is."""

import math

import numpy as np
import pytest
import torch

from tests.compile.against_eager import check, compiled, compiled_once

LONG = 3_000_001
FILLS = {
    "equal": lambda shape: torch.full(shape, 0.1),
    "positive": torch.rand,
    "cancelling": torch.randn,
}


def _assert_within_twice_eagers_error(fast, function, *args):
    wide = [x.double() for x in args]
    found, eager, exact = fast(*args), function(*args), function(*wide)
    for name in exact:
        ours, theirs = ((side[name] - exact[name]).abs().max() for side in (found, eager))
        assert found[name].dtype == eager[name].dtype
        assert ours <= 2 * theirs, name


def test_thirty_million_tenths():
    def total(x):
        return {"sum": x.sum()}

    _assert_within_twice_eagers_error(compiled(total), total, torch.full((30_000_001,), 0.1))


def _whole_kind(x, y):
    rows, columns = x[:3_000_000].view(30, -1), x[:3_000_000].view(-1, 30)
    return {
        "sum": x.sum(),
        "mean": x.mean(),
        "nansum": x.nansum(),
        "dot": x @ y,
        "var": y.var(),
        "1-norm": x.norm(1),
        "2-norm": x.norm(),
        "cumsum": x.cumsum(0),
        "strided": x[::3].sum(),
        "rows": rows.sum(1),
        "columns": columns.sum(0),
        "means of columns": columns.mean(0),
        "few columns": x[:-1].view(-1, 3).sum(0),
        "outer and inner": rows.view(300, 10, -1).sum((0, 2)),
        "rows of 1,000": rows.view(-1, 1000).sum(1),
        "columns of 1,000": rows.view(1000, -1).sum(0),
    }


@pytest.fixture(scope="module")
def whole_kind():
    return compiled(_whole_kind)


@pytest.mark.parametrize("fill", FILLS)
def test_sums_means_norms_and_dots_along_any_axis(whole_kind, fill):
    torch.manual_seed(0)
    _assert_within_twice_eagers_error(
        whole_kind, _whole_kind, FILLS[fill]((LONG,)), torch.rand(LONG)
    )


def test_a_sum_that_was_short_in_the_first_call():
    def sums(x):
        return {"all": x.sum(), "rows": x.sum(1), "columns": x.sum(0)}

    fast = compiled_once(sums, [torch.ones(9, 20)])
    for shape in ((9, 300_001), (300_001, 9)):
        _assert_within_twice_eagers_error(fast, sums, torch.full(shape, 0.1))


def test_float64_sums_are_within_a_unit_in_the_last_place():
    def sums(x):
        return x.sum(), x[::3].sum(), x.view(10, -1).sum(1)[0], x.view(-1, 10).sum(0)

    torch.manual_seed(0)
    fast = compiled(sums)
    for x in (
        torch.full((1_000_010,), 0.1, dtype=torch.float64),
        torch.rand(1_000_010).double() / 3,
    ):
        *found, columns = fast(x)
        for ours, terms in zip(
            [*found, columns[0]], (x, x[::3], x[:100_001], x[::10]), strict=True
        ):
            exact = math.fsum(terms.tolist())
            assert abs(ours.item() - exact) <= np.spacing(exact)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_long_sums_keep_infinities(dtype):
    x = torch.ones(5000, 301, dtype=dtype)
    x[7, 3], x[7, 4], x[9, 300], x[11, 5] = math.inf, -math.inf, math.inf, math.nan
    check(lambda x: (x.sum(0), x.sum(1), x[::2, 300].sum(), x[:, 4].sum(), x[9:11].sum()), x)
