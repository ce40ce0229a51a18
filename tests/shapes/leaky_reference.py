import numpy as np


def reference(x, negative_slope):
    return np.where(x > 0, x, x * negative_slope)
