def reference(x, total, N):
    return x - total[:, None] / N
