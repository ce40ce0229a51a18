"""Runs nvcc."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

visibility("//toolchains/...")

# One PTX serves both chips, which saves a pass of the front end. The driver compiles it for later ones.
_ARCHITECTURES = ["-gencode=arch=compute_80,code=[sm_80,sm_90,compute_80]"]

# Runs the command after the first argument, and keeps its diagnostics in that file as well.
_LOGGED = 'log=$1; shift; "$@" 2>"$log"; status=$?; cat "$log" >&2; exit $status'

def _impl(ctx):
    context = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]).compilation_context
    root = ctx.label.workspace_root
    objects, logs = [], []

    # The pinned nvcc loads libgcc_s and libstdc++, which a worker need not have.
    env = {"LD_LIBRARY_PATH": ctx.files._loaded[0].dirname} if ctx.files._loaded else {}
    for source in ctx.files.srcs:
        output = ctx.actions.declare_file("%s/%s.pic.o" % (ctx.label.name, source.basename))
        log = ctx.actions.declare_file("%s/%s.log" % (ctx.label.name, source.basename))
        args = ctx.actions.args()
        args.add_all([log, ctx.attr.nvcc])
        args.add_all(["-c", source, "-o", output, "-I" + (root or "."), "-I" + ("%s/%s" % (ctx.bin_dir.path, root)).rstrip("/")])
        args.add("-ccbin", find_cpp_toolchain(ctx).compiler_executable)
        args.add_all(_ARCHITECTURES + ctx.attr.copts)

        # Left alone, nvcc puts its process id in the object's symbols, and a hash of the source's
        # absolute path in the name of all that is in an anonymous namespace.
        args.add("--objdir-as-tempdir")
        for front_end in ["cudafe", "cicc"]:
            args.add(source, format = "-X%s=--orig_src_path_name=%%s" % front_end)
        for folders in [context.includes, context.quote_includes, context.system_includes]:
            args.add_all(folders, format_each = "-I%s")
        ctx.actions.run_shell(
            command = _LOGGED,
            arguments = [args],
            inputs = depset([source, ctx.file._version] + ctx.files.hdrs + ctx.files._toolkit + ctx.files._loaded, transitive = [context.headers, find_cpp_toolchain(ctx).all_files]),
            outputs = [output, log],
            mnemonic = "CudaCompile",
            progress_message = "Compiling %s with nvcc" % source.short_path,
            env = env,
            use_default_shell_env = True,
        )
        objects.append(output)
        logs.append(log)
    return [DefaultInfo(files = depset(objects)), OutputGroupInfo(logs = depset(logs))]

nvcc_objects = rule(
    implementation = _impl,
    attrs = {
        "srcs": attr.label_list(allow_files = [".cu"]),
        "hdrs": attr.label_list(allow_files = True),
        "deps": attr.label_list(providers = [CcInfo]),
        "copts": attr.string_list(),
        "nvcc": attr.string(),
        "_version": attr.label(default = "@opwright_cuda//:version.txt", allow_single_file = True),
        "_loaded": attr.label(default = "@opwright_gcc//:loaded"),
        "_toolkit": attr.label(default = "@opwright_cuda//:files"),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    toolchains = use_cpp_toolchain(),
)
