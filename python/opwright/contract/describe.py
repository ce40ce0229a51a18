"""A contract in words, for headers, docstrings, reference pages and `opwright ops`."""

from opwright.contract.dtypes import LEADING
from opwright.contract.model import EXPAND, Contract
from opwright.contract.schema import RESULT
from opwright.contract.shapes import Signature


def python_parameters(contract: Contract, *, with_out: bool = True) -> str:
    parts = {
        p.name: f"{p.name}={p.default!r}" if p.has_default else p.name for p in contract.params
    }
    positional = [parts[p.name] for p in contract.params if not p.keyword_only]
    keywords = [parts[p.name] for p in contract.params if p.keyword_only] + ["out=None"] * (
        with_out and not contract.counted
    )
    return ", ".join([*positional, *(["*", *keywords] if keywords else [])])


def signature_text(contract: Contract, signature: Signature) -> str:
    inputs = ", ".join(f"{p.name} {signature.patterns[p.name].text}" for p in contract.inputs)
    results = ", ".join(
        f"{'' if p.name == RESULT else p.name + ' '}{signature.patterns[p.name].text}"
        for p in contract.results
    )
    return f"{inputs} -> {results}" + (f", when {signature.when.text}" if signature.when else "")


def _accuracy(contract: Contract) -> str:
    limits = contract.tolerance.ulps
    if not limits:
        return "bit-exact"
    dtypes: dict[float, list[str]] = {}
    for dtype, limit in limits.items():
        dtypes.setdefault(limit, []).append(dtype)
    within = ", ".join(f"{limit:g} ULP in {' and '.join(some)}" for limit, some in dtypes.items())
    others = "; bit-exact otherwise" if len(limits) < len(contract.dtypes) else ""
    return f"within {within}{others} ({contract.tolerance.reason})"


def facts(contract: Contract) -> list[tuple[str, str]]:
    """The support matrix, as labelled lines."""
    lines = [("Shapes", signature_text(contract, signature)) for signature in contract.signatures]
    if contract.broadcast and len(contract.inputs) > 1:
        lines.append(("Broadcasting", "over `...`, as in NumPy"))
    if contract.reduces_axis:
        lines.append(("Rows", f"the shapes are those along the dimension `{contract.axis}`"))
    for name, size in contract.definitions.items():
        relation = "depends on the data, and is at most" if name == contract.counted else "="
        lines.append(("Where", f"{name} {relation} {size.text}"))
    if contract.written:
        names = " and ".join(param.name for param in contract.written)
        forms = f"by {contract.writing_name}; {contract.functional_name} returns new tensors"
        lines.append(("Written", f"{names}, {forms}"))
    if contract.seed and contract.seed.has_default:
        lines.append((contract.seed.name, "None draws one from torch's generator"))
    lines += dict.fromkeys(("Requires", required.message) for required in contract.requirements)
    lines += [(p.name, ", ".join(f'"{c}"' for c in p.choices)) for p in contract.options]
    lines.append(("CPU dtypes", ", ".join(contract.cpu_dtypes) or f"none ({contract.no_cpu})"))
    lines.append(("CUDA dtypes", ", ".join(contract.cuda_dtypes) or f"none ({contract.no_cuda})"))
    for tensor in (*contract.inputs, *contract.results):
        if tensor.dtypes != (LEADING,):
            same = f"the same as {contract.leading.name}"
            allowed = [same if dtype == LEADING else dtype for dtype in tensor.dtypes]
            lines.append((f"{tensor.name} dtype", ", or ".join(allowed)))
    if contract.kind == "image":
        layouts = ", ".join(contract.layouts)
        lines.append(("Layouts", f"{layouts}; by default the first that fits the rank"))
        lines.append(("Channels", ", ".join(map(str, contract.channels))))
        if contract.result_layout:
            lines.append(("Result layout", contract.result_layout))
        lines.append(("A list of images gives", "one batch" if contract.stacks else "a list"))
    lines.append(("Gradient", contract.backward or (EXPAND if contract.expands else "none")))
    if contract.lies_like:
        lines.append(("Memory layout", f"the same as {contract.lies_like}"))
    if contract.autocast != "widest":
        dtype = "autocast's dtype" if contract.autocast == "lower" else contract.autocast
        lines.append(("Autocast", f"casts the inputs to {dtype}"))
    lines.append(("Reference", contract.reference or f"none ({contract.waiver})"))
    if oracles := [f"{module} {version}" for module, version in contract.oracles.items()]:
        lines.append(("Oracles", ", ".join(oracles)))
    lines.append(("Accuracy", _accuracy(contract)))
    return lines
