"""How a backward operator's arguments and results correspond to those of its forward one."""

from dataclasses import dataclass
from functools import partial

from opwright.contract.errors import ContractError, choose_from
from opwright.contract.model import Contract

LENGTH = "length"


@dataclass(frozen=True)
class Wiring:
    backward: Contract
    results: tuple[str, ...]  # its names for the forward results
    grads: tuple[str, ...]  # its names for their gradients
    differentiated: tuple[str, ...]  # for each of its results, the forward input
    saved: tuple[str, ...]  # the forward arguments and results that it takes
    # It takes (grad, operand): each input's gradient is `grad`, summed down to that input's shape.
    only_sums: bool = False

    @property
    def takes_length(self) -> bool:
        """Whether it is given the length of a reduction's rows, which spares saving them."""
        return LENGTH not in self.saved and any(p.name == LENGTH for p in self.backward.params)


def wire(forward: Contract, backward: Contract) -> Wiring:
    error = partial(ContractError, backward.build_file, backward.name, "schema")
    results = tuple(r.name for r in forward.results) if len(forward.results) > 1 else ("y",)
    grads = tuple(f"grad_{name}" for name in results) if len(results) > 1 else ("grad",)
    taken = [param.name for param in backward.params]
    if (
        forward.seed
        and forward.seed.name in taken
        and forward.seed.name != (backward.seed and backward.seed.name)
    ):
        raise error(f"`{forward.seed.name}` is no seed here", f'set seed = "{forward.seed.name}"')
    if forward.key == backward.key:
        if len(forward.inputs) > 1 or len(results) > 1:
            raise error("only a map of one tensor can be its own gradient", "name another operator")
        return Wiring(backward, results, (taken[0],), (taken[0],), tuple(taken[1:]))
    if taken == ["grad", "operand"]:
        return Wiring(backward, results, grads, tuple(p.name for p in forward.inputs), (), True)
    known = [*results, *(param.name for param in forward.params)]
    available = [*grads, *known, *(f"need_{param.name}" for param in forward.inputs)]
    available += [LENGTH] * forward.reduces_axis
    for param in backward.params:
        if param.name not in available and not param.has_default:
            problem = f"{forward.name} has nothing to pass as `{param.name}`"
            raise error(problem, choose_from(param.name, available))

    gradients = {f"grad_{param.name}": param.name for param in forward.inputs}
    by_result = gradients | {"out": forward.inputs[0].name}
    for result in backward.results:
        if result.name not in by_result:
            problem = f"`{result.name}` is the gradient of no input"
            raise error(problem, choose_from(result.name, gradients))
    differentiated = tuple(by_result[r.name] for r in backward.results)
    return Wiring(backward, results, grads, differentiated, tuple(n for n in taken if n in known))
