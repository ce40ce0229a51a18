import numpy as np


def reference(x, count, floor):
    x, count = np.broadcast_arrays(x, count[..., None]) if x.shape[-1] else (x, count[..., None])
    peak = np.fmax.reduce(np.abs(x), axis=-1, initial=-np.inf)
    return (x if floor is None else floor) * count, peak
