"""The cases of the matrix that are put to the peers, and what comes of each."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opwright.bench.agreement import largest
from opwright.contract import Contract
from opwright.contract.model import OPINIONS
from opwright.contract.resolve import bind, exemption
from opwright.testing.case import Case

# Only a reference is written to survive values beyond float32's range, whose squares overflow.
_SMALLEST, _LARGEST = 2.0**-150, 2.0**128
_LARGEST_SCALAR = 2.0**24  # libraries convert such arguments to int32, unchecked
# Of the elements of one dtype's cases. The smallest are taken.
_MOST_ELEMENTS = 400_000


@dataclass(frozen=True)
class Trial:
    id: str
    dtype: str
    arguments: Mapping[str, Any]  # as a reference gets them
    dtypes: Mapping[str, str]  # of the tensors
    peers: Mapping[str, tuple[str, ...]]  # for each result that needs confirming, who is asked
    variants: frozenset[str]
    has_nan: bool


@dataclass
class Outcome:
    confirmed: dict[str, str] = field(default_factory=dict)  # by result, the peer that agrees
    dispute: str = ""
    overruled: str = ""  # how torch differs, where the library that the contract cites agrees
    silences: list[str] = field(default_factory=list)  # why peers gave no answer


def variants(contract: Contract, case: Case) -> frozenset[str]:
    """The choices, the flags and the optional arguments of a call, in words."""
    found = set()
    for param in contract.params:
        value = case.arguments[param.name]
        if param in contract.options or param.type == "bool":
            found.add(f"{param.name}={value!r}")
        elif param.optional and not param.choices:
            found.add(f"{param.name}=None" if value is None else f"a given {param.name}")
    return frozenset(found)


def _peers(contract: Contract, case: Case) -> dict[str, tuple[str, ...]]:
    shapes = {name: tensor.shape for name, tensor in case.tensors.items()}
    binding = bind(contract, shapes, {p.name: case.arguments[p.name] for p in contract.attributes})
    asked = {
        result.name: tuple(
            peer
            for peer in OPINIONS
            if not exemption(contract, binding, case.dtype, peer, result.name)
        )
        for result, output in zip(contract.results, case.outputs, strict=False)  # not the count
        if math.prod(output.shape)
    }
    return {name: peers for name, peers in asked.items() if peers}


def _trial(contract: Contract, case: Case) -> Trial | None:
    """None if a peer cannot be expected to get it right."""
    arguments = case.plain_arguments()
    reals = [a for a in map(np.asarray, arguments.values()) if a.dtype.kind == "f"]
    sizes = np.abs(np.concatenate([np.zeros(0), *(array.ravel() for array in reals)]))
    if ((sizes > 0) & (sizes < _SMALLEST) | (sizes > _LARGEST) & (sizes < np.inf)).any():
        return None
    scalars = (arguments[p.name] or 0 for p in contract.attributes if p.type.startswith("float"))
    if any(largest(np.asarray(scalar)) > _LARGEST_SCALAR for scalar in scalars):
        return None
    dtypes = {name: tensor.dtype for name, tensor in case.tensors.items()}
    peers, has_nan = _peers(contract, case), bool(np.isnan(sizes).any())
    return Trial(case.id, case.dtype, arguments, dtypes, peers, variants(contract, case), has_nan)


def needing_an_opinion(contract: Contract, cases: Iterable[Case]) -> list[Case]:
    """Those with a result that is neither empty nor exempt. A list's images are like any other."""
    return [case for case in cases if not case.refusal and not case.rest and _peers(contract, case)]


def choose(contract: Contract, cases: Iterable[Case]) -> list[Trial]:
    """The smallest cases of each dtype, and any larger one that has a new variant."""
    trials, spent, seen = [], dict.fromkeys(contract.dtypes, 0), set[str]()
    for case in sorted(cases, key=lambda case: case.size):
        is_wanted = spent[case.dtype] < _MOST_ELEMENTS or variants(contract, case) - seen
        if is_wanted and (trial := _trial(contract, case)):
            trials.append(trial)
            spent[case.dtype] += case.size
            seen |= set() if trial.has_nan else trial.variants
    return trials
