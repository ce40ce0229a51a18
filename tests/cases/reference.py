import numpy as np


def reference(x, eps, slope, shift):
    normalised = x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + eps)
    return np.roll(np.where(normalised < 0, normalised * slope, normalised), shift, (0, 1))
