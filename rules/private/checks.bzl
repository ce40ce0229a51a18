"""An operator's tests, benchmark and gate."""

load("@opwright_arm//:facts.bzl", "QEMU")
load("@rules_python//python:defs.bzl", "py_binary")
load("//testing/harness:pytest.bzl", "pytest_test")
load("//toolchains:cuda.bzl", "HAS_CUDA", "NEEDS_CUDA")
load("//toolchains:folder.bzl", "folder")
load("//toolchains:workers.bzl", "NEEDS_GPU")
load("//tools/profile:defs.bzl", "profile_binary")

visibility("//rules/...")

_INCOMPATIBLE = [Label("@platforms//:incompatible")]

def _build(op, suffix, variant, more = {}, more_files = {}, visibility = ["//visibility:private"], **kwargs):
    """A folder with all that opwright.testing needs to run one build of the operator."""
    name = "%s.%s" % (op.name, suffix)

    # Beside `more`, which is a CUDA build, this only describes the operator. So the native one serves.
    library = {op.name + ".cpu.so": "cpu.so"}
    folder(
        name = name,
        variant = variant,
        built = {
            Label("//runtime:libopwright.so"): "libopwright.so",
            Label("//testing/runner"): "runner",
        } | (more or library),
        files = {op.generated("contract.json"): "contract.json"} | more_files | (library if more else {}) |
                {file: name for file, name in op.data.items() if name in ("reference.py", "shared.py")},
        tags = ["manual"],
        visibility = visibility,
        **kwargs
    )
    return name

# buildifier: disable=unnamed-macro
def declare_builds(op):
    """Declares the folders of the builds for this machine.

    Args:
      op: From operator_layout.

    Returns:
      Their names, by "native" and "sanitized"; and with CUDA, by "emulated" and "gpu".
    """
    builds = {variant: _build(op, variant, variant) for variant in ["native", "sanitized"]}
    if op.has_cuda:
        emulated = {op.name + ".emulated.so": "cuda.so", Label("//testing/runner:libemulated_device.so"): "device.so"}
        real = {op.name + ".cuda.so": "cuda.so", Label("//testing/runner:libdevice.so"): "device.so"}
        builds["emulated"] = _build(op, "on_emulator", "sanitized", emulated)
        builds["gpu"] = _build(op, "on_gpu", "native", real, target_compatible_with = NEEDS_CUDA)
    return builds

def _matrix_test(op, name, builds, env = {}, **kwargs):
    pytest_test(
        name = op.target(name),
        srcs = [Label("//testing/harness:golden_test.py")],
        data = builds,
        env = {"OPWRIGHT_BUILD": op.path(builds[0]), "OPWRIGHT_TEST": name} | env,
        args = ["--capture=no"],
        visibility = op.visibility,
        deps = [Label("//python:testing"), Label("//tools:workspace")],
        **kwargs
    )

def _declare_cpu_tests(op, builds, tags, whole_tags, matrix_tags):
    by_name = tags + ["manual"]
    _matrix_test(op, "golden_test", [builds["native"]], tags = matrix_tags)
    _matrix_test(op, "sanitized_test", [builds["sanitized"]], tags = by_name)
    arm = _build(op, "arm", "arm", target_compatible_with = [] if QEMU else _INCOMPATIBLE)
    on_arm = {"OPWRIGHT_QEMU": json.encode(QEMU), "OPWRIGHT_ARM_BUILD": op.path(arm)}
    _matrix_test(op, "arm_test", [builds["native"], arm], on_arm, tags = by_name)
    _matrix_test(op, "arm_slice_test", [builds["native"], arm], on_arm, tags = whole_tags)
    pytest_test(
        name = op.target("py_test"),
        srcs = [Label("//testing/harness:binding_test.py")],
        env = {"OPWRIGHT_OP": op.name},
        visibility = op.visibility,
        tags = by_name,
        deps = [op.target("py"), Label("//python:testing")],
    )

