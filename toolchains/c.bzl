"""Compiler flags. They are here, not in .bazelrc, because other workspaces do not inherit that."""

load("@opwright_workspace//:facts.bzl", "RUNNABLE_ISAS")
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load(":isas.bzl", "ISAS", "ISA_COPTS")

visibility("//...")

# An unrolled kernel compiles five times as fast so. ASan still catches any access through a null,
# overflowed or out-of-bounds pointer.
_QUICK_TO_COMPILE = [
    "-fno-sanitize=null,object-size,pointer-overflow",
    "-fno-sanitize-address-use-after-scope",
    "--param=asan-instrumentation-with-call-threshold=100",
]

SANITIZER_COPTS = ["-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-U_FORTIFY_SOURCE"] + _QUICK_TO_COMPILE

# With these, sanitized code reports its accesses to the race detectors, through sanitizers/hooks.c.
# GCC refuses -fsanitize=thread beside ASan, since their libraries conflict, but runs its pass on request.
TRACING_COPTS = [
    "-fenable-tree-tsan1",
    "--param=tsan-instrument-func-entry-exit=0",
    "--param=tsan-distinguish-volatile=1",
    "-fno-plt",
    "-include",
    "ow_traced.h",
]

# GCC then prints a note for each file, which no flag turns off. This is written for `copts`.
WITHOUT_TRACING_NOTE = [
    "-wrapper",
    """'bash,-c,set -o pipefail; { "$$0" "$$@" 2>&1 >&3 | sed "/note: enable pass/d" >&2; } 3>&1'""",
]

_VARIANT_COPTS = {
    "native": ["-O2"],
    "cross": ["-O2"],
    "sanitized": SANITIZER_COPTS,
}
VARIANTS = _VARIANT_COPTS.keys()

CPUS = {isa.cpu: None for isa in ISAS.values() if isa.cpu}.keys()

def _setting(name):
    return str(Label("//toolchains:" + name))

def if_sanitized(items):
    return select({_setting("sanitized"): items, "//conditions:default": []})

def _is_compiled(name, variant, cpu):
    isa = ISAS[name]
    if variant == "cross":
        # A cross build is there to test the family's own vectors.
        return isa.cpu == cpu

    # A sanitized build is only run here. Its flags name the ISAs, so they are in its cache keys.
    return isa.cpu in (None, cpu) and (variant != "sanitized" or name in RUNNABLE_ISAS)

def _for_each_isa(pattern):
    """A list with an entry for each ISA that is compiled: `pattern`, with {isa} and {ISA} filled in."""
    settings = {
        _setting("%s_%s" % (variant, cpu)): [name for name in ISAS if _is_compiled(name, variant, cpu)]
        for variant in VARIANTS
        for cpu in CPUS
    } | {"//conditions:default": ["baseline"]}
    return select({
        setting: [pattern.format(isa = isa, ISA = isa.upper()) for isa in isas]
        for setting, isas in settings.items()
    })

# Results are the same on every ISA only if the compiler fuses nothing, and integers wrap as in torch.
ARITHMETIC_COPTS = ["-ffp-contract=off", "-fwrapv", "-fno-math-errno", "-fno-strict-aliasing"]
_SHARED_COPTS = ARITHMETIC_COPTS + ["-Wall", "-fvisibility=hidden"] + select({
    _setting(variant): copts
    for variant, copts in _VARIANT_COPTS.items()
})

_UNTRACED_COPTS = _SHARED_COPTS + [
    "-std=gnu11",
    "-D_GNU_SOURCE",
    "-Werror=implicit-function-declaration",
    "-Werror=incompatible-pointer-types",
] + _for_each_isa("-DOW_WITH_{ISA}")

COPTS = _UNTRACED_COPTS + if_sanitized(TRACING_COPTS + WITHOUT_TRACING_NOTE)

CXXOPTS = _SHARED_COPTS + ["-std=c++20"]

# For the code that runs and checks tests. It is not under test, and would be most of their time.
_UNCHECKED = ["-O2", "-fno-sanitize=all"]
CHECKER_COPTS = _UNTRACED_COPTS + _UNCHECKED
CHECKER_CXXOPTS = CXXOPTS + _UNCHECKED

LINKOPTS = ["-ldl", "-lm", "-lpthread"] + if_sanitized(["-fsanitize=address,undefined"])

def isa_libraries(name, **kwargs):
    """Compiles C files once for each ISA, as NAME.ISA.

    Args:
      name: The start of the libraries' names.
      **kwargs: Passed to cc_library.

    Returns:
      Those that this build compiles, for `deps`.
    """
    for key, isa in ISAS.items():
        # Work is divided alike on every ISA, so races are looked for on the cheapest to compile.
        copts = _UNTRACED_COPTS + if_sanitized(["-include", "ow_checked_intrinsics.h"]) if isa.cpu else COPTS
        cc_library(
            name = "%s.%s" % (name, key),
            copts = copts + ISA_COPTS[key] + ["-DOW_ISA=" + key],
            linkstatic = True,
            tags = ["manual"],
            target_compatible_with = [Label("@platforms//cpu:" + isa.cpu)] if isa.cpu else [],
            visibility = ["//visibility:private"],
            **kwargs
        )
    return _for_each_isa(":%s.{isa}" % name)

# Where a wheel has libopwright.so, seen from the runner, from the binding and from an operator.
_RUNTIME_FOLDERS = "-Wl,--enable-new-dtags,-rpath,$$ORIGIN:$$ORIGIN/_lib:$$ORIGIN/../../_lib"

def relocatable_binary(name, linkopts = [], needs_runtime = False, **kwargs):
    """A cc_binary with no search path into Bazel's output tree.

    Args:
      name: The binary.
      linkopts: More flags for the linker.
      needs_runtime: Whether it uses libopwright.so. Outside the wheel, whoever runs it supplies that.
      **kwargs: Passed to cc_binary.
    """
    runtime = [Label("//runtime:libopwright.so")] if needs_runtime else []
    search = [_RUNTIME_FOLDERS] if needs_runtime else []
    cc_binary(
        name = name,
        additional_linker_inputs = runtime,
        linkopts = ["$(location %s)" % library for library in runtime] + search + LINKOPTS + linkopts,
        **kwargs
    )
