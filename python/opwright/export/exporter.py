"""export_c: from a model to a folder of C."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sympy  # type: ignore[import-untyped]
import torch

import opwright
from opwright import progress
from opwright.compiler.emit import templates
from opwright.compiler.emit.program import Program, emit
from opwright.compiler.index import Atom
from opwright.compiler.schedule import schedule
from opwright.contract.isas import ARITHMETIC_COPTS, ISAS
from opwright.export import example, interface, memory, names, publish, size_one, weights
from opwright.export.capture import Captured, capture
from opwright.export.dimensions import Dimensions
from opwright.export.lower import lower
from opwright.export.sources import Sources, with_relative_includes
from opwright.export.trace import Traced, trace
from opwright.frontend.segment import Segment
from opwright.registry import PACKAGE, find

_TEMPLATES = templates.environment(Path(__file__).parent / "templates")
_COPTS = ["-std=c11", *ARITHMETIC_COPTS, "-fno-trapping-math"]
# By which the compiler says that its flags allow an ISA.
_MACROS = {
    name: [f"__{isa.cpu}__", *(f"__{feature.upper()}__" for feature in isa.features)]
    for name, isa in ISAS.items()
    if isa.cpu
}
_CONFIG, _KERNELS = "src/config.h", "src/kernels.c"
_CHECK, _GENERATE, _POOL = "src/check.c", "src/generate.c", "base/pool.c"
_ENTRY_POINTS = [f"ow_graph_{f}{end}" for f in ("run", "prepare") for end in ("", "_workspace")]


@dataclass(frozen=True)
class Decoding:
    """What export_decoder adds to a folder."""

    vocabulary: int
    window: int  # or 0
    eos_tokens: list[int]
    files: Mapping[str, bytes]


def _render(template: str, values: dict[str, Any]) -> str:
    return _TEMPLATES.get_template(f"{template}.j2").render(values) + "\n"


def _texts(sources: Sources, program: Program, values: dict[str, Any]) -> dict[str, str]:
    """All the files but the weights and the example, by their paths."""
    own = {"src/api.c": _render("api.c", values), "src/steps.c": program.unit([], True) + "\n"}
    own[_CHECK] = _render("check.c", values)
    if values["decoder"]:
        own[_GENERATE] = _render("generate.c", values)
    if program.kernels:
        own[_KERNELS] = program.unit(list(program.kernels), False)
    is_kernel = {unit.path: unit.is_kernel for unit in sources.units}
    is_kernel |= {path: path == _KERNELS for path in own}
    symbols = sources.symbols | {symbol: symbol for symbol in (*_ENTRY_POINTS, *program.kernels)}
    values = {**values, "renamed": symbols, "copts": _COPTS, "isas": ISAS, "macros": _MACROS}

    texts = sources.texts() | own | {_CONFIG: _render("config.h", values)}
    if _GENERATE in own:
        texts[f"runtime/{_POOL}"] = (PACKAGE / "_runtime" / _POOL).read_text(encoding="utf-8")
    for path, switch in is_kernel.items():
        texts[path] = "#define OW_IS_KERNEL\n" * switch + f'#include "{_CONFIG}"\n\n{texts[path]}'
    included = sorted(p for p in texts.keys() - is_kernel.keys() if p.endswith((".c", ".h")))
    values["included"] = [json.dumps(path, ensure_ascii=False) for path in included]
    # The slowest to compile start first.
    in_library = is_kernel.keys() - {_CHECK, _GENERATE}
    values["sources"] = sorted(in_library, key=lambda p: (not is_kernel[p], p))
    top = {file: _render(file, values) for file in ("Makefile", "BUILD.bazel", "README.md")}
    return (
        with_relative_includes(texts, sources.operators.values())
        | top
        | {f"{values['name']}.h": _render("model.h", values)}
    )


def export_c(
    model: Callable[..., Any] | torch.export.ExportedProgram,
    example_inputs: Any,
    out_dir: str | os.PathLike[str],
    name: str = "model",
    dynamic_shapes: Any = None,
    *,
    trust_size_one: bool = False,
    pack_weights: bool = True,
) -> Path:
    """Writes a folder of C that computes the model's inference, and returns its path.

    Args:
      model: A module, a function, or what torch.export made of one.
      example_inputs: A tensor, a tuple of arguments, or a dict of keyword arguments. `make check`
        runs them. None stands for an ExportedProgram's own.
      out_dir: An earlier export in this folder is replaced, and no other file is.
      name: What the header, the library and the C functions are named after.
      dynamic_shapes: As for torch.export.export. Each dimension needs an upper bound.
      trust_size_one: States that the model's Python does the same for a dynamic size of 1 as for
        larger ones. Otherwise a module or a function is traced again to find out, and an
        ExportedProgram, which cannot be, takes sizes from 2.
      pack_weights: Loading rearranges the weights of float32 linear layers and convolutions, which
        makes most models faster. Without it, a mapped model reads all its weights in the file.

    Raises:
      ExportError: It names all that cannot be exported. Nothing was written.
    """
    folder = destination(out_dir, name)
    with progress.stage("Tracing the model") as begin:
        captured = capture(model, example_inputs, dynamic_shapes)
        dimensions = Dimensions(captured)
        traced = trace(captured, dimensions)
        begin("Lowering its operators")
        segment = lower(traced, dimensions.problems, pack_weights)
        at_one = size_one.admit(captured, traced, dimensions, trust_size_one)
        begin("Writing the C and the weights")
        write(folder, name, captured, dimensions, traced, segment, [*traced.conditions, *at_one])
    return folder


def destination(out_dir: str | os.PathLike[str], name: str) -> Path:
    """Refuses a bad place or name before any work is done."""
    names.check_model_name(name)
    if not os.fspath(out_dir):
        raise ValueError("the folder's name is empty. For the current folder, give '.'.")
    folder = Path(out_dir).resolve()
    publish.check_place(folder)
    return folder


def write(
    folder: Path,
    name: str,
    captured: Captured,
    dimensions: Dimensions,
    traced: Traced,
    segment: Segment,
    conditions: list[sympy.Basic],
    decoder: Decoding | None = None,
) -> None:
    plan = schedule(segment.graph)
    program = emit(plan, "ow_graph")
    sources = Sources([*plan.prepare.steps, *plan.run.steps])

    inputs, outputs = interface.ports(captured, traced, segment, dimensions)
    state = interface.state(traced, segment, dimensions)
    stored = weights.lay_out(traced, segment, plan, program.source, state)
    changed = [port for port in inputs if port.is_changed] + [part.port for part in state.parts]
    # A decoder's cache is large and nearly empty, and its logits show what it holds.
    recorded = example.record(
        captured, traced, dimensions, inputs, outputs, [] if decoder else changed
    )
    bounds: dict[Atom, memory.Interval] = {
        symbol: dimensions.bounds(expr) for expr, symbol in segment.sizes.symbols.items()
    }
    values = {
        "name": name,
        "NAME": name.upper(),
        "version": opwright.__version__,
        "inputs": inputs,
        "outputs": outputs,
        "state": state,
        "changed": changed,
        "decoder": decoder,
        "most_dimensions": max([1, *(len(port.shape) for port in inputs + outputs)]),
        "constants": [(a.label, str(a.value)) for a in captured.arguments if not a.is_variable],
        "tensor_count": len(segment.sources) + len(outputs),
        "operators": [find(key).contract.c_name for key in program.operators],
        "packs": bool(plan.prepare.steps),
        "weights": stored,
        "example": recorded,
        "memory": memory.measure(plan, sources, bounds, stored.kept_bytes + program.prepared_bytes),
        **interface.sizes(conditions, segment, dimensions),
    }
    texts = _texts(sources, program, values)
    with publish.staged(folder) as fresh:
        for path, text in texts.items():
            (fresh / path).parent.mkdir(parents=True, exist_ok=True)
            (fresh / path).write_text(text, encoding="utf-8")
        for path, contents in decoder.files.items() if decoder else ():
            with (fresh / path).open("xb") as file:
                file.write(contents)
        stored.file.write(fresh / f"{name}.weights")
        recorded.file.write(fresh / f"{name}.example")
