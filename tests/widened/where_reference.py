"""The places of the positive elements."""

import numpy as np

ANY_ORDER = 0


def reference(x):
    return np.flatnonzero(x > 0)
