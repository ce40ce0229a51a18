"""What rms_norm's oracles have in common."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def extreme_rows() -> Iterator[dict[str, Any]]:
    """Rows of every size, whose squares overflow or underflow, beside ordinary ones."""
    rng = np.random.default_rng(0)
    for dtype in ("float32", "float64"):
        limits = np.finfo(dtype)
        exponents = np.linspace(limits.minexp - limits.nmant + 3, limits.maxexp - 1, 40)
        sizes = 2.0 ** rng.permutation(exponents)[:, None]
        for length, eps in ((3, 0.0), (77, 0.0), (77, 1e-5), (300, 64 * float(limits.tiny))):
            x = sizes * rng.uniform(-1, 1, (len(sizes), length))
            call = {"weight": rng.standard_normal(length), "eps": eps, "dtype": dtype}
            yield call | {"x": x}
