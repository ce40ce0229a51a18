"""The gate of an engine: code of the runtime that does the work of several operators."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("@rules_python//python:defs.bzl", "py_binary")
load("//testing/harness:pytest.bzl", "mutation_test")
load("//toolchains:folder.bzl", "to_variant")

visibility("//tools/gate/...")

def _manifest_impl(ctx):
    inputs = ctx.attr._runtime[0][CcInfo].linking_context.linker_inputs.to_list()
    objects = [file for each in inputs for library in each.libraries for file in library.pic_objects]
    manifest = ctx.actions.declare_file(ctx.label.name + ".json")
    paths = {"objects": objects, "sources": ctx.files._sources, "operators": ctx.files.operators}
    fields = {field: [file.short_path for file in files] for field, files in paths.items()}
    ctx.actions.write(manifest, json.encode(json.decode(ctx.attr.facts) | fields))
    runfiles = ctx.runfiles([manifest] + objects + ctx.files._sources)
    runfiles = runfiles.merge_all([each[DefaultInfo].default_runfiles for each in ctx.attr.operators])
    return [DefaultInfo(files = depset([manifest]), runfiles = runfiles)]

_manifest = rule(
    implementation = _manifest_impl,
    attrs = {
        "facts": attr.string(doc = "The other fields, as JSON."),
        "operators": attr.label_list(doc = "The manifests of their gates."),
        "variant": attr.string(default = "sanitized"),
        "_runtime": attr.label(default = "//runtime", cfg = to_variant),
        "_sources": attr.label(default = "//runtime:files"),
    },
)

def engine(name, files, operators, equivalent_mutants = {}, not_run = {}):
    """Declares :NAME_gate, which //tools:gate runs for `runtime/NAME`, and :NAME_mutation_test.

    Args:
      name: The engine.
      files: Patterns for its files, within runtime/.
      operators: Those whose cases judge it, as "FOLDER" or "FOLDER:NAME".
      equivalent_mutants: As in op_library.
      not_run: The lines that no operator's case can run, each with the reason. A key is a file's
        name, or that with a function or a line, as in "gemm.c: ow_gemm".
    """
    places = [(each.partition(":")[0], each.rpartition(":")[2]) for each in operators]
    _manifest(
        name = name,
        facts = json.encode({
            "build_file": native.package_name() + "/BUILD.bazel",
            "equivalent_mutants": equivalent_mutants,
            "not_run": not_run,
            "patterns": ["runtime/" + pattern for pattern in files],
        }),
        operators = ["//ops/%s:%s.done" % place for place in places],
        tags = ["manual"],
        visibility = ["//tests/mutation:__pkg__"],
    )
    common = {
        "data": [name],
        "env": {"OPWRIGHT_ENGINE": "$(rootpath %s)" % name},
        "deps": ["//tools/gate:rules"],
    }
    py_binary(
        name = name + "_gate",
        srcs = ["//tools/gate:engine.py"],
        main = "//tools/gate:engine.py",
        legacy_create_init = False,
        tags = ["manual"] + ["judges_" + operator for _, operator in places],
        **common
    )
    mutation_test(name = name + "_mutation_test", **common)
