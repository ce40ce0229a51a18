"""The :bench of an operator in modules. With --tune it tries each value of each `unroll_list`."""

import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from opwright import cli, registry, runtime
from opwright._native import core
from opwright.bench import machine
from opwright.bench.inputs import as_array
from opwright.bench.timing import take_turns
from opwright.bench.workload import Workload
from opwright.modules.model import Module
from opwright.testing.case import as_tuple
from tools.gate.evidence import Evidence
from tools.gate.judge import subject_of_environment
from tools.gate.rules import modules as rules
from tools.gate.workshop import CompileError, Workshop
from tools.modules import tuning_record

_TURNS = 25


def _variant(evidence: Evidence, folder: Path, values: dict[Module, int]) -> core.Operator:
    flags = ["-O2", "-Wl,--no-as-needed", str(registry.LIBRARIES.absolute() / "libopwright.so")]
    flags += [f"-DOW_UNROLL_{module.number}={value}" for module, value in values.items()]
    Workshop(evidence.subject, folder, flags).build_cpu(evidence.contract.dtypes, runtime.isa())
    return core.Operator(evidence.contract.name, os.fsencode(folder))


def _timer(operator: core.Operator, workload: Workload, what: str) -> Callable[[int], float]:
    arguments = [*workload.arguments.values(), None]
    for got, wanted in zip(as_tuple(operator.call(*arguments)), workload.results, strict=True):
        if not np.array_equal(as_array(got), as_array(wanted), equal_nan=True):
            raise ValueError(f"{what} changes the results. UNROLL may decide speed alone.")
    return lambda count: operator.repeat(count, *arguments)


def _relative_times(
    operators: dict[int, core.Operator], workloads: list[Workload], module: Module
) -> dict[int, float]:
    medians = []
    for workload in workloads:
        timers = {
            str(v): _timer(op, workload, f"unrolling {module} by {v}")
            for v, op in operators.items()
        }
        medians.append(
            {int(v): statistics.median(s) for v, s in take_turns(timers, _TURNS).items()}
        )
    means = {value: statistics.geometric_mean(m[value] for m in medians) for value in operators}
    return {value: round(mean / min(means.values()), 3) for value, mean in means.items()}


def tune() -> None:
    """One module at a time, with the winners so far in the others."""
    evidence = Evidence(subject_of_environment())
    subject, entry = evidence.modules.subject, registry.entries()[evidence.contract.name]
    if not (open_modules := [m for m in subject.design.modules if len(m.unroll_list) > 1]):
        raise ValueError(
            f"there is nothing to try. In {subject.path}, set `optimising: true` and give a "
            "module several values in `unroll_list`."
        )
    if failing := rules.failing(evidence):
        raise ValueError(f"it is too early to tune: the gate's {', '.join(failing)} must pass")
    if not (cases := evidence.contract.bench):
        raise ValueError(
            f"there is no case to time. Add `bench` to {evidence.contract.build_file}."
        )
    workloads = [Workload(entry, case, case.dtypes[0], "cpu") for case in cases]
    times: dict[Module, dict[int, float]] = {}
    with tempfile.TemporaryDirectory() as temporary:
        for module in open_modules:
            best = {other: min(own, key=own.__getitem__) for other, own in times.items()}
            operators = {
                value: _variant(
                    evidence, Path(temporary, f"{module.label}_{value}"), best | {module: value}
                )
                for value in module.unroll_list
            }
            times[module] = _relative_times(operators, workloads, module)
            listed = ", ".join(f"{value}: {time:.3f}" for value, time in times[module].items())
            print(f"{module}, the operator's time by unrolling: {listed}")
    package = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"], evidence.contract.build_file).parent
    tuning_record.save(package / tuning_record.NAME, machine.cpu_sku().id, times)
    print(f"Wrote {package / tuning_record.NAME}. The next build uses its winners.")


def main(arguments: list[str]) -> int:
    if "--tune" not in arguments:
        return cli.main(["bench", *arguments])
    try:
        tune()
    except (ValueError, OSError, CompileError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
