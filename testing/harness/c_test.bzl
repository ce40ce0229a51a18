"""A cc_test that can run on a remote worker."""

load("@rules_cc//cc:defs.bzl", "cc_test")
load("//toolchains:workers.bzl", "NEEDS_ISA")

visibility("//...")

_LOADED = Label("@opwright_gcc//:loaded")

def c_test(name, env = {}, exec_properties = {}, **kwargs):
    """With --config=hermetic, it asks for an instruction set, and loads the pinned GCC's libraries."""
    cc_test(
        name = name,
        data = [_LOADED],
        env = env | ({"LD_LIBRARY_PATH": "../%s/loaded" % _LOADED.workspace_name} if NEEDS_ISA else {}),
        exec_properties = NEEDS_ISA | exec_properties,
        **kwargs
    )
