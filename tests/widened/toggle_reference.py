"""Mixes each element with its logical index."""

import numpy as np


def reference(x):
    return x ^ np.arange(x.size, dtype=x.dtype).reshape(x.shape)
