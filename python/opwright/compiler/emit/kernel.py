"""C for one kernel, epilogue or routine."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler import rewrite
from opwright.compiler.emit.block import Block
from opwright.compiler.emit.scalar import Scalars, terms_in
from opwright.compiler.emit.templates import module, render
from opwright.compiler.emit.vector import WIDEST, Vectors, precision_for, widened_term
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix, Var
from opwright.compiler.ir import Buffer, Call, Kernel, Store
from opwright.compiler.passes.fuse import GRAIN, reduces_along_memory
from opwright.compiler.passes.loops import indices_in
from opwright.contract.dtypes import DTYPES


@dataclass(frozen=True)
class Definition:
    """A function without its name. Equal ones are compiled once."""

    pointers: tuple[str, ...]  # the declarations of its parameters
    sizes: tuple[str, ...]
    bounds: tuple[str, ...]
    body: str
    headers: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()  # of the operators that are fused into it


@dataclass(frozen=True)
class Launch:
    definition: Definition
    buffers: Sequence[Buffer]
    sizes: Sequence[Ix]
    count: Ix = 0
    grain: Ix = 0


def _pointers(buffers: Mapping[Buffer, str], written: Sequence[Buffer]) -> tuple[str, ...]:
    return tuple(
        f"{'const ' * (buffer not in written)}{DTYPES[buffer.dtype].stored} *restrict {name}"
        for buffer, name in buffers.items()
    )


def _stage(scalars: Scalars, store: Store, bounds: Mapping[Var, tuple[str, str]]) -> None:
    def limits(var: Var) -> tuple[str, str]:
        return bounds.get(var) or ("0", scalars.index(var.extent))

    def reduce_row(node: Expr, var: Var, count: Ix) -> str | None:
        is_long = ex.is_real(node.dtype) and ix.hint(var.extent) >= 8
        narrow = widened_term(node)
        term = node.args[0] if narrow is None else narrow
        real = precision_for(term, var, term.dtype) if is_long else None
        return Vectors(scalars, var, real).reduce_row(node, count) if real else None

    scalars.reduce_row, terms = reduce_row, terms_in(store.roots)
    last, real = store.variables[-1] if store.variables else None, None
    if last and last not in store.ordered and ix.step(store.indices[0], last) == 1:  # noqa: SIM102
        if not reduces_along_memory(store):
            real = precision_for(store.value, last, store.target.dtype)
    with contextlib.ExitStack() as loops:
        for depth, var in enumerate(store.variables[: -1 if real else None], 1):
            loops.enter_context(scalars.loop(var, *limits(var)))
            if var not in bounds:
                inner = ix.product(other.extent for other in store.variables[depth:])
                scalars.allow_interrupt(var, inner * terms)
        if last and real:
            vectors = Vectors(scalars, last, real)
            with vectors.loop(*limits(last), last.extent):
                if last not in bounds:
                    scalars.allow_interrupt(last, terms)
                vectors.store(store.place, store.value)
        else:
            scalars.store(store.place, store.value)


def _launch(block: Block, written: list[Buffer], bounds: tuple[str, ...], *work: Ix) -> Launch:
    passed = {buffer: name for buffer, name in block.buffers.items() if buffer.role != "local"}
    passed = dict(sorted(passed.items(), key=lambda item: item[0] in written))
    definition = Definition(
        _pointers(passed, written),
        tuple(block.symbols.values()),
        bounds,
        "\n".join(block.lines),
        tuple(sorted(block.headers - {""})),
        tuple(sorted(block.sources - {""})),
    )
    return Launch(definition, list(passed), [symbol.index for symbol in block.symbols], *work)


def _grain(work: Ix) -> Ix:
    return GRAIN // (work + 1) + 1


def for_kernel(kernel: Kernel) -> Launch:
    block, row = Block(set(kernel.writes)), kernel.row
    scalars = Scalars(block, [root for stage in kernel.stages for root in stage.roots])
    for buffer in dict.fromkeys(b for b in kernel.writes if b.role == "local"):
        length = "" if buffer.numel == 1 else f"[{buffer.numel}]"
        aligned = "_Alignas(64) " * bool(length)
        block.line(f"{aligned}{DTYPES[buffer.dtype].stored} {block.buffer(buffer)}{length};")
    if kernel.stages[0].variables == (row,):
        _stage(scalars, kernel.stages[0], {row: ("begin", "end")})
        grain = ix.ceil_div(_grain(rewrite.cost(kernel.stages[0].roots)), WIDEST) * WIDEST
    else:
        with contextlib.nullcontext() if row.extent == 1 else scalars.loop(row, "begin", "end"):
            accesses = [root for stage in kernel.stages for root in (stage.place, stage.value)]
            scalars.name_quotients(row, indices_in(accesses))
            for stage in kernel.stages:
                _stage(scalars, stage, {})
                # A later stage may change what this one has loaded.
                block.values.clear()
        grain = _grain(ix.total(s.iterations * (1 + rewrite.cost(s.roots)) for s in kernel.stages))
    return _launch(block, kernel.writes, ("begin", "end"), row.extent, grain)


def for_epilogue(store: Store) -> Launch:
    block, (row, column) = Block({store.target}), store.variables
    bounds = {row: ("row", "row_end"), column: ("column", "column_end")}
    _stage(Scalars(block, store.roots), store, bounds)
    return _launch(block, [store.target], (*bounds[row], *bounds[column]))


def for_routine(call: Call) -> Launch:
    arrays, given = {**call.inputs, **call.results}, call.attributes
    dtypes = {name: DTYPES[buffer.dtype] for name, buffer in arrays.items()}
    parts = module(call.template, dtypes=dtypes, **given["options"])
    body = render("routine", setup=getattr(parts, "setup", ""), body=str(parts)).rstrip()
    pointers = tuple(
        f"{'const ' * (name in call.inputs)}{dtype.stored} *restrict {name}"
        for name, dtype in dtypes.items()
    )
    headers = tuple(getattr(parts, "headers", ()))
    definition = Definition(pointers, tuple(given["sizes"]), ("begin", "end"), body, headers)
    sizes = list(given["sizes"].values())
    return Launch(definition, list(arrays.values()), sizes, given["count"], _grain(given["cost"]))
