"""The operators. Each takes torch tensors, NumPy arrays or any DLPack producer, without a copy."""

from typing import TYPE_CHECKING, Any

from opwright import registry as _registry

if TYPE_CHECKING:  # the wheel has generated stubs in place of this

    def __getattr__(name: str) -> Any: ...


__all__: list[str] = []


def _load() -> None:
    for entry in _registry.entries().values():
        binding = _registry.load_module(entry.folder / "binding.py")
        for name in binding.__all__:
            globals()[name] = getattr(binding, name)
            globals()[name].__module__ = __name__
            __all__.append(name)


_load()
