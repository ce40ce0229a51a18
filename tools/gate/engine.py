"""Judges the engine of the runtime whose manifest OPWRIGHT_ENGINE names. //tools:gate runs this."""

import argparse
import json
import os
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from opwright.findings import Finding
from tools.gate.evidence import Evidence
from tools.gate.mutation.faults import is_cuda
from tools.gate.rules import code
from tools.gate.rules.verdicts import apply
from tools.gate.scope import Scope
from tools.gate.subject import Subject
from tools.gate.workshop import Runtime


def load(manifest: Path) -> Scope:
    """tools/gate/engines/defs.bzl has the fields."""
    fields = json.loads(manifest.read_bytes())
    own: dict[str, None] = {}
    for pattern in fields["patterns"]:
        if not (found := [path for path in fields["sources"] if fnmatch(path, pattern)]):
            raise ValueError(f"{fields['build_file']}: no file matches {pattern}")
        own |= dict.fromkeys(sorted(found))
    return Scope(
        cpu_files=[path for path in own if not is_cuda(path)],
        cuda_files=[path for path in own if is_cuda(path)],
        operators=[Evidence(Subject.load(Path(path))) for path in fields["operators"]],
        equivalent_mutants=fields["equivalent_mutants"],
        build_file=fields["build_file"],
        runtime=Runtime(fields["sources"], [p for p in own if p.endswith(".c")], fields["objects"]),
        not_run=fields["not_run"],
    )


def scope_of_environment() -> Scope:
    return load(Path(os.environ["OPWRIGHT_ENGINE"]))


def judge(scope: Scope, mutate: bool) -> list[Finding]:
    return [
        apply("COV-lines", code.engine_lines, scope),
        apply("MUT-survivors", lambda scope: code.mutants(scope, mutate), scope),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], help="both are judged, on the CPU")
    parser.add_argument("--run", action="store_true")
    findings = judge(scope_of_environment(), parser.parse_args().run)
    print(json.dumps({"findings": list(map(asdict, findings)), "backward": None}))


if __name__ == "__main__":
    main()
