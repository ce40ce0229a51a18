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

_CodeInfo = provider(doc = "Of a cc_library and its dependencies.", fields = {"files": "A depset of their sources and headers."})

def _code_impl(_target, ctx):
    if getattr(ctx.rule.attr, "emulator", None):  # an op_cuda_library, whose emulated build lists every source
        return [_CodeInfo(files = ctx.rule.attr.emulator[_CodeInfo].files)]
    own = ctx.rule.files.srcs + ctx.rule.files.hdrs + ctx.rule.files.textual_hdrs if ctx.rule.kind == "cc_library" else []
    return [_CodeInfo(files = depset(own, transitive = [dep[_CodeInfo].files for dep in getattr(ctx.rule.attr, "deps", [])]))]

_code = aspect(implementation = _code_impl, attr_aspects = ["deps", "emulator"])

def _stamp_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".json")
    code = depset(transitive = [library[_CodeInfo].files for library in ctx.attr.runtime]).to_list()
    runtime = [file for file in code if file.owner.workspace_name == Label("//runtime").workspace_name]
    arguments, inputs = [output, ctx.outputs.listing, ctx.file._nvcc], [ctx.file._nvcc]
    others = [file for file in depset(transitive = [dep[_CodeInfo].files for dep in ctx.attr.deps]).to_list() if file not in code]
    cpu, cuda = [[file for file in others if file.extension == ending] for ending in ["c", "cu"]]
    headers = [file for file in others if file.extension in ("h", "cuh") and file not in ctx.files.own]
    for flag, files in {"--cpu": ctx.files.cpu + cpu, "--cuda": ctx.files.cuda + cuda, "--own": ctx.files.own + headers, "--runtime": runtime}.items():
        arguments += [flag] + files
        inputs += files
    _run(ctx, "OpStamp", arguments, inputs, [output, ctx.outputs.listing])
    return [DefaultInfo(files = depset([output]))]

op_stamp = rule(
    implementation = _stamp_impl,
    doc = "Hashes the sources that an operator uses on each device, so that a benchmark says what it measured.",
    attrs = {
        "cpu": attr.label_list(allow_files = True, doc = "The files that are compiled for the CPU."),
        "cuda": attr.label_list(allow_files = True, doc = "Those for CUDA."),
        "own": attr.label_list(allow_files = True, doc = "The operator's files that they can include."),
        "runtime": attr.label_list(aspects = [_code], doc = "The libraries that they can include or call."),
        "deps": attr.label_list(aspects = [_code], doc = "The operator's own libraries."),
        "listing": attr.output(doc = "The files that each hash covers, as JSON."),
        "_nvcc": attr.label(default = "@opwright_cuda//:version.txt", allow_single_file = True),
        "_tool": attr.label(default = "//tools/generate:stamp", executable = True, cfg = "exec"),
    },
)
