"""The oracle of an operator that exists to be mutated."""


def reference(x):
    return x[::-1] * 2
