"""An operator's reference.py."""

import importlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES
from opwright.contract.resolve import image_layout, layout_at_rank, result_layout
from opwright.registry import load_module
from opwright.testing.equivalence import Equivalence


class OracleError(Exception):
    """The oracle cannot run here, which says nothing about the operator."""


def first_line(problem: object) -> str:
    return (str(problem).strip().splitlines() or [type(problem).__name__])[0][:100]


def unavailable(contract: Contract) -> str | None:
    """Why the oracle cannot be trusted here: a module is missing, or of another version."""
    for name, wanted in contract.oracles.items():
        try:
            found = str(
                getattr(importlib.import_module(name), "__version__", "of no known version")
            )
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and error.name == name:
                return f"its oracle {name} {wanted} is not installed"
            return f"its oracle {name} {wanted} cannot be imported: {first_line(error)}"
        if not f"{found}.".startswith(f"{wanted}."):
            return f"its oracle is {name} {wanted}, and the installed one is {found}"
    return None


def call_by_name(function: Callable[..., Any], available: Mapping[str, Any]) -> Any:
    """Passes the arguments that `function` names."""
    parameters = inspect.signature(function).parameters.values()
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return function(**available)
    return function(**{p.name: available[p.name] for p in parameters if p.name in available})


def to_nhwc(images: np.ndarray, layout: str) -> np.ndarray:
    missing = [letter for letter in "NHWC" if letter not in layout]
    padded = images.reshape(images.shape + (1,) * len(missing))
    return padded.transpose([[*layout, *missing].index(letter) for letter in "NHWC"])


def from_nhwc(images: np.ndarray, layout: str) -> np.ndarray:
    layout = "HWC" if layout == "HW" and images.shape[3] != 1 else layout
    missing = [letter for letter in "NHWC" if letter not in layout]
    turned = images.transpose(["NHWC".index(letter) for letter in [*layout, *missing]])
    return turned.reshape(turned.shape[: len(layout)])


def _arrays(results: Any) -> tuple[np.ndarray, ...]:
    return tuple(map(np.asarray, results if isinstance(results, tuple) else [results]))


def _held_in(dtype: str) -> str:
    return dtype if DTYPES[dtype].in_numpy else "float32"


class Oracle:
    """A tensor operator's reference gets floats as float64; an image operator's gets one HWC image
    at a time, in its own dtype."""

    def __init__(self, contract: Contract, folder: Path) -> None:
        self.contract = contract
        self.module = load_module(folder / "reference.py")
        self.equivalence = Equivalence.of(contract, self.module)

    def exact(self, arguments: Mapping[str, Any], dtype: str) -> tuple[np.ndarray, ...]:
        return self._evaluate(self.module.reference, arguments, dtype)

    def magnitudes(self, arguments: Mapping[str, Any], dtype: str) -> tuple[Any, ...]:
        if not hasattr(self.module, "magnitude"):
            return (0.0,) * len(self.contract.results)
        return self._evaluate(self.module.magnitude, arguments, dtype)

    def must_equal(self, arguments: Mapping[str, Any], dtype: str) -> bool:
        """Whether this call is held to equality, though its dtype has a tolerance."""
        function = getattr(self.module, "must_equal", None)
        return bool(function and self._evaluate(function, arguments, dtype)[0].all())

    def samples(self) -> list[dict[str, Any]]:
        return list(getattr(self.module, "samples", tuple)())

    def drawn_arguments(
        self,
        rng: np.random.Generator,
        drawn: Mapping[str, Any],
        dtype: str,
        keep_shapes: bool = False,
    ) -> dict[str, Any]:
        """What the operator's `arguments` function wants changed in a generated case."""
        if not hasattr(self.module, "arguments"):
            return {}
        if self.contract.kind == "image":
            name, layout = self._image_of(drawn)
            image = np.zeros(to_nhwc(drawn[name], layout).shape[1:], _held_in(dtype))
            drawn = {**drawn, name: image}
        if "keep_shapes" in inspect.signature(self.module.arguments).parameters:  # not **others
            drawn = {**drawn, "keep_shapes": keep_shapes}
        return dict(call_by_name(self.module.arguments, {**drawn, "rng": rng, "dtype": dtype}))

    def _image_of(self, arguments: Mapping[str, Any]) -> tuple[str, str]:
        name = self.contract.inputs[0].name
        layout = image_layout(self.contract, arguments[name].ndim, arguments.get("layout"))
        assert layout
        return name, layout

    def _evaluate(
        self, function: Callable[..., Any], arguments: Mapping[str, Any], dtype: str
    ) -> tuple[np.ndarray, ...]:
        # Copies, so that a reference that writes to its input harms nothing.
        arguments = {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in arguments.items()}
        arguments["dtype"] = dtype
        if "smallest_normal" in inspect.signature(function).parameters:  # and not to **others
            arithmetic = np.float64 if dtype == "float64" else np.float32
            arguments.setdefault("smallest_normal", float(np.finfo(arithmetic).smallest_normal))
        with np.errstate(all="ignore"):
            if self.contract.kind == "image":
                return self._on_each_image(function, arguments, dtype)
            return _arrays(call_by_name(function, arguments))

    def _on_each_image(
        self, function: Callable[..., Any], arguments: Mapping[str, Any], dtype: str
    ) -> tuple[np.ndarray, ...]:
        contract, (_, layout) = self.contract, self._image_of(arguments)
        batches = {}
        for tensor in contract.inputs:
            if (given := arguments[tensor.name]) is None:
                continue
            if contract.is_image(tensor):
                given = to_nhwc(given, layout_at_rank(layout, given.ndim))
            elif "N" not in layout:
                given = given[None]
            batches[tensor.name] = given.astype(_held_in(tensor.dtype_for(dtype)), order="C")
        calls = [
            dict(zip(batches, own, strict=True)) for own in zip(*batches.values(), strict=True)
        ]
        # A long batch repeats its images.
        keys = [b"".join(x.tobytes() for x in call.values()) for call in calls]
        answers = {
            key: _arrays(call_by_name(function, {**arguments, **call}))
            for key, call in dict(zip(keys, calls, strict=True)).items()
        }
        results = []
        for k, each in enumerate(zip(*(answers[key] for key in keys), strict=True)):
            result = contract.results[min(k, len(contract.results) - 1)]
            if not contract.is_image(result):
                rank = len(contract.signatures[0].patterns[result.name].dims)
                tables = np.stack([x if x.ndim else x.reshape((1,) * rank) for x in each])
                results.append(tables if "N" in layout else np.asarray(tables[0]))
                continue
            # One with fewer dimensions is a magnitude for the whole image.
            images = [np.atleast_3d(x) if x.ndim > 1 else x.reshape(1, 1, -1) for x in each]
            own = result_layout(contract, layout, arguments)
            own = layout_at_rank(own, arguments[result.updates].ndim) if result.updates else own
            results.append(from_nhwc(np.stack(images), own))
        return tuple(results)


@contextmanager
def _blaming_the_oracle() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        problem = f"{type(error).__name__}: {first_line(error)}"
        raise OracleError(f"its oracle cannot run: {problem}") from error


class GuardedOracle(Oracle):
    """For a user's machine, whose libraries may be any: what reference.py raises is OracleError."""

    __init__ = _blaming_the_oracle()(Oracle.__init__)
    samples = _blaming_the_oracle()(Oracle.samples)
    drawn_arguments = _blaming_the_oracle()(Oracle.drawn_arguments)
    _evaluate = _blaming_the_oracle()(Oracle._evaluate)
