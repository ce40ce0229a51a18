"""Imports benchmark runs as operators' baselines. Nothing else writes baselines.json."""

import argparse
import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from opwright.bench import artifact, baselines
from opwright.contract import Contract, load
from opwright.files import user_path
from tools import workspace


@dataclass(frozen=True)
class Present:
    """An operator as its files are now."""

    contract: Contract
    source_hashes: dict[str, str]  # by device


def _package(name: str) -> str:
    if (package := workspace.package_of(name)) is None:
        raise ValueError(f"there is no operator {name!r} in this workspace")
    return package


def _bazel(*arguments: str) -> str:
    done = workspace.bazel(*arguments)
    if done.returncode:
        raise ValueError(
            f"`{workspace.BAZEL} {' '.join(arguments)}` failed:\n{done.stderr[-2000:]}"
        )
    return done.stdout.strip()


def _present(names: Iterable[str]) -> dict[str, Present]:
    """Has Bazel write the contracts and hash the kernels, which compiles nothing."""
    if not (packages := {name: _package(name) for name in names}):
        return {}
    parts = ("gen/contract.json", "stamp")
    targets = [f"//{package}:{name}.{part}" for name, package in packages.items() for part in parts]
    _bazel("build", "--noshow_progress", *targets)
    built = Path(_bazel("info", "bazel-bin"))
    return {
        name: Present(
            load(built / package / f"{name}.gen/contract.json"),
            json.loads((built / package / f"{name}.stamp.json").read_bytes()),
        )
        for name, package in packages.items()
    }


def _operators(source: Path, names: list[str] | None) -> dict[str, Present]:
    if not names:
        return _present({run.op for run in artifact.load_folder(source)})
    named = _present(names)
    backward = {each.contract.backward for each in named.values() if each.contract.backward}
    return named | _present(backward - named.keys())


def _import(source: Path, operator: Present, reason: str) -> None:
    contract = operator.contract
    runs = artifact.load_folder(source, [contract.name])
    for run in runs:
        baselines.check_importable(run, contract, operator.source_hashes[run.sku.device])
    path = workspace.root() / contract.file("baselines.json")
    for run in [baselines.as_successor(path, run, reason) for run in runs]:
        baselines.store(path, run)
        remark = f", which is slower: {run.slower_because}" * bool(run.slower_because)
        print(f"{contract.file('baselines.json')}: imported {run.sku.id}{remark}")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog=workspace.run_command("//bench:update_baseline"), description=__doc__
    )
    add = parser.add_argument
    add(
        "--from",
        dest="source",
        type=user_path,
        required=True,
        metavar="DIR",
        help="a benchmark's --out",
    )
    add(
        "--op",
        action="extend",
        nargs="+",
        metavar="NAME",
        help="only these, with their backward operators (default: all that DIR has)",
    )
    add(
        "--reason",
        default="",
        metavar="TEXT",
        help="why a run may be slower than the baseline that it replaces; it is stored with it",
    )
    options = parser.parse_args(arguments)
    problems = []
    try:
        operators = _operators(options.source, options.op)
    except (ValueError, OSError) as error:
        operators, problems = {}, [error]
    for name in sorted(operators):
        try:
            _import(options.source, operators[name], options.reason)
        except (ValueError, OSError) as error:
            problems.append(error)
    for problem in problems:
        print(f"update_baseline: {problem}", file=sys.stderr)
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
