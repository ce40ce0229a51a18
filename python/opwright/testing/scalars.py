"""The values that an operator's numbers, and lists of numbers, take in its cases."""

import ast
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.contract import Contract
from opwright.contract.schema import Param

# The floats are exact in every dtype, so a bit-exact kernel may convert them as it likes.
_USUAL: dict[str, tuple[Any, ...]] = {"int": (1, 2, 3), "float": (0.25, 0.75, 1.5, 3.0)}
_RARE: dict[str, tuple[Any, ...]] = {"int": (4, 5, 8, 16, 37), "float": (1.0, 2.0**-7, 10.0)}
_BELOW_ONE: dict[str, tuple[Any, ...]] = {"int": (0, -1, -3), "float": (0.0, -0.5, -2.0)}
_EPSILON = 0.01  # a float with a smaller positive default is taken to guard a division
_LARGEST_BOUND = 300  # one beyond it guards against overflow, and is too costly to try


def item_type(param: Param) -> str:
    return param.type.removesuffix("[]")


def numbers(contract: Contract) -> list[Param]:
    """Those that the kernel sees. The axis is drawn with the shapes."""
    return [p for p in contract.kernel_params if item_type(p) in _USUAL]


def _defaults(param: Param) -> tuple[Any, ...]:
    value = param.normalised(param.default)
    return () if value is None else value if isinstance(value, tuple) else (value,)


def _bounds(contract: Contract, param: Param) -> Iterator[float]:
    """The constants that `requires` compares it with."""
    for required in contract.requirements:
        for node in ast.walk(required.condition.tree):
            if param.name in required.condition.names and isinstance(node, ast.Constant):
                value = node.value
                if isinstance(value, int | float) and abs(value) <= _LARGEST_BOUND:
                    yield value


def is_constrained(contract: Contract, param: Param) -> bool:
    return any(param.name in required.condition.names for required in contract.requirements)


def every_value(contract: Contract, param: Param, dtype: str) -> tuple[Any, ...]:
    """What a number, or an item of a list, is tried at. `requires` may exclude some."""
    if param.is_seed:
        return 0, -1, 2**32, 2**63 - 1
    kind, defaults = item_type(param), _defaults(param)
    values = [*defaults, *_USUAL[kind], *_RARE[kind]]
    bounds = sorted(set(_bounds(contract, param)))
    if kind == "int":
        values += [int(bound) + step for bound in bounds for step in (0, -1, 1)]
        is_positive = min(defaults, default=1) > 0  # a count, or a step
    else:
        values += [float(bound) for bound in bounds if not 0 < abs(bound) < 1e-6]
        values += [(low + high) / 2 for low, high in itertools.pairwise(bounds)]
        is_positive = 0 < min(defaults, default=1) < _EPSILON
        if dtype in contract.tolerance.ulps:  # it shows a kernel that keeps too few of its bits
            values.append(0.3 if dtype == "float64" else float(np.float32(0.3)))
    if is_constrained(contract, param) or not is_positive:
        values += _BELOW_ONE[kind]
    return tuple(dict.fromkeys(values))


def near(value: Any) -> list[Any]:
    """Other values for a number of which only an example is known."""
    if isinstance(value, bool):
        return [not value]
    kind = type(value).__name__
    values = [*_USUAL[kind], 2 * value, *((value - 1, value + 1) if kind == "int" else (1.0,))]
    values += () if kind == "float" and 0 < value < _EPSILON else _BELOW_ONE[kind]
    return [other for other in dict.fromkeys(values) if other != value]


def _lengths(contract: Contract, param: Param, channels: int) -> list[int]:
    if param.length or param.extent == "C":
        return [param.length] if param.length else [1, channels]
    own = [r.condition for r in contract.requirements if r.condition.names == {param.name}]
    counting = [condition for condition in own if f"len({param.name})" in condition.text]

    def is_allowed(length: int) -> bool:
        try:
            return all(c.evaluate({param.name: (1,) * length}) for c in counting)
        except (IndexError, ZeroDivisionError):
            return False

    allowed = list(filter(is_allowed, range(1, 17)))[:4]
    # Without a word from `requires`, only a default shows that the length is free.
    return allowed if counting and allowed else [len(_defaults(param)) or 2]


def draw(
    rng: np.random.Generator,
    contract: Contract,
    param: Param,
    channels: int,
    item: Any = None,
) -> Any:
    """The default half of the time. `item` is the number, or one in a list."""
    if item is None and param.is_seed:
        return int(rng.integers(-(2**63), 2**63))
    if item is None and param.has_default and rng.random() < 0.5:
        return param.normalised(param.default)
    if item is None and param.optional and rng.random() < 0.25:
        return None
    is_list, pool = param.type.endswith("[]"), _USUAL[item_type(param)]
    count = rng.choice(_lengths(contract, param, channels)) if is_list else 1
    items = rng.choice(pool, count).tolist()
    if item is not None:
        items[rng.integers(count)] = item
    return tuple(items) if is_list else items[0]
