"""The C side of the operators that a Python library holds, for linking into one library."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

_FoundInfo = provider(
    doc = "The parts of every operator below a target.",
    fields = {"code": "A depset of each NAME.code target.", "generated": "A depset of their generated files."},
)

# From an operator's :py to its backward operator, its folder, and what that folder is built from.
_EDGES = ["deps", "data", "files"]

def _find_impl(target, ctx):
    below = [dep[_FoundInfo] for edge in _EDGES for dep in getattr(ctx.rule.attr, edge, []) if _FoundInfo in dep]
    is_code = CcInfo in target and target.label.name.endswith(".code")
    generated = target.files.to_list() if ctx.rule.kind == "op_sources" else []
    return [_FoundInfo(
        code = depset([target] if is_code else [], transitive = [found.code for found in below]),
        generated = depset(generated, transitive = [found.generated for found in below]),
    )]

_find = aspect(implementation = _find_impl, attr_aspects = _EDGES, apply_to_generating_rules = True)

def _write(ctx, name, lines):
    file = ctx.actions.declare_file("%s.gen/%s" % (ctx.label.name, name))
    ctx.actions.write(file, "\n".join(lines + [""]))
    return file

def _impl(ctx):
    found = ctx.attr.operators[_FoundInfo]
    code = {target.label.name.removesuffix(".code"): target[CcInfo] for target in found.code.to_list()}
    generated = {file.basename: file for file in found.generated.to_list()}
    names = sorted(code)
    on_cuda = [name for name in names if name + ".cuda.c" in generated]
    launchers = _write(ctx, "launchers.c", ['#include "lazy_launcher.h"'] + ["OW_LAZY_LAUNCHER(%s)" % name for name in on_cuda])
    umbrella = _write(ctx, "ops.h", ["// Every operator of the library."] + ['#include "opwright/ops/%s.h"' % name for name in names])
    return [
        cc_common.merge_cc_infos(direct_cc_infos = [code[name] for name in names]),
        OutputGroupInfo(
            cuda_entry_points = depset([launchers] + [generated[name + ".cuda.c"] for name in on_cuda]),
            headers = depset([generated[name + ".h"] for name in names]),
            umbrella = depset([umbrella]),
        ),
    ]

operators_in_c = rule(
    implementation = _impl,
    doc = "Their CPU code. Its output groups are their `headers`, an `umbrella` header, and the sources of their `cuda_entry_points`.",
    attrs = {"operators": attr.label(aspects = [_find], mandatory = True)},
    provides = [CcInfo],
)
