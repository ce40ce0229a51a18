"""Benchmark cases, written as a model's configuration gives them."""

def _case(batch, tokens, heads, key_size, value_size, *dtypes):
    q, v = [(batch, tokens, heads, size) for size in (key_size, value_size)]
    return {"q": q, "v": v, "state": (batch, heads, key_size, value_size), "dtypes": dtypes}

CASES = [
    _case(1, 256, 32, 128, 128, "float32"),
    _case(8, 256, 4, 128, 128, "bfloat16"),
    _case(2, 500, 4, 64, 96, "float32", "float16"),
    _case(4, 1, 32, 128, 128, "float32"),
]
