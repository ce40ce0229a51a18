"""How an export is refused."""

from collections.abc import Iterable

from opwright.frontend.fallback import UnsupportedError


class ExportError(UnsupportedError, ValueError):
    """A model cannot be exported, or not to that place. Nothing was written."""


def refuse(problems: Iterable[str]) -> None:
    """Raises, with all of them, if there are any."""
    if listed := "".join(f"\n  {problem}" for problem in dict.fromkeys(problems)):
        raise ExportError(f"the model cannot be exported as C:{listed}")
