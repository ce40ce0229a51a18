"""Runs torch code in float64, even where it asks for float32."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from opwright.testing.case import as_tuple


class Arithmetic(TorchFunctionMode):
    """Notes the floating dtypes that the code computes in."""

    def __init__(self, widens: bool) -> None:
        super().__init__()
        self.dtypes: set[str] = set()
        self._widens = widens

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if self._widens and func is not torch.Tensor.view:  # which takes the bits as they are
            func = torch.Tensor.double if func is torch.Tensor.float else func
            args = [torch.float64 if value is torch.float32 else value for value in args]
            kwargs = {k: torch.float64 if v is torch.float32 else v for k, v in kwargs.items()}
        results = func(*args, **kwargs)
        for result in as_tuple(results):
            if isinstance(result, torch.Tensor) and result.is_floating_point():
                self.dtypes.add(str(result.dtype).removeprefix("torch."))
        if func is torch.nn.functional.interpolate:  # it rounds, even from integers to integers
            self.dtypes.add("float64")
        return results


@contextmanager
def arithmetic(widens: bool) -> Iterator[Arithmetic]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64 if widens else torch.float32)
    mode = Arithmetic(widens)
    try:
        with mode:
            yield mode
    finally:
        torch.set_default_dtype(before)
