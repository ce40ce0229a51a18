"""pytest under py_test."""

load("@opwright_workspace//:facts.bzl", "BOOT")
load("@rules_python//python:defs.bzl", "py_test")
load("//toolchains:workers.bzl", "NEEDED_FEATURES", "NEEDS_ISA")

visibility("//...")

_MAIN = Label("//testing/harness:pytest_main.py")

# With tests side by side on few cores, spinning threads starve the working ones.
_ENV = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}

# tools/bazel puts the machine into every test's key. Without it, a result stays with this boot.
_MACHINE_ENV = {"OPWRIGHT_MACHINE": BOOT} if BOOT else {}
_MACHINE_TAGS = ["no-remote-cache"] if BOOT else []
_FEATURES_ENV = {"OPWRIGHT_NEEDED_FEATURES": " ".join(NEEDED_FEATURES)} if NEEDED_FEATURES else {}

def pytest_test(name, srcs, env = {}, args = [], deps = [], tags = [], exec_properties = {}, **kwargs):
    """Runs pytest on `srcs`, and writes its results where Bazel expects them."""
    py_test(
        name = name,
        srcs = srcs + [_MAIN],
        main = _MAIN,
        args = ["$(rootpath %s)" % src for src in srcs] + args,
        env = _ENV | _MACHINE_ENV | _FEATURES_ENV | env,
        deps = deps + [Label("//testing/harness:startup")],
        tags = tags + _MACHINE_TAGS,
        exec_properties = NEEDS_ISA | exec_properties,
        legacy_create_init = False,
        **kwargs
    )

def mutation_test(name, tags = [], **kwargs):
    """Tries every mutant of the operator or the engine whose manifest is in `env`."""
    pytest_test(
        name = name,
        srcs = [Label("//testing/harness:mutation_test.py")],
        args = ["--capture=no"],
        shard_count = 4,
        tags = tags + ["manual"],
        timeout = "eternal",
        **kwargs
    )
