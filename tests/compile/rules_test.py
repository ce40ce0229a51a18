"""torch's rules for promotion, wrap-around, division and NaN, and inputs that broke others."""

import itertools
import math

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from tests.compile.against_eager import EXACT, check, compare, compiled

REALS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8]
inf, nan = math.inf, math.nan


def edges(dtype):
    if dtype == torch.bool:
        return torch.tensor([False, True])
    if dtype.is_floating_point:
        info = torch.finfo(dtype)
        sizes = [0.0, info.tiny / 4, 0.1, 0.5, 1, 1.5, 2.5, 3, 7, 100.7, info.max, inf]
        return torch.tensor([*sizes, *(-size for size in sizes), nan], dtype=dtype)
    info = torch.iinfo(dtype)
    small = [0, 1, 2, 3, 7, info.bits - 1, info.bits, 65, -1, -2, -7]
    return torch.tensor([*small, info.min, info.min + 1, info.max]).to(dtype)


def pairs(dtype):
    return torch.cartesian_prod(edges(dtype), edges(dtype)).t().contiguous()


def one_at_a_time(x):
    """In rows of two with gaps between them, which no vector spans."""
    return torch.stack([x, x, x], -1)[..., :2]


def assert_same(got, wanted, rules, signs=()):
    """Exactly. For the rules in `signs`, a zero has eager's sign too."""
    for name, a, b in zip(rules, got, wanted, strict=True):
        assert_close(a, b, equal_nan=True, msg=lambda text, name=name: f"{name}: {text}", **EXACT)
        if name in signs:
            assert torch.equal(a[b == 0].signbit(), b[b == 0].signbit()), name


def follow(rules, *arguments):
    def function(*given):
        return [rule(*given) for rule in rules.values()]

    assert_same(compiled(function)(*arguments), function(*arguments), rules)


SHARED_RULES = {
    "add": torch.add,
    "mul": torch.mul,
    "true division": torch.div,
    "extremes": lambda a, b: torch.stack([a.maximum(b), a.minimum(b), a.fmax(b), a.fmin(b)]),
    "order": lambda a, b: (a < b) * 1 + (a <= b) * 2 + (a == b) * 4 + (a != b) * 8 + (a > b) * 16,
    "logic": lambda a, b: a.logical_xor(b) | (a.logical_and(b) & a.logical_not()),
    "where": lambda a, b: torch.where(a >= b, a, b),
    "sign": lambda a, b: a.sign(),
}
NUMBER_RULES = SHARED_RULES | {
    "sub": lambda a, b: -a - b,
    "abs": lambda a, b: a.abs(),
    "clamp": lambda a, b: a.clamp(b, b.new_tensor(3)),
    "relu": lambda a, b: a.relu(),
}
REAL_RULES = NUMBER_RULES | {
    "floor division": lambda a, b: a // b,
    "truncated division": lambda a, b: a.div(b, rounding_mode="trunc"),
    "floor": lambda a, b: a.floor(),
    "ceil": lambda a, b: a.ceil(),
    "trunc": lambda a, b: a.trunc(),
    "round": lambda a, b: a.round(),
    "copysign": lambda a, b: a.copysign(b.nan_to_num()),
    "kinds": lambda a, b: a.isnan() * 1 + a.isinf() * 2 + a.bool() * 4,
    "no algebra": lambda a, b: a * 0 + (b - b) + b / b,
    "by numbers": lambda a, b: a * 0.1 + b / 0.3 + 0.1001,
    "floor division by a number": lambda a, b: a // 0.1,
    "remainder by a number": lambda a, b: a.clamp(-200, 200) % 0.1,
    "equal to a number": lambda a, b: a == 0.1,
}
_SIGNED_ZEROS = ["add", "sub", "mul", "abs", "floor", "ceil", "trunc", "round", "floor division"]


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_floats(dtype):
    """On vectors, and then one at a time."""

    def function(*layouts):
        return [[rule(*operands) for rule in REAL_RULES.values()] for operands in layouts]

    layouts = pairs(dtype), one_at_a_time(pairs(dtype))
    for got, wanted in zip(compiled(function)(*layouts), function(*layouts), strict=True):
        assert_same(got, wanted, REAL_RULES, _SIGNED_ZEROS)


def test_float_remainders():
    """Against Python, since eager's vector loop gives NaN where the quotient overflows."""

    def plain(rule, a, b):
        both = zip(a.tolist(), b.tolist(), strict=True)
        values = [rule(x, y) if y and math.isfinite(x) else nan for x, y in both]
        return torch.tensor(values, dtype=a.dtype)

    arguments = list(map(pairs, REALS))
    got = compiled(lambda: [(a % b, a.fmod(b)) for a, b in arguments])()
    wanted = [(plain(float.__mod__, a, b), plain(math.fmod, a, b)) for a, b in arguments]
    assert_close(got, wanted, equal_nan=True, **EXACT)


