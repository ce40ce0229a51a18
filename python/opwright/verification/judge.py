"""What the worker process does: it runs the reference and the candidate on a case."""

import contextlib
import copy
import statistics
import sys
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opwright.bench import timing
from opwright.testing.numerics import differs, quantise
from opwright.testing.oracle import first_line
from opwright.verification import accuracy, arrays, calls, guards
from opwright.verification.arrays import Array
from opwright.verification.calls import GRADIENT, Result
from opwright.verification.expectation import Expectation
from opwright.verification.subject import Subject, Trial

# Beside a rule's name, what can come of a case.
COMPARED, VAGUE, INVALID, REFUSED = "compared", "vague", "invalid", "refused"
HUNG = "hangs"


@dataclass(frozen=True)
class Outcome:
    kind: str
    message: str = ""


@dataclass(frozen=True)
class Answer:
    """The reference's, in short."""

    shapes: Mapping[str, tuple[int, ...]]
    dtypes: Mapping[str, str]
    sizes: Mapping[str, float]
    changed: tuple[int, ...]
    has_nan: bool
    digest: int
    values: np.ndarray | None  # of the first result, if it is small


class _EndError(Exception):
    """Its arguments are an Outcome's."""


def _explained(error: BaseException) -> str:
    return ": ".join(dict.fromkeys([type(error).__name__, first_line(error)]))


class _Run:
    """The candidate's calls on one case's memory."""

    def __init__(self, subject: Subject, trial: Trial, expected: Expectation) -> None:
        self._subject, self._trial, self.expected = subject, trial, expected
        self._blocks = {
            k: guards.Block(x.dtype, x.shape, x.placement, x.home, guards.AROUND_INPUT)
            for k, x in expected.inputs.items()
        }
        homes = (x.home for x in expected.inputs.values())
        self._device = next((home for home in homes if home.startswith("cuda")), None)

    @contextlib.contextmanager
    def _on_own_stream(self) -> Iterator[None]:
        """The default stream is kept busy, so that work which is left there comes too late."""
        if not self._device:
            yield
            return
        torch = sys.modules["torch"]
        load = torch.ones(2048, 2048, device=self._device)
        torch.cuda.synchronize(self._device)
        for _ in range(30 * self._trial.again):
            load @ load
        with torch.cuda.stream(torch.cuda.Stream(self._device)):
            yield

    def _finish(self, threads: Sequence[threading.Thread]) -> None:
        if self._device:
            sys.modules["torch"].cuda.synchronize(self._device)
        for thread in set(threading.enumerate()) - set(threads):
            thread.join(0.1)

    def _check_memory(self, new: Sequence[guards.Block], before: Mapping[int, np.ndarray]) -> None:
        for k, block in self._blocks.items():
            name = self.expected.names[k]
            if block.is_overrun():
                raise _EndError("bounds", f"it wrote outside the elements of {name}")
            if k not in self._trial.standard.writes and (block.contents() != before[k]).any():
                raise _EndError("inputs", f"it changed {name}")
        if any(block.is_overrun() for block in new):
            raise _EndError("bounds", "it wrote outside a tensor that it allocated")

    def _gather(self, returned: Any, given: Sequence[Any]) -> dict[str, Result]:
        """One of the two functions may return what the other only writes."""
        own, writes = self.expected.own, self._trial.standard.writes
        if not any(name.startswith(("result", "the result")) for name in own):
            returned = None
        elif returned is None:
            returned = [given[k] for k in writes]
        return self.expected.gather(returned, given)

    def call(self, leaves: Sequence[Any]) -> dict[str, Result]:
        subject, standard, given = self._subject, self._trial.standard, list(leaves)
        for k, block in self._blocks.items():
            block.write(leaves[k].values)
            given[k] = block.view()
            if leaves[k].requires_grad:
                given[k].requires_grad_()
        before = {k: block.contents() for k, block in self._blocks.items()}
        example, threads = subject.examples[self._trial.example], threading.enumerate()
        new: list[guards.Block] = []
        try:
            with self._on_own_stream():
                with guards.guarded_allocations() as new:
                    returned = calls.invoke(
                        subject.candidate, example, given, standard.writes, standard.seed
                    )
                early = self._gather(returned, given)
                gradients = self.expected.gradients(returned, given)
        except (Exception, SystemExit) as error:
            self._finish(threads)  # a fault on the device is raised again, and ends the process
            self._check_memory(new, before)
            raise _EndError(REFUSED, _explained(error)) from None
        self._finish(threads)
        self._check_memory(new, before)
        for name, late in self._gather(returned, given).items():
            if differs(early[name].values, late.values).any():
                raise _EndError("streams", f"{name} changed after the call had returned")
            for k in self._blocks.keys() - standard.writes:
                is_view = late.live is not None and arrays.overlap(late.live, given[k])
                if is_view and name in self.expected.own and not self.expected.shows(name, k):
                    raise _EndError("aliases", f"{name} is the memory of {self.expected.names[k]}")
        return early | gradients

    def is_argument(self, result: Result) -> bool:
        return any(arrays.overlap(result.live, block.view()) for block in self._blocks.values())


