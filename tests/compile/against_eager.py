"""Runs a function compiled and in eager, and compares all that a caller can see."""

import torch
from torch.utils._pytree import tree_leaves

EXACT = {"rtol": 0, "atol": 0}


def compiled(function, dynamic=False, backend="opwright", **options):
    torch._dynamo.reset()
    chosen = {"fallback": False, **options} if backend == "opwright" else None
    return torch.compile(function, backend=backend, options=chosen, fullgraph=True, dynamic=dynamic)


def compiled_once(function, first, **named):
    """For dynamic shapes, after a first call. It raises rather than compile again."""
    fast = compiled(function, dynamic=True)
    fast(*first, **named)
    return torch._dynamo.config.patch(error_on_recompile=True)(fast.__call__)


def copies(values):
    """With the same strides, offsets and shared memory."""
    storages = {}

    def copy(x):
        memory = x.untyped_storage()
        memory = storages.setdefault(memory._cdata, memory.clone())
        made = torch.empty(0, dtype=x.dtype).set_(memory, x.storage_offset(), x.shape, x.stride())
        return made.requires_grad_(x.requires_grad)

    return [copy(x) if isinstance(x, torch.Tensor) else x for x in values]


def _memory(x):
    return torch.empty(0, dtype=x.dtype).set_(x.untyped_storage())


def _strides(x):
    return [stride for size, stride in zip(x.shape, x.stride(), strict=True) if size > 1]


def _aliases(results, inputs):
    """For each result, the first tensor whose memory it shows, and how far apart they start."""
    first = {}
    found = []
    for k, x in enumerate([*inputs, *results]):
        other, offset = first.setdefault(x.untyped_storage()._cdata, (k, x.storage_offset()))
        found.append((other, x.storage_offset() - offset) if x.numel() else None)
    return found[len(inputs) :]


def compare(ours, function, args, *, layouts=True, **tolerance):
    """Of the results, and of the arguments' memory afterwards. Returns both sets of results."""
    given = copies(args), copies(args)
    got, wanted = tree_leaves(ours(*given[0])), tree_leaves(function(*given[1]))
    torch.testing.assert_close(got, wanted, equal_nan=True, **tolerance)
    inputs = [[x for x in side if isinstance(x, torch.Tensor)] for side in given]
    memories = ([_memory(x) for x in side] for side in inputs)
    torch.testing.assert_close(*memories, equal_nan=True, **tolerance)
    assert [x.requires_grad for x in got] == [x.requires_grad for x in wanted]
    if layouts:
        for k, (a, b) in enumerate(zip(got, wanted, strict=True)):
            assert not a.numel() or _strides(a) == _strides(b), f"the strides of result {k}"
        assert _aliases(got, inputs[0]) == _aliases(wanted, inputs[1])
    leaves = [[x for x in side if x.requires_grad] for side in inputs]
    if leaves[0] and any(x.requires_grad for x in wanted):
        gradients = map(_gradients, (got, wanted), leaves)
        torch.testing.assert_close(*gradients, equal_nan=True)
    return got, wanted


def _gradients(results, leaves):
    results = [x for x in results if x.requires_grad]
    weights = [(torch.arange(x.numel()) % 5 - 1).to(x.dtype).view(x.shape) for x in results]
    return torch.autograd.grad(results, leaves, weights, materialize_grads=True)


def check(function, *args, dynamic=False, **settings):
    return compare(compiled(function, dynamic), function, args, **settings)
