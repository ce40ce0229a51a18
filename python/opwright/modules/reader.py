"""From a module file's tree to a Design. It notes each fault of form, and reads on."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from opwright.contract.errors import FieldError
from opwright.contract.expression import Expression
from opwright.contract.sizes import parse_size
from opwright.contract.text import quoted
from opwright.modules import document, values
from opwright.modules.document import Node
from opwright.modules.faults import Faults
from opwright.modules.model import (
    NUMBERS,
    PRIMARY,
    SCHEMA_VERSION,
    Design,
    Module,
    Port,
    Reformulation,
    Verification,
)
from opwright.modules.verification_shapes import read_sample

T = TypeVar("T")
MAX_MODULES = 64
MAX_UNROLL = 64


class _Record:
    """A mapping of the file. It remembers which keys were asked for."""

    def __init__(self, node: Node, what: str, reader: "_Reader") -> None:
        self.line, self._what, self._faults = node.line, what, reader.faults
        self.nodes = values.mapping(node)
        self.unread = dict(self.nodes)
        reader.records.append(self)

    def get(self, key: str, read: Callable[[Node], T], example: str = "") -> T | None:
        """With an `example` of its value, the key is required."""
        self.unread.pop(key, None)
        node = self.nodes.get(key)
        if node is None or (node.value is None and read is not values.shape):
            if example:
                problem = f"{self._what} has no `{key}`"
                self._faults.add(self.line, "format", problem, f"add `{key}: {example}`")
            return None
        try:
            return read(node)
        except FieldError as error:
            self._faults.add(node.line, "format", f"in `{key}`: {error.problem}", error.fix)
            return None

    def listed(self, key: str, read: Callable[[Node], T], example: str = "") -> tuple[T, ...]:
        """The items that can be read. With an `example`, there must be one."""

        def each(node: Node) -> Iterator[T]:
            if example and not values.items(node):
                raise FieldError("the list is empty", f"write `{key}: {example}`")
            for item in values.items(node):
                with self._faults.at(item.line):
                    yield read(item)

        return self.get(key, lambda node: tuple(each(node)), example) or ()


def _source_name(written: str) -> str:
    """One spelling for `module_1`, `m1`, `M1` and `1`."""
    name = re.sub(r"^module[-_ ]?(?=.)", "", written.lower())
    digits = re.fullmatch(r"m?_?0*(\d{1,6})", name, re.ASCII)
    return digits[1] if digits else name


def _tolerance(node: Node) -> float:
    if (value := values.number(node)) < 0:
        raise FieldError(f"found {value}", "write a number that is not negative")
    return value


class _Reader:
    def __init__(self, faults: Faults) -> None:
        self.faults = faults
        self.records: list[_Record] = []
        self._sources = {PRIMARY: PRIMARY}

    def _made(self, node: Node, source: str) -> Port:
        record = _Record(node, "a primary input" if source == PRIMARY else "an output", self)
        name = record.get("name", values.text, "x")
        dtype = record.get("dtype", values.dtype, "float32")
        is_number = dtype in NUMBERS and "shape" not in record.nodes
        shape = () if is_number else record.get("shape", values.shape, "[B, N]")
        accumulator = None if source == PRIMARY else record.get("accumulator_dtype", values.dtype)
        record.get("description", values.prose)
        return Port(name or "", node.line, shape, dtype, source, accumulator)

    def _used(self, node: Node, what: str) -> Port:
        record = _Record(node, what, self)
        name = record.get("name", values.text, "x")
        source = record.get("source", values.text, "module_1") or ""
        shape = record.get("shape", values.shape)
        record.get("description", values.prose)
        return Port(name or "", node.line, shape, record.get("dtype", values.dtype), source)

    def _source(self, written: str) -> str | None:
        """`phase_1` is module 1, unless a module has that name."""
        name = _source_name(written)
        number = _source_name(re.sub(r"^phase[-_ ]?(?=\d+$)", "", name))
        return self._sources.get(name) or self._sources.get(number)

    def _with_source(self, port: Port) -> Port:
        """A source that names its tensor, as `m1:y` does, gives the port that name."""
        if source := self._source(port.source):
            return replace(port, source=source)
        maker, _, name = (part.strip() for part in port.source.rpartition(":"))
        if name and (source := self._source(maker)):
            return replace(port, source=source, name=name)
        return port

    def _resolved(self, ports: Sequence[Port]) -> tuple[Port, ...]:
        return tuple(self._with_source(port) for port in ports if port.name)

    def _module(self, record: _Record, number: int) -> Module:
        inputs = record.listed("inputs", lambda node: self._used(node, "an input"))
        example = "[{name: y, shape: [B, N], dtype: float32}]"
        outputs = record.listed("outputs", lambda n: self._made(n, f"module_{number}"), example)
        unroll_list = record.listed("unroll_list", lambda node: values.whole(node, 1, MAX_UNROLL))
        return Module(
            number=number,
            name=record.get("name", values.prose) or "",
            line=record.line,
            description=record.get("description", values.prose) or "",
            inputs=inputs,
            outputs=tuple(port for port in outputs if port.name),
            numerical_notes=record.get("numerical_notes", values.prose) or "",
            steps=record.listed("steps", values.text),
            unroll_list=tuple(dict.fromkeys(unroll_list)) or (1,),
        )

    def _modules(self, top: _Record) -> tuple[Module, ...]:
        """Each has the number in its id; or, unless all ids have one of their own, its place."""
        records = top.listed("modules", lambda node: _Record(node, "a module", self), "[{id: 1}]")
        if len(records) > MAX_MODULES:
            problem = f"there are {len(records)} modules"
            self.faults.add(top.nodes["modules"].line, "limit", problem, f"keep to {MAX_MODULES}")
        ids = [_source_name(record.get("id", values.text, "1") or "") for record in records]
        is_numbered = len(set(ids)) == len(ids) and all(re.fullmatch("[0-9]{1,6}", i) for i in ids)
        modules = []
        for place, (record, own) in enumerate(zip(records, ids, strict=True), 1):
            modules.append(self._module(record, int(own) if is_numbered else place))
            if own in self._sources:
                problem = f"the id {quoted(own)} is taken"
                self.faults.add(record.line, "duplicate", problem, "give each module its own")
            elif own:
                self._sources[own] = modules[-1].label
        for module in modules:
            aliases = [module.name.lower(), "" if is_numbered else str(module.number)]
            self._sources = dict.fromkeys(filter(None, aliases), module.label) | self._sources
        modules = [replace(module, inputs=self._resolved(module.inputs)) for module in modules]
        return tuple(sorted(modules, key=lambda module: module.number))

    def _constants(self, node: Node) -> dict[str, Expression]:
        """A mapping, or a list of `{name, value}`. One that is no size is not ours to judge."""
        given: dict[str, Node] = {}
        for entry in map(values.mapping, values.items(node)):
            is_named = {"name", "value"} <= entry.keys()
            given |= {values.text(entry["name"]): entry["value"]} if is_named else entry
        constants = {}
        for name, value in given.items():
            try:
                constants[name] = parse_size(values.text(value))
            except FieldError as error:
                problem = f"the constant {quoted(name)} cannot be in a shape: {error.problem}"
                self.faults.warn(value.line, "dimension", problem, error.fix)
        return constants

    def _verification(self, node: Node, inputs: Mapping[str, Port]) -> Verification:
        record = _Record(node, "`composition_verification`", self)
        limits = record
        if not record.nodes.keys() & {"atol", "rtol"}:
            limits = record.get("tolerance", lambda n: _Record(n, "`tolerance`", self)) or record
        return Verification(
            atol=limits.get("atol", _tolerance, "1e-5") or 0.0,
            rtol=limits.get("rtol", _tolerance, "1e-5") or 0.0,
            seeds=record.listed("seeds", values.whole, "[0, 1]"),
            samples=record.listed("shapes", lambda n: read_sample(n, inputs), "[{B: 2, N: 64}]"),
        )

    def _reformulation(self, node: Node) -> Reformulation:
        record = _Record(node, "an entry of `stability_profile`", self)
        return Reformulation(
            accumulation=record.get("accumulation", values.prose, "what cancels") or "",
            how=record.get("reformulation", values.prose, "how it is computed") or "",
            steps=record.listed("steps", values.text, "[sum, subtract]"),
            accumulator=record.get("accumulator_dtype", values.dtype),
            line=node.line,
        )

    def _warn_of_unknown_keys(self) -> None:
        lines: dict[str, int] = {}
        for record in self.records:
            for key, node in record.unread.items():
                lines[key] = min(node.line, lines.get(key, node.line))
        if lines:
            keys = ", ".join(
                f"{quoted(key)} (line {lines[key]})" for key in sorted(lines, key=lines.__getitem__)
            )
            fix = "correct any that is misspelt; the others may stay"
            self.faults.warn(min(lines.values()), "unknown", f"these keys are ignored: {keys}", fix)

    def design(self, root: Node) -> Design | None:
        top = _Record(root, "the file", self)
        version = top.get("schema_version", values.number, str(SCHEMA_VERSION))
        if version not in (None, SCHEMA_VERSION):
            problem = f"`schema_version` is {version}, and this release reads {SCHEMA_VERSION}"
            self.faults.add(top.nodes["schema_version"].line, "format", problem, "upgrade Opwright")
            return None
        example = "[{name: x, shape: [B, N], dtype: float32}]"
        inputs = top.listed("primary_inputs", lambda node: self._made(node, PRIMARY), example)
        modules = self._modules(top)
        example = "[{name: y, source: module_1}]"
        finals = top.listed("final_outputs", lambda n: self._used(n, "a final output"), example)
        verification = top.get(
            "composition_verification",
            lambda node: self._verification(node, {port.name: port for port in inputs}),
            "{atol: 1e-5, rtol: 1e-5, seeds: [0], shapes: [{B: 2, N: 64}]}",
        )
        design = Design(
            op=top.get("op", values.text, "its_name") or "",
            lines={key: node.line for key, node in top.nodes.items()},
            constants=top.get("constants", self._constants) or {},
            primary_inputs=tuple(port for port in inputs if port.name),
            modules=modules,
            final_outputs=self._resolved(finals),
            verification=verification or Verification(),
            profile=top.listed("stability_profile", self._reformulation),
            optimising=True in [top.get(key, values.truth) for key in ("optimising", "optimizing")],
        )
        self._warn_of_unknown_keys()
        return design


def read(path: Path, faults: Faults) -> Design | None:
    """None if nothing can be made of the file."""
    root = document.read(path, faults)
    return _Reader(faults).design(root) if root else None
