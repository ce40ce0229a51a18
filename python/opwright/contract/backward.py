"""How a backward operator's arguments and results correspond to those of its forward one."""

from dataclasses import dataclass

from opwright.contract.errors import ContractError, choose_from
from opwright.contract.model import Contract


@dataclass(frozen=True)
class Wiring:
    backward: Contract
    results: tuple[str, ...]  # its names for the forward results
    grads: tuple[str, ...]  # its names for their gradients
    differentiated: tuple[str, ...]  # for each of its results, the forward input


def wire(forward: Contract, backward: Contract) -> Wiring:
    def error(problem: str, fix: str) -> ContractError:
        return ContractError(backward.build_file, backward.name, "schema", problem, fix)

    results = tuple(r.name for r in forward.results) if len(forward.results) > 1 else ("y",)
    grads = tuple(f"grad_{name}" for name in results) if len(results) > 1 else ("grad",)
    available = [*grads, *results, *(param.name for param in forward.params)]
    for param in backward.params:
        if param.name not in available and not param.has_default:
            raise error(
                f"{forward.name} has nothing to pass as `{param.name}`",
                choose_from(param.name, available),
            )

    by_result = {f"grad_{param.name}": param.name for param in forward.inputs} | {
        "out": forward.inputs[0].name
    }
    for result in backward.results:
        if result.name not in by_result:
            raise error(
                f"`{result.name}` is the gradient of no input",
                choose_from(result.name, list(by_result)[:-1]),
            )
    return Wiring(backward, results, grads, tuple(by_result[r.name] for r in backward.results))
