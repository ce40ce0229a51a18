"""C for a whole schedule: its distinct kernels, and the entry points that run them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from textwrap import indent
from typing import Any

from opwright.compiler import index as ix
from opwright.compiler.emit import kernel, text
from opwright.compiler.emit.kernel import Definition, Launch
from opwright.compiler.emit.recipes import Recipe, recipes
from opwright.compiler.emit.templates import render
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Call, Kernel, Step
from opwright.compiler.passes.memory import rounded
from opwright.compiler.schedule import Function, Schedule
from opwright.contract.dtypes import DTYPES


@dataclass(frozen=True)
class Fusion:
    """One step of a program: a generated kernel or a call, and the operators that it computes."""

    name: str
    operators: tuple[str, ...]
    modules: tuple[str, ...]  # that called them
    # Those that share its time: a call's is its layer's, whatever follows in its epilogue.
    owners: tuple[str, ...]


@dataclass(frozen=True)
class Program:
    kernels: Mapping[str, Definition]  # by name
    entry_points: str
    operators: tuple[str, ...]  # their keys, in the order of ow_frame.operators
    fusions: tuple[Fusion, ...]
    prepared_bytes: int
    recipes: tuple[Recipe, ...]  # of the prepared buffers, if they are shared

    def unit(self, kernels: Sequence[str], with_entry_points: bool) -> str:
        """A C file. Kernels are static in one that has everything."""
        chosen = {name: self.kernels[name] for name in kernels}
        return render(
            "unit",
            kernels=chosen,
            headers=sorted({header for found in chosen.values() for header in found.headers}),
            sources=sorted({source for found in chosen.values() for source in found.sources}),
            declared={
                n: k for n, k in self.kernels.items() if with_entry_points and n not in chosen
            },
            is_whole=with_entry_points and len(chosen) == len(self.kernels),
            entry_points=self.entry_points * with_entry_points,
        )

    @property
    def source(self) -> str:
        return self.unit(list(self.kernels), True)


@dataclass(frozen=True)
class Operand:
    """What a template prints of a buffer."""

    data: str
    dtype: Any
    shape: list[str]
    strides: list[str]


def _size(value: Ix) -> str:
    return text.index(value, lambda atom: atom.name)  # type: ignore[attr-defined]


def _printed(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_printed(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _printed(item) for key, item in value.items()}
    return _size(value) if isinstance(value, ix.Index) else value


class _Printer:
    def __init__(self, schedule: Schedule, name: str, shared: bool) -> None:
        graph, self.name = schedule.graph, name
        self.symbols = graph.symbols
        self.kernels: dict[Definition, str] = {}
        self.operators: dict[str, int] = {}
        self.prepared_bytes = 0
        self.shared = {buffer: k for k, buffer in enumerate(schedule.prepared) if shared}
        # For each buffer that outlives a call, its name and where it is.
        self.lasting = {
            buffer: (f"{stem}{k}", f"frame->tensors[{first + k}]")
            for stem, buffers, first in (
                ("input", graph.inputs, 0),
                ("output", graph.outputs, len(graph.inputs)),
            )
            for k, buffer in enumerate(buffers)
        }
        for k, buffer in enumerate(schedule.prepared):
            own = f"frame->tensors[{len(graph.inputs) + len(graph.outputs) + k}]"
            place = own if shared else f"frame->prepared + {self.prepared_bytes}"
            self.lasting[buffer] = (f"packed{k}", place)
            self.prepared_bytes += rounded(ix.hint(buffer.nbytes))
        self.places: dict[Buffer, tuple[str, str]] = {}
        self.used: dict[Buffer, tuple[str, str]] = {}

    def _pointer(self, buffer: Buffer) -> str:
        if buffer.storage not in self.places:
            return "NULL"  # it is empty
        name, _ = self.used.setdefault(buffer.storage, self.places[buffer.storage])
        return name if buffer.start == 0 else f"{name} + {text.operand(_size(buffer.start))}"

    def _operand(self, buffer: Buffer) -> Operand:
        shape, strides = _printed(buffer.shape), _printed(buffer.strides)
        return Operand(self._pointer(buffer), DTYPES[buffer.dtype], shape, strides)

    def _launch(self, launch: Launch, stem: str) -> dict[str, Any]:
        name = self.kernels.setdefault(launch.definition, f"{self.name}_{stem}{len(self.kernels)}")
        arguments = [f"{{{self._pointer(buffer)}}}" for buffer in launch.buffers]
        arguments += [f"{{.size = {_size(size)}}}" for size in launch.sizes]
        context = f"(ow_argument[]){{{', '.join(arguments)}}}"
        return _printed(
            {"name": name, "context": context, "count": launch.count, "grain": launch.grain}
        )

    def _call(self, call: Call) -> tuple[str, str]:
        epilogue = call.epilogue and self._launch(kernel.for_epilogue(call.epilogue), "epilogue")
        tensors = {name: self._operand(x) for name, x in {**call.inputs, **call.results}.items()}
        name, values = call.template.removeprefix("calls/"), _printed(call.attributes)
        if name == "operator":
            name = values["contract"].key
            values["position"] = self.operators.setdefault(name, len(self.operators))
        return name, render(call.template, tensors=tensors, epilogue=epilogue, **values)

    def _step(self, step: Step) -> tuple[Fusion, str]:
        if isinstance(step, Call) and step.template.startswith("calls/"):
            name, code = self._call(step)
        else:
            launch = (
                kernel.for_kernel(step) if isinstance(step, Kernel) else kernel.for_routine(step)
            )
            values = self._launch(launch, "kernel")
            name, code = values["name"], render("calls/kernel", **values)
        if step.writes and step.writes[0] in self.shared:
            code = f"if (frame->prepared[{self.shared[step.writes[0]]}])\n{indent(code, '  ')}"
        origins = [origin for origin in step.origins if origin.operator]
        operators = tuple(dict.fromkeys(origin.operator for origin in origins))
        modules = tuple(origin.module for origin in origins)
        owners = modules[:1] if isinstance(step, Call) else modules
        return Fusion(name, operators, tuple(dict.fromkeys(modules)), owners), code.strip()

    def _symbols_in(self, code: Iterable[Any]) -> list[tuple[str, int]]:
        """Each with its position. Declaring any other would draw a warning."""
        words = {word for text in code for word in re.findall(r"\w+", str(text))}
        return [(s.name, k) for k, s in enumerate(self.symbols) if s.name in words]

    def function(self, function: Function) -> dict[str, Any]:
        places = {b: f"frame->workspace + slots[{k}]" for b, k in function.arena.slot_of.items()}
        for buffer, (host, offset) in function.arena.guests.items():
            places[buffer] = f"(char *){self.lasting[host][1]} + {offset}"
        self.used, self.places = {}, dict(self.lasting)
        for buffer in (b.storage for step in function.steps for b in step.writes):
            if buffer in places and buffer not in self.places:
                name = f"buffer{len(self.places) - len(self.lasting)}"
                self.places[buffer] = (name, places[buffer])
        steps = [self._step(step) for step in function.steps]
        sizes = _printed(function.arena.slots)
        return {
            "step_symbols": self._symbols_in(code for _, code in steps),
            "slot_symbols": self._symbols_in(size for slot in sizes for size in slot),
            "steps": steps,
            "pointers": [(DTYPES[b.dtype].stored, *place) for b, place in self.used.items()],
            "slots": sizes,
        }


def emit(
    schedule: Schedule, name: str = "graph", profiled: bool = False, shared: bool = False
) -> Program:
    """The entry points are NAME_run and NAME_run_workspace; and with weights to pack, NAME_prepare
    and NAME_prepare_workspace. If `shared`, each packed weight has memory of its own."""
    printer = _Printer(schedule, name, shared)
    functions = {"prepare": printer.function(schedule.prepare)} if schedule.prepare.steps else {}
    functions["run"] = printer.function(schedule.run)
    entry_points = render("entry_points", name=name, functions=functions, profiled=profiled)
    return Program(
        {label: definition for definition, label in printer.kernels.items()},
        entry_points,
        tuple(printer.operators),
        tuple(fusion for fusion, _ in functions["run"]["steps"]),
        printer.prepared_bytes,
        recipes(schedule) if shared else (),
    )
