"""Says whether the working tree is an optimisation of a revision. //tools:gate runs this."""

import argparse
import sys
from pathlib import Path

from opwright.bench.machine import cpu_sku
from opwright.contract import ContractError
from opwright.findings import GAP, Finding
from tools import workspace
from tools.gate.findings import FORMATS, Result
from tools.gate.optimise import checkout, cleanup, cuda, promises, verdict
from tools.gate.optimise.measure import measure
from tools.gate.optimise.report import Report, render, size
from tools.gate.optimise.revisions import BuildError, Pair, Revisions, compile_both, describe, say
from tools.gate.optimise.tree import BazelError, Operator, Tree, private_tree
from tools.profile import cubins

_ROOT_FILES = ("WORKSPACE", "WORKSPACE.bazel", "MODULE.bazel", "REPO.bazel")
_INTERRUPTED = 130


def _build(name: str, commit: str, scratch: Path) -> Revisions:
    if (package := workspace.package_of(name)) is None:
        fix = f"{workspace.run_command('//tools:mkop')} {name}"
        raise BuildError(f"there is no operator {name} in this workspace", fix)
    root = checkout.check_out(workspace.root(), commit, scratch)
    if not any((root / file).is_file() for file in _ROOT_FILES):
        raise BuildError(
            f"the base has no Bazel workspace at {workspace.root()}",
            f"commit {name} as it was before the change, and give that as --base",
        )
    with private_tree(root, scratch) as before:
        try:
            revisions = describe(
                Operator(package, name), before, Tree(workspace.root(), scratch), scratch
            )
            compile_both(revisions)
        except (BazelError, ContractError) as error:
            # The working tree has loaded, or this program would not run; and it has read its own.
            fix = "give --base a revision that builds"
            raise BuildError(f"the base does not build:\n{error}", fix) from None
    return revisions


def _cuda_facts(pairs: list[Pair]) -> tuple[list[cuda.KernelChange], list[str]]:
    """The kernels, and whose static memory has grown."""
    kernels, grown = [], []
    for pair in pairs:
        if pair.has_cuda_libraries:
            libraries = [version.library("cuda.so") for version in (pair.before, pair.after)]
            kernels += cuda.changes(pair.name, *map(cubins.kernels, libraries))
            before, after = map(cubins.static_bytes, libraries)
            if after - before > verdict.MEMORY_ALLOWANCE:
                grown.append(f"{pair.name} has {size(after - before)} more of device variables")
    return kernels, grown


def _judge(name: str, commit: str, device: str, scratch: Path) -> Report:
    revisions = _build(name, commit, scratch)
    subject, changed = revisions.pairs[0], [pair for pair in revisions.pairs if pair.causes]
    backward = Operator(subject.after.op.package, subject.after.contract.backward or name)
    family = [pair for pair in changed if pair is subject or pair.after.op == backward]
    # A gain that an unrelated edit brings is not this operator's.
    causes = {path for pair in family for paths in pair.causes.values() for path in paths}
    sharing = {p.name for p in changed if any(causes & paths for paths in p.causes.values())}
    on_cuda = [pair for pair in changed if "cuda" in pair.causes]
    kernels, grown = _cuda_facts(on_cuda)
    found = measure(changed, device)
    findings = [
        verdict.gain(name, {each for pair in family for each in pair.causes}, sharing, found),
        verdict.loss(found),
        verdict.noise(found),
        *verdict.correct(found),
        verdict.kept("OPT-api", [*promises.api(revisions)], "the C API has all that it had"),
        verdict.kept("OPT-contract", [*promises.contract(revisions)], "no contract is weaker"),
        verdict.kept("OPT-tests", [*promises.tests(revisions)], "no test or reference is weaker"),
        verdict.memory(found),
        *verdict.on_cuda([pair.name for pair in on_cuda], kernels, grown, found),
    ]
    machines = {
        each: f"{cpu_sku().processor}, {words}" if each == "cpu" else words
        for each, words in found.machines.items()
    }
    return Report(Result(name, "optimise", findings), commit, found.rows, kernels, machines)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("--base", required=True)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--format", choices=FORMATS, default="text")
    options = parser.parse_args(arguments)
    sys.dont_write_bytecode = True  # references are imported from the user's folders
    cleanup.interrupt_on_signals()
    try:
        commit = checkout.resolve(workspace.root(), options.base)
        with cleanup.scratch_folder() as scratch:
            report = _judge(options.name, commit, options.device, scratch)
    except BuildError as error:
        finding = Finding("OPT-build", GAP, str(error), error.fix)
        report = Report(Result(options.name, "optimise", [finding]), commit)
    except (ValueError, OSError) as error:
        say(f"gate: error: {error}")
        return 2
    except KeyboardInterrupt:
        say("gate: interrupted; the copy of the base is removed")
        return _INTERRUPTED
    print(render(report, options.format))
    return int(report.result.has_gaps)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