def _divisor(a, b):
    """Not 0; nor -1 under the least integer, where eager's truncating division traps."""
    return torch.where((b == 0) | ((b == -1) & (a == torch.iinfo(a.dtype).min)), 5, b)


INTEGER_RULES = NUMBER_RULES | {
    "floor division": lambda a, b: a // _divisor(a, b),
    "truncated division": lambda a, b: a.div(_divisor(a, b), rounding_mode="trunc"),
    "remainder": lambda a, b: a % _divisor(a, b),
    "fmod": lambda a, b: a.fmod(_divisor(a, b)),
    "left shift": lambda a, b: a << b,
    "right shift": lambda a, b: a >> b,
    "bits": lambda a, b: (a & b) ^ (~a | b),
    "power": lambda a, b: a**b + a**3,
    "scaled sum": lambda a, b: a.sub(b, alpha=3),
    "a number that wraps": lambda a, b: a + 300 + b * -1,
    "below a number that wraps": lambda a, b: (a < 300) ^ (b == -1),
    "no algebra": lambda a, b: (a + 1 > a) ^ (b * 2 // 2 == b),
    "sum": lambda a, b: a.sum() + b.sum(dtype=b.dtype),
}


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers(dtype):
    follow(INTEGER_RULES, *pairs(dtype))


def test_bools():
    follow(SHARED_RULES, *pairs(torch.bool))


def test_the_least_integer_over_minus_one_wraps_around():
    def function(*tensors):
        return [[a // b, a.div(b, rounding_mode="trunc"), a % b, a.fmod(b)] for a, b in tensors]

    least = [torch.iinfo(dtype).min for dtype in INTEGERS[:4]]
    given = [torch.tensor([n, -1], dtype=d) for n, d in zip(least, INTEGERS, strict=False)]
    got = compiled(function)(*given)
    assert [[x.item() for x in row] for row in got] == [[n, n, 0, 0] for n in least]


def test_promotion():
    every = [torch.tensor([0, 1, 100]).to(dtype) for dtype in (*REALS, *INTEGERS, torch.bool)]
    others = [2, 0.5, True, torch.tensor(0.5, dtype=torch.float64), torch.tensor(3)]
    operands = [*itertools.combinations(every, 2), *itertools.product(every[2::2], others)]
    rules = [torch.add, torch.mul, torch.div, torch.le, lambda a, b: torch.where(every[-1], a, b)]

    def function():
        return [
            rule(a, b) for (a, b), rule in zip(operands, itertools.cycle(rules[:3] * 2 + rules))
        ]

    assert_close(compiled(function)(), function(), equal_nan=True, **EXACT)


def test_conversions():
    fractions = torch.tensor([0.0, -0.0, 0.9, -0.9, 1.5, 2.5, 127.9, -127.9, -1.0, 1e-30] * 2)
    # Ties, the largest finite values, and denormals of the half types.
    rounded = torch.tensor([1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-8, 65519, 65520, 3.4e38, 2**-25])
    wide = torch.cat([edges(torch.int64), torch.tensor([2**24 + 1, 2**53 + 1, 2**31, 200, -129])])
    sources = [
        (fractions, [*INTEGERS, torch.bool]),
        (fractions.bfloat16(), INTEGERS[::2]),
        (torch.tensor([2.0**31 - 1, -(2.0**31)], dtype=torch.float64), INTEGERS[:2]),
        (torch.cat([edges(torch.float32), rounded, -rounded]), REALS),
        (one_at_a_time(rounded), REALS),
        (edges(torch.float64), REALS),
        (wide, [*REALS, *INTEGERS, torch.bool]),
    ]

    def function():
        return [x.to(dtype) for x, dtypes in sources for dtype in dtypes]

    assert_close(compiled(function)(), function(), equal_nan=True, **EXACT)


def test_a_float_out_of_range_becomes_the_least_integer():
    """Eager leaves this to the processor. These are the values of x86."""
    got = compiled(lambda x: (x.int(), x.long()))(torch.tensor([nan, inf, -inf, 1e30, -1e30]))
    assert [set(x.tolist()) for x in got] == [{-(2**31)}, {-(2**63)}]


@pytest.mark.parametrize("dim", [0, 1], ids=["across vectors", "along vectors"])
def test_reductions_pass_nan_on(dim):
    def function(x):
        first = x.max(dim), x.argmin(dim), x.cummax(dim)
        return first, x.amin(dim), x.sum(dim), x.prod(dim), x.any(dim), x.softmax(dim)

    x = torch.ones(37, 37).diagonal_scatter(torch.tensor([nan, inf, -inf] * 12 + [nan]))
    x[3, 20] = x[20, 3] = nan
    x[:, 7] = x[7] = -inf
    check(function, x)


def _raises_and_recovers(ours, function, good, bad, message):
    for arguments in bad:
        with pytest.raises((RuntimeError, IndexError)) as eager:
            function(*arguments)
        with pytest.raises(eager.type, match=message):
            ours(*arguments)
        compare(ours, function, good, **EXACT)


def test_an_integer_division_by_zero_raises():
    def function(a, b):
        return a // b[0], a.div(b[1], rounding_mode="trunc"), a % b[2], a.fmod(b[3])

    # Long enough for the error to come from another thread.
    a, b = torch.arange(100_000), torch.full((4, 100_000), 3)
    bad = [(a, b.index_put([torch.tensor(k), torch.tensor(-1)], a[0])) for k in range(4)]
    _raises_and_recovers(compiled(function), function, (a, b), bad, "ZeroDivisionError")


def test_an_index_out_of_range_raises():
    def function(x, at):
        rows = x[: at.size(1)]
        return (
            F.embedding(at[0], x),
            x.index_select(0, at[1]),
            x.gather(0, at[2, :, None]),
            x.scatter_add(0, at[3, :, None], rows),
            x.index_add(0, at[4], rows),
            x.index_copy(0, at[5], rows),
            F.nll_loss(x.t(), at[6]),
            x[at[7]],
            x.index_put([at[8]], rows),
            x.index_fill(0, at[9], 1),
            # No element of the result needs the bad index.
            x[at[10]][0],
        )

    x, at = torch.arange(40.0).view(10, 4), torch.tensor([0, 9, 3, 5]).repeat(11, 1)
    wrong = [(k, n) for k in range(11) for n in (10, -1 if k < 7 else -11, 2**62, -(2**63))]
    bad = [(x, at.index_put([torch.tensor(k), torch.tensor(3)], torch.tensor(n))) for k, n in wrong]
    _raises_and_recovers(compiled(function), function, (x, at), bad, "out of bounds")


def test_inputs_that_broke_other_libraries():
    def function(strided, ones, large, masked, a, b, tenth, whole, divisors, ramp):
        return {
            "strides": F.rms_norm(strided, [2], torch.ones(2), 0.0),
            "half sum": ones.sum(),
            "half norm": F.rms_norm(large, [8]),
            "masked block": masked.softmax(0),
            "masked row": masked[:-1].softmax(0),
            "remainder": a % b,
            "floor division": 1.0 // tenth,
            "quotients": whole // divisors,
            "remainders": whole % divisors,
            "nearest": F.interpolate(ramp, 480),
            "comparison": a < b,
        }

    def alternately(*values):
        return torch.tensor(values).repeat(17)[:33]

    ramp = torch.arange(500.0).view(1, 1, -1)
    got = compiled(function)(
        torch.tensor([[3.0, 6], [4, -8]]).t(),
        torch.ones(512, dtype=torch.bfloat16),
        torch.full((8,), 300, dtype=torch.float16),
        torch.tensor([-inf] * 8192 + [0]),
        alternately(5.5, 1e20),
        alternately(inf, 3),
        torch.full((33,), 0.1),
        torch.tensor([-(2**31), -7, 7], dtype=torch.int32),
        torch.tensor([-1, 2, -2], dtype=torch.int32),
        ramp,
    )
    normal = torch.tensor([[0.8485, 1.1314], [0.8485, -1.1314]])
    assert_close(got.pop("strides"), normal, atol=5e-5, rtol=0)
    wanted = {
        "half sum": torch.tensor(512, dtype=torch.bfloat16),
        "half norm": torch.ones(8, dtype=torch.float16),
        "masked block": torch.tensor([0.0] * 8192 + [1]),
        "masked row": torch.full((8192,), nan),
        "remainder": alternately(5.5, 2),
        "floor division": torch.full((33,), 9.0),
        "quotients": torch.tensor([-(2**31), -4, -4], dtype=torch.int32),
        "remainders": torch.tensor([0, 1, -1], dtype=torch.int32),
        "nearest": F.interpolate(ramp, 480),
        "comparison": alternately(True, False),
    }
    assert_close(got, wanted, equal_nan=True, **EXACT)


def test_an_empty_norm_has_a_gradient_of_zeros():
    x, weight = torch.ones(0, 8, requires_grad=True), torch.ones(8, requires_grad=True)
    y = compiled(lambda x, weight: F.rms_norm(x, [8], weight))(x, weight)
    assert y.shape == (0, 8)
    y.sum().backward()
    assert x.grad.shape == (0, 8)
    assert torch.equal(weight.grad, torch.zeros(8))
