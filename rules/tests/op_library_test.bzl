"""Analysis tests of op_library."""

load("@bazel_skylib//lib:unittest.bzl", "analysistest", "asserts")
load("//rules:defs.bzl", "op_library")
load("//toolchains:cuda.bzl", "NEEDS_CUDA")

def _actions(env, mnemonic):
    return [action for action in analysistest.target_actions(env) if action.mnemonic == mnemonic]

def _names(files):
    return [file.basename for file in files.to_list()]

def _action_test_impl(ctx):
    env = analysistest.begin(ctx)
    actions = _actions(env, ctx.attr.mnemonic)
    asserts.equals(env, ctx.attr.count, len(actions))
    for action in actions:
        for flag in ctx.attr.flags:
            asserts.true(env, flag in action.argv, "lacks " + flag)
        for flag in ctx.attr.no_flags:
            asserts.false(env, flag in action.argv, "has " + flag)
        for name in ctx.attr.inputs:
            asserts.true(env, name in _names(action.inputs), "does not read " + name)
        for name in ctx.attr.no_inputs:
            asserts.false(env, name in _names(action.inputs), "reads " + name)
    return analysistest.end(env)

_action_test = analysistest.make(_action_test_impl, attrs = {"mnemonic": attr.string(), "count": attr.int(default = 1)} | {
    name: attr.string_list()
    for name in ["flags", "no_flags", "inputs", "no_inputs"]
})

def _runfiles_test_impl(ctx):
    env = analysistest.begin(ctx)
    names = _names(analysistest.target_under_test(env)[DefaultInfo].default_runfiles.files)
    asserts.equals(env, ctx.attr.present, [name for name in ctx.attr.present + ctx.attr.absent if name in names])
    return analysistest.end(env)

_runfiles_test = analysistest.make(_runfiles_test_impl, attrs = {"present": attr.string_list(), "absent": attr.string_list()})

def _refusal_test_impl(ctx):
    env = analysistest.begin(ctx)
    asserts.expect_failure(env, ctx.attr.message)
    return analysistest.end(env)

_refusal_test = analysistest.make(_refusal_test_impl, expect_failure = True, attrs = {"message": attr.string()})

_REPORT_SPILLS = "-Xptxas=--warn-on-spills"

def op_library_test_suite(name):
    """Declares the tests, and the operators that they need.

    Args:
      name: The suite.
    """
    basics = {"dtypes": ["float32"], "kind": "elementwise", "schema": "(Tensor x) -> Tensor", "tags": ["manual"]}
    op_library(name = "tests", allow_spills = "to test it", **basics)
    op_library(name = "tests_copy", dtypes = ["float32", "float16"], schema = basics["schema"], shapes = {"return": "[...]", "x": "[...]"}, tags = ["manual"])
    op_library(name = "tests_absent", **basics)
    op_library(name = "tests_selected", brief = select({"//conditions:default": "x"}), **basics)
    tests = []

    def test(rule, suffix, target, **kwargs):
        tests.append("%s_%s" % (name, suffix))
        rule(name = tests[-1], target_under_test = target, size = "small", **kwargs)

    test(
        _action_test,
        "kernels_are_compiled_for_each_dtype_without_contraction",
        ":tests_copy.baseline",
        mnemonic = "CppCompile",
        count = 2,
        flags = ["-ffp-contract=off", "-fwrapv", "-O2"],
        no_flags = ["-ffast-math", "-mavx2"],
    )
    test(
        _action_test,
        "a_kernel_edit_generates_nothing",
        "//ops/softmax:softmax.sources",
        mnemonic = "OpGenerate",
        inputs = ["contract.json"],
        no_inputs = ["kernel.c", "reference.py"],
    )
    test(
        _action_test,
        "cuda_is_for_two_chips_and_reports_spills",
        ":tests_copy.launch.objects",
        mnemonic = "CudaCompile",
        flags = [_REPORT_SPILLS, "-gencode=arch=compute_80,code=[sm_80,sm_90,compute_80]"],
        inputs = ["copy_kernel.cu", "version.txt"],
        no_inputs = ["copy_kernel.c"],
        target_compatible_with = NEEDS_CUDA,
    )
    test(
        _action_test,
        "a_contract_can_allow_spills",
        ":tests.launch.objects",
        mnemonic = "CudaCompile",
        no_flags = [_REPORT_SPILLS],
        inputs = ["kernel.c"],
        target_compatible_with = NEEDS_CUDA,
    )
    test(
        _runfiles_test,
        "the_golden_test_waits_for_neither_nvcc_nor_the_binding",
        "//ops/softmax:golden_test",
        present = ["cpu.so", "reference.py", "runner", "versions.txt"],
        absent = ["cuda.so", "_core.so"],
    )
    test(_runfiles_test, "py_has_stubs", ":py", present = ["binding.pyi", "_core.so", "cpu.so"])
    test(_refusal_test, "a_missing_kernel", ":tests_absent", message = 'rules/tests/BUILD.bazel: op_library "tests_absent", file `absent_kernel.c`: it is missing')
    test(_refusal_test, "a_select", ":tests_selected", message = "field `brief`: it is not plain data")
    native.test_suite(name = name, tests = tests)
