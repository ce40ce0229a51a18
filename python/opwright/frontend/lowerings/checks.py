"""Checks that eager makes and tracing leaves out. Without them a kernel could leave its memory."""

from collections.abc import Sequence

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler.expr import Expr, Value
from opwright.compiler.index import Ix


def require(holds: Expr, message: str, *shown: Value) -> None:
    """Raises at run time. Each {} of `message` shows one integer.

    A call that can never pass is refused, so that by default eager raises its own error.
    """
    if holds.op != "const":
        build.require((), "bool", lambda _: ex.check(holds, holds, message, *shown))
    elif not holds.detail:
        known = [n if isinstance(n, int) else "?" for n in shown]
        raise NotImplementedError(message.format(*known))


def require_shape(name: str, found: Sequence[Ix], wanted: Sequence[Ix]) -> None:
    if len(found) != len(wanted):
        raise NotImplementedError(f"{name} has {len(found)} dimensions, and needs {len(wanted)}")
    for d, (size, needed) in enumerate(zip(found, wanted, strict=True)):
        message = f"{name} has size {{}} in dimension {d}, and needs {{}}"
        require(ex.less(size, needed + 1) & ex.less(needed, size + 1), message, size, needed)
