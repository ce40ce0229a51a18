"""The selftest of an operator on CuPy's and JAX's CUDA arrays.

Streams are held up on purpose, so that a call which is not ordered with its library gives a wrong
result every time.
"""

import ctypes
import importlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opwright import _arrays, _cuda_driver, _streams
from opwright.contract.dtypes import DTYPES
from opwright.testing.builder import CaseBuilder
from opwright.testing.case import Case, as_tuple
from opwright.testing.compare import Expectation
from opwright.testing.numerics import to_stored
from opwright.testing.oracle import Oracle, first_line
from opwright.testing.recipe import base_recipe

_DELAY_MICROSECONDS = 10_000


class UnavailableError(Exception):
    """The check cannot run here, which says nothing about the operator."""


@dataclass(frozen=True)
class Producer:
    array: type
    upload: Callable[[np.ndarray], Any]
    download: Callable[[Any], np.ndarray]


def _hold_up(stream: int, times: int = 1) -> None:
    sleep, microseconds = ctypes.CDLL(None).usleep, ctypes.c_void_p(times * _DELAY_MICROSECONDS)
    _cuda_driver.on_stream("cuLaunchHostFunc", 0, stream, sleep, microseconds)


@contextmanager
def _needed(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # it is absent, broken, or built without CUDA
        if isinstance(error, ModuleNotFoundError) and error.name == name:
            raise UnavailableError(f"{name} is not installed") from None
        raise UnavailableError(f"{name} cannot use the GPU: {first_line(error)}") from None


@contextmanager
def on_cupy() -> Iterator[Producer]:
    """On a stream that does not wait for the legacy one, and that fills each input late."""
    with _needed("cupy"):
        cupy = importlib.import_module("cupy")
        stream = cupy.cuda.Stream(non_blocking=True)

    def upload(values: np.ndarray) -> Any:
        source = cupy.asarray(values)
        _hold_up(stream.ptr)
        return source.copy()

    with stream:
        yield Producer(cupy.ndarray, upload, lambda array: array.get(stream))


@contextmanager
def on_jax() -> Iterator[Producer]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or it takes 75% of the card
    with _needed("jax"):
        jax = importlib.import_module("jax")
        device = jax.devices("cuda")[0]

    def upload(values: np.ndarray) -> Any:
        with _arrays.jax_with_64_bits():
            return jax.device_put(values, device)

    yield Producer(jax.Array, upload, np.asarray)


PRODUCERS = {"CuPy": on_cupy, "JAX": on_jax}


def _cases(oracle: Oracle) -> list[Case]:
    """An ordinary call, and one without a batch, whose result may have no dimensions."""
    contract = oracle.contract
    builder = CaseBuilder(contract, oracle)
    for dtype in contract.cuda_dtypes:
        recipe = base_recipe(contract, dtype)
        cases = [builder.build(recipe), builder.build(replace(recipe, batch=()))]
        held = {t.dtype for case in cases for t in (*case.tensors.values(), *case.outputs)}
        if all(DTYPES[name].in_numpy and name != "float64" for name in held):
            return [case for case in cases if not case.refusal]
    raise UnavailableError("it has no dtype that NumPy, CuPy and JAX share")


def check(function: Callable[..., Any], oracle: Oracle, producer: Producer) -> None:
    """Raises AssertionError if a result is wrong when it is read at once."""
    kept = []  # or a new result might get the memory of a right one
    # The first call loads the kernel, which may wait for the device.
    for case in _cases(oracle) * 2:
        arrays = {
            name: producer.upload(np.array(to_stored(tensor.values, tensor.dtype), order="C"))
            for name, tensor in case.tensors.items()
            if tensor.values is not None
        }
        _hold_up(_streams.LEGACY, len(arrays) + 2)
        kept.append(results := as_tuple(function(**{**case.arguments, **arrays})))
        if strangers := [type(r).__name__ for r in results if not isinstance(r, producer.array)]:
            raise AssertionError(f"case {case.id}: a result is of type {strangers[0]}")
        outputs = [
            producer.download(result).astype("float64" if DTYPES[out.dtype].floating else out.dtype)
            for result, out in zip(results, case.outputs, strict=False)
        ]
        if (
            problem := Expectation(oracle, case.plain_arguments(), case.dtype)
            .judge(outputs)
            .problem
        ):
            raise AssertionError(f"case {case.id}: {problem}")
