"""The passes that prepare a graph, in their order. Both backends and the export run them all."""

import contextlib
import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from torch.fx import Graph, GraphModule

from opwright._torch import compat
from opwright._torch.compat import OpOverload, aot_autograd, make_boxed_func
from opwright.frontend import aliases, autocast, draws, effects, nodes, quantized, replays, tracing
from opwright.frontend.lowerings import registry
from opwright.frontend.sizes import shape_env
from opwright.frontend.substitution.trace import Substitution

# Each takes an ATen graph, and whether that is for inference.
Simplifier = Callable[[GraphModule, bool], None]
Compiler = Callable[[GraphModule, bool], Callable[..., Any]]


@contextlib.contextmanager
def without_collections() -> Iterator[None]:
    """Tracing makes little garbage, and each collection walks all of torch's objects."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def preparing(gm: GraphModule, inputs: Sequence[Any]) -> Iterator[Simplifier]:
    """Trace `gm` within this, and hand each ATen graph that comes of it to what this gives."""

    def simplify(aten: GraphModule, is_inference: bool) -> None:
        if is_inference:
            aliases.view_the_inputs(aten.graph)
        _conjugate_numbers(aten.graph)
        effects.call_plainly(aten.graph, _has_lowering)
        replays.simplify_replays(aten.graph)

    with (
        without_collections(),
        autocast.with_open_encoder_layers(gm),
        aliases.without_wrong_replays(inputs),
        tracing.as_in_eager(),
        draws.kept(),
    ):
        yield simplify


@contextlib.contextmanager
def _without_restart() -> Iterator[None]:
    """With dynamic shapes, Dynamo makes an input of each float, such as a norm's epsilon.

    AOTAutograd guards the value of those that it cannot pass on. To drop their inputs it would then
    have Dynamo and itself trace everything again, unless it finds that to have been done.
    """
    env, done = shape_env(), compat.TensorifyState.force_specializations
    floats = {str(s) for s, value in compat.hints_of(env).items() if value.is_Float} if env else ()
    added = set(floats) - done
    done |= added
    try:
        yield
    finally:
        done -= added


def _conjugate_numbers(graph: Graph) -> None:
    """The gradient of `z * 1j` is traced with a view of that number, as if it were a tensor."""
    for node in graph.find_nodes(op="call_function", target=nodes.aten._conj.default):
        if isinstance(number := node.args[0], complex):
            for user in list(node.users):
                user.args = tuple(number.conjugate() if a is node else a for a in user.args)
            graph.erase_node(node)


def _has_lowering(op: Any) -> bool:
    return isinstance(op, OpOverload) and bool(registry.find(op))


def compile_prepared(
    gm: GraphModule,
    inputs: Sequence[Any],
    compiler: Compiler,
    substitution: Substitution,
    rewrites: Mapping[Any, Callable[..., Any]],
    **settings: Any,
) -> Any:
    """A backend's way through AOTAutograd, which gets `settings`."""
    gm = substitution.with_functions(quantized.with_integer_products(gm, inputs))
    with preparing(gm, inputs) as simplify, substitution.above_autograd(), _without_restart():

        def compile_aten(aten: GraphModule, is_inference: bool) -> Any:
            simplify(aten, is_inference)
            return make_boxed_func(compiler(aten, is_inference))

        return aot_autograd(
            fw_compiler=lambda aten, _: compile_aten(aten, False),
            inference_compiler=lambda aten, _: compile_aten(aten, True),
            partition_fn=draws.partition,
            decompositions=substitution.below_autograd(rewrites),
            **settings,
        )(gm, inputs)