# buildifier: disable=unnamed-macro
def declare_tests(op, companions, tags, whole_tags, matrix_tags):
    """Declares the golden tests, and that of the bindings.

    Args:
      op: From operator_layout.
      companions: The name of its backward operator, if it has one.
      tags: Tags for the tests.
      whole_tags: Those of the tests that a wildcard runs with the gate.
      matrix_tags: Those of the tests that it runs in their place.
    """
    by_name = tags + ["manual"]
    builds = declare_builds(op)
    if op.has_cpu:
        _declare_cpu_tests(op, builds, tags, whole_tags, matrix_tags)
    else:
        native.test_suite(name = op.target("golden_test"), tests = [op.target("cuda_emulated_test")], tags = ["manual"], visibility = op.visibility)
    on_cpu = {variant: name for variant, name in builds.items() if variant == "emulated" or (op.has_cpu and variant != "gpu")}
    pytest_test(
        name = op.target("large_test"),
        timeout = "eternal",
        srcs = [Label("//testing/harness:large_test.py")],
        data = on_cpu.values(),
        env = {"OPWRIGHT_%s_BUILD" % variant.upper(): op.path(name) for variant, name in on_cpu.items()},
        args = ["--capture=no"],
        tags = by_name,
        visibility = op.visibility,
        deps = [Label("//python:testing"), Label("//tools:workspace")],
    )
    native.test_suite(
        name = op.target("thorough"),
        tests = [op.target("arm_test")] * int(op.has_cpu) + [op.target("done_test"), op.target("large_test")] + [":%s_thorough" % name for name in companions],
        tags = ["manual"],
        visibility = ["//:__pkg__"],
    )

    if op.has_cuda:
        _matrix_test(op, "cuda_emulated_test", [builds["emulated"]], tags = matrix_tags)
        _matrix_test(
            op,
            "cuda_test",
            [builds["gpu"]],
            timeout = "long",
            # The result belongs to this machine's GPU, and the widest cases need most of its memory.
            tags = ["exclusive-if-local", "external"] + tags,
            exec_properties = NEEDS_GPU,
            env_inherit = ["CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH"],
            target_compatible_with = select({Label("//toolchains:with_gpu"): [], "//conditions:default": _INCOMPATIBLE}),
        )

# buildifier: disable=unnamed-macro
def declare_bench(op):
    """Declares :bench. That of an operator in modules can tune, for which it has the gate's builds.

    Args:
      op: From operator_layout.
    """
    main = Label("//tools/gate:tune.py" if op.modules else "//bench:main.py")
    manifest = op.name + ".done"
    py_binary(
        name = op.target("bench"),
        srcs = [main],
        main = main,
        args = ["--op", op.name],
        data = [manifest] if op.modules else [],
        env = {"OPWRIGHT_MANIFEST": "$(rootpath %s)" % manifest} if op.modules else {},
        legacy_create_init = False,
        visibility = op.visibility,
        deps = [op.target("py"), Label("//tools/gate:rules" if op.modules else "//python:bench")],
    )

# buildifier: disable=unnamed-macro
def declare_profile(op, companions):
    """Declares :profile, for an operator with CUDA.

    Args:
      op: From operator_layout.
      companions: The name of its backward operator, if it has one.
    """
    builds = []
    if op.has_cuda:
        counting = {op.name + ".profiled.so": "cuda.so", Label("//testing/runner:libemulated_device.so"): "device.so"}
        builds.append(_build(op, "for_profile", "sanitized", counting, {op.name + ".cuda.so": "compiled.so"} if HAS_CUDA else {}, [Label("//tools/profile/tests:__pkg__")]))
        profile_binary(name = op.target("profile"), builds = builds, visibility = op.visibility)
    native.filegroup(
        name = op.name + ".profiles",
        srcs = builds + [name + ".profiles" for name in companions],
        tags = ["manual"],
        visibility = [Label("//ops:__pkg__")],
    )
