"""Says whether an operator is done, and what to fix if it is not. Exits with 1 on any GAP."""

import argparse
import json
import re
import sys
from dataclasses import replace

from opwright.contract.names import check_operator_name
from tools import catalogue, workspace
from tools.gate.findings import FORMATS, GAP, Finding, Result, render, render_all


def _target(name: str, phase: str) -> str | None:
    if (package := workspace.package_of(name)) is None:
        return None
    prefix = "" if package.rpartition("/")[2] == name else f"{name}_"
    return f"//{package}:{prefix}{'scaffold_gate' if phase == 'scaffold' else 'gate'}"


def _build_failure(target: str, output: str) -> Finding:
    lines = [
        line
        for line in output.splitlines()
        if re.search(r"error|Error|Fix:|ERROR.*(no such|not declared)", line)
    ]
    detail = "\n".join(line[:240] for line in (lines or output.splitlines()[-8:])[:12])
    return Finding(
        "SCF-targets",
        GAP,
        f"{target} does not build or run:\n{detail}",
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


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog=workspace.run_command("//tools:gate"), description=__doc__
    )
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("name", nargs="?", metavar="NAME")
    subject.add_argument(
        "--all", action="store_true", help="every operator of the catalogue, in one table"
    )
    parser.add_argument("--phase", choices=["scaffold", "done"], default="done")
    parser.add_argument("--run", action="store_true", help="test mutants too, which takes minutes")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--format", choices=[*FORMATS, "md"], default="text")
    options = parser.parse_args(arguments)
    style = "markdown" if options.format == "md" else options.format
    try:
        names = catalogue.read(workspace.root() / catalogue.PATH) if options.all else [options.name]
        for name in names:
            check_operator_name(name)
        results = [Result(name, options.phase, _findings(name, options)) for name in names]
    except (ValueError, OSError) as error:
        parser.error(str(error))
    print(render_all(results, style) if options.all else render(results[0], style))
    return int(any(result.has_gaps for result in results))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
