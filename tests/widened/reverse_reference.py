"""Turns about half of the rows around."""

import numpy as np

from opwright.testing.tensors import uniform


def reference(x, dim, seed):
    if not x.ndim:
        return x
    stays = np.expand_dims(uniform(seed, tuple(np.delete(x.shape, dim))) < 0.5, dim)
    return np.where(stays, x, np.flip(x, dim))
