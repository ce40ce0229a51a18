"""The public rules are `op_library`, `op_cuda_library`, `op_wheel` and `ulps`, as in this `ops/softsign/BUILD.bazel`:

    load("@opwright//rules:defs.bzl", "op_library", "ulps")

    op_library(
        name = "softsign",
        dtypes = ["float32"],
        kind = "elementwise",
        schema = "(Tensor x) -> Tensor",
        tolerance = ulps(1.5, reason = "the sum and the quotient each round"),
    )

docs/tutorial.md builds this operator step by step.
"""

load("//python/packaging:wheel.bzl", "wheel")
load("//rules/private:cuda_library.bzl", "declare_cuda_library")
load("//rules/private:op_library.bzl", "declare_operator")
load("//rules/private:op_wheel.bzl", "WORKSPACE_OPS", "op_package")

def op_library(name, deps = [], tags = [], sliced = False, visibility = None, **contract):
    """Turns a contract, a kernel and a reference into libraries, bindings, tests and a gate.

    The folder must have `kernel.c`, `reference.py`, `peers.py` and, unless it is elementwise or a fold,
    `kernel.cu`. Kernels can include its `*.h` and `*.cuh` files, and Python files can import from its
    `shared.py`. A second operator in the folder uses prefixes: beside `rms_norm`, `rms_norm_backward`
    has `backward_kernel.c` and `:rms_norm_backward_py`.

    `:done_test` includes the scaffold, golden, sanitized, emulated and binding tests. A wildcard such
    as `:all` leaves those out, and `:arm_test` too. They run when they are named.

    Targets:
      :NAME                 the C library, with `NAME.h`
      :cuda                 the CUDA library
      :py                   `opwright.ops.NAME` and `torch.ops.opwright.NAME`
      :golden_test          the test matrix, on every ISA of this machine
      :sanitized_test       the same under ASan and UBSan
      :cuda_emulated_test   the same for kernel.cu, on the CPU, under sanitizers
      :cuda_test            the same on a GPU, under --config=gpu
      :large_test           the benchmark's shapes and very long dimensions, on the CPU and in the emulator
      :arm_test             NEON under qemu, bit for bit against this machine
      :arm_slice_test       a seeded sixth of its cases
      :thorough             `:done_test`, `:arm_test` and `:large_test`, with those of the backward operator
      :py_test              the bindings, torch.library.opcheck, torch.compile and gradients
      :bench                the benchmark
      :profile              counts of the CUDA kernel's memory accesses, from the emulator; manual
      :scaffold_test, :done_test, :gate   the gate
      :mutation_test        every mutant, in four shards; manual
      :modules_test, :module_K_test, :prefix   with `modules`; see docs/modules.md

    Shapes, `define` and `requires` use a subset of Python: integers, names, `+ - * // %`, comparisons,
    `in`, `is None`, `and`, `or`, `not`, `a if c else b`, `list[i]`, `len`, `min`, `max` and
    `all(v > 0 for v in list)`. Floats support `+ - *`, comparisons and `abs`. A name is an argument, or
    a size if it starts with a capital.

    Args:
      name: The operator's name, in lower case with underscores.
      deps: The `cc_library` and `op_cuda_library` targets that its kernels use.
      tags: Bazel tags for its tests, such as "manual".
      sliced: Whether a wildcard runs only `:golden_test` and `:cuda_emulated_test`, and leaves `:done_test`
        and NEON to `:thorough`. It is for a workspace with too many operators to gate in every run.
      visibility: Who may use the targets above. Without it, the package's default applies.
      **contract: The fields below. Only `schema` and `dtypes` are needed to build; the gate asks
        for more.

        What it is
          brief: What it computes, in a sentence.
          kind: "elementwise", "rowwise", "reduction", "image" or "custom" (the default). See docs/kernels.md.
          schema: Arguments and results, as in torch: `"(Tensor x, float eps=1e-6) -> Tensor"`. The
            types are `Tensor`, `int`, `float`, `bool`, `str`, `int[]` and `float[]`. `?` allows None,
            `*` starts the keyword-only arguments, and several results are `(Tensor y, Tensor state)`.
            Four list types also accept a single number: `int[2]` (a pair), `int[*]` (any length),
            `int[S]` (a value per side) and `float[C]` (a value per channel). A `float[2][3]` can be
            passed as rows, and reaches the kernel as six numbers. In an image operator,
            `bool? alpha=None` says whether the last channel is alpha, and defaults to a Pillow
            image's mode. `Tensor(a!)` is written, as docs/contracts.md describes, and a `double` is a
            `float` that reaches the kernel unrounded.
          modules: The file that splits a custom operator into modules: "module_interfaces.yaml".
            `kernel.c` and `kernel.cu` are then optional.
          choices: The values of each str argument: `{"mode": ["fast", "exact"]}`.
          inplace: Whether to add `NAME_`, which overwrites an elementwise operator's first argument.
            With written arguments, in any kind, `NAME_` writes and `NAME` returns their new values.
          seed: The int argument that seeds the kernel's random numbers.
          contiguous: True, or the tensors that a custom kernel needs contiguous. The driver copies them.
          backward: The op_library in this package that computes the gradients. It can take `grad` (or
            `grad_<result>` for each of several results), the result `y`, any of this operator's
            arguments, and `bool need_<input>` to skip an unneeded gradient. It returns `grad_<input>`
            for each differentiable input, or one result for the first input. If every input's
            gradient is just `grad`, it takes `(Tensor grad, Tensor operand)` and sums `grad` to the
            shape of a broadcast operand. An operator that is linear in its first argument can name itself.
            For a sum along an axis, write `"expand(grad)"`.
          autocast: What torch.autocast casts floating inputs to: "lower" (autocast's dtype),
            "float32", or "widest" (float32 if their dtypes differ; the default).
          aten: The ATen calls that the backends send to this operator:
            `["mm", "add.Tensor(a, b, alpha=1)"]`. See docs/aten_rules.md.

        Shapes
          shapes: A pattern for each tensor and for "return": `"[..., D]"`, `"[M, K + 1]"`. `...` is
            the leading dimensions, which all tensors share, and `H | 1` allows either size. Omit it
            for elementwise operators and those with `axis`. An image operator describes one image:
            `"[H, W, C]"`. A custom operator can list several such dicts, and a call uses the first
            that fits its ranks and its "when" condition. A custom result can be `"like(x)"`, with
            the shape and memory layout of `x`, or `"like(x, need_x)"`. Its shape is `[0]` if `x` is
            None or the condition is false.
          lies_like: The input whose memory layout the result copies, if their ranks are equal.
            Custom operators only. By default, results are contiguous.
          broadcast: Whether `...` is broadcast. It always is for elementwise operators.
          axis: The int argument that selects the row dimension. Row-wise operators and reductions only.
          keepdim: The bool argument that keeps a reduction's axis, with size 1.
          whole_rows: Whether a reduction's kernel takes whole rows, whose lengths `shapes` gives. By
            default it is a fold. See docs/reductions.md.
          at_most: A size that depends on data, with its bound: `{"K": "N"}`. Custom operators only.
          define: Derived sizes: `{"OH": "(H - KH) // stride[0] + 1"}`.
          requires: Conditions and their error messages: `{"eps >= 0": "eps must not be negative"}`.
            A condition can also test the dtype, as in `dtype == 'uint8'`.

        Support
          dtypes: Any of float32, float64, float16, bfloat16, float8_e4m3fn, float8_e5m2, int8 to int64, uint8 to uint64, and bool.
            The tensors of a call share one dtype, except those in `tensor_dtypes`.
          tensor_dtypes: Tensors with their own dtypes: `{"target": "int64", "mask": ["bool", "T"]}`.
            "T" is the call's dtype.
          cuda_dtypes: The `dtypes` that CUDA supports. All by default.
          no_cpu: Why there is no CPU kernel.
          no_cuda: Why there is no CUDA kernel.
          allow_spills: Why the CUDA kernel may spill registers. Without it, a spill fails the gate.
          layouts: An image operator's layouts: any of HWC, NHWC, CHW, NCHW and HW. This adds a
            `layout` argument.
          channels: An image operator's channel counts.
          no_layouts: Why the operator lacks interleaved or planar layouts.
          prepare: Whether an image kernel has a `prepare` function.
          statistic: Whether an image kernel measures the image first, with `measure` and `merge`.
          whole_pixels: Whether a CPU image kernel receives all planes of a planar image at once.
          result_layout: The layout of an image result, such as "NCHW", or the str argument that
            selects it. The default is the input's. With "NHWC" or "NCHW", a list gives one batch.

        Proof
          reference: What the operator follows: a function's name, or a formula.
          waiver: Why there is no such reference.
          oracles: The modules that reference.py needs, with their versions: `{"PIL": "13.0"}`.
          no_second_opinion: Why neither the cited function nor a peer can confirm reference.py. To
            exempt only some calls, give conditions as in `requires`, each with its reason. They can also
            test `peer` ('cited', 'eager', 'opencv' or 'pillow') and `result` (a result's name):
            `{"result == 'indices'": "torch.topk leaves the order of ties open"}`.
          no_effect: Scalar arguments that never change a result, each with the reason:
            `{"block": "it is a hint for speed"}`.
          approval: Where this specification was agreed.
          fingerprint: A digest of what was approved. The gate's `--approve` writes it, and
            `approval.json` beside it.
          tolerance: `ulps(...)`. Without it, results are bit-exact.
          equivalent_mutants: Mutants that cannot change a result, each with the reason. The gate
            prints the key to use.
          bench: Benchmark cases, with shapes and arguments by name: `[{"x": [1024, 4096], "eps": 1e-5}]`.
            Shapes that follow from others can be omitted. "dtypes" limits a case to some dtypes.
            `"order": {"x": (0, 2, 3, 1)}` sets a tensor's memory layout, outermost dimension first.
            `"as_list": True` turns a batch of images into a list of slightly different sizes.
          bench_memory: Cases for `bench --memory`, in the same form: the usual size, and ten times that.
          flops: The estimated arithmetic per result element, such as `"2 * K"`, for the roofline.
            The default is 1.
    """
    declare_operator(name, contract, deps, tags, sliced, visibility)

