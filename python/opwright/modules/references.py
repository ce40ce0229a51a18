"""Calls the operator's reference and the modules', and holds them to what the file declares."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from opwright.contract.dtypes import DTYPES
from opwright.contract.errors import FieldError
from opwright.contract.text import quoted
from opwright.modules.cases import Case, Values
from opwright.modules.model import Design, Module, Port
from opwright.registry import load_module
from opwright.testing.oracle import call_by_name


def load(path: Path, function: str = "reference") -> ModuleType:
    try:
        loaded = load_module(path)
    except Exception as error:
        raise ValueError(f"{path} does not load: {type(error).__name__}: {error}") from error
    if not callable(getattr(loaded, function, None)):
        raise ValueError(f"{path} has no function `{function}`. Define it.")
    return loaded


def check_signature(function: Callable[..., Any], design: Design) -> None:
    parameters = inspect.signature(function).parameters.values()
    if any(p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL) for p in parameters):
        return
    wanted = [port.name for port in design.primary_inputs]
    taken = [p.name for p in parameters if p.name in wanted or p.default is p.empty]
    if [name for name in taken if name != "dtype"] != wanted:
        problem = f"the primary inputs are {', '.join(wanted)}, and the reference takes"
        raise FieldError(f"{problem} {', '.join(taken)}", "list the same names, in the same order")


def in_order(returned: Any, ports: Sequence[Port], who: str) -> list[Any]:
    """A dict or a named tuple gives its results' names. A plain tuple gives only their order."""
    wanted = [port.name for port in ports]
    named = returned._asdict() if hasattr(returned, "_asdict") else returned
    if isinstance(named, Mapping):
        if sorted(map(str, named)) == sorted(wanted):
            return [named[name] for name in wanted]
        found = ", ".join(map(str, named))
    else:
        results = list(returned) if isinstance(returned, tuple | list) else [returned]
        if len(results) == len(wanted):
            return results
        found = f"{len(results)} results"
    raise FieldError(
        f"{who} returns {found}, and the file has {', '.join(wanted)}", "make them agree"
    )


def _as_declared(result: Any, port: Port, case: Case, who: str) -> np.ndarray:
    """NumPy's float64 stands for any floating dtype, since that is what a reference computes in."""
    wanted = case.dtype_of(port)
    if hasattr(result, "detach"):
        found = str(result.dtype).removeprefix("torch.")
        result = (result.double() if result.is_floating_point() else result).detach().numpy()
    else:
        found = np.asarray(result).dtype.name
    array = np.asarray(result)
    if found != wanted and not (found == "float64" and DTYPES[wanted].floating):
        problem = f"{who} gives {quoted(port.name)} as {found}, and the file declares {wanted}"
        raise FieldError(problem, "make them agree")
    if array.shape != case.shape_of(port):
        problem = (
            f"at {case.name}, {who} gives {quoted(port.name)} the shape {list(array.shape)}, and "
            f"the file declares {list(case.shape_of(port))}"
        )
        raise FieldError(problem, "make them agree")
    return array.astype(np.float64) if DTYPES[wanted].floating else array


def call(function: Callable[..., Any], arguments: Mapping[str, Any], case: Case, who: str) -> Any:
    """Passes those of the arguments, the sizes and `dtype` that the function names."""
    # Copies, so that a reference that writes to its input harms nothing.
    copies = {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in arguments.items()}
    try:
        with np.errstate(all="ignore"):
            return call_by_name(function, {**case.sizes, "dtype": case.dtype, **copies})
    except Exception as error:
        problem = f"at {case.name}, {who} raises {type(error).__name__}: {error}"
        raise FieldError(problem.rstrip("."), "mend it") from error


def results_of(
    function: Callable[..., Any],
    arguments: Mapping[str, Any],
    ports: Sequence[Port],
    case: Case,
    who: str = "the reference",
) -> Values:
    """Raises FieldError unless they have the names, shapes and dtypes of `ports`."""
    returned = in_order(call(function, arguments, case, who), ports, who)
    pairs = zip(ports, returned, strict=True)
    return {port.key: _as_declared(result, port, case, who) for port, result in pairs}


def arguments_of(module: Module, values: Values) -> dict[str, Any]:
    return {port.name: values[port.key] for port in module.inputs}
