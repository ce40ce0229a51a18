"""A call on a list of images: which arguments are for all, and which have a value for each.

Dynamo traces this file.
"""

from typing import Any

from opwright import _eager

MOST_IMAGES = 65536  # as in opwright/op.h

# The forms of one image's argument. That of a matrix is its number of elements.
ONE = -1  # a number, a flag or a string
SEVERAL = -2  # numbers
ONE_OR_TUPLE = -3  # numbers, or a single one
REPEATED = -4  # the same, where a single one stands for a tuple of equal ones


def is_list(value: Any) -> bool:
    return isinstance(value, (list, tuple))


def _depth(value: Any, most: int = 3) -> int:
    if is_list(value) and most:
        return 1 + max([_depth(item, most - 1) for item in value], default=0)
    return int(value.ndim) if hasattr(value, "ndim") else int(isinstance(value, range))


def _is_for_each(value: Any, form: int, count: int) -> bool:
    depth = _depth(value)
    if form == ONE:
        return depth > 0
    if form in (ONE_OR_TUPLE, REPEATED) and depth == 1 and not isinstance(value, tuple):
        # A size of [224, 224] means the same in either reading.
        is_clear = form == REPEATED and all(item == value[0] for item in value)
        return len(value) == count or not is_clear
    if form > 0 and depth == 2:  # the rows of one matrix, or a flat matrix for each image
        return _depth(value[0]) == 1 and len(value[0]) == form
    return depth > 1


def _for_each(op: str, name: str, value: Any, count: int, hint: str = "") -> list[Any]:
    if len(value) != count:
        raise ValueError(
            f"{op}: {name} has {len(value)} values for {count} images; give one for each, or one "
            f"for all{hint}"
        )
    return list(value)


def rows(
    op: str, forms: dict[str, int], stacks: bool, arguments: list[Any], out: Any
) -> list[tuple[Any, ...]]:
    """Each image's arguments, then its `out`."""
    images, count = arguments[0], len(arguments[0])
    if count > MOST_IMAGES:
        raise ValueError(f"{op}: the list has {count} images; supported: at most {MOST_IMAGES}")
    columns = [images]
    for (name, form), value in zip(forms.items(), arguments[1:], strict=True):
        hint = " as a tuple" if form in (ONE_OR_TUPLE, REPEATED) else ""
        is_for_each = _is_for_each(value, form, count)
        columns.append(_for_each(op, name, value, count, hint) if is_for_each else [value] * count)
    if stacks or out is None:
        outs = [out, *[None] * count][:count]
    elif not is_list(out) and not getattr(out, "ndim", 0):
        raise TypeError(f"{op}: out is of type {type(out).__name__}; supported: a list, or a batch")
    elif len(out) != count:
        raise ValueError(f"{op}: out has room for {len(out)} images, and the list has {count}")
    else:
        outs = list(out)
    return list(zip(*columns, outs, strict=True))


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
