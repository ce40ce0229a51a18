"""C for an expression, a vector of one loop's iterations at a time.

Floats of one precision and bools have vectors. Everything else is computed lane by lane.
"""

import contextlib
from collections.abc import Iterator, Sequence

from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler import rewrite
from opwright.compiler.emit import text
from opwright.compiler.emit.scalar import COMBINE, Scalars, fill, unrounded
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix, Var
from opwright.compiler.operations import OPERATIONS

WIDEST = 16  # lanes, on any ISA
# A sum is cut into blocks of this many terms, which bounds its rounding error.
_ROW_BLOCK, _LANE_BLOCK = 4096, 128


def _is_loadable(node: Expr, var: Var) -> bool:
    """Whether it is a load of neighbours, or of every other float."""
    steps = (1, 2) if ex.is_real(node.dtype) else (1,)
    return node.op == "load" and ix.step(node.indices[0], var) in steps


def _is_interval(test: Expr, var: Var) -> bool:
    """Whether it holds between any two values of `var` at which it holds."""
    if test.op == "and":
        return all(_is_interval(arg, var) for arg in test.args)
    return test.op == "below" and ix.step(test.indices[0], var) is not None


def precision_for(value: Expr, var: Var, stored: str) -> str | None:
    """The dtype of the vectors, if `value` gains by having any along `var`."""
    if not (ex.is_real(stored) or stored == "bool") or (
        isinstance(var.extent, int) and var.extent < 3
    ):
        return None
    varying = [node for node in rewrite.walk([value]) if var in node.free]
    real = value.dtype if ex.is_real(stored) else None
    real = real or next((node.dtype for node in varying if ex.is_real(node.dtype)), None)
    gains = any(
        _is_loadable(node, var)
        if node.op == "load"
        else node.op in OPERATIONS and OPERATIONS[node.op].vector and OPERATIONS[node.op].cost > 3
        for node in varying
        if node.dtype == real
    )
    is_branchy = value.op == "guard" and var in value.args[0].free
    return real if (gains or not varying) and not is_branchy else None


