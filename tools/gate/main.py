"""Says whether an operator is done, and what to fix if it is not. Exits with 1 on any GAP."""

import argparse
import json
import os
import shlex
import sys
from collections.abc import Iterable
from dataclasses import replace

from opwright.contract.names import check_operator_name
from opwright.findings import GAP, Finding
from tools import catalogue, workspace
from tools.gate.approval.command import approve
from tools.gate.findings import FORMATS, Result, build_errors, render, render_all

_ENGINES, _OF_RUNTIME = "//tools/gate/engines", "runtime/"


def _engines(operators: Iterable[str] = (r"\w+",)) -> list[str]:
    """Those that do the work of any of the operators. Other workspaces have none."""
    if workspace.REPOSITORY:
        return []
    query = f'attr(tags, "\\bjudges_({"|".join(operators)})\\b", {_ENGINES}:all)'
    if (done := workspace.bazel("query", query)).returncode:
        raise ValueError(f"{_ENGINES} does not load:\n{build_errors(done.stderr)}")
    labels = sorted(done.stdout.split())
    return [_OF_RUNTIME + label.partition(":")[2].removesuffix("_gate") for label in labels]


def _names(options: argparse.Namespace) -> list[str]:
    if not options.all and options.name.startswith(_OF_RUNTIME):
        if options.name not in (engines := _engines()):
            known = (
                f"The engines are {', '.join(engines)}" if engines else "Opwright judges its own"
            )
            raise ValueError(f"there is no engine {options.name}. {known}.")
        if options.phase != "done" or options.approve:
            raise ValueError("an engine has only --phase done, and nothing to approve")
        return [options.name]
    names = [*catalogue.read(workspace.root() / catalogue.PATH)] if options.all else [options.name]
    for name in names:
        check_operator_name(name)
    with_engines = options.run and options.phase == "done" and not options.approve
    return names + (_engines(names) if with_engines else [])


def _target(name: str, phase: str) -> str | None:
    if name.startswith(_OF_RUNTIME):
        return f"{_ENGINES}:{name.removeprefix(_OF_RUNTIME)}_gate"
    if (package := workspace.package_of(name)) is None:
        return None
    prefix = "" if package.rpartition("/")[2] == name else f"{name}_"
    return f"//{package}:{prefix}{'scaffold_gate' if phase == 'scaffold' else 'gate'}"


def _build_failure(target: str, output: str) -> Finding:
    return Finding(
        "SCF-targets",
        GAP,
        f"{target} does not build or run:\n{build_errors(output)}",
        f"mend what `{workspace.BAZEL} run {target}` reports",
    )


def _findings(name: str, options: argparse.Namespace) -> list[Finding]:
    """Those of the operator, and of its backward operator."""
    if not (target := _target(name, options.phase)):
        fix = f"{workspace.run_command('//tools:mkop')} {name}"
        return [Finding("SCF-targets", GAP, f"there is no ops/{name}/BUILD.bazel", fix)]
    print(f"Building and running {target}", file=sys.stderr)
    arguments = ["--device", options.device, *["--run"] * options.run]
    done = workspace.bazel("run", "--color=no", "--noshow_progress", target, "--", *arguments)
    if done.returncode:
        return [_build_failure(target, done.stderr)]
    answer = json.loads(done.stdout.splitlines()[-1])
    found = [Finding(**finding) for finding in answer["findings"]]
    if backward := answer["backward"]:
        found += [
            replace(f, message=f"{backward}: {f.message}") for f in _findings(backward, options)
        ]
    return found


def _optimise(options: argparse.Namespace, style: str) -> list[Finding]:
    """Becomes that phase's program, which needs the runtime. Returns only if it does not build."""
    target = f"{workspace.REPOSITORY}//tools/gate/optimise"
    print(f"Building and running {target}", file=sys.stderr, flush=True)
    if (done := workspace.bazel("build", "--color=no", "--noshow_progress", target)).returncode:
        return [_build_failure(target, done.stderr)]
    (bazel,) = shlex.split(workspace.BAZEL)
    quiet = ["--noshow_progress", "--show_result=0", "--ui_event_filters=-info"]
    arguments = [options.name, f"--base={options.base}", f"--device={options.device}"]
    os.chdir(workspace.root())
    return os.execvpe(
        bazel,
        [bazel, "run", *quiet, target, "--", *arguments, f"--format={style}"],
        workspace.outer_environment(),
    )


def _check_base(options: argparse.Namespace) -> None:
    if options.phase != "optimise":
        if options.base is not None:
            raise ValueError("--base goes only with --phase optimise")
    elif not options.base:
        raise ValueError("--phase optimise needs --base REVISION, such as --base HEAD")
    elif options.all or options.run or options.approve:
        raise ValueError("--phase optimise takes one NAME, and none of --all, --run and --approve")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog=workspace.run_command("//tools:gate"), description=__doc__
    )
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument(
        "name", nargs="?", metavar="NAME", help="an operator, or an engine such as runtime/gemm"
    )
    subject.add_argument(
        "--all", action="store_true", help="every operator of the catalogue, in one table"
    )
    parser.add_argument("--phase", choices=["scaffold", "done", "optimise"], default="done")
    parser.add_argument(
        "--base",
        metavar="REVISION",
        help="the git revision that --phase optimise compares the working tree with",
    )
    parser.add_argument(
        "--run",
        action="store_true",
        help="also test mutants, the runtime's engines and every large case, which takes minutes",
    )
    parser.add_argument(
        "--approve",
        action="store_true",
        help="record the fingerprint of the specification as it is now, and judge nothing",
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--format", choices=[*FORMATS, "md"], default="text")
    options = parser.parse_args(arguments)
    style = "markdown" if options.format == "md" else options.format
    try:
        _check_base(options)
        names = _names(options)
        if options.approve:
            return approve(names)
        if options.phase == "optimise":
            results = [Result(options.name, options.phase, _optimise(options, style))]
        else:
            results = [Result(name, options.phase, _findings(name, options)) for name in names]
    except (ValueError, OSError) as error:
        parser.error(str(error))
    if not options.all:  # an operator's engines count as part of it
        own, *engines = results
        more = [replace(f, message=f"{e.op}: {f.message}") for e in engines for f in e.findings]
        results = [replace(own, findings=[*own.findings, *more])]
    print(render_all(results, style) if options.all else render(results[0], style))
    return int(any(result.has_gaps for result in results))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
