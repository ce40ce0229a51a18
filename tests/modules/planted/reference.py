import numpy as np

LONGEST = 65


def reference(x, gain, bias):
    return (x - x.sum(-1, keepdims=True) / x.shape[-1]) * gain + (0 if bias is None else bias)


def magnitude(x, gain, bias):
    terms = (np.abs(x) + np.abs(x.sum(-1, keepdims=True)) / x.shape[-1]) * abs(gain)
    return terms + (0 if bias is None else np.abs(bias))
