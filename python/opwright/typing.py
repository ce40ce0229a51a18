"""Types for annotations."""

from typing import Any, Protocol, TypeVar


class Tensor(Protocol):
    """A torch tensor, a NumPy array, or any other DLPack producer."""

    @property
    def __dlpack__(self) -> Any: ...


TensorT = TypeVar("TensorT", bound=Tensor)


class PillowImage(Protocol):
    """A `PIL.Image.Image`."""

    @property
    def mode(self) -> str: ...
    @property
    def __array_interface__(self) -> Any: ...
