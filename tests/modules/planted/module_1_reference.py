def reference(x):
    return x.sum(-1)


def ill_conditioned(x):
    x[:, 0], x[:, -1] = 2.0**24, -(2.0**24)
    return {"x": x}
