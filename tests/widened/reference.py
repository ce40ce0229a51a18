"""Both steps are exact in float32, or far below a float8's last place."""


def reference(x, y):
    return x / 2 - y, x
