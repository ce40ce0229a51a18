"""pytest under py_test."""

load("@rules_python//python:defs.bzl", "py_test")

_MAIN = Label("//rules/harness:pytest_main.py")

def pytest_test(name, srcs, env = {}, args = [], **kwargs):
    """Runs pytest on `srcs`, and writes its results where Bazel expects them."""
    py_test(
        name = name,
        srcs = srcs + [_MAIN],
        main = _MAIN,
        args = ["$(rootpath %s)" % src for src in srcs] + args,
        # With tests side by side on few cores, spinning threads starve the working ones.
        env = {"OMP_WAIT_POLICY": "passive"} | env,
        legacy_create_init = False,
        **kwargs
    )
