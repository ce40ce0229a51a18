"""C for an expression, a vector of one loop's iterations at a time.

Floats of one precision and bools have vectors. Everything else is computed lane by lane.
"""

import contextlib
from collections.abc import Iterator, Sequence

from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler import rewrite
from opwright.compiler.emit import text
from opwright.compiler.emit.scalar import Scalars, fill, is_short, terms_in, unrounded
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix, Var
from opwright.compiler.operations import COMBINE, OPERATIONS

WIDEST = 16  # lanes, on any ISA
# A sum of more terms than this, in all its lanes or in one, is kept in the totals of totals.h.
_SHORT_ROW, _SHORT_LANE = 256, 32
# Along a row, each lane adds up 4 terms at a time. That is exact where they are equal.
_BLOCK = {"float32": 64, "float64": 32}
_MOST_UNROLLED = 12  # the cost of a term, in additions


def _is_loadable(node: Expr, var: Var) -> bool:
    """Whether it is a load of neighbours, or of every other float."""
    steps = (1, 2) if ex.is_real(node.dtype) else (1,)
    return node.op == "load" and ix.step(node.indices[0], var) in steps


def _is_interval(test: Expr, var: Var) -> bool:
    """Whether it holds between any two values of `var` at which it holds."""
    if test.op == "and":
        return all(_is_interval(arg, var) for arg in test.args)
    return test.op == "below" and ix.step(test.indices[0], var) is not None


def widened_term(node: Expr) -> Expr | None:
    """The float32 that a float64 sum adds up, if that is what `node` is."""
    if node.op != "reduce" or (node.detail.kind, node.dtype) != ("sum", "float64"):
        return None
    term = node.args[0]
    return term.args[0] if term.op == "cast" and term.args[0].dtype == "float32" else None


