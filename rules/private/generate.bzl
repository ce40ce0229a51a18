"""From a contract to its generated files."""

load("//toolchains:folder.bzl", "to_native")

visibility("//rules/...")

def _run(ctx, mnemonic, arguments, inputs, outputs, message = None):
    ctx.actions.run(
        executable = ctx.executable._tool,
        arguments = [ctx.actions.args().add_all(arguments)],
        inputs = inputs,
        outputs = outputs,
        mnemonic = mnemonic,
        progress_message = message,
    )

def _impl(ctx):
    ctx.actions.write(ctx.outputs.json, ctx.attr.contract)
    arguments = [ctx.outputs.json, ctx.attr.kernel, ctx.attr.cuda_kernel] + ctx.outputs.outs
    _run(ctx, "OpGenerate", arguments, [ctx.outputs.json], ctx.outputs.outs, "Checking the contract of %{label}")

    # The kernels are named, not read: editing one does not run this again.
    return [DefaultInfo(files = depset([ctx.outputs.json] + ctx.outputs.outs))]

op_sources = rule(
    implementation = _impl,
    cfg = to_native,
    attrs = {
        "contract": attr.string(doc = "The contract, as JSON."),
        "kernel": attr.string(doc = "The path to include the CPU kernel by."),
        "cuda_kernel": attr.string(doc = "The path to include the CUDA kernel by."),
        "json": attr.output(),
        "outs": attr.output_list(),
        "_tool": attr.label(default = "//tools/generate", executable = True, cfg = "exec"),
    },
)

def _wiring_impl(ctx):
    read = [ctx.file.contract, ctx.file.modules]
    arguments = read + [ctx.label.package] + ctx.outputs.outs
    _run(ctx, "OpWire", arguments, read + ctx.files.beside, ctx.outputs.outs, "Checking the module file of %{label}")

op_wiring = rule(
    implementation = _wiring_impl,
    cfg = to_native,
    attrs = {
        "contract": attr.label(allow_single_file = True),
        "modules": attr.label(allow_single_file = True),
        "beside": attr.label_list(allow_files = True, doc = "The kernels that exist, and tuning.json."),
        "outs": attr.output_list(),
        "_tool": attr.label(default = "//tools/modules:generate", executable = True, cfg = "exec"),
    },
)

def _stamp_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".json")
    arguments = [output, ctx.file._nvcc, "--cpu"] + ctx.files.cpu + ["--cuda"] + ctx.files.cuda
    _run(ctx, "OpStamp", arguments, ctx.files.cpu + ctx.files.cuda + [ctx.file._nvcc], [output])
    return [DefaultInfo(files = depset([output]))]

op_stamp = rule(
    implementation = _stamp_impl,
    doc = "Hashes each device's kernel sources, so that a benchmark says what it measured.",
    attrs = {
        "cpu": attr.label_list(allow_files = True),
        "cuda": attr.label_list(allow_files = True),
        "_nvcc": attr.label(default = "@opwright_cuda//:version.txt", allow_single_file = True),
        "_tool": attr.label(default = "//tools/generate:stamp", executable = True, cfg = "exec"),
    },
)
