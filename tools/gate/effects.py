"""Whether the cases show that a scalar argument matters.

They do if a kernel that took some constant in its place would fail one of them. The reference
stands in for such a kernel.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from opwright.contract.schema import Param
from opwright.testing import numerics
from opwright.testing.case import Case
from opwright.testing.compare import Expectation
from opwright.testing.drafting import checked
from opwright.testing.oracle import Oracle
from opwright.testing.solver import Unknown

_MOST_CASES = 150  # that are tried for one constant


def _places(param: Param, cases: Sequence[Case]) -> Iterator[Unknown]:
    """The argument; and each item, if it is a list whose length is always the same."""
    yield Unknown(param.name)
    lengths = {len(case.arguments[param.name]) for case in cases} if "[]" in param.type else set()
    if len(lengths) == 1 and (length := lengths.pop()) > 1:
        yield from (Unknown(param.name, index) for index in range(length))


def _would_fail(oracle: Oracle, case: Case, place: Unknown, constant: Any) -> bool:
    contract = oracle.contract
    other = replace(case, arguments=place.set_to(constant, case.arguments))
    binding = checked(contract, other.call)
    if not binding or [binding.shape(r.name) for r in contract.outputs] != [
        out.shape for out in case.outputs
    ]:
        return True  # the shapes already say what it must be
    try:
        exact = oracle.exact(other.plain_arguments(), case.dtype)
    except Exception:  # the elements do not suit the constant, as an index may not
        return False
    rounded = [numerics.quantise(x, out.dtype) for x, out in zip(exact, case.outputs, strict=False)]
    return bool(Expectation(oracle, case.plain_arguments(), case.dtype).judge(rounded).problem)


def unnoticed(oracle: Oracle, param: Param, cases: Sequence[Case]) -> str | None:
    """A constant that could stand for the argument, as in "eps = 1e-06". `cases` are valid ones."""
    for place in _places(param, cases):
        counts = Counter(place.of(case.arguments) for case in cases)
        constants = [value for value, _ in counts.most_common(2)]
        if param.has_default and not param.is_seed and place.index is None:
            constants.insert(0, param.normalised(param.default))
        for constant in dict.fromkeys(constants):
            others = [case for case in cases if place.of(case.arguments) != constant]
            spread = others[:: len(others) // _MOST_CASES + 1]
            if not any(_would_fail(oracle, case, place, constant) for case in spread):
                index = "" if place.index is None else f"[{place.index}]"
                return f"{param.name}{index} = {constant!r}"
    return None
