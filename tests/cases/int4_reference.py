import numpy as np


def _weight(packed, scales):
    nibbles = np.stack([packed & 15, packed >> 4], -1).reshape(len(packed), -1)
    return (nibbles - 8.0) * np.repeat(scales, 32, 1)


def reference(x, packed, scales):
    return (x[:, None] * _weight(packed, scales)).sum(-1)


def magnitude(x, packed, scales):
    return np.abs(x) @ np.abs(_weight(packed, scales)).T
