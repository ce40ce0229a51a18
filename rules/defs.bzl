"""The public rules: `load("@opwright//rules:defs.bzl", "op_library", "op_wheel", "ulps")`."""

load("//rules/private:op_library.bzl", "declare_operator")
load("//rules/private:op_wheel.bzl", "declare_wheel")

def op_library(name, tags = [], **contract):
    """Turns a contract, a kernel and a reference into libraries, bindings, tests and a gate.

    Beside the BUILD file it expects `kernel.c`, `reference.py`, `peers.py` and, unless the kind is
    elementwise, `kernel.cu`. Headers there (`*.h`, `*.cuh`) can be included by the kernels, and
    the Python files can import `from .shared`, if there is a `shared.py`. A second
    operator in the package, such as `rms_norm_backward` beside `rms_norm`, puts the rest of its name
    before each file (`backward_kernel.c`) and its whole name before each target
    (`:rms_norm_backward_py`).

    Targets:
      :NAME                 the C library, with `NAME.h`
      :cuda                 the CUDA library
      :py                   `opwright.ops.NAME` and `torch.ops.opwright.NAME`
      :golden_test          the test matrix, on every ISA of this machine
      :sanitized_test       the same under ASan and UBSan; :done_test includes it
      :cuda_emulated_test   the same for kernel.cu, on the CPU, under sanitizers
      :cuda_test            the same on a GPU, under --config=gpu
      :arm_test             NEON under qemu, bit for bit against this machine
      :py_test              the bindings, torch.library.opcheck, torch.compile and gradients
      :bench                the benchmark
      :scaffold_test, :done_test, :gate   the gate
      :modules_test, :module_K_test, :prefix   with `modules`; see docs/modules.md

    Shapes, `define` and `requires` are written in a small part of Python: integers, names,
    + - * // %, comparisons, in, is None, and, or, not, `a if c else b`, list[i], len, min, max and
    `all(v > 0 for v in list)`. Floats have + - *, comparisons and abs.
    Size names start with a capital; the arguments can be named too.

    Args:
      name: The operator's name, in lower case with underscores.
      tags: Bazel tags for its tests, such as "manual".
      **contract: The fields below. Only `schema` and `dtypes` are needed to build; the gate asks
        for more.

        What it is
          brief: One sentence on what it computes.
          kind: Which driver serves the kernel: "elementwise", "rowwise", "image" or "custom", the
            default. docs/kernels.md shows each.
          schema: Arguments and results, as in torch: `"(Tensor x, float eps=1e-6) -> Tensor"`. The
            types are Tensor, int, float, bool, str, int[] and float[]. `?` allows None, `*`
            starts the keyword-only ones, and several results are `(Tensor y, Tensor state)`.
            In Python one number may stand for an `int[2]`, which has two; for an `int[*]`, which has
            any number; for an `int[S]`, which is by side, so that equal numbers mean what one does;
            and for a `float[C]`, which has one, or one for each channel. A `float[2][3]` may come as
            rows, and reaches the kernel as six numbers. An image operator's `bool? alpha=None` says
            that the last channel is alpha; for a Pillow image, None is replaced by what its mode says.
          modules: The file that splits a custom operator into modules: "module_interfaces.yaml".
            Each has its own kernels and reference, and `kernel.c` and `kernel.cu` are optional.
          choices: For each str argument, its values: `{"mode": ["fast", "exact"]}`.
          inplace: Whether `NAME_` exists too, and writes into the first argument. Elementwise only.
          backward: The name of the op_library in this package that computes the gradients. Its
            arguments are `grad` (for several results, `grad_<result>`), `y` for the result, and any
            of this operator's own. It returns `grad_<input>` for each input that has a gradient;
            a single result is the first input's. Without one, asking for a gradient is an error.
            It may take `bool need_<input>`, to skip a gradient that nobody wants. One that takes
            just `(Tensor grad, Tensor operand)` says that each input's gradient is `grad`, and sums
            that down to an operand that was broadcast.
          autocast: What torch.autocast casts the floating inputs to: "lower" for its own dtype,
            "float32", or "widest", the default, which is float32 if their dtypes differ.
          aten: The ATen calls that the `opwright_ref` backend gives to this operator, written with
            its own argument names: `["mm", "add.Tensor(a, b, alpha=1)"]`. A literal must match, `_`
            matches anything, and an argument left out must have its default. A name alone passes
            the tensors in order and the rest by name. `-> NAME(...)` spells out this operator's
            call, and `if ...` adds a condition; docs/reference_backend.md has examples. By default
            it is the function that `reference` names, if that is `torch.F` or
            `torch.nn.functional.F`; `[]` is none.

        Shapes
          shapes: For each tensor and "return", its pattern: `"[..., D]"`, `"[M, K + 1]"`. `...` is
            any leading dimensions, the same for all tensors, and `H | 1` is either size. An image
            operator describes one image, as `"[H, W, C]"`. A custom operator may give a list of
            such dicts: a call takes the first that fits its ranks and its "when" condition.
            Elementwise operators, and those with `axis`, leave it out. A custom operator's
            result may be `"like(x)"`, with the shape and memory order of that input, or
            `"like(x, need_x)"`. It is `[0]` if the input is None or the condition is false.
          lies_like: The input whose order of dimensions in memory a new result has, if their ranks
            are equal. Custom operators only; without it, results are contiguous.
          broadcast: Whether `...` is broadcast, as it always is for elementwise operators.
          axis: The int argument that names the dimension that rows lie along. Row-wise only.
          define: Derived sizes: `{"OH": "(H - KH) // stride[0] + 1"}`.
          requires: Conditions, each with what to tell a caller who breaks it:
            `{"eps >= 0": "eps must not be negative"}`. They may name `dtype` too, as in
            `dtype == 'uint8'`.

        Support
          dtypes: Of float32, float64, float16, bfloat16, int8 to int64, uint8 to uint64, and bool.
            All tensors of a call have the same one, but for those in `tensor_dtypes`.
          tensor_dtypes: Tensors with dtypes of their own: `{"target": "int64", "mask": ["bool", "T"]}`.
            "T" is the call's dtype.
          cuda_dtypes: Those of `dtypes` that CUDA supports; all by default.
          no_cuda: Why there is no CUDA kernel, if there is none.
          allow_spills: Why the CUDA kernel may spill registers. Without it, a spill fails the gate.
          layouts: For an image operator, those of HWC, NHWC, CHW, NCHW and HW that it takes. It
            gets a `layout` argument.
          channels: For an image operator, the channel counts that it takes.
          no_layouts: Why the operator lacks interleaved or planar layouts.
          prepare: Whether an image kernel has a `prepare` function, which runs once for a call.
          whole_pixels: Whether an image kernel on the CPU takes all the planes of a planar image at
            once, as one that mixes channels must. By default it gets one at a time.
          result_layout: The layout of an image operator's result, such as "NCHW", or the str
            argument that names it. By default it is the input's. With "NHWC" or "NCHW", the results
            of a list are one batch.

        Proof
          reference: What the operator follows: a function's name, or a formula.
          waiver: Why there is no such reference.
          oracles: The modules that reference.py needs, with their versions: `{"PIL": "13.0"}`.
          approval: Where this specification was agreed.
          tolerance: `ulps(...)`. Without it, results are bit-exact.
          equivalent_mutants: Planted faults that no test can see, each with the reason. The gate
            prints the key to use.
          bench: Benchmark cases. Each gives shapes and arguments by name, and "dtypes" if not all:
            `[{"x": [1024, 4096], "eps": 1e-5}]`. Shapes that follow from others may be left out.
            `"order": {"x": (0, 2, 3, 1)}` lays a tensor out with its dimensions in that order, from
            the outermost in memory. `"as_list": True` makes a batch of images a list, whose sizes
            differ a little.
          bench_memory: Cases, written the same way, whose peak memory `bench --memory` measures:
            the usual size, and ten times it.
          flops: An estimate of the arithmetic for each element of the result, such as `"2 * K"`,
            for the roofline plot. By default 1.
    """
    declare_operator(name, contract, tags)

