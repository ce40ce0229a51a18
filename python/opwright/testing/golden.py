"""Runs cases on targets, and judges what comes back."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from opwright.contract.resolve import image_layout, result_layout
from opwright.contract.schema import Param
from opwright.testing import large, matrix, numerics
from opwright.testing.builder import CaseBuilder
from opwright.testing.case import Case, Tensor
from opwright.testing.compare import Expectation, Verdict, difference
from opwright.testing.oracle import Oracle, OracleError, first_line, from_nhwc, to_nhwc
from opwright.testing.placement import place
from opwright.testing.recipe import Recipe
from opwright.testing.report import Failure, Fault, Report
from opwright.testing.runner import ERRORS, NO_ROOM, CrashError, Outcome
from opwright.testing.targets import Target

_LARGE = 20_000  # elements; smaller calls stay on one thread
_MOST_FAILURES = 8  # for each fault and dtype: a broken kernel fails nearly every case


class _FaultError(Exception):
    def __init__(self, fault: Fault, detail: str) -> None:
        self.fault, self.detail = fault, detail


class _NoRoomError(Exception):
    pass


def _same(a: Outcome, b: Outcome) -> bool:
    return a.stored == b.stored or not any(
        x.shape != y.shape or numerics.differs(x, y).any()
        for x, y in zip(a.outputs, b.outputs, strict=True)
    )


class Answer:
    """What the oracle and a sample say of one case. Builds mostly agree, so verdicts are kept."""

    def __init__(self, oracle: Oracle, case: Case) -> None:
        exacts = [None] if case.expected is None else [None, case.expected]
        try:
            self._expectations = [
                Expectation(oracle, case.plain_arguments(), case.dtype, exact) for exact in exacts
            ]
        except (OracleError, MemoryError):
            raise
        except Exception as error:
            raise ValueError(
                f"reference.py raised {type(error).__name__}: {first_line(error)}, in the case "
                f"{case.id} ({'; '.join(case.describe(oracle.contract))}). If the operator does "
                "not take such a call, exclude it in `requires`"
            ) from error
        self._verdicts: dict[tuple[bytes, ...], list[Verdict]] = {}

    def judge(self, outputs: list[np.ndarray]) -> list[Verdict]:
        key = tuple(hashlib.sha256(output.data).digest() for output in outputs)
        if key not in self._verdicts:
            self._verdicts[key] = [each.judge(outputs) for each in self._expectations]
        return self._verdicts[key]


class Golden:
    def __init__(
        self,
        oracle: Oracle,
        targets: Sequence[Target],
        answers: dict[str, Answer] | None = None,
    ) -> None:
        """`answers` keeps the oracle's, for running the same cases on many builds."""
        self.contract, self.oracle, self.targets = oracle.contract, oracle, targets
        self.builder = CaseBuilder(oracle.contract, oracle)
        self.on_cuda = targets[0].runner.build.on_cuda
        self.dtypes = self.contract.cuda_dtypes if self.on_cuda else self.contract.dtypes
        self.report = Report([target.label for target in targets])
        self._answers = answers

    def cases(self, dtype: str) -> Iterator[Case]:
        return matrix.cases(self.builder, dtype, self.on_cuda)

    def find(self, case_id: str) -> Case:
        if re.fullmatch(r"\w+/-?\d+/[\dx]*/\d+(/\w+){3}/\d+/\d+(/[^/]+)?", case_id):
            return self.builder.build(Recipe.from_id(case_id))
        for dtype in self.dtypes:
            for case in self.cases(dtype):
                if case.id == case_id:
                    return case
        return large.find(self.builder, case_id).build()

    def run(self, cases: Iterable[Case]) -> list[Failure]:
        """Adds to the report. Returns the smallest failure of each kind."""
        found: dict[Fault, list[Failure]] = {}
        for case in cases:
            if failure := self.check(case):
                found.setdefault(failure.fault, []).append(failure)
                if failure.fault == Fault.CRASH and len(found[Fault.CRASH]) == _MOST_FAILURES:
                    break
        smallest = [
            self._shrink(min(same, key=lambda failure: failure.case.size))
            for same in found.values()
        ]
        self.report.failures += smallest
        return smallest

    def check(self, case: Case, record: bool = True) -> Failure | None:
        targets = [
            t for t in self.targets if not (t.small_only if case.size > _LARGE else t.large_only)
        ]
        targets = targets[:1] if case.refusal else targets
        first: Outcome | None = None
        worst = 0.0
        for target in targets:
            try:
                if case.refusal:
                    self._expect_refusal(case, self._call(case, target))
                    continue
                outcome = self._expect_success(case, self._call(case, target))
                if first and _same(first, outcome):
                    continue
                worst = max(worst, self._expect_right(case, outcome.outputs))
                if not first and not case.rest:
                    self._expect_same_when_interleaved(case, target, outcome.outputs)
                # The order of atomic additions may differ from run to run on a GPU.
                elif first and not self.on_cuda:
                    self._refuse_difference(
                        Fault.VARIES, f"Against {targets[0].label}", outcome.outputs, first.outputs
                    )
                first = first or outcome
            except _FaultError as error:
                return Failure(error.fault, case, target.label, error.detail)
            except _NoRoomError:
                self.report.skipped.append(case.id)
                return None
        if record:
            self._record(case, worst)
        return None

    def _call(self, case: Case, target: Target) -> Outcome:
        try:
            outcome = target.runner.run(case, target.settings)
        except CrashError as crash:
            raise _FaultError(Fault.CRASH, str(crash)) from None
        if outcome.status == NO_ROOM:
            raise _NoRoomError
        if outcome.overrun:
            raise _FaultError(
                Fault.OVERRUN, f"the bytes around the elements of {outcome.overrun[0]} changed"
            )
        return outcome

    def _expect_refusal(self, case: Case, outcome: Outcome) -> None:
        assert case.refusal
        kind, names = case.refusal.kind, case.refusal.names
        words = re.findall(r"\w+", outcome.message)
        if ERRORS.get(outcome.status) is not kind:
            problem = f"expected {kind.__name__}, got"
        elif words[0] != self.contract.name or not set(names) & set(words):
            problem = f"the message does not name {names[0]}"
        elif outcome.changed:
            problem = f"{outcome.changed[0]} changed before the error"
        else:
            return
        raise _FaultError(Fault.NOT_REFUSED, f"{problem}: {outcome.message or 'success'}")

    def _expect_success(self, case: Case, outcome: Outcome) -> Outcome:
        if outcome.status:
            raise _FaultError(Fault.REFUSED, outcome.message)
        for name in case.tensors:
            if name in outcome.changed:
                raise _FaultError(
                    Fault.INPUT_CHANGED, f"{name} changed, and the schema does not say that it may"
                )
        return outcome

    def _expect_right(self, case: Case, outputs: list[np.ndarray]) -> float:
        if case.rest:
            return self._expect_each_right(case, outputs)
        if not any(all(out.shape) for out in case.outputs[: len(outputs)]):
            return 0.0
        answers = {} if self._answers is None else self._answers
        if case.id not in answers:
            answers[case.id] = Answer(self.oracle, case)
        verdicts = answers[case.id].judge(outputs)
        for verdict in verdicts:
            if verdict.problem:
                raise _FaultError(Fault.WRONG, verdict.problem)
        self.report.slack.setdefault(case.dtype, []).append(verdicts[0].slack)
        return verdicts[0].worst

    def _expect_each_right(self, case: Case, outputs: list[np.ndarray]) -> float:
        worst = 0.0
        count = len(self.contract.results)
        for k, member in enumerate(case.members):
            try:
                own = outputs[k * count : (k + 1) * count]
                worst = max(worst, self._expect_right(replace(member, rest=()), own))
            except _FaultError as error:
                raise _FaultError(error.fault, f"image {k}: {error.detail}") from None
        return worst

    def _refuse_difference(
        self, fault: Fault, other: str, got: list[np.ndarray], wanted: list[np.ndarray]
    ) -> None:
        for result, a, b in zip(itertools.cycle(self.contract.results), got, wanted):
            if (wrong := numerics.differs(a, b)).any():
                raise _FaultError(fault, f"{other}: {difference(result.name, wrong, a, b)}")

    def _expect_same_when_interleaved(
        self, case: Case, target: Target, outputs: list[np.ndarray]
    ) -> None:
        layout = case.arguments.get("layout", "") if self.contract.kind == "image" else ""
        other = {"CHW": "HWC", "NCHW": "NHWC"}.get(layout, "")
        if other not in self.contract.layouts:
            return

        # A result with a layout of its own keeps that.
        contract = self.contract
        own, others = (result_layout(contract, each, case.arguments) for each in (layout, other))

        def turned(tensor: Param, array: np.ndarray, given: str, wanted: str) -> np.ndarray:
            if not contract.is_image(tensor) or array.ndim < len(given):
                return array
            return from_nhwc(to_nhwc(array, given), wanted)

        def dense(dtype: str, array: np.ndarray) -> Tensor:
            return Tensor(
                dtype, array.shape, place(np.random.default_rng(0), array.shape, 1, "dense"), array
            )

        changed = {
            name: dense(given.dtype, turned(contract.param(name), given.values, layout, other))
            for name, given in case.tensors.items()
            if given.values is not None
        }
        blanks = tuple(
            replace(dense(out.dtype, turned(result, array, own, others)), values=None)
            for result, out, array in zip(contract.results, case.outputs, outputs, strict=True)
        )
        twin = replace(
            case, arguments={**case.arguments, **changed, "layout": other}, outputs=blanks
        )
        results = self._expect_success(twin, self._call(twin, target)).outputs
        wanted = [
            turned(*pair, others, own) for pair in zip(contract.results, results, strict=True)
        ]
        self._refuse_difference(Fault.LAYOUT, f"Against {other}", outputs, wanted)

    def _record(self, case: Case, worst: float) -> None:
        report, contract = self.report, self.contract
        if case.refusal:
            report.refused += 1
            return
        report.compared += 1
        report.worst[case.dtype] = max(report.worst.get(case.dtype, 0.0), worst)
        if not any(all(out.shape) for out in case.outputs):
            return
        report.variants["dtype", case.dtype] += 1
        report.variants.update((p.name, case.arguments[p.name]) for p in contract.options)
        if case.rest:
            report.variants["list", case.dtype] += 1
        elif contract.kind == "image":
            image = case.tensors[contract.inputs[0].name]
            layout = image_layout(contract, len(image.shape), case.arguments["layout"]) or ""
            channels = image.shape[layout.index("C")] if "C" in layout else 1
            report.variants["image", (case.dtype, layout, channels)] += 1

    def _shrink(self, failure: Failure) -> Failure:
        """Tries the failing recipe at smaller sizes, which the matrix may not have."""
        try:
            recipe = Recipe.from_id(failure.case.id)
        except ValueError:
            return failure
        attempts = 6 if failure.fault == Fault.CRASH else 70  # a crash costs a new process
        for length in range(1, min(recipe.length, attempts) + 1):
            for batch in dict.fromkeys([(), (2,), recipe.batch]):
                case = self.builder.build(
                    replace(recipe, length=length, batch=batch, others=min(recipe.others, 3))
                )
                smaller = self.check(case, record=False) if case.size < failure.case.size else None
                if smaller and smaller.fault == failure.fault:
                    return smaller
        return failure
