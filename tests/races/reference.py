import numpy as np

LONGEST = 65


def reference(x, weight):
    return x * weight + x.sum(dtype=np.int32)
