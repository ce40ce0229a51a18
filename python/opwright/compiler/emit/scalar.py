"""C for an expression, one element at a time."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler import rewrite
from opwright.compiler.emit import text
from opwright.compiler.emit.block import Block
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix, Var
from opwright.compiler.operations import COMBINE, OPERATIONS
from opwright.compiler.passes.loops import main_load
from opwright.contract.dtypes import DTYPES

_LONGEST_INLINE = 48  # characters
_SHORT_CHAIN = 32  # terms of a float64 sum that need no compensation
# Iterations of inner loops. Ctrl-C can wait for a loop with so few in each turn, or in all.
_QUICK_TURN, _QUICK_LOOP = 1 << 10, 1 << 24


def fill(pattern: str, dtype: str, operands: Sequence[str]) -> str:
    """A pattern of OPERATIONS. An operand that is a whole argument needs no brackets."""
    is_call = ("({0}, " in pattern or pattern.endswith("({0})")) and "OW_WRAPPING" not in pattern
    is_single = dtype != "float64"
    return pattern.format(
        *(operands if is_call else map(text.operand, operands)),
        f="f" * is_single,
        p="f32" if is_single else "f64",
        type=text.c_type(dtype),
    )


def operation(name: str, dtype: str, operands: Sequence[str]) -> str:
    known = OPERATIONS[name]
    for_others = known.boolean if dtype == "bool" else known.integer
    return fill(known.real if ex.is_real(dtype) else for_others, dtype, operands)


def is_short(var: Var, most: int) -> bool:
    """Whether a loop has `most` iterations or fewer, whatever the sizes."""
    return ix.is_nonnegative(most - var.extent)


def _is_size(count: Ix) -> bool:
    """Whether neither a loop nor a tensor's values change it."""
    return not any(isinstance(atom, Var | ix.Computed) for atom in ix.atoms(count))


def terms_in(roots: Sequence[Expr]) -> Ix:
    """How many terms their reductions have, leaving out those whose length varies."""
    counts = (ix.product(node.indices) for node in rewrite.walk(roots) if node.op == "reduce")
    return ix.total(count for count in counts if _is_size(count))


def _needs_compensation(node: Expr) -> bool:
    """Whether it is a long sum whose terms come from float64 data, and so use all their bits."""
    if (node.detail.kind, node.dtype) != ("sum", "float64"):
        return False
    load = main_load(node)
    is_long = not ix.is_nonnegative(_SHORT_CHAIN - ix.product(node.indices))
    return is_long and (load is None or load.dtype == "float64")


