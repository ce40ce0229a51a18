import numpy as np

LONGEST = 65


def reference(x, keep, width, offset, more, mode):
    length = x.shape[-1]
    size, step = width if mode == "window" else (length, length)
    kept = np.broadcast_to(True if keep is None else keep, length)
    starts = range(0, length - size + 1, step)
    sums = np.full((*x.shape[:-1], len(starts)), offset or 0, x.dtype)
    for k, start in enumerate(starts):
        for j in np.flatnonzero(kept[start : start + size]):
            sums[..., k] += x[..., start + j]
    return sums if mode == "window" else sums[..., 0], np.int64(more[-1] if more else 0)


def arguments(rng):
    return {
        "width": tuple(map(int, rng.integers(0, 9, 2))),
        "offset": [None, 2.0, -5.0][rng.integers(3)],
        "more": (1.0, 2.0, 3.0)[: rng.integers(4)],
    }
