"""Benchmark cases, written as a model's configuration gives them."""

def _case(heads, size, queries, keys = None, batch = 1, dtypes = ("float32",), **arguments):
    """`heads` counts those of the queries, and those of the keys.

    Returns:
      An entry of `bench`. Without `keys` it is a prefill, whose tensors lie as a model's
      projections leave them: [B, S, H, D]. With `keys`, those come from a cache.
    """
    key_shape = (batch, heads[1], keys or queries, size)
    shapes = {"q": (batch, heads[0], queries, size), "k": key_shape, "v": key_shape}
    order = {name: (0, 2, 1, 3) for name in (["q"] if keys else shapes)}
    return shapes | {"order": order, "dtypes": dtypes} | arguments

def _backward_case(*sizes, **arguments):
    forward = _case(*sizes, **arguments)
    return forward | {"grad": forward["q"], "order": forward["order"] | {"grad": (0, 2, 1, 3)}}

FORWARD_CASES = [
    _case((9, 3), 64, 128, causal = True, dtypes = ("float32", "float64", "float16")),
    _case((32, 32), 80, 512, causal = True),
    _case((12, 2), 128, 2048, causal = True),
    _case((12, 12), 64, 512, batch = 4, mask = (4, 1, 1, 512)),
    _case((9, 3), 64, 1, keys = 256),
    _case((32, 32), 96, 1, keys = 1024),
    _case((32, 8), 128, 1, dtypes = ("float32", "bfloat16"), keys = 4096),
]
FORWARD_MEMORY = [_case((4, 4), 64, length, causal = True) for length in (1024, 10240)]

BACKWARD_CASES = [
    _backward_case((9, 3), 64, 128, causal = True, dtypes = ("float64", "float16", "bfloat16")),
    _backward_case((9, 3), 64, 512, batch = 2, causal = True),
    _backward_case((12, 2), 128, 1024, causal = True),
    _backward_case((12, 12), 64, 512, batch = 2),
]
BACKWARD_MEMORY = [_backward_case((4, 4), 64, length, causal = True) for length in (1024, 10240)]