def _compare(got: Mapping[str, Result], expected: Expectation) -> bool:
    """Whether any of it was a real test."""
    if got.keys() != expected.own.keys():
        counts = (sum(not name.startswith(GRADIENT) for name in x) for x in (got, expected.own))
        raise _EndError("values", "it gives {} results, and the reference {}".format(*counts))
    is_sharp = False
    for name, result in got.items():
        rule, own = "gradients" if name.startswith(GRADIENT) else "values", expected.own[name]
        if not own.values.size and not all(x.values.size for x in expected.inputs.values()):
            continue  # libraries differ in the shapes that they make of nothing
        forms = [f"{x.dtype}{list(x.values.shape)}" for x in (result, own)]
        if result.values.shape != own.values.shape or (
            result.dtype and own.dtype and result.dtype != own.dtype
        ):
            raise _EndError(rule, f"{name} is {forms[0]}, and the reference's is {forms[1]}")
        target = expected.target(name)
        found = accuracy.compare(result.values, target)
        is_sharp |= found.is_sharp
        if not found.wrong.any():
            continue
        count = f"{found.wrong.sum()} of {found.wrong.size} elements of {name}"
        at = tuple(map(int, np.unravel_index(found.wrong.argmax(), found.wrong.shape)))
        if result.live is not None and guards.is_unwritten(result.live)[found.wrong].all():
            raise _EndError("unwritten", f"{count} were never written, from {list(at)}")
        message = f"{count} are wrong. At {list(at)} it is {result.values[at]:.9g}, and should be "
        message += f"{target.exact[at]:.9g}" + f" within {found.allowed:.2g}" * bool(found.allowed)
        if np.isnan(result.values[at]):
            message += ". Memory around the inputs, and unwritten memory, hold NaN"
        raise _EndError(rule, message)
    return is_sharp


def _other(x: Any) -> Any:
    """Other elements, from the same range."""
    if not isinstance(x, Array) or not x.is_floating:
        return x
    return replace(x, source=quantise(x.values * 0.5 + np.roll(x.values, 1) * 0.25, x.dtype))


def _same(a: Mapping[str, Result], b: Mapping[str, Result], name: str) -> bool:
    if name not in b or a[name].values.shape != b[name].values.shape:
        return False
    return not differs(a[name].values, b[name].values).any()


class Judge:
    """`announce` is called before the candidate is, so that a crash has the right owner."""

    def __init__(self, subject: Subject, announce: Callable[[], None]) -> None:
        self._subject, self._announce = subject, announce

    def ask(self, trial: Trial) -> Answer | str:
        """Of the reference alone. A string is its error."""
        try:
            expected = Expectation(self._subject, trial, self._subject.leaves(trial))
        except Exception as error:
            return _explained(error)
        own = {name: result.values for name, result in expected.own.items()}
        after = {k: arrays.values_of(expected.given[k]) for k in expected.inputs}
        changed = [
            k
            for k, x in expected.inputs.items()
            if after[k].shape != x.shape or differs(after[k], x.values).any()
        ]
        return Answer(
            shapes={name: values.shape for name, values in own.items()},
            dtypes={name: result.dtype for name, result in expected.own.items()},
            sizes={name: accuracy.size_of(values) for name, values in own.items()},
            changed=tuple(changed),
            has_nan=any(np.isnan(x).any() for x in (*own.values(), *(after[k] for k in changed))),
            digest=zlib.crc32(b"".join(x.tobytes() for x in (*own.values(), *after.values()))),
            values=next((x for x in list(own.values())[:1] if x.size <= 1 << 20), None),
        )

    def _again(self, run: _Run, trial: Trial, leaves: list[Any], first: dict[str, Result]) -> None:
        second = run.call(leaves)
        for name, result in first.items():
            if not _same(first, second, name):
                raise _EndError("repeatable", f"{name} differs in a second call on the same inputs")
            pair = result.live, second[name].live
            is_shared = all(x is not None for x in pair) and arrays.overlap(*pair)
            if is_shared and not run.is_argument(result) and not name.startswith(GRADIENT):
                raise _EndError("aliases", f"{name} is the memory of the call before's")
        leaves = list(map(_other, leaves))
        try:
            run.expected = Expectation(self._subject, trial, leaves)
        except Exception:
            return
        third = run.call(leaves)
        try:
            _compare(third, run.expected)
        except _EndError:
            if any(_same(first, third, name) for name, x in first.items() if x.values.any()):
                message = "after new values were put at the same addresses, it gave its old answer"
                raise _EndError("remembered", message) from None
            raise

    def judge(self, trial: Trial) -> Outcome:
        leaves = self._subject.leaves(trial)
        try:
            expected = Expectation(self._subject, trial, leaves)
        except Exception as error:
            return Outcome(INVALID, _explained(error))
        run = _Run(self._subject, trial, expected)
        self._announce()
        try:
            first = run.call(leaves)
            is_sharp = _compare(first, expected)
            if trial.again:
                self._again(run, trial, leaves, first)
        except _EndError as end:
            return Outcome(*end.args)
        return Outcome(COMPARED if is_sharp else VAGUE)

    def time(self, example: int) -> dict[str, float]:
        """The seconds of one call of "candidate" and "reference", which take turns."""
        tree, torch = self._subject.examples[example], sys.modules.get("torch")
        leaves = [x.detach() if arrays.is_tensor(x) else x for x in arrays.leaves_of(tree)]
        is_cuda = any(getattr(x, "is_cuda", False) for x in leaves)

        def timer(function: Callable[..., Any]) -> timing.Timer:
            own = arrays.rebuilt(
                tree, (copy.deepcopy(x) if arrays.is_array(x) else x for x in leaves)
            )
            return (timing.cuda_timer if is_cuda else timing.host_timer)(lambda: function(*own))

        timers = {name: timer(getattr(self._subject, name)) for name in ("candidate", "reference")}
        with torch.no_grad() if torch else contextlib.nullcontext():
            if torch:
                torch.set_deterministic_debug_mode("default")  # it fills each new tensor
            samples = next(timing.windows(timers))
        return {name: statistics.median(each) for name, each in samples.items()}
