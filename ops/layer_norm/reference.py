"""The oracle of layer_norm. It shares nothing with the kernel; docs/testing.md has its hooks."""

import numpy as np


def reference(x: np.ndarray) -> np.ndarray:
    """Floating tensors come as float64."""
    raise NotImplementedError("TODO(mkop): write the reference")
