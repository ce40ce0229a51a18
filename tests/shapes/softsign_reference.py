def reference(x):
    return x / (1 + abs(x))
