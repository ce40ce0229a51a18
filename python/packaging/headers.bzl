"""Gathers the headers of C libraries into one folder, as `#include` names them."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:folder.bzl", "link_into_folder")

def _include_name(header, context):
    for folder in context.system_includes.to_list() + context.includes.to_list():
        if header.path.startswith(folder + "/"):
            return header.path[len(folder) + 1:]
    fail("%s is in no folder of its library's `includes`" % header.short_path)

def _impl(ctx):
    context = cc_common.merge_compilation_contexts(
        compilation_contexts = [dep[CcInfo].compilation_context for dep in ctx.attr.deps],
    )
    files = {_include_name(header, context): header for header in context.headers.to_list()}
    files |= {name: target.files.to_list()[0] for target, name in ctx.attr.files.items()}
    return link_into_folder(ctx, files.items())

header_tree = rule(
    implementation = _impl,
    attrs = {
        "path": attr.string(mandatory = True, doc = "The folder, within the package."),
        "deps": attr.label_list(providers = [CcInfo], doc = "The libraries. Their dependencies count too."),
        "files": attr.label_keyed_string_dict(allow_files = True, doc = "Other files, and the name of each."),
    },
)
