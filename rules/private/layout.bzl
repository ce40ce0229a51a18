"""Where an operator's files and targets are."""

load("@bazel_skylib//lib:structs.bzl", "structs")
load("//toolchains:dtypes.bzl", "DTYPES")

visibility("//rules/...")

_FORMAT_VERSION = 1

def _is_data(value):
    """Whether JSON can hold `value`. A select() or a Label cannot be in a contract."""
    pending = [value]
    for _ in range(1 << 20):
        if not pending:
            break
        item = pending.pop()
        if type(item) == "dict":
            if [key for key in item if type(key) != "string"]:
                return False
            pending.extend(item.values())
        elif type(item) in ("list", "tuple"):
            pending.extend(item)
        elif type(item) not in ("string", "int", "float", "bool", "NoneType"):
            return False
    return True

def operator_layout(name, contract, deps, visibility):
    """Reads the few fields that decide which targets exist. The generator judges all of them.

    Args:
      name: The operator.
      contract: Its fields.
      deps: The libraries that its kernels use.
      visibility: That of the targets which op_library documents.

    Returns:
      A struct. `problem` says what stops the targets from being declared, if anything does.
    """
    package = native.package_name()
    folder = package.rpartition("/")[2]
    owns_package = name == folder
    stem = "" if owns_package else name.removeprefix(folder + "_") + "_"
    prefix = "" if owns_package else name + "_"
    build_name = "BUILD.bazel" if native.glob(["BUILD.bazel"], allow_empty = True) else "BUILD"
    build_file = (package + "/" + build_name).lstrip("/")
    listed = contract.get("dtypes")
    dtypes = [dtype for dtype in DTYPES if type(listed) in ("list", "tuple") and dtype in listed]
    has_cuda = not contract.get("no_cuda") and contract.get("cuda_dtypes") != []
    is_image = contract.get("kind") == "image"
    kernel = stem + "kernel.c"
    shares_kernel = contract.get("kind") == "elementwise" or (contract.get("kind") == "reduction" and not contract.get("whole_rows"))
    cuda_kernel = kernel if shares_kernel else stem + "kernel.cu"
    has_cpu = not contract.get("no_cpu")

    headers = native.glob(["*.h"], allow_empty = True)

    modules = contract.get("modules")
    if type(modules) == "string":
        modules = modules.removeprefix(":")
    kernels = [kernel, cuda_kernel]
    needed = [kernel] * int(has_cpu) + [stem + "reference.py"] + [cuda_kernel] * int(has_cuda)
    if modules:
        # The generated wiring includes those that exist.
        kernels = native.glob([start + ending for start in ["", "module_*_"] for ending in ["kernel.c", "kernel.cu"]], allow_empty = True)
        needed = [stem + "reference.py", modules]

    problem = None
    if modules and not (owns_package and type(modules) == "string" and not [c for c in "/:*".elems() if c in modules]):
        problem = 'field `modules`: it is %r.\n  Fix: name a file beside the BUILD file, such as "module_interfaces.yaml", in a folder that has the operator\'s name.' % (modules,)
    for field, value in contract.items():
        if not _is_data(value):
            problem = "field `%s`: it is not plain data.\n  Fix: use strings, numbers, lists, and dicts with string keys." % field
    for file in needed:
        if not problem and not native.glob([file], allow_empty = True):
            alternative = ', or say why there is none with no_cuda = "..."' if file.endswith(".cu") else ""
            problem = "file `%s`: it is missing.\n  Fix: write it%s." % (file, alternative)

    fields = contract | {"name": name, "build_file": build_file, "format_version": _FORMAT_VERSION}

    # json.encode sorts a dict's keys, and the order of these matters.
    fields |= {field: fields[field].items() for field in ["define", "requires"] if type(fields.get(field)) == "dict"}
    return struct(
        name = name,
        visibility = visibility,
        problem = problem and '%s: op_library "%s", %s' % (build_file, name, problem),
        json = None if problem else json.encode_indent(fields),
        build_file = build_name,
        dtypes = dtypes if has_cpu else [],
        deps = deps,
        has_cpu = has_cpu,
        has_cuda = has_cuda,
        modules = modules,
        kernels = kernels,
        # What the generated code includes, and the generated files among that.
        kernel = "wired.h" if modules else (package + "/" + kernel).lstrip("/"),
        cuda_kernel = "wired.cuh" if modules else (package + "/" + cuda_kernel).lstrip("/"),
        cpu_wiring = [name + ".gen/wired.h"] if modules else [],
        cuda_wiring = [name + ".gen/wired.cuh"] if modules and has_cuda else [],
        cpu_sources = ([file for file in kernels if file.endswith(".c")] if modules else [kernel]) + headers if has_cpu else [],
        cuda_sources = ([file for file in kernels if file.endswith(".cu")] if modules else [cuda_kernel]) + headers + native.glob(["*.cuh"], allow_empty = True) if has_cuda else [],
        stem = stem,
        scratch = native.glob([stem + "scratch.c"], allow_empty = True),
        cpu_headers = [Label("//runtime:headers")] + [Label("//runtime:image_headers")] * int(is_image),
        cuda_headers = [Label("//runtime:cuda_image_headers" if is_image else "//runtime:cuda_module_headers" if modules else "//runtime:cuda_headers")],
        python_folder = "%s.python/_opwright_ops/%s" % (name, name),
        # By the name that each has in the operator's Python folder.
        data = {
            stem + file: file
            for file in ["reference.py", "peers.py", "baselines.json", "approval.json"]
            if native.glob([stem + file], allow_empty = True)
        } | {file: file for file in native.glob(["shared.py"], allow_empty = True)},
        target = lambda suffix: prefix + suffix,
        generated = lambda file: "%s.gen/%s" % (name, file),
        path = lambda file: (package + "/" + file).lstrip("/"),
    )

def stages_layout(op, contract):
    """The layout of NAME_stages, the operator by which tests call one module of `op`.

    Args:
      op: From operator_layout.
      contract: Its fields.

    Returns:
      A struct like `op`. python/opwright/modules/stages.py explains the schema.
    """
    name = op.name + "_stages"
    fields = {field: contract[field] for field in ["dtypes", "cuda_dtypes", "no_cuda"] if field in contract} | {
        "name": name,
        "build_file": op.path(op.build_file),
        "format_version": _FORMAT_VERSION,
        "schema": "(Tensor like, Tensor packed, int number, int[] symbols, int[] lengths, int[] integers, float[] reals, int total) -> Tensor",
        "shapes": {"like": "[0]", "packed": "[N]", "return": "[total]"},
        "tensor_dtypes": {"packed": "uint8", "return": "uint8"},
    }
    return struct(**(structs.to_dict(op) | {
        "name": name,
        "json": json.encode_indent(fields),
        "kernel": "stages.h",
        "cuda_kernel": "stages.cuh",
        "cpu_wiring": [name + ".gen/stages.h"],
        "cuda_wiring": [name + ".gen/stages.cuh"] if op.has_cuda else [],
        "data": {},
        "scratch": [],
        "visibility": ["//visibility:private"],
        "target": lambda suffix: "%s_%s" % (name, suffix),
        "generated": lambda file: "%s.gen/%s" % (name, file),
    }))
