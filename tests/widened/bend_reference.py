"""A kernel with names of every sort, which fusion must keep apart."""

import numpy as np


def reference(x, y, slope, side):
    return np.where(x < 0 if side == "low" else x > 0, (2 * x + y) * slope, x)
