"""The operators. Each takes torch tensors, NumPy arrays or any DLPack producer, without a copy."""

from typing import TYPE_CHECKING, Any

from opwright import registry as _registry

if TYPE_CHECKING:  # the wheel has generated stubs in place of this

    def __getattr__(name: str) -> Any: ...


__all__ = _registry.publish(_registry.entries().values(), globals())
