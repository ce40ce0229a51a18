"""Programs that are aimed at what each pass must not do."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from opwright.compiler import expr as ex
from opwright.compiler.index import Var
from opwright.compiler.ir import Buffer, Store
from opwright.compiler.passes.layout import with_addresses
from tests.compile.against_eager import EXACT, check, compare, compiled


def whole(*shape):
    """Small whole numbers, whose sums do not round."""
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randint(-3, 4, shape, generator=generator).float()


def test_the_old_value_of_a_mutated_input():
    def function(a, b, c, d, e):
        old = a.clone(), b.t().contiguous(), c[1:].clone(), d * 1, e.to(torch.float64)
        for x in (a, b, c, d, e):
            x.add_(1)
        return old, old[1] @ b

    check(function, *(whole(9, 9 + k) for k in range(5)), **EXACT)


def test_inputs_that_take_each_others_values():
    def function(a, b, c, d, e, f):
        held = a.clone()
        a.copy_(b)
        b.copy_(held)
        c.copy_(c.t().clone())
        d[1:] = d[:-1].clone()
        e.sub_(e.amax(0))
        f.copy_(f @ f)
        return held, f + 1

    check(function, *(whole(300, 300) + k for k in range(6)), **EXACT)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_cache_that_gains_rows(dynamic):
    def function(keys, values, new, at):
        before = keys.sum(1), values.clone()
        keys.index_copy_(1, at, new)
        values[:, 2:4] = new + keys[:, :2]
        return before, keys @ values.mT, keys.clone()

    arguments = whole(3, 20, 16), whole(3, 21, 16), whole(3, 2, 16), torch.tensor([7, 1])
    check(function, *arguments, dynamic=dynamic, **EXACT)


def test_inputs_that_overlap():
    def function(a, b):
        a.add_(1)
        b.mul_(a.clone())
        return a + b, b[1:]

    x = whole(12, 17)
    check(function, x[1:], x[:-1], **EXACT)


@pytest.mark.parametrize("dynamic", [False, True])
def test_views_of_mutated_inputs_that_start_inside_their_memory(dynamic):
    def function(a, b, c):
        a.add_(c)
        b[1:].mul_(2)
        return a[a.size(0) // 2 :], a.t().split(2)[1], b.view(b.size(0), -1, 2), b, b.clone()

    x = whole(14, 18)
    check(function, whole(9, 12)[2:, ::2], x[3:], x[0, :6], dynamic=dynamic, **EXACT)


def test_equal_results_have_memory_of_their_own():
    def function(x):
        y = x @ x
        return x + 1, x + 1, x.clone(), y, y.clone(), y.t().contiguous(), y.flatten().clone(), y[1]

    check(function, whole(50, 50), **EXACT)


def test_rows_that_read_other_rows():
    def function(x):
        y = x - x.amax(1, keepdim=True)
        z = y.cumsum(1)
        return (
            y + y.t(),
            z + z.roll(1, 0) + z.flip(1),
            y.cumsum(0) - y.sum(1),
            F.pad(z, (0, 0, 1, -1)) + z,
            z.view(128, -1).sum(1),
        )

    check(function, whole(256, 256), **EXACT)


class _Layers(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(24, 24), nn.Linear(24, 24, bias=False)
        self.conv, self.point = nn.Conv2d(8, 8, 3, padding=1), nn.Conv2d(8, 8, 1)
        for k, parameter in enumerate(self.parameters()):
            parameter.data = whole(*parameter.shape).roll(k)

    def forward(self, x, state, image):
        y, z = self.first(x), self.first(x + 1)
        state.add_(self.second(state))
        old = self.second(x)
        x.neg_()
        return (
            y + y.mT,
            (z * z).relu().mT.contiguous(),
            old + x,
            self.first(x * 2)[:, 1:] + 1,
            self.second(x * 3) + self.first(x * 3) + x[:, :, :1] + x.flip(2),
            self.first(x * 4) > 0,
            F.pad(self.first(x * 5), (1, -1)),
            self.first(x * 6) + torch.arange(24)[:, None],
            (self.conv(image) + image).relu(),
            self.point(image).flip(2) + image.mT,
            self.point(image + 1) * image[:, :, :1, :1] + image[:1, :1],
        )


@pytest.mark.parametrize("dynamic", [False, True])
def test_epilogues(dynamic):
    model = _Layers()
    ours = compiled(model, dynamic)
    for batch in (3, 5)[: 1 + dynamic]:
        with torch.no_grad():
            compare(ours, model, [whole(batch, 24, 24), whole(7, 24), whole(batch, 8, 9, 9)])


def test_a_product_with_a_matrix_that_the_graph_makes():
    check(lambda x: x @ torch.ones(20, 9).tril(), whole(5, 20), **EXACT)


@torch.no_grad()
def test_products_of_weights_that_other_such_products_read():
    model, table = _Layers(), nn.Parameter(whole(5, 24))

    def function(x):
        y = model.first(table)
        return x + y, x * model.second(y.relu()), y.t() @ x

    check(function, whole(5, 24), **EXACT)


def test_large_constants_beside_positions():
    def function(x):
        i = torch.arange(x.size(0))
        cube = i * i * 2**23 * 2**23
        return (
            cube < 0,
            (i * 2**62 + 2**62) // 3,
            i + (2**63 - 2) > 0,
            i * i * 2**23 > 0,
            (i * 2**23).int() < 0,
            i - 2**63 // 2 - 2**62 - 1 <= i,
            x[: 2**63 - 1 : 2**62],
            x[-(2**63) + 1 :].roll(2**40 + 1),
            torch.arange(2**62, 2**62 + 40, 3),
        )

    check(function, whole(1_100_000), **EXACT)


def _shuffle(x, at):
    return x.reshape(4, 15).t().reshape(6, 10).t().reshape(60)


CHAINS = {
    "maps": (120, lambda x, at: x.addcmul(at, at, value=-1)),
    "views": (50, lambda x, at: x.view(6, 10).t().t().view(60)),
    "shuffles": (15, _shuffle),
    "gathers": (120, lambda x, at: x[at]),
    "rolls": (30, lambda x, at: x.roll(7)),
    "pads": (30, lambda x, at: F.pad(x, (1, 1))[2:].flip(0)),
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_long_chain(name):
    """Neither the recursion nor the size of an index may grow with it."""
    count, link = CHAINS[name]

    def function(x, at):
        for _ in range(count):
            x = link(x, at)
        return (x + 1,)

    arguments = torch.arange(60.0), torch.arange(60) * 7 % 60
    ours = compiled(function)
    compare(ours, function, arguments, **EXACT)


def test_a_choice_between_two_names_of_one_element_gets_one_address():
    x, y, i = Buffer((5,), "float32", (3,)), Buffer((5,), "float32", (1,)), Var(5)
    view = Buffer((5, 1), "float32", (3, 0), base=x)
    value = ex.select(x[i.index] > 0, x[i.index], view[i.index, 0])
    assert with_addresses(Store(y, (i,), (i.index,), value, ())).value is x[i.index * 3]
