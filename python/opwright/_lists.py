"""A call on a list of images: which arguments are for all, and which have a value for each.

Dynamo traces this file.
"""

from collections.abc import Callable
from typing import Any

from opwright import _eager, _pillow
from opwright.contract import Contract
from opwright.contract.schema import Param
from opwright.registry import find

MOST_IMAGES = 65536  # as in opwright/op.h
SEQUENCES = (list, tuple)

# The forms of one image's argument. That of a matrix is its number of elements.
ONE = -1  # a number, a flag or a string
SEVERAL = -2  # numbers
ONE_OR_TUPLE = -3  # numbers, or a single one
REPEATED = -4  # the same, where a single one stands for a tuple of equal ones
TENSOR = -5  # a further tensor: a list has one for each image

_LONG_LIST = 64  # an argument that may be so long is taken to have any length
_lengths: dict[str, dict[str, tuple[int, ...] | None]] = {}


def _allowed_lengths(contract: Contract, param: Param) -> tuple[int, ...] | None:
    """By its type, or by what `requires` says of its length alone. None stands for any."""
    if param.length:
        return (param.length,)
    conditions = [
        r.condition
        for r in contract.requirements
        if r.condition.names == {param.name}
        and param.name not in r.condition.text.replace(f"len({param.name})", "")
    ]
    lengths = [
        length
        for length in range(1, _LONG_LIST + 1)
        if all(condition.evaluate({param.name: range(length)}) for condition in conditions)
    ]
    return None if _LONG_LIST in lengths else tuple(lengths)


def lengths_of(op: str) -> dict[str, tuple[int, ...] | None]:
    """Those that each list argument may have. Dynamo can trace any call but the first."""
    if op not in _lengths:
        contract = find(op).contract
        lists = [param for param in contract.attributes if param.type.endswith("[]")]
        _lengths[op] = {param.name: _allowed_lengths(contract, param) for param in lists}
    return _lengths[op]


def is_list(value: Any) -> bool:
    return isinstance(value, SEQUENCES)


def _depth(value: Any, most: int = 3) -> int:
    if is_list(value) and most:
        return 1 + max([_depth(item, most - 1) for item in value], default=0)
    return int(value.ndim) if hasattr(value, "ndim") else int(isinstance(value, range))


def _numbers_are_for_each(
    subject: str, value: Any, form: int, lengths: tuple[int, ...] | None, count: int
) -> bool:
    """Whether a flat list has a number for each image, where it might also be one value."""
    fits_all = lengths is None or len(value) in lengths
    if not fits_all or len(value) != count:
        return not fits_all
    if count < 2 or (form == REPEATED and all(item == value[0] for item in value)):
        return True  # both readings give the same
    numbers = value.tolist() if hasattr(value, "tolist") else list(value)
    each = [(n,) * (lengths[0] if lengths else 1) for n in numbers]
    raise ValueError(
        f"{subject} is {numbers} for {count} images, which may be one value for all or a number "
        f"for each. Write {tuple(numbers)} for all, or {each} for each"
    )


def _column(
    subject: str, value: Any, form: int, lengths: tuple[int, ...] | None, count: int
) -> list[Any]:
    """An argument's value for each image."""
    depth = 0 if form == TENSOR else _depth(value)
    if form == TENSOR:
        is_for_each = is_list(value)
    elif form in (ONE_OR_TUPLE, REPEATED) and depth == 1 and not isinstance(value, tuple):
        is_for_each = _numbers_are_for_each(subject, value, form, lengths, count)
    elif form > 0 and depth == 2:  # the rows of one matrix, or a flat matrix for each image
        is_for_each = _depth(value[0]) == 1 and len(value[0]) == form
    else:
        is_for_each = depth > (form != ONE)
    if is_for_each and len(value) != count:
        raise ValueError(
            f"{subject} has {len(value)} values for {count} images; give one for each, or one "
            "for all"
        )
    return list(value) if is_for_each else [value] * count


def rows(
    op: str, forms: dict[str, int], stacks: bool, arguments: list[Any], out: Any
) -> list[tuple[Any, ...]]:
    """Each image's arguments, then its `out`."""
    images, count = arguments[0], len(arguments[0])
    if count > MOST_IMAGES:
        raise ValueError(f"{op}: the list has {count} images; supported: at most {MOST_IMAGES}")
    columns, lengths = [images], lengths_of(op)
    for (name, form), value in zip(forms.items(), arguments[1:], strict=True):
        columns.append(_column(f"{op}: {name}", value, form, lengths.get(name), count))
    if stacks or out is None:
        outs = [out, *[None] * count][:count]
    elif not is_list(out) and not getattr(out, "ndim", 0):
        raise TypeError(f"{op}: out is of type {type(out).__name__}; supported: a list, or a batch")
    elif len(out) != count:
        raise ValueError(f"{op}: out has room for {len(out)} images, and the list has {count}")
    else:
        outs = list(out)
    return [
        _pillow.read(op, row, k) if _pillow.has_image(row) else row
        for k, row in enumerate(zip(*columns, outs, strict=True))
    ]


def call(op: str, forms: dict[str, int], stacks: bool, arguments: list[Any], out: Any) -> Any:
    each = rows(op, forms, stacks, arguments, out)
    if not each and not stacks:
        return [] if out is None else out
    results = (
        NotImplemented if _eager.is_compiling() else _eager.operator(op).call_list(each, stacks)
    )
    if results is NotImplemented:
        results = _eager.list_through_torch(op, each, stacks)
    return results if out is None else out


def write(
    op: str, forms: dict[str, int], function: Callable[..., Any], first: str, arguments: list[Any]
) -> list[Any]:
    """Calls the writing form of an operator on each image in turn."""
    results = []
    for image, *others, layout, _ in rows(op, forms, False, arguments, None):
        own = layout.removeprefix("N") if layout and image.ndim == 3 else layout
        results.append(function(**dict(zip([first, *forms], [image, *others, own], strict=True))))
    return results
