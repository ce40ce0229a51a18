"""Applies the rules to the operator whose manifest OPWRIGHT_MANIFEST names.

//tools:gate runs this.
"""

import argparse
import json
import os
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from opwright.findings import Finding
from tools.gate.evidence import Evidence
from tools.gate.rules import cases, code, execution, large, modules, performance, specification
from tools.gate.rules.verdicts import Rule, apply, for_devices
from tools.gate.subject import Subject

RULES: dict[str, Rule] = (
    specification.RULES
    | cases.RULES
    | code.RULES
    | execution.RULES
    | large.RULES
    | performance.RULES
)
_FAMILIES = ("SPEC", "SCF", "IMP", "MOD", "COV", "EXEC", "CUDA", "MUT", "NVTX", "DOC", "BEN", "RDY")


def judge(evidence: Evidence, prefixes: Sequence[str] = _FAMILIES) -> list[Finding]:
    """The findings of the rules whose ids start with the patterns `prefixes`, in that order."""
    rules = for_devices(evidence, RULES | (modules.RULES if evidence.subject.modules else {}))
    return [
        apply(name, rule, evidence)
        for prefix in prefixes
        for name, rule in rules.items()
        if re.match(prefix, name)
    ]


def judge_phase(subject: Subject, device: str = "cpu", mutate: bool = False) -> list[Finding]:
    return judge(
        Evidence(subject, device, mutate), ["SCF"] if subject.phase == "scaffold" else _FAMILIES
    )


def subject_of_environment() -> Subject:
    return Subject.load(Path(os.environ["OPWRIGHT_MANIFEST"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--run", action="store_true")
    parser.add_argument("--rules", metavar="PATTERN", help="only the rules whose ids start so")
    options = parser.parse_args()
    subject = subject_of_environment()
    if options.rules:
        findings = judge(Evidence(subject, options.device, options.run), [options.rules])
    else:
        findings = judge_phase(subject, options.device, options.run)
    contract = subject.contract
    backward = contract.backward if contract.backward != contract.name else None
    print(json.dumps({"findings": list(map(asdict, findings)), "backward": backward}))


if __name__ == "__main__":
    main()