class Vectors:
    def __init__(self, scalars: Scalars, var: Var, real: str) -> None:
        self.scalars, self.block, self.var, self.real = scalars, scalars.block, var, real
        self.suffix = "f32" if real == "float32" else "f64"
        self.count = self.lanes = f"OW_LANES_{self.suffix.upper()}"

    @contextlib.contextmanager
    def loop(self, begin: str, end: str, length: Ix) -> Iterator[None]:
        """`begin` is a multiple of WIDEST, and so is `end` if `length` is."""
        outer, self.scalars.reduce_row = self.scalars.reduce_row, lambda *_: None
        with self.scalars.naming(self.var) as i:
            opening = f"for (int64_t {i} = {begin}; {i} < {end}; {i} += {self.lanes}) {{", "}"
            if ix.exact_quotient(length, WIDEST) is None:
                self.count = "n"
                opening = f"OW_EACH_VECTOR({i}, n, {self.lanes}, {begin}, {end}, {{", "});"
            with self.block.scope(*opening):
                yield
        self.scalars.reduce_row = outer

    def _type(self, dtype: str) -> str:
        return f"ow_v{'i' if dtype == 'bool' else 'f'}{self.suffix[1:]}"

    def _address(self, load: Expr) -> str:
        return f"&{self.scalars.element(load)}, {self.count}"

    def _form(self, stored: str) -> str:
        """The suffix of ow_load and ow_store."""
        return (
            f"mask_{self.suffix}" if stored == "bool" else text.HALF_SUFFIX.get(stored, self.suffix)
        )

    def __call__(self, node: Expr) -> str:
        key = (node, self.var)
        if key in self.block.values:
            return self.block.values[key]
        if self.var in node.free:
            code = self._whole(node) or self._by_lanes(node)
        else:
            code = f"ow_splat_{'mask_' * (node.dtype == 'bool')}{self.suffix}({self.scalars(node)})"
        return self.scalars.keep(key, node, self._type(node.dtype), code)

    def _has_vectors(self, node: Expr) -> bool:
        return node.dtype in (self.real, "bool")

    def _whole(self, node: Expr) -> str | None:
        step = ix.step(node.indices[0], self.var) if node.op in ("load", "below") else None
        if _is_loadable(node, self.var):
            form = "even_" * (step == 2) + self._form(node.detail.dtype)
            return f"ow_load_{form}({self._address(node)})"
        if node.op == "below" and step in (1, -1):
            first = -node.indices[0] if step == 1 else node.indices[0] + 1
            return f"{'~' * (step == -1)}ow_lanes_below_{self.suffix}({self.scalars.index(first)})"
        if not all(map(self._has_vectors, node.args)):
            return None
        if node.op == "guard" and self.var not in node.args[0].free:
            return self.scalars.branch(node, self._type(node.dtype), self)
        if node.op == "guard" and _is_loadable(node.args[1], self.var):
            return self._bordered(node) if _is_interval(node.args[0], self.var) else None
        if node.op == "cast" and node.args[0].dtype == "bool":
            return f"ow_from_mask_{self.suffix}({self(node.args[0])})"
        if node.op == "reduce" and node.dtype == self.real:
            is_even = not any(self.var in ix.free(count) for count in node.indices)
            loops = list(zip(node.detail.variables, node.indices, strict=True))
            return self._reduce(node, loops) if is_even else None
        if known := OPERATIONS.get(node.op):  # noqa: SIM102
            if pattern := known.mask if node.args[-1].dtype == "bool" else known.vector:
                self.block.headers.add(known.header)
                return fill(pattern, self.real, [self(arg) for arg in node.args])
        return None

    def _bordered(self, node: Expr) -> str:
        """A guarded load, which goes lane by lane only where a vector crosses the border."""
        (test, load, _), start = node.args, self.block.names[self.var]
        first, last = Var(self.var.extent), Var(self.var.extent)
        self.block.names |= {first: start, last: f"{start} + {self.count} - 1"}
        begins, ends = (rewrite.Rewriter({self.var: end.index})(test) for end in (first, last))
        return self.scalars.branch(
            ex.make("guard", node.dtype, [begins & ends, load, node]),
            self._type(node.dtype),
            lambda part: self(part) if part is load else self._by_lanes(part),
        )

    def _by_lanes(self, node: Expr) -> str:
        is_eager = node.op in OPERATIONS or node.op == "cast"
        shared = [a for a in node.args if is_eager and a.dtype == self.real and self.var in a.free]
        ready = {arg: self.block.let(self._type(arg.dtype), self(arg)) for arg in shared}
        name, start = self.block.fresh("t"), self.block.names[self.var]
        self.block.line(f"{self._type(node.dtype)} {name} = {{0}};")
        with self.block.scope(f"for (int lane = 0; lane < {self.count}; lane++) {{"):
            self.block.values.update({arg: f"{vector}[lane]" for arg, vector in ready.items()})
            self.block.names[self.var] = f"{start} + lane"
            code = self.scalars(node)
            self.block.line(
                f"{name}[lane] = {'-' + text.operand(code) if node.dtype == 'bool' else code};"
            )
            self.block.names[self.var] = start
        return name

    def _combined(self, kind: str, a: str, b: str) -> str:
        return fill(OPERATIONS[COMBINE[kind]].vector, self.real, [a, b])

    def _reduce(self, node: Expr, loops: Sequence[tuple[Var, Ix]], block: str = "") -> str:
        """A reduction for each lane. Each loop has an accumulator of its own."""
        kind, ((var, count), *inner) = node.detail.kind, loops
        name, end = self.block.fresh(kind), self.scalars.index(count)
        start = self.scalars(ex.identity(kind, self.real))
        self.block.line(f"{self._type(self.real)} {name} = ow_splat_{self.suffix}({start});")
        if kind == "sum" and not block and not ix.is_nonnegative(_LANE_BLOCK - count):
            with self._blocks(end, _LANE_BLOCK) as at:
                self.block.line(f"{name} += {self._reduce(node, loops, at)};")
            return name
        with self.scalars.loop(var, block or "0", f"{block}_end" if block else end):
            term = self._reduce(node, inner) if inner else self(node.args[0])
            self.block.line(f"{name} = {self._combined(kind, name, term)};")
        return name

    @contextlib.contextmanager
    def _blocks(self, end: str, size: int) -> Iterator[str]:
        at = self.block.fresh("block")
        with self.block.scope(f"for (int64_t {at} = 0; {at} < {end}; {at} += {size}) {{"):
            self.block.line(f"const int64_t {at}_end = ow_min_i64({at} + {size}, {end});")
            yield at

    def reduce_row(self, node: Expr, count: Ix, block: str = "") -> str:
        """The scalar that reduces along this object's own variable."""
        kind, end = node.detail.kind, self.scalars.index(count)
        name = self.block.fresh(kind)
        if kind == "sum" and not block and not ix.is_nonnegative(_ROW_BLOCK - count):
            self.block.line(f"double {name} = 0;")
            with self._blocks(end, _ROW_BLOCK) as at:
                self.block.line(f"{name} += {self.reduce_row(node, count, at)};")
            return f"({text.c_type(self.real)}){name}"
        start = self.scalars(ex.identity(kind, self.real))
        self.block.line(f"ow_parts_{self.suffix} {name} = ow_parts_of_{self.suffix}({start});")
        with self.loop(block or "0", f"{block}_end" if block else end, count):
            term = self._combined(kind, f"{name}.at[0]", self(node.args[0]))
            self.block.line(f"ow_rotate_{self.suffix}(&{name}, {self.count}, {term});")
        return f"ow_fold_{kind}_{self.suffix}({name})"

    def store(self, place: Expr, value: Expr) -> None:
        code = self(unrounded(value, place.detail.dtype))
        self.block.line(
            f"ow_store_{self._form(place.detail.dtype)}({self._address(place)}, {code});"
        )
