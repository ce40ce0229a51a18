"""An AArch64 cross compiler and qemu, if both are installed. They let x86 machines test NEON."""

load(":bootstrap.bzl", "is_hermetic")

visibility("//toolchains/...")

_BUILD = """\
load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
load("@rules_cc//cc:defs.bzl", "cc_toolchain")

filegroup(name = "none")

cc_toolchain_config(
    name = "config",
    abi_libc_version = "glibc",
    abi_version = "aarch64",
    compiler = "gcc",
    cpu = "aarch64",
    cxx_builtin_include_directories = {includes},
    host_system_name = "local",
    target_libc = "glibc",
    target_system_name = "aarch64-linux-gnu",
    tool_paths = {tools},
    toolchain_identifier = "aarch64",
)

cc_toolchain(
    name = "cc",
    all_files = ":none",
    compiler_files = ":none",
    dwp_files = ":none",
    linker_files = ":none",
    objcopy_files = ":none",
    strip_files = ":none",
    toolchain_config = ":config",
)

toolchain(
    name = "toolchain",
    target_compatible_with = ["@platforms//cpu:aarch64", "@platforms//os:linux"],
    toolchain = ":cc",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
"""

def _impl(ctx):
    gcc, qemu = ctx.which("aarch64-linux-gnu-gcc"), ctx.which("qemu-aarch64")
    libc = gcc and ctx.execute([gcc, "-print-file-name=libc.so.6"]).stdout.strip()
    if is_hermetic(ctx) or not gcc or not qemu or not libc.startswith("/") or ctx.os.arch == "aarch64":
        ctx.file("BUILD.bazel")
        ctx.file("facts.bzl", "QEMU = None\n")
        return
    search = ctx.execute([gcc, "-E", "-v", "-x", "c", "/dev/null"]).stderr
    folders = search.split("<...> search starts here:")[1].split("End of search")[0].strip().splitlines()
    tools = ["ar", "cpp", "dwp", "gcc", "gcov", "ld", "llvm-cov", "llvm-profdata", "nm", "objcopy", "objdump", "strip"]
    ctx.file("BUILD.bazel", _BUILD.format(
        includes = [str(ctx.path(folder.strip())) for folder in folders],
        tools = {tool: str(gcc).removesuffix("gcc") + tool for tool in tools},
    ))
    ctx.file("facts.bzl", "QEMU = %r\n" % [str(qemu), "-L", str(ctx.path(libc).realpath.dirname.dirname)])

arm_repository = repository_rule(
    implementation = _impl,
    environ = ["OPWRIGHT_COMPILER_ID", "PATH"],
    local = True,
)
