"""Turns each row around."""

import numpy as np


def reference(x, dim):
    return np.flip(x, dim) if x.ndim else x
