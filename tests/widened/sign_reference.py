"""It calls a C library, which an export takes along."""

import numpy as np


def reference(x, fill):
    return np.where(x == 0, fill, x > 0)
