"""What both backends do about a node that they cannot run."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any


class FallbackWarning(UserWarning):
    """A node runs in eager torch."""


class UnsupportedError(NotImplementedError):
    """A graph has nodes that would run in eager torch, and the options forbid that."""


@dataclass(frozen=True)
class Fallback:
    operator: str  # such as "aten.linalg_eig.default"
    reason: str

    def __str__(self) -> str:
        return f"{self.operator} ({self.reason})"


# It is told before anything runs in eager torch, and may refuse that by raising.
Announcer = Callable[[Iterable[Fallback]], None]


def read_options(
    backend: str, options: Mapping[str, Any] | None, defaults: Mapping[str, bool]
) -> dict[str, bool]:
    for name, value in (options or {}).items():
        if name not in defaults:
            raise ValueError(
                f"{backend}: there is no option {name!r}; supported: {', '.join(defaults)}"
            )
        if not isinstance(value, bool):
            raise TypeError(f"{backend}: the option {name!r} is {value!r}; supported: True, False")
    return {**defaults, **(options or {})}


def announcer(backend: str, allowed: bool) -> Announcer:
    """It warns of each operator once, or refuses them all."""
    warned: set[str] = set()

    def announce(fallbacks: Iterable[Fallback]) -> None:
        distinct = list(dict.fromkeys(fallbacks))
        if distinct and not allowed:
            listed = "".join(f"\n  {fallback}" for fallback in distinct)
            raise UnsupportedError(
                f"{backend} cannot run these operators:{listed}\n"
                'Leave out options={"fallback": False} to run them in eager torch.'
            )
        for fallback in distinct:
            if fallback.operator not in warned:
                warned.add(fallback.operator)
                warnings.warn(f"{backend}: {fallback} runs in eager torch", FallbackWarning, 2)

    return announce
