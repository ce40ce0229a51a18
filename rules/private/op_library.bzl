"""The body of op_library."""

load(":checks.bzl", "declare_bench", "declare_profile", "declare_tests")
load(":gate.bzl", "declare_gate")
load(":layout.bzl", "operator_layout")
load(":libraries.bzl", "declare_c", "declare_cuda", "declare_python", "declare_sources")
load(":modules.bzl", "declare_modules")

visibility("//rules/...")

def _refusal_impl(ctx):
    fail(ctx.attr.message)

# Fails in analysis, not in loading, so that the package's other operators still build.
_refusal = rule(implementation = _refusal_impl, attrs = {"message": attr.string()})

def declare_operator(name, contract, deps, tags, sliced, visibility):
    """Declares every target of one operator.

    Args:
      name: The operator.
      contract: Its fields.
      deps: The libraries that its kernels use.
      tags: Tags for its tests.
      sliced: Whether a wildcard runs its matrix in place of its gate.
      visibility: That of the targets which op_library documents.
    """
    op = operator_layout(name, contract, deps, visibility)
    if op.problem:
        for target in [name] + [op.target(suffix) for suffix in ["cuda", "py", "golden_test", "bench", "gate", "scaffold_gate"]]:
            _refusal(name = target, message = op.problem, tags = tags, visibility = visibility)
        return

    backward = contract.get("backward")
    companions = [backward] if type(backward) == "string" and backward not in ("", name, "expand(grad)") else []
    declare_sources(op)
    declare_c(op)
    if op.has_cuda:
        declare_cuda(op, allow_spills = bool(contract.get("allow_spills")))
    declare_python(op, [":%s_py" % name for name in companions])
    manual = tags + ["manual"]
    whole_tags = manual if sliced else tags
    declare_tests(op, companions, tags, whole_tags, matrix_tags = tags if sliced else manual)
    declare_bench(op)
    declare_profile(op, companions)
    declare_gate(op, tags, whole_tags, declare_modules(op, contract, tags) if op.modules else None)
