"""What torch runs of a partitioned graph: Python that calls the segments. It can be pickled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, GraphModule


def as_pairs(x: Tensor) -> Tensor:
    """How generated code sees a tensor's memory. It is a view, unless `x` is lazily changed."""
    x = x.resolve_conj().resolve_neg()
    return torch.view_as_real(x) if x.is_complex() else x


def as_tensor(number: float) -> Tensor:
    return torch.scalar_tensor(number, dtype=torch.float64, device="cpu")


def as_complex(pairs: Tensor) -> Tensor:
    """Detached, so that autograd does not take it for a view."""
    return torch.view_as_complex(pairs).detach()


def of_dtype(x: Tensor, traced: torch.dtype) -> Tensor:
    if x.dtype != traced:
        raise RuntimeError(
            f"opwright: a tensor is {x.dtype}, and was traced as {traced}. If a custom operator "
            "made it, mend its fake kernel."
        )
    return x


def segment_name(position: int) -> str:
    """The target of the `call_module` node that runs a segment."""
    return f"opwright_segment{position}"


@dataclass(frozen=True)
class Outer:
    source: str
    names: dict[str, Any]  # its globals
    attributes: dict[str, Any]  # constants and subgraphs

    @staticmethod
    def of(graph: Graph, owner: GraphModule) -> "Outer":
        code = graph.python_code("self")
        held = {str(node.target).partition(".")[0] for node in graph.find_nodes(op="get_attr")}
        return Outer(code.src, code.globals, {name: getattr(owner, name) for name in held})

    def assemble(self, segments: Sequence[Callable[..., Any]]) -> Callable[..., Any]:
        names = dict(self.names)
        exec(compile(self.source, "<opwright graph>", "exec"), names)
        runners = {segment_name(k): segment for k, segment in enumerate(segments)}
        return names["forward"].__get__(SimpleNamespace(**self.attributes, **runners))
