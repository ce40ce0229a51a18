"""Writes seeded random programs as Python source, running each line in eager to learn its shapes.

Every value is a small whole number, so no sum rounds and results can be compared exactly.
"""

import math
import random
from dataclasses import dataclass

import torch

REALS = ["float32", "float32", "float32", "float64"]
DTYPES = [*REALS, *REALS, "float16", "bfloat16", "int64", "int32", "int16", "int8", "uint8", "bool"]
# Around each vector width; and long enough for threads, blocked sums and fused rows.
SMALL, LARGE = [1, 2, 2, 3, 4, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17], [31, 32, 33, 64, 130, 257, 4100]
_MOST_ELEMENTS, _LARGEST_VALUE = 300_000, 40


@dataclass
class Input:
    """A window on larger memory, which lies in any order."""

    shape: list
    dtype: str
    order: list
    steps: list
    margin: int
    requires_grad: bool

    def make(self, growth):
        shape = [n + growth if n > 1 else n for n in self.shape]
        whole = [shape[d] * self.steps[d] + self.margin for d in self.order]
        least = 0 if self.dtype in ("uint8", "bool") else -4
        x = torch.randint(least, 2 if self.dtype == "bool" else 5, whole)
        x = x.to(getattr(torch, self.dtype)).permute([self.order.index(d) for d in range(x.ndim)])
        x = x[tuple(slice(self.margin, None, step) for step in self.steps)]
        return x.detach().requires_grad_(self.requires_grad)


