"""The pinned GCC of --config=hermetic. Otherwise it is empty."""

load(":bootstrap.bzl", "BOOTSTRAP_ENVIRON", "is_hermetic", "locate")
load(":cc_text.bzl", "TOOLS", "toolchain_for")

visibility("//toolchains/...")

_ALWAYS = """\
load("@rules_cc//cc:defs.bzl", "cc_library", "cc_toolchain")

# For C++ in a wheel: an old system has an old libstdc++.
cc_library(name = "portable_cxx", linkopts = {portable}, visibility = ["//visibility:public"])

filegroup(name = "loaded", srcs = glob(["loaded/*"], allow_empty = True), visibility = ["//visibility:public"])
"""

# But for the linker, the flags are those that Bazel gives a machine's own GCC. A folder is one
# input, which a sandbox links in one step.
# buildifier: disable=canonical-repository
_PINNED = """\
load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

{always}
filegroup(name = "files", srcs = ["gcc"])

cc_toolchain_config(
    name = "config",
    abi_libc_version = "2.28",
    abi_version = "x86_64",
    compile_flags = ["-fstack-protector", "-Wall", "-Wunused-but-set-parameter", "-Wno-free-nonheap-object", "-fno-omit-frame-pointer"],
    compiler = "gcc",
    coverage_compile_flags = ["--coverage"],
    coverage_link_flags = ["--coverage"],
    cpu = "k8",
    cxx_builtin_include_directories = ["%package(@@{name}//)%/gcc"],
    dbg_compile_flags = ["-g"],
    host_system_name = "x86_64-linux-gnu",
    link_flags = ["-no-canonical-prefixes", "-Wl,-no-as-needed", "-Wl,-z,relro,-z,now", "-pass-exit-codes"],
    link_libs = ["-Wl,--push-state,-as-needed", "-lstdc++", "-lm", "-lpthread", "-ldl", "-lrt", "-Wl,--pop-state"],
    opt_compile_flags = ["-g0", "-O2", "-D_FORTIFY_SOURCE=1", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"],
    opt_link_flags = ["-Wl,--gc-sections"],
    target_libc = "glibc",
    target_system_name = "x86_64-linux-gnu",
    tool_paths = {{tool: "gcc/bin/" + tool for tool in {tools}}},
    toolchain_identifier = "hermetic",
    unfiltered_compile_flags = ["-no-canonical-prefixes", "-fno-canonical-system-headers", "-Wno-builtin-macro-redefined"] +
                               ['-D__%s__="redacted"' % name for name in ["DATE", "TIMESTAMP", "TIME"]],
)
"""

def _impl(ctx):
    if not is_hermetic(ctx):
        ctx.file("BUILD.bazel", _ALWAYS.format(portable = []))
        return
    folder = locate(ctx, "hermetic_gcc")["gcc"]
    ctx.symlink(folder, "gcc")
    ctx.symlink(folder + "/loaded", "loaded")
    always = _ALWAYS.format(portable = ["-l:libstdc++.a", "-static-libgcc", "-Wl,--exclude-libs,ALL"])
    ctx.file("BUILD.bazel", _PINNED.format(always = always, name = ctx.name, tools = TOOLS) + toolchain_for("x86_64"))

gcc_repository = repository_rule(implementation = _impl, environ = BOOTSTRAP_ENVIRON, local = True)
