"""The program that profiles CUDA kernels in the emulator."""

load("@rules_python//python:defs.bzl", "py_binary")

visibility("//...")

def profile_binary(name, builds, **kwargs):
    """`builds` are operators' folders for profiles, or groups of them."""
    main = Label("//tools/profile:main.py")
    native.filegroup(name = name + ".builds", srcs = builds, tags = ["manual"], visibility = ["//visibility:private"])
    py_binary(
        name = name,
        srcs = [main],
        main = main,
        data = [name + ".builds"],
        env = {"OPWRIGHT_PROFILED": "$(rootpaths %s.builds)" % name},
        legacy_create_init = False,
        tags = ["manual"],
        deps = [Label("//tools/profile:library")],
        **kwargs
    )