class Scalars:
    """Writes the statements that an expression needs, and returns its C."""

    def __init__(self, block: Block, roots: Sequence[Expr]) -> None:
        self.block = block
        self._uses = Counter(c for node in rewrite.walk(roots) for c in rewrite.children(node))
        self._loops = 0
        # Gives a reduction's innermost loop on vectors, or None.
        self.reduce_row: Callable[[Expr, Var, Ix], str | None] = lambda *_: None

    def index(self, value: Ix) -> str:
        return text.index(value, self._atom, self.block.names)

    def _atom(self, atom: ix.Atom) -> str:
        if isinstance(atom, ix.Symbol):
            return self.block.symbol(atom)
        return self(atom.value) if isinstance(atom, ix.Computed) else self.block.names[atom]

    def element(self, load: Expr) -> str:
        name = self.block.buffer(load.detail)
        is_single = load.detail.role == "local" and load.detail.numel == 1
        return name if is_single else f"{name}[{self.index(load.indices[0])}]"

    @contextlib.contextmanager
    def naming(self, var: Var) -> Iterator[str]:
        name = "ijklmpqr"[self._loops] if self._loops < 8 else f"i{self._loops}"
        self.block.names[var] = name
        self._loops += 1
        yield name
        self._loops -= 1

    @contextlib.contextmanager
    def loop(self, var: Var, begin: str, end: str) -> Iterator[None]:
        with (
            self.naming(var) as i,
            self.block.scope(f"for (int64_t {i} = {begin}; {i} < {end}; {i}++) {{"),
        ):
            yield

    def allow_interrupt(self, var: Var, work: Ix) -> None:
        """In the loop of `var`, each turn of which has `work` iterations of inner loops.

        The runtime can stop a kernel only between rows, and one row may take seconds.
        """
        is_quick = ix.is_nonnegative(_QUICK_TURN - work) or ix.is_nonnegative(
            _QUICK_LOOP - var.extent * work
        )
        if _is_size(work) and not is_quick:
            self.block.headers.add("long_loops.h")
            self.block.line(f"ow_check_turn({self.block.names[var]}, {self.index(work)});")

    def name_quotients(self, row: Var, indices: Sequence[Ix]) -> None:
        """Divides `row` by each size once, since gcc leaves a division in the innermost loop."""
        for atom in dict.fromkeys(atom for index in indices for atom in ix.atoms(index)):
            if not isinstance(atom, ix.Applied) or isinstance(atom.b, int):
                continue
            if atom.function == "//" and atom.free == {row}:
                self.block.names[atom] = self.block.let("int64_t", self.index(atom.index))

    def keep(self, key: object, node: Expr, c_type: str, code: str) -> str:
        """Names a value that is long, or used again."""
        if not code.isidentifier() and (self._uses[node] > 1 or len(code) > _LONGEST_INLINE):
            code = self.block.let(c_type, code)
        self.block.values[key] = code
        return code

    def __call__(self, node: Expr) -> str:
        if node.op == "const":
            return text.number(node.detail, node.dtype)
        if node in self.block.values:
            return self.block.values[node]
        return self.keep(node, node, text.c_type(node.dtype), self._code(node))

    def _code(self, node: Expr) -> str:
        if node.op not in OPERATIONS:
            return getattr(self, f"_{node.op}")(node)
        self.block.use(OPERATIONS[node.op])
        return operation(node.op, node.args[-1].dtype, [self(arg) for arg in node.args])

    def _index(self, node: Expr) -> str:
        return self.index(node.indices[0])

    def _below(self, node: Expr) -> str:
        terms = ix.terms(node.indices[0]).items()
        gains = ix.total(ix.product(atom.index for atom in m) * c for m, c in terms if c > 0)
        return f"{self.index(gains)} < {self.index(gains - node.indices[0])}"

    def _load(self, node: Expr) -> str:
        dtype, code = node.detail.dtype, self.element(node)
        if dtype in ex.HALVES:
            return f"ow_get_{text.HALF_SUFFIX[dtype]}({code})"
        return f"{code} != 0" if dtype == "bool" else code

    def _cast(self, node: Expr) -> str:
        code, wanted = self(node.args[0]), text.c_type(node.dtype)
        if ex.is_real(node.args[0].dtype) and not ex.is_real(node.dtype):
            through = "int32" if node.dtype in ("int8", "int16", "int32") else "int64"
            code = f"ow_to_{'uint64' if node.dtype == 'uint64' else through}({code})"
        return f"({wanted}){text.operand(code)}"

    def _bitcast(self, node: Expr) -> str:
        """`detail` holds the two dtypes as they are stored."""
        (given, wanted), code = node.detail, self(node.args[0])
        if given in ex.HALVES:
            code = f"ow_as_{text.HALF_SUFFIX[given]}({code})"
        code = f"OW_BITCAST({DTYPES[wanted].stored}, {DTYPES[given].stored}, {code})"
        return f"ow_get_{text.HALF_SUFFIX[wanted]}({code})" if wanted in ex.HALVES else code

    def _check(self, node: Expr) -> str:
        status, message = node.detail
        pattern = text.string(message.replace("%", "%%").replace("{}", "%lld"))
        with self.block.scope(f"if (!{text.operand(self(node.args[0]))}) {{"):
            shown = "".join(f", (long long){text.operand(self(arg))}" for arg in node.args[2:])
            self.block.line(f"ow_raise({status}, {pattern}{shown});")
        return self(node.args[1])

    def branch(self, node: Expr, c_type: str, emit: Callable[[Expr], str]) -> str:
        test, name = self(node.args[0]), self.block.fresh("t")
        self.block.line(f"{c_type} {name};")
        for opening, value in ((f"if ({test}) {{", node.args[1]), ("else {", node.args[2])):
            with self.block.scope(opening):
                self.block.line(f"{name} = {emit(value)};")
        return name

    def _guard(self, node: Expr) -> str:
        return self.branch(node, text.c_type(node.dtype), self)

    def _reduce(self, node: Expr) -> str:
        kind, term = node.detail.kind, node.args[0]
        *outer, last = zip(node.detail.variables, node.indices, strict=True)
        if kind.startswith("arg"):
            return self._search(node)
        if not outer and (code := self.reduce_row(node, *last)):
            return code
        # A long chain of float32 additions would lose the small terms.
        dtype = "float64" if kind == "sum" and term.dtype == "float32" else term.dtype
        name, is_compensated = self.block.fresh(kind), _needs_compensation(node)
        if is_compensated:
            self.block.line(f"ow_compensated {name} = {{0}};")
        else:
            self.block.line(f"{text.c_type(dtype)} {name} = {self(ex.identity(kind, dtype))};")
        with contextlib.ExitStack() as loops:
            for depth, (var, count) in enumerate(outer, 1):
                loops.enter_context(self.loop(var, "0", self.index(count)))
                self.allow_interrupt(var, ix.product(node.indices[depth:]) * (1 + terms_in([term])))
            code = self.reduce_row(node, *last) if outer else None
            if code is None:
                loops.enter_context(self.loop(last[0], "0", self.index(last[1])))
                self.allow_interrupt(last[0], terms_in([term]))
                code = self(term)
            if is_compensated:
                self.block.line(f"ow_add_to_total(&{name}, {code});")
                return f"ow_round_total({name})"
            self.block.line(f"{name} = {operation(COMBINE[kind], dtype, [name, code])};")
        return name if dtype == term.dtype else f"(float){name}"

    def _search(self, node: Expr) -> str:
        kind, term, variables = node.detail.kind, node.args[0], node.detail.variables
        best, place = self.block.fresh("best"), self.block.fresh(kind)
        self.block.line(
            f"{text.c_type(term.dtype)} {best} = {self(ex.identity(kind, term.dtype))};"
        )
        self.block.line(f"int64_t {place} = 0;")
        with contextlib.ExitStack() as loops:
            for var, count in zip(variables, node.indices, strict=True):
                loops.enter_context(self.loop(var, "0", self.index(count)))
                self.allow_interrupt(var, terms_in([term]))
            value = self.block.let(text.c_type(term.dtype), self(term))
            wins = f"{value} {'>' if kind == 'argmax' else '<'} {best}"
            if ex.is_real(term.dtype):
                wins += f" || ({value} != {value} && {best} == {best})"
            at = self.index(ix.flatten([v.index for v in variables], [v.extent for v in variables]))
            self.block.line(f"if ({wins}) {best} = {value}, {place} = {at};")
        return place

    def store(self, place: Expr, value: Expr) -> None:
        code = self(unrounded(value, place.detail.dtype))
        if place.detail.dtype in ex.HALVES:
            code = f"ow_as_{text.HALF_SUFFIX[place.detail.dtype]}({code})"
        self.block.line(f"{self.element(place)} = {code};")


def unrounded(value: Expr, stored: str) -> Expr:
    """A store to a half type rounds by itself."""
    return value.args[0] if value.op == f"to_{stored}" else value
