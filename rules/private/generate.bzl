"""From a contract to its generated files."""

visibility("//rules/...")

def _impl(ctx):
    ctx.actions.write(ctx.outputs.json, ctx.attr.contract)
    args = ctx.actions.args()
    args.add_all([ctx.outputs.json, ctx.attr.kernel, ctx.attr.cuda_kernel])
    args.add_all(ctx.outputs.outs)
    ctx.actions.run(
        executable = ctx.executable._generator,
        arguments = [args],
        inputs = [ctx.outputs.json],
        outputs = ctx.outputs.outs,
        mnemonic = "OpGenerate",
        progress_message = "Checking the contract of %{label}",
    )

    # The kernels are named, not read: editing one does not run this again.
    return [DefaultInfo(files = depset([ctx.outputs.json] + ctx.outputs.outs))]

op_sources = rule(
    implementation = _impl,
    attrs = {
        "contract": attr.string(doc = "The contract, as JSON."),
        "kernel": attr.string(doc = "The path to include the CPU kernel by."),
        "cuda_kernel": attr.string(doc = "The path to include the CUDA kernel by."),
        "json": attr.output(),
        "outs": attr.output_list(),
        "_generator": attr.label(default = "//tools/generate", executable = True, cfg = "exec"),
    },
)

def _stamp_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".json")
    args = ctx.actions.args()
    args.add_all([output, ctx.file._nvcc])
    args.add_all("--cpu", ctx.files.cpu)
    args.add_all("--cuda", ctx.files.cuda)
    ctx.actions.run(
        executable = ctx.executable._stamp,
        arguments = [args],
        inputs = ctx.files.cpu + ctx.files.cuda + [ctx.file._nvcc],
        outputs = [output],
        mnemonic = "OpStamp",
    )
    return [DefaultInfo(files = depset([output]))]

op_stamp = rule(
    implementation = _stamp_impl,
    doc = "Hashes each device's kernel sources, so that a benchmark says what it measured.",
    attrs = {
        "cpu": attr.label_list(allow_files = True),
        "cuda": attr.label_list(allow_files = True),
        "_nvcc": attr.label(default = "@opwright_cuda//:version.txt", allow_single_file = True),
        "_stamp": attr.label(default = "//tools/generate:stamp", executable = True, cfg = "exec"),
    },
)
