"""What an approval covers. Changing what is listed here, or how, needs a new format version."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from opwright.contract import Contract
from opwright.contract.dtypes import LEADING
from opwright.contract.expression import Expression, parse_tree
from opwright.contract.model import EXPAND
from opwright.contract.schema import Param
from tools.gate.approval.code import DIGEST, deciding_code, digest

Specification = Mapping[str, Mapping[str, str]]  # by part, the text or the digest of each item


def _listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))


def _declaration(param: Param) -> str:
    size = f"{param.length // param.columns}][{param.columns}" if param.columns else param.length
    kind = param.type.replace("[]", f"[{param.extent or size or ''}]") + "?" * param.optional
    default = param.normalised(param.default)
    if default is not None and param.type.startswith("float"):  # so that 1 is 1.0
        default = tuple(map(float, default)) if isinstance(default, tuple) else float(default)
    kind += "(!)" * bool(param.alias) + " as a seed" * param.is_seed
    text = f"{'keyword ' * param.keyword_only}{kind} {param.name}"
    return f"{text}={default!a}" if param.has_default else text


def _conditions(expressions: Iterable[Expression]) -> str:
    """Neither their order nor the words that go with them change which calls meet them."""
    digests = sorted(digest(expression.tree) for expression in expressions)
    return digest(digests) if digests else ""


def _schema(contract: Contract) -> dict[str, str]:
    return {
        "arguments": _listed(map(_declaration, contract.params)),
        "results": _listed(result.name for result in contract.results),
        **{f"choices of {param.name}": _listed(param.choices) for param in contract.options},
        "inplace": "True" * contract.inplace,
        "backward": contract.backward or EXPAND * contract.expands,
        "autocast": contract.autocast,
    }


def _shapes(contract: Contract) -> dict[str, str]:
    signatures = [
        [each.when and each.when.tree, *(parse_tree(p.text) for p in each.patterns.values())]
        for each in contract.signatures
    ]
    return {
        "shapes": digest(signatures),
        **{f"definition of {k}": digest(size.tree) for k, size in contract.definitions.items()},
        "requires": _conditions(required.condition for required in contract.requirements),
        "broadcast": "True" * contract.broadcast,
        "axis": contract.axis or "",
        "keepdim": contract.keepdim or "",
        "at_most": contract.counted or "",
        "lies_like": contract.lies_like or "",
        "result_layout": contract.result_layout or "",
    }


def _support(contract: Contract) -> dict[str, str]:
    own = [p for p in (*contract.inputs, *contract.results) if p.dtypes != (LEADING,)]
    return {
        "dtypes": _listed(sorted(contract.dtypes)),
        "no_cpu": "True" * bool(contract.no_cpu),
        "cuda_dtypes": _listed(sorted(contract.cuda_dtypes)),
        **{f"dtypes of {tensor.name}": _listed(sorted(tensor.dtypes)) for tensor in own},
        "layouts": _listed(contract.layouts),
        "channels": _listed(sorted(contract.channels)),
    }


def _reference(contract: Contract, path: Path) -> dict[str, str]:
    return {
        "citation": contract.reference,
        "waiver": contract.waiver,
        "oracles": _listed(
            f"{name} {version}" for name, version in sorted(contract.oracles.items())
        ),
        "no_second_opinion": _conditions(each.condition for each in contract.no_second_opinion),
        "no_effect": _listed(sorted(contract.no_effect)),
        **deciding_code(path),
    }


def specification(contract: Contract, reference: Path) -> Specification:
    """Raises SyntaxError if the reference does not parse."""
    parts = {
        "schema": _schema(contract),
        "shapes": _shapes(contract),
        "support": _support(contract),
        "reference": _reference(contract, reference),
        "tolerance": {d: f"{float(ulps)!r} ULP" for d, ulps in contract.tolerance.ulps.items()},
    }
    return {part: {k: v for k, v in items.items() if v} for part, items in parts.items()}


def _changes(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[str]:
    for item in {**before, **after}:
        old, new = before.get(item, ""), after.get(item, "")
        if old == new:
            continue
        if (old or new).startswith(DIGEST):
            yield f"`{item}` {'changed' if old and new else 'is new' if new else 'is gone'}"
        else:
            yield f"`{item}` went from [{old or 'none'}] to [{new or 'none'}]"


def differences(before: Specification, after: Specification) -> dict[str, str]:
    """What changed in each part that did."""
    changes = {part: "; ".join(_changes(before.get(part, {}), after[part])) for part in after}
    return {part: text for part, text in changes.items() if text}
