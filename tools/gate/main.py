"""Says whether an operator is done, and what to fix if it is not. Exits with 1 on any GAP."""

import argparse
import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from opwright.contract.names import check_operator_name
from tools import catalogue
from tools.gate.findings import FORMATS, GAP, Finding, Result, render, render_all


def _target(workspace: Path, name: str, phase: str) -> str | None:
    """A second operator of a package, such as rms_norm_backward, is found under the first."""
    folder, suffix = name, "scaffold_gate" if phase == "scaffold" else "gate"
    while folder and not (workspace / "ops" / folder / "BUILD.bazel").exists():
        folder = folder.rpartition("_")[0]
    if folder == name:
        return f"//ops/{name}:{suffix}"
    is_second = (
        folder
        and (workspace / "ops" / folder / f"{name.removeprefix(folder + '_')}_kernel.c").exists()
    )
    return f"//ops/{folder}:{name}_{suffix}" if is_second else None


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
        f"mend what `tools/bazel run {target}` reports",
    )


def _findings(workspace: Path, name: str, options: argparse.Namespace) -> list[Finding]:
    """Those of the operator, and of its backward operator."""
    if not (target := _target(workspace, name, options.phase)):
        return [
            Finding(
                "SCF-targets",
                GAP,
                f"there is no ops/{name}/BUILD.bazel",
                f"tools/bazel run //tools:mkop -- {name}",
            )
        ]
    print(f"Building and running {target}", file=sys.stderr)
    wrapper = workspace / "tools" / "bazel"
    command = [
        str(wrapper) if wrapper.exists() else "bazel",
        "run",
        "--color=no",
        "--noshow_progress",
        target,
        "--",
    ]
    command += ["--device", options.device, *["--run"] * options.run]
    # This program's own import path must not reach the next one.
    environment = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith(("PYTHONPATH", "RUNFILES_"))
    }
    done = subprocess.run(
        command, cwd=workspace, env=environment, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        return [_build_failure(target, done.stderr)]
    answer = json.loads(done.stdout.splitlines()[-1])
    found = [Finding(**finding) for finding in answer["findings"]]
    if backward := answer["backward"]:
        found += [
            replace(f, message=f"{backward}: {f.message}")
            for f in _findings(workspace, backward, options)
        ]
    return found


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="tools/bazel run //tools:gate --", description=__doc__)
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
    workspace = Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", ".")).absolute()
    style = "markdown" if options.format == "md" else options.format
    try:
        names = list(catalogue.read(workspace / catalogue.PATH)) if options.all else [options.name]
        for name in names:
            check_operator_name(name)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    results = [Result(name, options.phase, _findings(workspace, name, options)) for name in names]
    print(render_all(results, style) if options.all else render(results[0], style))
    return int(any(result.has_gaps for result in results))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