def op_cuda_library(name, srcs = [], hdrs = [], deps = [], **kwargs):
    """CUDA code that operators share, through their `deps`.

    It is compiled by nvcc and for the emulator, and can include what a `kernel.cu` can. Device
    functions go in `hdrs`; `srcs` can define kernels and the host functions that launch them.

    Args:
      name: The target.
      srcs: Its .cu files.
      hdrs: Its headers, which are included by their paths in the workspace.
      deps: Other such libraries, and `cc_library` targets.
      **kwargs: Common attributes, such as `visibility`.
    """
    declare_cuda_library(name, srcs, hdrs, deps, **kwargs)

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
        sources = True,
        **kwargs):
    """Packs a workspace's own operators into a wheel, which installs beside Opwright's.

    After `import PACKAGE`, each operator is `PACKAGE.ops.NAME` and `torch.ops.NAMESPACE.NAME`, with
    type stubs, gradients, autocast and torch.compile. Its name can be one that another wheel uses. The
    wheel contains compiled kernels, for CUDA too if the build had nvcc, and by default their sources.

    It depends on the `opwright` distribution for the runtime, so one file serves every Python and
    torch that Opwright supports. docs/workspaces.md says which releases of Opwright can load it.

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
      deps: The operators, as `:py` targets or a py_library of them. Backward operators are
        included. The default is the workspace's ops/catalogue.bzl.
      namespace: Their namespace in `torch.ops`. By default `package`. Two wheels in one process
        cannot share one.
      distribution: The name that pip knows it by. By default `package`.
      requires: Requirements other than `opwright`, such as `["torch>=2.10"]`.
      metadata: More keys of pyproject.toml's [project] table, such as "description", "license",
        "authors" and "urls".
      readme: A file with the long description.
      license_files: Files with the licence's text.
      sources: Whether to include the CPU kernels' sources, the references and the peers. Without
        them the operators cannot be exported, fused, self-tested or benchmarked.
      **kwargs: Common attributes, such as `visibility` and `tags`.
    """
    for key, argument in {"dependencies": "requires", "name": "distribution", "version": "version"}.items():
        if key in metadata:
            fail('op_wheel "%s": `metadata` has "%s".\n  Fix: use the argument `%s`.' % (name, key, argument))
    distribution = distribution or package
    op_package(
        name = name + ".package",
        package = package,
        sources = sources,
        job = json.encode({
            "distribution": distribution,
            "label": "//%s:%s" % (native.package_name(), name),
            "namespace": namespace or package,
            "package": package,
            "requires": requires,
            "version": version,
        }),
        deps = [WORKSPACE_OPS] if deps == None else deps,
        tags = ["manual"],
        testonly = kwargs.get("testonly"),
        visibility = ["//visibility:private"],
    )
    wheel(
        name = name,
        distribution = distribution,
        version = version,
        pyproject = name + ".package",
        project = json.encode(metadata),
        contents = [name + ".package"],
        stubs = package + "/ops.pyi",
        readme = readme,
        license_files = license_files,
        provided_libraries = ["libopwright.so"],
        **kwargs
    )

def ulps(limit, reason = ""):
    """A tolerance, in units in the last place of the result's dtype.

    docs/testing.md defines the unit for floats. For integers it is 1.

    Args:
      limit: The largest error allowed: a number for every floating dtype, or a dict by dtype.
        A dtype without one is bit-exact.
      reason: Where the error comes from.

    Returns:
      A value for op_library's `tolerance`.
    """
    return {"reason": reason, "ulps": limit}
