"""The oracle of warp_affine. It shares nothing with the kernel; see docs/testing.md."""

import numpy as np


def reference(x: np.ndarray) -> np.ndarray:
    """`x` is one [H, W, C] image, in its own dtype."""
    raise NotImplementedError("TODO(mkop): write the reference")
