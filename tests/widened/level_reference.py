"""Each value less the image's largest."""

import numpy as np


def reference(x):
    return x.astype(np.float32) - x.max(initial=0)


def arguments(rng, x):
    return {"x": x // rng.integers(1, 9, dtype=np.uint8)}
