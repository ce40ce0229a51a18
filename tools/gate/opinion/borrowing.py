"""Finds a peer whose answer is the reference's own."""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from opwright.bench.agreement import flattened
from opwright.testing import images, tensors

Returns = dict[str, list[Any]]  # by "function in file", what each of its calls returned
_real_path = functools.cache(os.path.realpath)


@contextmanager
def watching(folder: Path) -> Iterator[Returns]:
    """Collects the calls of all the code that a reference can have."""
    files = {str(folder / name): name for name in ("reference.py", "shared.py")}
    files |= {str(module.__file__): module.__name__ for module in (images, tensors)}
    files = {_real_path(path): name for path, name in files.items()}
    returns: Returns = {}

    def trace(frame: FrameType, event: str, value: Any) -> Any:
        file = files.get(_real_path(frame.f_code.co_filename))
        if file and event == "return":
            returns.setdefault(f"`{frame.f_code.co_name}` in {file}", []).append(value)
        return trace if file else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield returns
    finally:
        sys.settrace(before)


def _sorted_elements(value: Any) -> np.ndarray:
    with suppress(TypeError, ValueError):
        return np.sort(np.concatenate(list(flattened(value))).astype(np.float64))
    return np.empty(0)


def _is_made_of(answer: np.ndarray, values: list[Any]) -> bool:
    """Whether one of the values, or all together, are the answer in some layout and dtype."""
    return any(
        elements.size == answer.size > 0 and np.allclose(elements, answer, 0.01, 0, equal_nan=True)
        for elements in map(_sorted_elements, [values, *values])
    )


def lender(answer: Any, returns: Returns, of_reference: Callable[[], Returns]) -> str | None:
    """The function of the reference that gave a peer its answer.

    shared.py is there to be shared, so a function of it counts only if it gave the whole answer.
    """
    elements = _sorted_elements(answer) if returns else np.empty(0)
    givers = [
        name
        for name, values in returns.items()
        if name.endswith(" reference.py") or _is_made_of(elements, values)
    ]
    called = of_reference() if givers else {}
    return next((name for name in reversed(givers) if name in called), None)
