"""An operator's gate: a manifest of all that it judges, and the programs that read it."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("@rules_python//python:defs.bzl", "py_binary")
load("//testing/harness:pytest.bzl", "mutation_test", "pytest_test")
load("//toolchains:cuda.bzl", "EMULATED_COPTS", "HAS_NVCC_LOGS")

visibility("//rules/...")

def _runfiles_path(folder):
    return "../" + folder.removeprefix("external/") if folder.startswith("external/") else folder

def _linked(deps):
    """The files of C libraries, and the linker's flags for them."""
    inputs = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in deps]).linking_context.linker_inputs.to_list()
    libraries = [library for each in inputs for library in each.libraries]
    files = [library.pic_static_library or library.static_library or library.dynamic_library for library in libraries]
    return files, [flag for each in inputs for flag in each.user_link_flags]

def _manifest_impl(ctx):
    deps = ctx.attr.cpu_deps + ctx.attr.emulated_deps
    context = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.headers + [ctx.attr._emulator] + deps]).compilation_context
    includes = context.system_includes.to_list() + context.includes.to_list()
    includes += [folder for dep in deps for folder in dep[CcInfo].compilation_context.quote_includes.to_list() if folder not in includes]
    linked = {"cpu": _linked(ctx.attr.cpu_deps), "emulated": _linked(ctx.attr.emulated_deps)}
    compiler = find_cpp_toolchain(ctx).compiler_executable
    manifest = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(manifest, json.encode(json.decode(ctx.attr.facts) | {
        "catalogue": ctx.file.catalogue.short_path,
        # A pinned one is on the gate's PATH.
        "compiler": compiler if compiler.startswith("/") else "gcc",
        "emulated_copts": EMULATED_COPTS,
        "emulated_wrapper": [file.short_path for file in ctx.files._translator if file.basename == "wrapper.py"][0],
        "includes": [_runfiles_path(folder) for folder in includes if not folder.startswith("bazel-out/")],
        "defines": context.defines.to_list(),
        "libraries": {build: [file.short_path for file in files] + flags for build, (files, flags) in linked.items()},
        "nvcc_logs": [log.short_path for log in ctx.files.nvcc_logs],
        "nvtx_recorder": ctx.file._recorder.short_path,
    }))
    files = [manifest, ctx.file.catalogue, ctx.file._recorder] + ctx.files._translator + ctx.files.data + ctx.files.nvcc_logs + linked["cpu"][0] + linked["emulated"][0]
    return [DefaultInfo(files = depset([manifest]), runfiles = ctx.runfiles(files, transitive_files = context.headers))]

_manifest = rule(
    implementation = _manifest_impl,
    attrs = {
        "facts": attr.string(doc = "The fields of tools.gate.subject.Subject that the macro knows, as JSON."),
        "catalogue": attr.label(allow_single_file = True),
        "data": attr.label_list(allow_files = True),
        "nvcc_logs": attr.label_list(doc = "What nvcc printed while it compiled the kernel."),
        "headers": attr.label_list(doc = "What the kernels can include."),
        "cpu_deps": attr.label_list(doc = "The libraries of the CPU kernel."),
        "emulated_deps": attr.label_list(doc = "Those of the CUDA kernel, for the emulator."),
        "_emulator": attr.label(default = "//testing/emulator:headers"),
        "_translator": attr.label(default = "//testing/emulator:compiler"),
        "_recorder": attr.label(default = "//tools/gate:libnvtx_recorder.so", allow_single_file = True),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    toolchains = use_cpp_toolchain(),
)

# buildifier: disable=unnamed-macro
def declare_gate(op, test_tags, done_tags, modules):
    """Declares :gate and :done_test, their lighter twins for the scaffold phase, and :mutation_test.

    Args:
      op: From operator_layout. Its other targets must have been declared.
      test_tags: Tags for the tests.
      done_tags: Those of :done_test.
      modules: From declare_modules, for an operator in modules.
    """
    declared = [op.name] + [op.target(suffix) for suffix in ["cuda"] * int(op.has_cuda) + ["py", "golden_test", "bench"]]
    variants = {"native": "native", "sanitized": "sanitized"} | ({"emulated": "on_emulator"} if op.has_cuda else {})
    builds = {variant: "%s.%s" % (op.name, suffix) for variant, suffix in variants.items()}
    facts = {
        "targets": {":" + name: native.existing_rule(name) != None for name in declared},
        "generated": op.path(op.generated("")),
        "cpu_sources": [op.path(file) for file in op.cpu_sources],
        "cuda_sources": [op.path(file) for file in op.cuda_sources],
        "builds": {variant: op.path(name) for variant, name in builds.items()} | {"python": op.path(op.python_folder)},
    } | {file.partition(".")[0]: op.path(op.stem + file) for file in ["reference.py", "peers.py", "baselines.json"]}
    sources = {file: None for file in op.cpu_sources + op.cuda_sources + op.data.keys() + [op.build_file]}
    needed = builds.values()
    if modules:
        facts["modules"] = modules.facts
        needed += [file for file in modules.data + op.cpu_wiring + op.cuda_wiring if file not in sources]

    for phase, binary, data in [("scaffold", "scaffold_gate", op.cpu_wiring), ("done", "gate", needed)]:
        manifest = "%s.%s" % (op.name, phase)
        _manifest(
            name = manifest,
            facts = json.encode(facts | {"phase": phase}),
            catalogue = Label("@opwright_workspace//:catalogue.bzl"),
            nvcc_logs = [op.name + ".launch.logs"] if op.has_cuda and HAS_NVCC_LOGS else [],
            headers = op.cpu_headers + op.cuda_headers,
            cpu_deps = op.deps * int(op.has_cpu),
            emulated_deps = [op.name + ".emulator_deps"] if op.deps and op.has_cuda else [],
            data = [op.name + ".sources"] + sources.keys() + data,
            tags = ["manual"],
            visibility = [Label("//tools/gate/engines:__pkg__")],
        )
        common = {
            "data": [manifest],
            "env": {"OPWRIGHT_MANIFEST": "$(rootpath %s)" % manifest},
            "deps": [op.target("py"), Label("//tools/gate:rules")],
            "visibility": op.visibility,
        }
        judge = Label("//tools/gate:judge.py")
        py_binary(name = op.target(binary), srcs = [judge], main = judge, legacy_create_init = False, tags = ["manual"], **common)
        pytest_test(
            name = op.target(phase + "_test"),
            srcs = [Label("//testing/harness:gate_test.py")],
            args = ["--capture=no"],
            tags = done_tags if phase == "done" else test_tags + ["manual"],
            timeout = "long" if phase == "done" else "moderate",
            **common
        )
        if phase == "done":
            mutation_test(name = op.target("mutation_test"), tags = test_tags, **common)
