"""What an operator in modules has besides: its wiring, its modules' tests, and :prefix."""

load("@rules_python//python:defs.bzl", "py_binary")
load("//testing/harness:pytest.bzl", "pytest_test")
load(":checks.bzl", "declare_builds")
load(":generate.bzl", "op_wiring")
load(":layout.bzl", "stages_layout")
load(":libraries.bzl", "declare_c", "declare_cuda", "declare_sources")

visibility("//rules/...")

_HARNESS = Label("//tools/modules:harness")

# buildifier: disable=unnamed-macro
def declare_modules(op, contract, tags):
    """Declares the wiring, NAME_stages, :modules_test, :module_K_test and :prefix.

    Args:
      op: From operator_layout.
      contract: The operator's fields.
      tags: Tags for the tests.

    Returns:
      For the gate: `facts`, the fields of tools.modules.built.Built, and the `data` that they name.
    """
    stages = stages_layout(op, contract)
    tuning = native.glob(["tuning.json"], allow_empty = True)
    op_wiring(
        name = op.name + ".wiring",
        contract = op.generated("contract.json"),
        modules = op.modules,
        beside = op.kernels + tuning,
        outs = op.cpu_wiring + op.cuda_wiring + stages.cpu_wiring + stages.cuda_wiring,
        tags = ["manual"],
    )
    declare_sources(stages, tags = ["manual"])
    declare_c(stages, tags = ["manual"])
    if op.has_cuda:
        declare_cuda(stages, allow_spills = True, tags = ["manual"])
    builds = declare_builds(stages)
    on_gpu = [builds.pop("gpu")] if op.has_cuda else []
    with_gpu = str(Label("//toolchains:with_gpu"))

    files = [op.modules, op.generated("contract.json")] + op.kernels + tuning
    files += native.glob(["MEMORY.md", "reference.py", "shared.py", "module_*_reference.py"], allow_empty = True)
    tests = native.glob(["module_*_test.py"], allow_empty = True)

    def facts(builds):
        folders = {variant: op.path(name) for variant, name in builds.items()}
        return {"file": op.path(op.modules), "contract": op.path(op.generated("contract.json")), "stages": folders}

    pytest_test(
        name = "modules_test",
        srcs = [Label("//tools/modules:modules_test.py")],
        args = ["--capture=no"],
        data = files + tests,
        env = {"OPWRIGHT_MODULES": json.encode(facts({}))},
        tags = tags,
        visibility = op.visibility,
        deps = [_HARNESS],
    )
    for test in tests:
        pytest_test(
            name = test.removesuffix(".py"),
            srcs = [test],
            args = ["-ptools.modules.fixture"],
            tags = tags,
            data = files + builds.values(),
            env = {"OPWRIGHT_MODULES": json.encode(facts(builds)), "OPWRIGHT_MODULE": test.split("_")[1]},
            visibility = op.visibility,
            deps = [_HARNESS],
        )
    main = Label("//tools/modules:prefix.py")
    py_binary(
        name = "prefix",
        srcs = [main],
        main = main,
        legacy_create_init = False,
        data = files + [name for variant, name in builds.items() if variant != "sanitized"] +
               select({with_gpu: on_gpu, "//conditions:default": []}),
        env = {"OPWRIGHT_MODULES": json.encode(facts(builds | {"gpu": name for name in on_gpu}))},
        visibility = op.visibility,
        deps = [_HARNESS],
    )
    return struct(
        facts = facts(builds) | {"generated": op.path(stages.generated(""))},
        data = files + tests + builds.values() + [stages.name + ".sources"] + stages.cpu_wiring + stages.cuda_wiring,
    )