def _is_eager(node: Expr) -> bool:
    """Whether all its operands are evaluated."""
    return node.op in OPERATIONS or node.op == "cast"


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
            return self._across(node) if self._is_even(node) else None
        if known := OPERATIONS.get(node.op):  # noqa: SIM102
            if pattern := known.mask if node.args[-1].dtype == "bool" else known.vector:
                self.block.use(known)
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
        operands = [a for a in node.args if _is_eager(node) and self.var in a.free]
        ready = {
            arg: f"{self.block.let(self._type(arg.dtype), self(arg))}[lane]"
            for arg in operands
            if arg.dtype == self.real
        }
        for total, term in self._widened_sums(node).items():
            ready[total] = f"ow_total_of_lane({self._totals(total, term)}, lane)"
        name, start = self.block.fresh("t"), self.block.names[self.var]
        self.block.line(f"{self._type(node.dtype)} {name} = {{0}};")
        with self.block.scope(f"for (int lane = 0; lane < {self.count}; lane++) {{"):
            self.block.values.update(ready)
            self.block.names[self.var] = f"{start} + lane"
            code = self.scalars(node)
            self.block.line(
                f"{name}[lane] = {'-' + text.operand(code) if node.dtype == 'bool' else code};"
            )
            self.block.names[self.var] = start
        return name

    def _combined(self, kind: str, a: str, b: str) -> str:
        return fill(OPERATIONS[COMBINE[kind]].vector, self.real, [a, b])

    def _is_even(self, node: Expr) -> bool:
        """Whether a reduction is as long in every lane."""
        return not any(self.var in ix.free(count) for count in node.indices)

    def _widened_sums(self, node: Expr) -> dict[Expr, Expr]:
        """Those among the float64 operands of `node` and of theirs, each with its term."""
        found: dict[Expr, Expr] = {}
        is_open = _is_eager(node) and self.real == "float32"
        operands = list(node.args) if is_open else []
        for arg in operands:
            if arg.dtype != "float64" or self.var not in arg.free:
                continue
            if (term := widened_term(arg)) is not None and self._is_even(arg):
                found[arg] = term
            elif _is_eager(arg):
                operands += [part for part in arg.args if part not in operands]
        return found

    def _totals(self, node: Expr, term: Expr) -> str:
        name = self.block.fresh("sum")
        self.block.line(f"ow_totals_{self.suffix} {name} = {{0}};")
        with contextlib.ExitStack() as loops:
            for var, count in zip(node.detail.variables, node.indices, strict=True):
                loops.enter_context(self.scalars.loop(var, "0", self.scalars.index(count)))
            self.block.line(f"ow_add_to_totals_{self.suffix}(&{name}, {self(term)});")
        return name

    def _across(self, node: Expr) -> str:
        """A reduction for each lane."""
        variables = node.detail.variables
        if node.detail.kind == "sum" and not all(is_short(v, _SHORT_LANE) for v in variables):
            return f"ow_round_totals_{self.suffix}({self._totals(node, node.args[0])})"
        return self._reduce(node, list(zip(variables, node.indices, strict=True)))

    def _reduce(self, node: Expr, loops: Sequence[tuple[Var, Ix]]) -> str:
        """Each loop has an accumulator of its own."""
        kind, ((var, count), *inner) = node.detail.kind, loops
        name, end = self.block.fresh(kind), self.scalars.index(count)
        start = self.scalars(ex.identity(kind, self.real))
        self.block.line(f"{self._type(self.real)} {name} = ow_splat_{self.suffix}({start});")
        with self.scalars.loop(var, "0", end):
            term = self._reduce(node, inner) if inner else self(node.args[0])
            self.block.line(f"{name} = {self._combined(kind, name, term)};")
        return name

    def _parts(self, kind: str, start: Expr) -> str:
        name, first = self.block.fresh(kind), self.scalars(start)
        self.block.line(f"ow_parts_{self.suffix} {name} = ow_parts_of_{self.suffix}({first});")
        return name

    def _rotate(self, kind: str, parts: str, term: Expr) -> None:
        self.scalars.allow_interrupt(self.var, terms_in([term]))
        combined = self._combined(kind, f"{parts}.at[0]", self(term))
        self.block.line(f"ow_rotate_{self.suffix}(&{parts}, {self.count}, {combined});")

    def _short_row(self, kind: str, term: Expr, begin: str, count: Ix) -> str:
        parts = self._parts(kind, ex.identity(kind, self.real))
        with self.loop(begin, self.scalars.index(count), count):
            self._rotate(kind, parts, term)
        return f"ow_fold_{kind}_{self.suffix}({parts})"

    def _row_totals(self) -> str:
        name = self.block.fresh("sum")
        self.block.line(f"ow_row_totals_{self.suffix} {name} = {{0}};")
        return name

    def _long_row(self, term: Expr, count: Ix) -> str:
        """Whole blocks go into totals, and what is left is a short sum."""
        size, end = _BLOCK[self.real], self.scalars.index(count)
        totals, at = self._row_totals(), self.block.fresh("block")
        self.block.line(f"int64_t {at} = 0;")
        with self.block.scope(f"for (; {at} + {size} <= {end}; {at} += {size}) {{"):
            # Adding to -0.0 changes nothing, so gcc leaves those additions out.
            parts = self._parts("sum", ex.constant(-0.0, self.real))
            if rewrite.cost([term]) <= _MOST_UNROLLED:
                self.block.line("#pragma GCC unroll 16")
            with self.loop(at, f"{at} + {size}", size):
                self._rotate("sum", parts, term)
            self.block.line(f"ow_add_parts_{self.suffix}(&{totals}, {parts});")
        is_whole = ix.exact_quotient(count, size) is not None
        rest = "0" if is_whole else self._short_row("sum", term, at, count)
        return f"({text.c_type(self.real)})ow_fold_row_{self.suffix}({totals}, {rest})"

    def reduce_row(self, node: Expr, count: Ix) -> str:
        """The scalar that reduces along this object's own variable."""
        if node.dtype != self.real:
            totals = self._row_totals()
            with self.loop("0", self.scalars.index(count), count):
                term = self(node.args[0].args[0])
                self.block.line(f"ow_add_to_row_f32(&{totals}, {self.count}, {term});")
            return f"ow_fold_row_f32({totals}, 0)"
        if node.detail.kind == "sum" and not is_short(self.var, _SHORT_ROW):
            return self._long_row(node.args[0], count)
        return self._short_row(node.detail.kind, node.args[0], "0", count)

    def store(self, place: Expr, value: Expr) -> None:
        code = self(unrounded(value, place.detail.dtype))
        self.block.line(
            f"ow_store_{self._form(place.detail.dtype)}({self._address(place)}, {code});"
        )
