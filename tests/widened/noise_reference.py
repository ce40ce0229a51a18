"""Keeps about half, as float8."""

import numpy as np

from opwright.testing.tensors import uniform


def reference(x, seed):
    return np.where(uniform(seed, x.shape) < uniform(seed, x.shape, 1), x, 0)
