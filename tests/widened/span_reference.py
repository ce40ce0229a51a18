"""Two values from all the elements of two tensors."""

import numpy as np


def reference(a, b):
    a, b = np.broadcast_arrays(a, b)
    return np.bitwise_xor.reduce(a ^ b, None), b.max(initial=-(2**31))