class Program:
    def __init__(self, seed, graphs, *, dynamic=False, gradients=False):
        self.random, self.dynamic, self.gradients = random.Random(seed), dynamic, gradients
        self.inputs, self.weights, self.lines, self.results = {}, {}, [], []
        self.values = {"torch": torch, "F": torch.nn.functional}
        torch.manual_seed(seed)
        for _ in range(graphs):
            self._graph()
        body = "".join(f"    {line}\n" for line in self.lines)
        self.source = (
            f"def f({', '.join(self.inputs)}):\n{body}    return [{', '.join(self.results)}]\n"
        )
        scope = {"torch": torch, "F": torch.nn.functional, "__name__": __name__, **self.weights}
        exec(self.source, scope)
        self.function = scope["f"]

    def arguments(self, growth=0):
        made = {}
        for name, given in self.inputs.items():
            is_view = isinstance(given, str)
            made[name] = eval(given, dict(made)) if is_view else given.make(growth)
        return list(made.values())

    def _input(self, shape):
        pick, rank, name = self.random.choice, len(shape), f"x{len(self.values)}"
        dtype = pick(REALS if self.gradients else [self.dtype, self.dtype, pick(DTYPES)])
        order = pick([list(range(rank)), self.random.sample(range(rank), rank)])
        is_dense = pick([True, True, False])
        steps = [1 if is_dense else pick([1, 1, 2]) for _ in shape]
        given = Input(shape, dtype, order, steps, 0 if is_dense else pick([0, 1]), self.gradients)
        self.inputs[name], self.values[name] = given, given.make(0)
        self.names.append(name)
        return name

    def _weight(self, *shape):
        name, values = f"w{len(self.values)}", torch.randint(-2, 3, shape).float()
        self.weights[name] = self.values[name] = torch.nn.Parameter(values, requires_grad=False)
        self.names.append(name)
        return name

    def _graph(self):
        pick = self.random.choice
        self.names, self.dtype = [], pick(DTYPES)
        shape = [pick(SMALL) for _ in range(pick([0, 1, 2, 2, 2, 2, 3, 3, 3, 4]))]
        for _ in range(2 if shape else 0):
            d, size = self.random.randrange(len(shape)), pick([0, *LARGE, *LARGE, *SMALL])
            if math.prod(shape) * size <= _MOST_ELEMENTS:
                shape[d] = size
        first = self._input(shape)
        # torch traces the memory of inputs that overlap without the gaps at its end.
        is_dense = self.values[first].nbytes == self.values[first].untyped_storage().nbytes()
        if shape and is_dense and not (self.dynamic or self.gradients) and pick(range(4)) == 0:
            name = f"x{len(self.values)}"
            self.inputs[name] = first + pick(["[1:]", "[::2]", ".transpose(0, -1)", "[..., :-1]"])
            self.values[name] = eval(self.inputs[name], self.values)
            self.names.append(name)
        given, wanted = len(self.names), len(self.lines) + self.random.randint(4, 11)
        kinds = [self._view] * 4 + [self._map] * 3 + [self._other] * 3 + [self._write] * 2
        while len(self.lines) < wanted:
            self._line(pick([*kinds, self._layer]))
        made = self.names[given:]
        self.results += dict.fromkeys([*made[-1:], *self.random.sample(made, min(2, len(made)))])

    def _line(self, write):
        name = self.random.choice(self.names + self.names[-1:] * len(self.names))
        x = self.values[name]
        code = write(name, x, self.random.randrange(max(x.ndim, 1)))
        try:
            value = eval(code, self.values)
        except (RuntimeError, IndexError, TypeError, ValueError):
            return
        if write == self._write:
            self.lines.append(code)
            if value.numel() and value.double().abs().max() > _LARGEST_VALUE:
                self.lines.append(f"{name}.clamp_(0, 9)")
                x.clamp_(0, 9)
            return
        if value.numel() > _MOST_ELEMENTS or value.ndim > 5:
            return
        if value.numel() and value.double().abs().max() > _LARGEST_VALUE:
            code, value = f"({code}) % 7", value % 7
        name = f"v{len(self.values)}"
        self.values[name] = value
        self.names.append(name)
        self.lines.append(f"{name} = {code}")

    def _partner(self, name, x):
        """Something that broadcasts to `x`."""
        pick = self.random.choice
        fitting = [
            other
            for other in self.names
            if (y := self.values[other]).ndim <= x.ndim
            and all(a in (1, b) for a, b in zip(y.shape[::-1], x.shape[::-1], strict=False))
        ]
        d = self.random.randrange(max(x.ndim, 1))
        other = pick(fitting)
        if pick(range(4)) == 0 and not self.dynamic:
            return self._input([pick([n, n, 1]) for n in x.shape[pick([0, d]) :]])
        return pick(
            [
                other,
                other,
                f"{name}.flip({d})",
                f"{name}.roll(1, {d})",
                f"({name}.sum({pick([d, -1])}, keepdim=True) % 5)",
                f"{name}.amax({pick([d, -1])}, keepdim=True)",
            ]
        )

    def _view(self, name, x, d):
        pick, between = self.random.choice, self.random.randint
        size, e, before = x.shape[d] if x.ndim else 1, between(0, max(x.ndim - 1, 0)), ":, " * d
        factor = pick([k for k in range(1, 18) if size % k == 0][-3:])
        rows, step = between(1, 4), between(0, 3)
        window = f"({rows}, {max(x.numel() // 8, 1)}), ({between(0, 3)}, {step}), {between(0, 2)}"
        start, end = pick(["", 1, 2, -3, -9]), pick(["", -1, -2, 5, 99])
        return name + pick(
            [
                f".permute({self.random.sample(range(x.ndim), x.ndim)})",
                f".transpose({d}, {e})",
                f"[{before}{start}:{end}:{pick([1, 2, 3])}]",
                f"[{before}{pick([1, size // 2])}:]",
                f".select({d}, {between(-2, 1)})",
                f".flatten({min(d, e)}, {max(d, e)})",
                f".unflatten({d}, ({pick([f'-1, {factor}', f'{factor}, -1'])}))",
                f".reshape({pick([f'-1, {factor}', f'{factor}, -1'])})",
                f".unsqueeze({d}).expand({'-1, ' * d}{between(1, 3)}{', -1' * (x.ndim - d)})",
                f".unfold({d}, {between(1, 4)}, {between(1, 4)})",
                f".diagonal({between(-2, 2)}, {d}, {e})",
                f".chunk({between(2, 3)}, {d})[{pick([0, -1])}]",
                f".split([1, {name}.size({d}) - 1], {d})[1]",
                f".clone(memory_format=torch.contiguous_format).as_strided({window})",
                ".contiguous()",
            ]
        )

    def _map(self, name, x, d):
        pick, other = self.random.choice, self._partner(name, x)
        dtype = pick(REALS if self.gradients else DTYPES)
        return pick(
            [
                f"{name} {pick('+-*')} {other}",
                f"{other} {pick('+-*')} {name}",
                f"{name} {pick(['<', '==', '>='])} {other}",
                f"torch.where({other} > 0, {name}, {other})",
                f"torch.maximum({name}, {other})",
                f"{name}.masked_fill({other} == 1, 1)",
                f"({name} * 2 - 1).relu()",
                f"{name}.abs().to(torch.{dtype})",
                f"{name} + torch.arange({name}.size(-1)) // 3 % 4",
                f"{name}.clone()",
            ]
        )

    def _indices(self, name, d, count):
        return f"torch.arange({count}) * {self.random.choice([1, 3, 5])} % {name}.size({d})"

    def _other(self, name, x, d):
        pick, between = self.random.choice, self.random.randint
        other, at = self._partner(name, x), self._indices(name, d, between(1, 9))
        dims = self.random.sample(range(x.ndim), between(0, x.ndim))
        parts = [
            pick([name, f"{name}.flip({d})", f"{name}.narrow({d}, 0, 1) * 2"]) for _ in range(6)
        ]
        pads = [between(-1, 3) for _ in range(2 * between(1, 2))]
        places = f"({name}.long().abs() % {name}.size({d}))"
        is_narrow = x.ndim > 1 and x.shape[-2] < 300 and x.shape[-1] < 300
        return pick(
            [
                f"{name}.{pick(['sum', 'amax', 'amin'])}({dims}, keepdim={pick([True, False])})",
                f"{name}.sum({d})",
                f"{name}.{pick(['argmax', 'argmin', 'any', 'all', 'cumsum'])}({d})",
                f"{name}.max({d})[{between(0, 1)}]",
                f"torch.cat([{', '.join(parts[: pick([2, 2, 3, 6])])}], {d})",
                f"torch.stack([{name}, {other}.expand_as({name})], {pick([d, -1])})",
                f"F.pad({name}, {pads}, value=1)",
                f"F.max_pool1d({name}.float(), 3, {between(1, 2)}, 1)",
                f"{name}.index_select({d}, {at})",
                f"{name}[{':, ' * d}{at} - 1]",
                f"{name}.gather({d}, {places})",
                f"{name}.scatter_add({d}, {places}, {name})",
                f"{name} @ {pick([name, f'{other}.expand_as({name})'])}.mT" if is_narrow else name,
                f"{name}.mT @ {name}" if is_narrow else name,
                f"{name}.{pick(['tril', 'triu'])}({between(-1, 2)})",
                f"{name}.repeat({[between(1, 2) for _ in x.shape]})",
            ]
        )

    def _layer(self, name, x, d):
        """Its weights are packed, and the map that follows may become its epilogue."""
        pick = self.random.choice
        if not x.ndim or x.shape[-1] > 300:
            return name
        width = pick([*SMALL, 32, 48, x.shape[-1]])
        if x.ndim in (3, 4) and x.shape[-3] < 40 and pick([True, False]):
            filters = self._weight(width, x.shape[-3], pick([1, 2]), pick([1, 2]))
            return f"F.conv2d({name}.float(), {filters}, None, {pick([1, 2])}, {pick([0, 1])})"
        weight, bias = self._weight(width, x.shape[-1]), pick([self._weight(width), None])
        return f"F.linear({name}.float(), {weight}, {bias})"

    def _write(self, name, x, d):
        pick, other = self.random.choice, self._partner(name, x)
        # Eager defines no result where an element is written twice, or read after it is written.
        places = torch.arange(x.untyped_storage().nbytes()).as_strided(
            x.shape, x.stride(), x.storage_offset()
        )
        is_weight = any(x.untyped_storage() is w.untyped_storage() for w in self.weights.values())
        if places.unique().numel() < x.numel() or x.requires_grad or is_weight:
            return "torch.empty(-1)"
        other = f"{other}.to({name}.dtype, copy=True)"
        return name + pick(
            [
                f".add_({other})",
                f".mul_({other})",
                f".copy_({other})",
                ".add_(1)",
                ".fill_(1)",
                f".masked_fill_({other} > 0, 0)",
                f".index_fill_({d}, {self._indices(name, d, 2)}, 1)",
                f".index_add_({d}, torch.arange({name}.size({d})) // 2, {name}.clone())",
            ]
        )
