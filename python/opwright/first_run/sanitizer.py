"""A slice of the test matrix under a tool of compute-sanitizer.

The tool runs this module and follows it into the test runner, whose pipes it so never holds.
"""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from opwright import extension, registry
from opwright.first_run.folder import FAILED, PASSED, SKIPPED, Outcome, Progress, Task
from opwright.testing import matrix
from opwright.testing.builder import CaseBuilder
from opwright.testing.oracle import GuardedOracle, OracleError
from opwright.testing.runner import Build, Runner, Settings

_CASES = 12  # of each dtype
_MOST_ELEMENTS = 100_000
_STARTED, _CASE, _LEFT_OUT = "opwright: started", "opwright: case ", "opwright: left out: "
_REPORT = "========= "
# The library handles some API errors itself. Tools that run side by side each need a port.
_OPTIONS = ("--target-processes=all", "--report-api-errors=no", "--max-connections=64")


def find() -> str | None:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    return shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=toolkit)


def _verdict(lines: list[str], status: int) -> Outcome:
    report = [line.removeprefix(_REPORT) for line in lines if line.startswith(_REPORT)]
    first = next((line for line in report if line != "COMPUTE-SANITIZER"), "it printed nothing")
    if _STARTED not in lines:
        return Outcome(SKIPPED, f"compute-sanitizer cannot start a program here: {first}")
    if left_out := [line for line in lines if line.startswith(_LEFT_OUT)]:
        return Outcome(SKIPPED, left_out[0].removeprefix(_LEFT_OUT))
    counts = [int(m[1]) for line in report if (m := re.match(r"\w+ SUMMARY: (\d+)", line))]
    if any(counts):
        return Outcome(FAILED, first)
    if status or not counts:
        own = [line for line in lines if line and not line.startswith((_REPORT.strip(), _CASE))]
        return Outcome(FAILED, f"it ended with status {status}: {own[-1] if own[1:] else first}")
    return Outcome(PASSED, f"{sum(line.startswith(_CASE) for line in lines)} cases")


def check(task: Task, progress: Progress) -> Outcome:
    if not (tool := find()):
        return Outcome(SKIPPED, "compute-sanitizer is not installed")
    command = [tool, f"--tool={task.step.kind}", *_OPTIONS]
    command += [sys.executable, "-u", "-m", __name__, task.step.op, task.device]
    lines = []
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        for line in process.stdout or ():
            print(line, end="")
            lines.append(line.rstrip())
            if line.startswith(_CASE):
                progress(lines[-1].removeprefix(_CASE))
    return _verdict(lines, process.returncode)


def _run_slice(entry: registry.Entry, on_cuda: bool) -> None:
    """Sizes, strides and special values in turn. The selftest judges the results."""
    contract = entry.contract
    builder = CaseBuilder(contract, GuardedOracle(contract, entry.folder))
    build = Build(entry.folder, registry.LIBRARIES, on_cuda)
    with contextlib.closing(Runner(contract, build)) as runner:
        for k, dtype in enumerate(contract.cuda_dtypes if on_cuda else contract.cpu_dtypes):
            recipes = [r for r in matrix.recipes(builder, dtype, on_cuda) if "/wide" not in r.id]
            step = max(1, len(recipes) // _CASES)
            for case in map(builder.build, recipes[k % step :: step]):
                if case.size <= _MOST_ELEMENTS and not case.refusal:
                    print(f"{_CASE}{case.id}")
                    if (outcome := runner.run(case, Settings())).status:
                        sys.exit(f"case {case.id}: {outcome.message}")


if __name__ == "__main__":
    print(_STARTED)
    extension.import_installed()
    try:
        _run_slice(registry.find(sys.argv[1]), sys.argv[2] == "cuda")
    except OracleError as error:
        print(f"{_LEFT_OUT}{error}")
