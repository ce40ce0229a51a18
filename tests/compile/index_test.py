"""The algebra of sizes and positions, against Python's integers on seeded random formulas."""

import ast
import math
import operator
import random

import pytest

from opwright.compiler import index as ix
from opwright.compiler.emit import text

_FUNCTIONS = {"//": operator.floordiv, "min": min, "max": max}


def value(x, point):
    def of(atom):
        if not isinstance(atom, ix.Applied):
            return point[atom]
        return _FUNCTIONS[atom.function](value(atom.a, point), value(atom.b, point))

    return sum(c * math.prod(map(of, monomial)) for monomial, c in ix.terms(x).items())


class Formulas:
    """Each formula is an index, and the values that plain integers give at each of `points`."""

    def __init__(self, seed):
        self.pick = pick = random.Random(seed).choice
        self.symbols = [ix.Symbol("m", 4, 1), ix.Symbol("n", 6, 1), ix.Symbol("shift", 0, None)]
        m, n, _ = (symbol.index for symbol in self.symbols)
        self.sizes = [2, 3, 4, 6, 12, m, n, m * n, 2 * n, m + 1]
        self.variables = [ix.Var(pick(self.sizes)) for _ in range(3)]
        self.points = [self._point() for _ in range(12)]

    def _point(self):
        ranges = range(1, 7), range(1, 7), range(-9, 9)
        point = dict(zip(self.symbols, map(self.pick, ranges), strict=True))
        for var in self.variables:
            extent = value(var.extent, point)
            point[var] = self.pick([0, extent - 1, self.pick(range(extent))])
        return point

    def values(self, x):
        return [value(x, point) for point in self.points]

    def _leaf(self, choices):
        x = self.pick(choices)
        return x, self.values(x)

    def formula(self, depth=3):
        if not depth:
            atoms = [atom.index for atom in self.variables * 4 + self.symbols]
            return self._leaf([*atoms, -5, -1, 1, 7])
        name = self.pick(["add", "add", "sub", "mul", "mul", "floordiv", "mod", "min", "max"])
        a, plain_a = self.formula(depth - 1)
        if name in ("mul", "floordiv", "mod") and self.pick(range(6)):
            b, plain_b = self._leaf([*self.sizes, -3, self.variables[0].index + 1])
        else:
            b, plain_b = self.formula(self.pick(range(depth)))
        if name in ("floordiv", "mod") and 0 in plain_b:
            return a, plain_a
        ours = {"min": ix.minimum, "max": ix.maximum}.get(name) or getattr(operator, name)
        plain = _FUNCTIONS.get(name) or getattr(operator, name)
        return ours(a, b), list(map(plain, plain_a, plain_b))


@pytest.fixture(scope="module")
def cases():
    worlds = map(Formulas, range(60))
    return [(world, *world.formula()) for world in worlds for _ in range(15)]


def test_simplifying_keeps_the_value(cases):
    for world, x, plain in cases:
        assert world.values(x) == plain


def test_what_is_proved_is_true(cases):
    proved = 0
    for world, x, plain in cases:
        for bound, holds in ((ix.lower(x), operator.le), (ix.upper(x), operator.ge)):
            if bound is not None:
                assert not ix.free(bound)
                assert all(map(holds, world.values(bound), plain))
        if ix.is_nonnegative(x):
            proved += 1
            assert min(plain) >= 0
        for size in world.sizes[4:7]:
            assert not ix.is_within(x, size) or all(map(operator.lt, plain, world.values(size)))
    assert proved > len(cases) / 4


def test_a_step_is_what_one_more_adds(cases):
    for world, x, plain in cases:
        var = world.variables[1]
        if (step := ix.step(x, var)) is not None:
            after = [value(x, {**point, var: point[var] + 1}) for point in world.points]
            assert list(map(operator.sub, after, plain)) == world.values(step)


def test_substitution(cases):
    for world, x, plain in cases:
        point, var = world.points[0], world.variables[0]
        assert ix.substitute(x, point.get) == plain[0]
        mirrored = ix.substitute(x, {var: var.extent - 1 - var.index}.get)
        assert (
            value(mirrored, {**point, var: value(var.extent, point) - 1 - point[var]}) == plain[0]
        )


def test_an_exact_quotient(cases):
    for world, x, _ in cases:
        for size in world.sizes[4::2]:
            assert ix.exact_quotient(x * size, size) == x
            found = ix.exact_quotient(x, size)
            assert found is None or found * size == x


class _Calls(ast.NodeTransformer):
    def visit_BinOp(self, node):
        self.generic_visit(node)
        call = ast.Call(ast.Name("divide", ast.Load()), [node.left, node.right], [])
        return call if isinstance(node.op, ast.Div) else node


def test_the_printed_c(cases):
    """C's `/` rounds towards zero, so it may be printed only for what is never negative."""

    def divide(a, b):
        assert a >= 0
        return a // b

    functions = {"ow_quotient": operator.floordiv, "ow_min_i64": min, "ow_max_i64": max}
    functions["divide"] = divide
    for world, x, plain in cases:
        names = {atom: f"v{k}" for k, atom in enumerate(world.points[0])}
        tree = _Calls().visit(ast.parse(text.index(x, names.get), mode="eval"))
        code = compile(ast.fix_missing_locations(tree), "index", "eval")
        for point, wanted in zip(world.points[:3], plain, strict=False):
            assert eval(code, functions | {names[atom]: n for atom, n in point.items()}) == wanted


@pytest.mark.parametrize("seed", range(5))
def test_a_reshape_and_its_inverse_cancel(seed):
    world = Formulas(seed)
    shape, indices = zip(*((var.extent, var.index) for var in world.variables), strict=True)
    assert ix.unflatten(ix.flatten(indices, shape), shape) == indices
    flat = ix.Var(ix.product(shape)).index
    assert ix.flatten(ix.unflatten(flat, shape), shape) == flat
