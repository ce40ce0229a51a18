"""An AArch64 cross compiler and qemu, if both are installed. They let x86 machines test NEON."""

load(":cc_text.bzl", "TOOLS", "toolchain_for")

visibility("//toolchains/...")

_BUILD = """\
load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
load("@rules_cc//cc:defs.bzl", "cc_toolchain")

# It puts the compiler's version and its C library into the actions' keys.
filegroup(name = "files", srcs = ["identity.txt"])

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
"""

def _impl(ctx):
    gcc, qemu = ctx.which("aarch64-linux-gnu-gcc"), ctx.which("qemu-aarch64")
    libc = gcc and ctx.execute([gcc, "-print-file-name=libc.so.6"]).stdout.strip()
    identity = ctx.getenv("OPWRIGHT_CROSS", "")
    if identity == "none" or not gcc or not qemu or not libc.startswith("/") or ctx.os.arch == "aarch64":
        ctx.file("BUILD.bazel")
        ctx.file("facts.bzl", "QEMU = None\n")
        return
    search = ctx.execute([gcc, "-E", "-v", "-x", "c", "/dev/null"]).stderr
    folders = search.split("<...> search starts here:")[1].split("End of search")[0].strip().splitlines()
    ctx.file("identity.txt", identity)
    ctx.file("BUILD.bazel", _BUILD.format(
        includes = [str(ctx.path(folder.strip())) for folder in folders],
        tools = {tool: str(gcc).removesuffix("gcc") + tool for tool in TOOLS},
    ) + toolchain_for("aarch64"))
    ctx.file("facts.bzl", "QEMU = %r\n" % [str(qemu), "-L", str(ctx.path(libc).realpath.dirname.dirname)])

arm_repository = repository_rule(
    implementation = _impl,
    environ = ["PATH"],
    local = True,
)
