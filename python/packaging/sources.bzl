"""The C files that an exported model takes along, and the symbols by which it chooses among them."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("//toolchains:folder.bzl", "link_into_folder")

_SourcesInfo = provider(
    doc = "Of a cc_library and its dependencies.",
    fields = {"files": "A depset of (file, the object that it compiles to or None)."},
)

def _aspect_impl(target, ctx):
    if ctx.rule.kind != "cc_library":
        return [_SourcesInfo(files = depset())]
    objects = {file.basename.removesuffix(".o").removesuffix(".pic") + ".c": file for file in target[OutputGroupInfo].compilation_outputs.to_list()}
    own = [(file, objects.get(file.basename)) for file in ctx.rule.files.srcs + ctx.rule.files.hdrs + ctx.rule.files.textual_hdrs]
    return [_SourcesInfo(files = depset(own, transitive = [dep[_SourcesInfo].files for dep in ctx.rule.attr.deps]))]

_sources = aspect(implementation = _aspect_impl, attr_aspects = ["deps"])

def _impl(ctx):
    files, objects, args = {}, [], ctx.actions.args()
    others = {file: None for dep in ctx.attr.others for file, _ in dep[_SourcesInfo].files.to_list()}
    for file, _ in depset(transitive = [dep[_SourcesInfo].files for dep in ctx.attr._runtime]).to_list():
        others.pop(file, None)
    for file, compiled in depset(transitive = [dep[_SourcesInfo].files for dep in ctx.attr.deps]).to_list():
        path = file.short_path.removeprefix("../%s/" % file.owner.workspace_name)
        if file in others or (file.owner.workspace_name == ctx.label.workspace_name and path.startswith(ctx.attr.root)):
            path = "deps/" + path if file in others else path.removeprefix(ctx.attr.root)
            files[path] = file
            if compiled:
                objects.append(compiled)
                args.add_all([path, compiled])

    toolchain = find_cpp_toolchain(ctx)
    symbols = ctx.actions.declare_file(ctx.label.name + ".symbols")

    # Without a target, nm loads every linker plugin, which takes most of its time.
    ctx.actions.run_shell(
        command = 'while [ $# != 0 ]; do echo "$1" && "$NM" -gP --target=elf64-little "$2" && echo || exit; shift 2; done >"$OUT"',
        arguments = [args],
        env = {"NM": toolchain.nm_executable, "OUT": symbols.path},
        inputs = depset(objects, transitive = [toolchain.all_files]),
        outputs = [symbols],
        mnemonic = "ListSymbols",
    )
    return link_into_folder(ctx, (files | {"symbols.txt": symbols}).items())

source_tree = rule(
    implementation = _impl,
    doc = """Gathers the files of C libraries into one folder, and adds symbols.txt.

    That has a paragraph for each object: the path of its source, and then what `nm -gP` prints.""",
    attrs = {
        "path": attr.string(mandatory = True, doc = "The folder, within the package."),
        "root": attr.string(doc = "Files are taken if their paths in this repository start so, and named by the rest."),
        "deps": attr.label_list(aspects = [_sources], doc = "The libraries. Their dependencies count too."),
        "others": attr.label_list(aspects = [_sources], doc = "Those among them whose files go under deps/, wherever they are."),
        "_runtime": attr.label_list(default = ["//runtime:headers", "//runtime:image_headers"], aspects = [_sources]),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    toolchains = use_cpp_toolchain(),
)
