"""Counts the memory accesses of CUDA kernels on their benchmark cases, in the emulator."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from opwright.contract import Contract, load
from opwright.tabular import aligned
from opwright.testing import large
from opwright.testing.builder import CaseBuilder
from opwright.testing.oracle import Oracle
from opwright.testing.runner import CrashError
from tools.profile import counts, cubins, report

Job = tuple[Contract, Path, large.Trial]


def _number(trial: large.Trial) -> int:
    return int(trial.name.rpartition("/")[2])


def _jobs(folders: Sequence[Path], options: argparse.Namespace) -> Iterator[Job]:
    for folder in folders:
        contract = load(folder / "contract.json")
        if options.op and contract.name not in options.op:
            continue
        trials = large.benchmarks(CaseBuilder(contract, Oracle(contract, folder)), whole=True)
        dtypes = {*contract.cuda_dtypes} & {*(options.dtype or contract.cuda_dtypes)}
        for trial in sorted(trials, key=_number):
            if trial.call.dtype in dtypes and (not options.case or _number(trial) in options.case):
                yield contract, folder, trial


def profile(folders: Sequence[Path], options: argparse.Namespace) -> None:
    jobs = list(_jobs(folders, options))
    if not jobs:
        raise ValueError("no case of `bench` in a dtype of CUDA fits these options")
    rows = [["operator", "case", "first tensor", *report.SUMMARY_HEADER]]
    for contract, folder, trial in tqdm(jobs, "emulating", unit="case", leave=False, disable=None):
        launches = counts.count(contract, folder, trial.build())
        shape = list(next(iter(trial.call.shapes.values())))
        case = f"{_number(trial)} {trial.call.dtype}"
        rows.append([contract.name, case, str(shape), *report.summary(launches)])
        if options.case:
            compiled = folder / "compiled.so"
            kernels = cubins.kernels(compiled) if compiled.exists() else {}
            parts = [f"== {contract.name}, case {case}", *report.by_line(launches, kernels), ""]
            tqdm.write("\n\n".join(parts))
    print(aligned(rows, 3))
    print(
        "These are counts from the emulator, not times."
        + " --case N shows each line." * (not options.case)
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="profile", description=__doc__)
    add = parser.add_argument
    add("--op", action="append", metavar="NAME", help="only this operator; may be repeated")
    add("--dtype", action="append", help="only this dtype; may be repeated")
    add(
        "--case",
        action="append",
        type=int,
        metavar="N",
        help="this case of `bench`, from 0, by line",
    )
    files = map(Path, os.environ["OPWRIGHT_PROFILED"].split())
    try:
        profile(
            [file.parent for file in files if file.name == "contract.json"], parser.parse_args()
        )
    except (ValueError, CrashError) as error:
        print(f"profile: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
