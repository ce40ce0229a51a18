"""What the reference says of one case."""

import contextlib
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from opwright.contract.dtypes import FLOAT8
from opwright.testing.numerics import FLOAT_FORMATS
from opwright.verification import arrays, calls
from opwright.verification.accuracy import Target
from opwright.verification.arrays import Array
from opwright.verification.calls import Result
from opwright.verification.subject import Subject, Trial

# At a tie or a kink, and beside a NaN, right gradients differ.
_WITHOUT_GRADIENTS = ("zeros", "denormal", "nan", "inf")
_Values = Mapping[int, np.ndarray]


class Expectation:
    """Constructing it raises what the reference does."""

    def __init__(self, subject: Subject, trial: Trial, leaves: Sequence[Any]) -> None:
        self._subject, self._trial, self._leaves = subject, trial, leaves
        self.names = subject.names(trial.example)
        self.inputs = {k: x for k, x in enumerate(leaves) if isinstance(x, Array)}
        flavours = {getattr(x.source, "flavour", "") for x in self.inputs.values()}
        self._has_gradients = flavours.isdisjoint(_WITHOUT_GRADIENTS)
        self._values = {k: x.values for k, x in self.inputs.items()}
        self._dtypes: list[str] = []
        self._shaken: list[Mapping[str, Result]] = []
        self.own, self.given = self._evaluate(self._values, is_wide=False)

    def gather(self, returned: Any, given: Sequence[Any]) -> dict[str, Result]:
        """The results and the written arguments."""
        written = (k for k in self._trial.standard.compared if not self.inputs[k].requires_grad)
        return calls.results_of(returned) | {
            f"the new {self.names[k]}": Result.of(given[k]) for k in written
        }

    def gradients(self, returned: Any, given: Sequence[Any]) -> dict[str, Result]:
        wanted = {self.names[k]: given[k] for k, x in self.inputs.items() if x.requires_grad}
        if not (wanted and self._has_gradients):
            return {}
        is_strided = not all(x.is_contiguous() for x in wanted.values())
        return calls.gradients(returned, wanted, self._dtypes, is_strided)

    def _evaluate(self, values: _Values, is_wide: bool) -> tuple[dict[str, Result], list[Any]]:
        subject, standard = self._subject, self._trial.standard
        given = [
            x.plain(values[k], is_wide) if k in values else x for k, x in enumerate(self._leaves)
        ]
        mode: Any = contextlib.nullcontext()
        if is_wide and "torch" in sys.modules:
            from opwright.verification.in_float64 import InFloat64

            mode = InFloat64()
        example = subject.examples[self._trial.example]
        with mode:
            returned = calls.invoke(
                subject.reference, example, given, standard.writes, standard.seed
            )
        results = self.gather(returned, given)
        self._dtypes = self._dtypes or [result.dtype for result in results.values()]
        return results | self.gradients(returned, given), given

    def _in_float64(self, values: _Values) -> Mapping[str, Result]:
        """Empty if the reference has no such form. A random one would draw other numbers."""
        if self._trial.standard.seed is None:
            with contextlib.suppress(Exception):
                return self._evaluate(values, is_wide=True)[0]
        return {}

    @cached_property
    def _exact(self) -> Mapping[str, Result]:
        return self._in_float64(self._values)

    def _shake(self, draw: int) -> Mapping[str, Result]:
        """Each two draws go opposite ways, so one of them crosses any edge that is near."""
        rng, values = np.random.default_rng(draw // 2), dict(self._values)
        for k, x in self.inputs.items():
            if x.is_floating and x.dtype not in FLOAT8:
                steps = rng.uniform(1, 2, x.shape) * rng.choice([-1, 1], x.shape) * (-1) ** draw
                unit = 2.0 ** -FLOAT_FORMATS[x.dtype][0]
                values[k] = np.asarray(x.values + steps * unit * (np.abs(x.values) + 1e-300))
        if self._exact:
            return self._in_float64(values)
        with contextlib.suppress(Exception):
            return self._evaluate(values, is_wide=False)[0]
        return {}

    def target(self, name: str) -> Target:
        own, floats = self.own[name], [x for x in self.inputs.values() if x.is_floating]

        def alike(*others: Mapping[str, Result]) -> list[np.ndarray]:
            found = (other[name].values for other in others if name in other)
            return [x for x in found if x.shape == own.values.shape]

        def shaken(draws: int) -> list[np.ndarray]:
            self._shaken += map(self._shake, range(len(self._shaken), draws))
            return alike(*self._shaken[:draws])

        dtypes = {own.dtype, *(x.dtype for x in floats if x.dtype not in FLOAT8)}
        shapes = [x.shape for x in self.inputs.values()]
        most = max((x.size for x in self._values.values()), default=1)
        return Target(
            own=own.values,
            exact=[*alike(self._exact), own.values][0],
            shaken=shaken,
            dtype=next((d for d in reversed(FLOAT_FORMATS) if d in dtypes), "float64"),
            typical=self._trial.standard.typical.get(name, 0),
            terms=max([most // max(own.values.size, 1), *(n for shape in shapes for n in shape)]),
            has_nan=any(np.isnan(x.values).any() for x in floats),
            has_infinity=any(np.isinf(x.values).any() for x in floats),
            has_empty=not all(map(all, shapes)),
            tolerance=self._trial.standard.tolerance,
        )

    def shows(self, name: str, leaf: int) -> bool:
        """Whether the reference's result is a view of that argument."""
        live = self.own[name].live
        return live is not None and arrays.overlap(live, self.given[leaf])
