import numpy as np


def reference(a, b, c, shift, swap):
    a, b, c = np.broadcast_arrays(a, b, c)
    low = np.where((b < a) | np.isnan(b), b, a)
    high = np.where(c > shift, np.where((b > a) | np.isnan(b), b, a), shift)
    return (high, low) if swap else (low, high)
