"""The files of an operator in modules, which are written one module at a time."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2

from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES, LEADING
from opwright.contract.model import FORMAT_VERSION, PLACEHOLDER
from opwright.contract.parse import parse
from opwright.contract.sizes import inlined, shape_text
from opwright.files import write_atomically
from opwright.modules import design_notes
from opwright.modules.buildable import check_buildable, result_names
from opwright.modules.faults import Faults
from opwright.modules.model import FILE_NAME, Design, Port
from opwright.modules.subject import Subject
from opwright.modules.verification_shapes import evaluate, sizes_of
from tools import workspace
from tools.modules.dialect import Dialect


def _contract_fields(design: Design) -> dict[str, Any]:
    """Those that follow from the file's two ends."""
    results = dict(zip(result_names(design), design.results, strict=True))
    named = results if len(results) > 1 else {"return": design.results[0]}
    inputs = {port.name: port for port in design.primary_inputs if not port.is_number}
    elements = [port.element for port in inputs.values()]
    floating = [name for name in elements if name == LEADING or DTYPES[name].floating]
    leading = LEADING if LEADING in floating else next(iter(floating or elements), "float32")
    tensors = inputs | named

    def pattern(port: Port) -> str:
        return shape_text(tuple(inlined(size, design.definitions) for size in port.shape or ()))

    params = [f"{p.dtype if p.is_number else 'Tensor'} {p.name}" for p in design.primary_inputs]
    returns = (
        f"({', '.join(f'Tensor {name}' for name in results)})" if len(results) > 1 else "Tensor"
    )
    return {
        "schema": f"({', '.join(params)}) -> {returns}",
        "shapes": {name: pattern(port) for name, port in tensors.items()},
        "dtypes": ["float32", "float16", "bfloat16"] if leading == LEADING else [leading],
        "tensor_dtypes": {name: p.element for name, p in tensors.items() if p.element != leading},
    }


def _bench_case(design: Design) -> dict[str, Any]:
    """The last verification shape, or nothing if that cannot be timed."""
    try:
        sizes = sizes_of(design, design.verification.samples[-1])
        case = {
            p.name: sizes[p.name] if p.is_number else evaluate(p.shape, sizes)
            for p in design.primary_inputs
        }
    except (ValueError, KeyError):
        return {}
    return {} if any(isinstance(shape, tuple) and 0 in shape for shape in case.values()) else case


class ModuleScaffold:
    def __init__(self, templates: jinja2.Environment, folder: Path) -> None:
        self._templates, self._folder, self._name = templates, folder, folder.name
        found = [path for path in (folder / "BUILD.bazel", folder / "BUILD") if path.exists()]
        self.build_file = found[0].read_text(encoding="utf-8-sig") if found else ""
        named = re.search(r"""^[^#\n]*\bmodules\s*=\s*["']:?([^"']+)""", self.build_file, re.M)
        self._path = folder / (named[1] if named else FILE_NAME)
        if self.build_file and not named:
            raise ValueError(
                f'ops/{self._name} has no modules. Add modules = "{FILE_NAME}" to its op_library.'
            )

    def _render(self, file: str, **context: object) -> str:
        return self._templates.get_template(f"modules/{file}.j2").render(
            todo=PLACEHOLDER, name=self._name, **context
        )

    def _next_step(self, number: int) -> str:
        return f"  {workspace.run_command('//tools:mkop')} {self._name} --module {number}"

    def start(self) -> str:
        if self._path.exists():
            raise ValueError(f"{self._path} exists already. Go on with --module K.")
        write_atomically(self._path, self._render(FILE_NAME))
        path = f"ops/{self._name}/{FILE_NAME}"
        check = f"  {workspace.run_command('//tools:modules')} check {path}"
        return f"Wrote {path}. Make it your operator's, then run:\n{check}\n{self._next_step(1)}"

    @cached_property
    def _subject(self) -> Subject:
        if not self._path.exists():
            raise ValueError(
                f"there is no {self._path}. Put yours there, or start one with --kind modules."
            )
        subject, faults = Subject.load(self._path), Faults(str(self._path))
        check_buildable(subject.design, faults)
        faults.raise_errors()
        if subject.design.op != self._name:
            raise ValueError(f"{self._path} is for another operator. Write `op: {self._name}`.")
        return subject

    @cached_property
    def _contract(self) -> Contract:
        fields = {
            "name": self._name,
            "build_file": str(self._path),
            "format_version": FORMAT_VERSION,
        }
        return parse(fields | _contract_fields(self._subject.design))

    def _missing(self, files: dict[str, str]) -> dict[str, str]:
        return {file: text for file, text in files.items() if not (self._folder / file).exists()}

    def operator_files(self, spec: Mapping[str, str]) -> dict[str, str]:
        design = self._subject.design
        context = {"design": design, "spec": spec, "bench": _bench_case(design)}
        context |= _contract_fields(design)
        files = ("BUILD.bazel", "reference.py", "peers.py")
        return self._missing({file: self._render(file, **context) for file in files})

    def module_files(self, number: int) -> dict[str, str]:
        """Those that do not exist yet."""
        subject, design = self._subject, self._subject.design
        module = design.module(number)
        earlier = design.modules[: design.modules.index(module)]
        if lacking := [other for other in earlier if other not in subject.having("kernel.c")]:
            raise ValueError(f"{lacking[0]} comes first:\n{self._next_step(lacking[0].number)}")
        endings = ["kernel.c", "kernel.cu", "reference.py", "test.py"]
        if re.search(r"^[^#\n]*\bno_cuda\s*=", self.build_file, re.M):
            endings.remove("kernel.cu")
        files = {
            subject.file(module, ending).name: self._render(
                f"module_{ending}",
                design=design,
                module=module,
                c=Dialect(design, self._contract, ending.endswith(".cu")),
            )
            for ending in endings
        }
        if not (missing := self._missing(files)):
            raise ValueError(f"{module} has all its files. {subject.progress}")
        return missing

    def add(self, number: int, files: dict[str, str]) -> str:
        for file, text in files.items():
            write_atomically(self._folder / file, text)
        design_notes.update(self._subject)
        return (
            f"Wrote {', '.join(files)} and {design_notes.NAME} in ops/{self._name}.\n"
            f"Replace each {PLACEHOLDER}, then run:\n"
            f"  {workspace.BAZEL} test //ops/{self._name}:module_{number}_test\n"
            f"  {workspace.BAZEL} run //ops/{self._name}:prefix"
        )