def op_wheel(
        name,
        package,
        version,
        deps = None,
        namespace = None,
        distribution = None,
        requires = [],
        metadata = {},
        readme = None,
        license_files = [],
        **kwargs):
    """Packs a workspace's own operators into a wheel, which installs beside Opwright's.

    After `import PACKAGE`, each operator is `PACKAGE.ops.NAME` and `torch.ops.NAMESPACE.NAME`, with
    type stubs, gradients, autocast and torch.compile. It may have the name of one of Opwright's, or of
    one in another such wheel. The wheel has the compiled kernels, with CUDA if the build had nvcc, and
    neither their sources nor their references.

    The runtime stays in the `opwright` distribution, which the wheel requires. So one file serves
    every Python and torch that Opwright does. Importing it raises ImportError if the installed
    Opwright is of another release series (0.1, 0.2) or runtime ABI than the one that built it.

    Targets:
      :NAME                 DISTRIBUTION-VERSION-py3-none-PLATFORM.whl, the same bytes on every build

    Example:
      op_wheel(
          name = "wheel",
          package = "acme",
          version = "1.0",
          metadata = {"description": "Acme's operators", "license": "MIT"},
      )

    Args:
      name: The target.
      package: The import name, in lower case with underscores.
      version: The wheel's version, such as "1.0" or "2.1rc1".
      deps: The operators, as their `:py` targets or a py_library of them. Each brings its backward
        operator along. By default, those of the workspace's ops/catalogue.bzl.
      namespace: Their namespace in `torch.ops`. By default `package`. Two wheels in one process
        cannot share one.
      distribution: The name that pip knows it by. By default `package`.
      requires: Requirements beside `opwright`, such as `["torch>=2.10"]`.
      metadata: More keys of pyproject.toml's [project] table, such as "description", "license",
        "authors" and "urls".
      readme: A file with the long description.
      license_files: Files with the licence's text.
      **kwargs: Common attributes, such as `visibility` and `tags`.
    """
    declare_wheel(
        name = name,
        package = package,
        version = version,
        deps = deps,
        namespace = namespace or package,
        distribution = distribution or package,
        requires = requires,
        metadata = metadata,
        readme = readme,
        license_files = license_files,
        **kwargs
    )

def ulps(limit, reason = ""):
    """A tolerance, in units in the last place of the result's dtype.

    The unit is taken at the expected value, or at what `magnitude` in reference.py gives if that is
    larger; docs/testing.md has the stricter rule for half types. For integers it is 1.

    Args:
      limit: The largest error allowed: a number for every floating dtype, or a dict by dtype.
        A dtype without one is bit-exact.
      reason: Where the error comes from.

    Returns:
      A value for op_library's `tolerance`.
    """
    return {"reason": reason, "ulps": limit}
