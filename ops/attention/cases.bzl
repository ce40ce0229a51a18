"""Benchmark cases, written as a model's configuration gives them."""

# buildifier: disable=function-docstring-args
def case(heads, size, queries, keys = None, batch = 1, dtypes = ("float32",), **arguments):
    """`heads` counts those of the queries, and those of the keys.

    Returns:
      An entry of `bench`. Without `keys` it is a prefill, whose tensors lie as a model's
      projections leave them: [B, S, H, D]. With `keys`, those come from a cache.
    """
    key_shape = (batch, heads[1], keys or queries, size)
    shapes = {"q": (batch, heads[0], queries, size), "k": key_shape, "v": key_shape}
    order = {name: (0, 2, 1, 3) for name in (["q"] if keys else shapes)}
    return shapes | {"order": order, "dtypes": dtypes} | arguments

def backward_case(*sizes, **arguments):
    forward = case(*sizes, **arguments)
    return forward | {"grad": forward["q"], "order": forward["order"] | {"grad": (0, 2, 1, 3)}}
