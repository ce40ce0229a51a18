"""What the script of a failing case imports."""

import base64
import pickle
import zlib
from collections.abc import Callable
from contextlib import closing
from typing import Any

from opwright.testing.placement import Placement
from opwright.verification import arrays
from opwright.verification.arrays import NUMPY, Array
from opwright.verification.domain import Domain, Drawing
from opwright.verification.judge import COMPARED, VAGUE
from opwright.verification.subject import Standard, Subject, Trial
from opwright.verification.worker import Worker

__all__ = ["Array", "Domain", "Drawing", "Placement", "Standard", "missing", "repeat", "unpickled"]


def unpickled(text: str) -> Any:
    return pickle.loads(zlib.decompress(base64.b64decode(text)))


def missing(what: str) -> Any:
    raise SystemExit(f"{what} cannot be imported or pickled. Put it into this script.")


def repeat(
    candidate: Callable[..., Any],
    reference: Callable[..., Any],
    arguments: tuple[Any, ...],
    standard: Standard,
    timeout: float,
) -> int:
    """Prints what comes of the case, and returns the exit status."""
    leaves = dict(enumerate(arrays.leaves_of(arguments)))
    if any(isinstance(x, Array) and x.home != NUMPY for x in leaves.values()):
        import torch  # noqa: F401 - the worker looks for it

    given = {k: x for k, x in leaves.items() if isinstance(x, Array)}
    with closing(Worker(Subject(candidate, reference, [arguments]))) as worker:
        outcome = worker.judge(Trial(0, given, standard, again=True), timeout)
    has_passed = outcome.kind in (COMPARED, VAGUE)
    print("It passes." if has_passed else f"{outcome.kind}: {outcome.message}")
    return int(not has_passed)
