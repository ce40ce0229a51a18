"""The steps that run the test matrix."""

import contextlib
from collections.abc import Iterable, Iterator

from opwright import _cuda_driver, registry, selftest
from opwright.first_run.folder import FAILED, PASSED, SKIPPED, Outcome, Progress, Task
from opwright.testing import matrix as cases
from opwright.testing.builder import CaseBuilder
from opwright.testing.case import Case
from opwright.testing.golden import Golden
from opwright.testing.oracle import GuardedOracle, OracleError
from opwright.testing.recipe import base_recipe
from opwright.testing.runner import ERRORS, Build, CrashError, Runner, Settings

_PROBES = 3  # if so many operators get one error, it is the device's


def _device_error(entry: registry.Entry, runner: Runner) -> str | None:
    """Of one small call: "" for none, and None if the call could not be made."""
    contract = entry.contract
    try:
        builder = CaseBuilder(contract, GuardedOracle(contract, entry.folder))
        case = builder.build(base_recipe(contract, contract.cuda_dtypes[0]))
        answer = runner.run(case, Settings())
    except (OracleError, CrashError):  # the operator's own selftest reports it
        return None
    is_of_device = ERRORS.get(answer.status) is RuntimeError
    return answer.message.removeprefix(f"{entry.name}: ") if is_of_device else ""


def _gpu(progress: Progress) -> Outcome:
    built = [e for e in registry.every_entry().values() if (e.folder / "cuda.so").exists()]
    if not built:
        return Outcome(FAILED, selftest.BUILT_WITHOUT_CUDA)
    errors: list[str] = []
    for entry in built:
        progress(entry.key)
        try:
            runner = Runner(entry.contract, Build(entry.folder, registry.LIBRARIES, on_cuda=True))
        except CrashError as crash:
            return Outcome(FAILED, str(crash).splitlines()[-1].removeprefix("runner: "))
        with contextlib.closing(runner):
            if (error := _device_error(entry, runner)) is not None:
                errors.append(error)
        if "" in errors or len(errors) == _PROBES:
            break
    if len(set(errors)) == 1 and errors[0]:
        return Outcome(FAILED, errors[0])
    data = {"name": runner.device_name}
    return Outcome(PASSED, data=data | {"bytes": _cuda_driver.total_memory(0)})


def device(task: Task, progress: Progress) -> Outcome:
    """Whether anything can run, and on what."""
    if task.device == "cuda":
        return _gpu(progress)
    from opwright.bench.machine import cpu_sku

    return Outcome(PASSED, data={"name": str(cpu_sku())})


def _announced(chosen: Iterable[Case], progress: Progress) -> Iterator[Case]:
    for case in chosen:
        progress(case.id)
        yield case


def _outcome(op: str, tally: selftest.Tally) -> Outcome:
    failed, passed, skipped = (
        [text.removeprefix(op).lstrip(": ").splitlines()[0] for text in tally.lines[verdict]]
        for verdict in (FAILED, PASSED, SKIPPED)
    )
    if tally.without_room:
        skipped.append("some cases found no memory")
    if failed or passed:
        return Outcome(FAILED if failed else PASSED, "; ".join(failed or passed), skipped)
    return Outcome(SKIPPED, skipped[0])


def matrix(task: Task, progress: Progress) -> Outcome:
    """The selftest, without the cases that need the card's memory to themselves."""

    def choose(golden: Golden, dtype: str) -> Iterator[Case]:
        return _announced((c for c in golden.cases(dtype) if "/wide" not in c.id), progress)

    entry, tally = registry.find(task.step.op), selftest.Tally()
    if (
        oracle := selftest.check_cases(entry, task.device, choose, tally)
    ) and task.device == "cuda":
        progress("the arrays of torch, CuPy and JAX")
        selftest.check_libraries(entry, oracle, tally)
    return _outcome(entry.key, tally)


def wide(task: Task, progress: Progress) -> Outcome:
    """Those cases, whose strides pass 32 bits."""

    def choose(golden: Golden, dtype: str) -> Iterator[Case]:
        recipes = cases.recipes(golden.builder, dtype, golden.on_cuda)
        built = (golden.builder.build(each) for each in recipes if "/wide" in each.id)
        return _announced(built, progress)

    entry, tally = registry.find(task.step.op), selftest.Tally()
    selftest.check_cases(entry, task.device, choose, tally)
    return _outcome(entry.key, tally)
