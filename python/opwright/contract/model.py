"""The parsed contract. rules/defs.bzl documents its fields."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from opwright.contract.aten import Rule
from opwright.contract.dtypes import LEADING
from opwright.contract.expression import Expression, Variable
from opwright.contract.schema import Param
from opwright.contract.shapes import Signature

FORMAT_VERSION = 1
OWN_NAMESPACE = "opwright"
MAX_PARAMS, MAX_TENSORS, MAX_RESULTS = 24, 12, 4  # as in opwright/op.h and opwright/tensor.h
KINDS = ("elementwise", "rowwise", "reduction", "image", "custom")
# Interleaved layouts come first: without `layout=`, a call takes the first that fits its rank.
LAYOUTS = ("HWC", "NHWC", "CHW", "NCHW", "HW")
# Who can give a second opinion on a reference: the function that it cites, and those of peers.py.
OPINIONS = ("cited", "eager", "opencv", "pillow")
AUTOCASTS = ("widest", "lower", "float32")
# As `backward`: each element's gradient is that of its row's result.
EXPAND = "expand(grad)"
# The last output in C, of an operator with `at_most`.
COUNT = Param("count", "Tensor", dtypes=("int64",))
# What mkop leaves wherever the author has yet to write.
PLACEHOLDER = "TODO(mkop)"


def is_written(text: str | None) -> bool:
    """Whether it says something, and is no placeholder."""
    text = (text or "").strip()
    return (
        bool(text) and not re.match(r"(TODO|TBD|FIXME)\b", text, re.I) and PLACEHOLDER not in text
    )


def key_of(namespace: str, name: str) -> str:
    """What tells an operator from every other in a process."""
    return name if namespace == OWN_NAMESPACE else f"{namespace}::{name}"


@dataclass(frozen=True)
class Tolerance:
    ulps: Mapping[str, float]  # by dtype; one that is absent is bit-exact
    reason: str


@dataclass(frozen=True)
class Requirement:
    condition: Expression
    message: str


@dataclass(frozen=True)
class Exemption:
    """Calls, peers or results that need no second opinion."""

    condition: Expression
    reason: str


@dataclass(frozen=True)
class BenchCase:
    shapes: Mapping[str, tuple[int, ...]]
    attributes: Mapping[str, Any]
    dtypes: tuple[str, ...]
    # Of the tensors that are not row-major: their dimensions, from the outermost in memory.
    orders: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    listed: bool = False  # the images of the batch come as a list, and their sizes differ a little


@dataclass(frozen=True)
class Contract:
    name: str
    build_file: str
    brief: str
    kind: str
    params: tuple[Param, ...]
    results: tuple[Param, ...]
    signatures: tuple[Signature, ...]
    definitions: Mapping[str, Expression]
    requirements: tuple[Requirement, ...]
    broadcast: bool
    axis: str | None
    dtypes: tuple[str, ...]
    cuda_dtypes: tuple[str, ...]
    no_cuda: str
    layouts: tuple[str, ...]
    channels: tuple[int, ...]
    no_layouts: str
    prepare: bool
    whole_pixels: bool
    result_layout: str | None  # a layout, or the name of the argument that gives one
    inplace: bool
    backward: str | None
    autocast: str
    lies_like: str | None
    reference: str
    waiver: str
    oracles: Mapping[str, str]
    approval: str
    tolerance: Tolerance
    bench: tuple[BenchCase, ...]
    bench_memory: tuple[BenchCase, ...]
    flops: Expression
    equivalent_mutants: Mapping[str, str]
    aten: tuple[Rule, ...] = ()
    no_effect: Mapping[str, str] = field(default_factory=dict)  # by scalar argument, the reason
    no_second_opinion: tuple[Exemption, ...] = ()
    fingerprint: str = ""  # of what was approved
    keepdim: str | None = None
    whole_rows: bool = False
    statistic: bool = False
    counted: str | None = None  # the size that depends on data. `definitions` has its bound.
    contiguous: tuple[str, ...] = ()
    no_cpu: str = ""
    expands: bool = False  # its gradient is EXPAND
    namespace: str = OWN_NAMESPACE  # in torch.ops. It is that of the wheel that has the operator.

    @property
    def key(self) -> str:
        return key_of(self.namespace, self.name)

    @property
    def c_name(self) -> str:
        """The key, for C that holds operators of several wheels."""
        return self.key.replace("::", "__")

    @property
    def enumerations(self) -> list[str]:
        """A kernel sees a str argument as its index, under a name like INTERPOLATION_BILINEAR."""
        return [
            f"enum {{ {', '.join(f'{param.name}_{choice}'.upper() for choice in param.choices)} }};"
            for param in self.kernel_params
            if param.choices
        ]

    @property
    def inputs(self) -> tuple[Param, ...]:
        return tuple(param for param in self.params if param.is_tensor)

    @property
    def attributes(self) -> tuple[Param, ...]:
        return tuple(param for param in self.params if not param.is_tensor)

    @property
    def kernel_params(self) -> tuple[Param, ...]:
        """The arguments that a kernel sees: the driver uses up the axis and the layouts."""
        taken = (
            ("layout", self.result_layout) if self.kind == "image" else (self.axis, self.keepdim)
        )
        return tuple(param for param in self.params if param.name not in taken)

    @property
    def outputs(self) -> tuple[Param, ...]:
        """What C writes."""
        return (*self.results, COUNT) if self.counted else self.results

    @property
    def written(self) -> tuple[Param, ...]:
        return tuple(param for param in self.params if param.alias)

    @property
    def destinations(self) -> tuple[str | None, ...]:
        """For each result, the argument that the writing form stores it in."""
        if self.inplace and not self.written:
            return (self.params[0].name,)
        return tuple(result.updates for result in self.results)

    @property
    def functional_name(self) -> str:
        """Of the function that changes no argument, and returns every result."""
        return self.name + "_functional" * (bool(self.written) and not self.inplace)

    @property
    def writing_name(self) -> str | None:
        return f"{self.name}_" if self.inplace else self.name if self.written else None

    @property
    def seed(self) -> Param | None:
        return next((param for param in self.params if param.is_seed), None)

    @property
    def cpu_dtypes(self) -> tuple[str, ...]:
        return () if self.no_cpu else self.dtypes

    @property
    def has_gradient(self) -> bool:
        return bool(self.backward) or self.expands

    @property
    def driver(self) -> str:
        """The kind, or the variety of it that has a driver of its own."""
        if self.kind == "reduction":
            return "whole_rows" if self.whole_rows else "fold"
        if self.kind != "image":
            return self.kind
        tensors = (*self.inputs, *self.results)
        is_one_to_one = len(tensors) == 2 and all(map(self.is_image, tensors))
        return "image" if is_one_to_one and not (self.statistic or self.written) else "image_set"

    @property
    def shares_kernel(self) -> bool:
        """Whether kernel.c serves CUDA too."""
        return self.driver in ("elementwise", "fold")

    @property
    def reduces_axis(self) -> bool:
        return self.kind == "reduction" and bool(self.axis)

    def is_image(self, tensor: Param) -> bool:
        return self.kind == "image" and self.signatures[0].patterns[tensor.name].is_image

    def is_counted(self, result: Param) -> bool:
        """Whether its first dimension depends on data."""
        dims = self.signatures[0].patterns[result.name].dims
        return bool(self.counted and dims) and dims[0].size.symbol == self.counted

    @property
    def options(self) -> tuple[Param, ...]:
        """The str arguments that the schema declares."""
        is_added = self.kind == "image"
        return tuple(p for p in self.params if p.choices and not (is_added and p.name == "layout"))

    @property
    def stacks(self) -> bool:
        """Whether every result is a batch, so that those of a list of images make one tensor."""
        return self.result_layout in ("NHWC", "NCHW")

    @property
    def leading(self) -> Param:
        """The tensor whose dtype picks the kernel."""
        return next(p for p in self.inputs if p.dtypes == (LEADING,) and not p.optional)

    @property
    def package(self) -> str:
        """The Bazel package, as a label."""
        return "//" + self.build_file.rpartition("/")[0]

    def target(self, suffix: str) -> str:
        """The label of one of the operator's targets, such as `golden_test`."""
        is_first = self.package.endswith(f"/{self.name}")
        return f"{self.package}:{'' if is_first else self.name + '_'}{suffix}"

    def file(self, name: str) -> str:
        """The path of one of the operator's files, such as `kernel.c`, within the workspace."""
        stem = f"{self.name}_".removeprefix(self.package.rpartition("/")[2] + "_")
        return f"{self.package}/{stem}{name}".lstrip("/")

    def param(self, name: str) -> Param:
        return next(param for param in (*self.params, *self.outputs) if param.name == name)

    def model_of(self, result: Param) -> str | None:
        """The input whose order of dimensions in memory a new result has."""
        if result is COUNT:
            return None
        return self.signatures[0].patterns[result.name].like or self.lies_like

    def scope(self, signature: Signature) -> dict[str, Variable]:
        sizes = dict.fromkeys([*signature.symbols, *self.definitions], Variable("int"))
        return {param.name: param.variable for param in self.params} | sizes

    def requirement_scope(self, signature: Signature) -> dict[str, Variable]:
        return self.scope(signature) | {"dtype": Variable("str", choices=self.dtypes)}

    def exemption_scope(self, signature: Signature) -> dict[str, Variable]:
        return {
            "peer": Variable("str", choices=OPINIONS),
            "result": Variable("str", choices=tuple(result.name for result in self.results)),
        } | self.requirement_scope(signature)

    def role(self, tensor: Param) -> str:
        """How a tensor is cut into rows: "row", "shared" or "scalar".

        In a reduction, "model" is an input that only gives the results their shape.
        """
        pattern = self.signatures[0].patterns[tensor.name]
        if self.kind == "reduction":
            if tensor.name == self.signatures[0].patterns[self.results[0].name].like:
                return "model"
            return "row" if pattern.dims or pattern.batched else "scalar"
        if self.axis or (pattern.batched and pattern.dims):
            return "row"
        return "scalar" if pattern.batched else "shared"

    def with_defaults(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Every argument, in order and as the kernel sees it."""
        return {
            p.name: p.normalised(
                arguments.get(p.name, p.default) if p.has_default else arguments[p.name]
            )
            for p in self.params
        }
