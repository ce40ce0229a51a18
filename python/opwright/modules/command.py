"""`opwright modules`, which is also //tools:modules."""

import argparse
import importlib.util
import json
from dataclasses import asdict
from pathlib import Path

from opwright.modules import composition, design_notes, revision
from opwright.modules.check import check
from opwright.modules.faults import Faults
from opwright.modules.subject import Subject

_WIRING_ALONE = "No reference was given, so the final outputs were checked for their wiring alone."


def _memory_file(options: argparse.Namespace, beside: Path) -> Path:
    return options.memory or beside.with_name(design_notes.NAME)


def _record_rejection(options: argparse.Namespace, path: Path, faults: Faults) -> None:
    if options.record and faults.errors:
        lines = [f"Line {f.line} of {path.name}: {f.problem}. Fix: {f.fix}." for f in faults.errors]
        design_notes.record(_memory_file(options, path), "Rejection", lines)


def _report(options: argparse.Namespace, faults: Faults, remark: str) -> int:
    _record_rejection(options, options.file, faults)
    count = len(faults.errors)
    if options.format == "json":
        found = [asdict(fault) for fault in sorted(faults.found)]
        answer = {"file": faults.path, "passes": not count, "faults": found, "remark": remark}
        print(json.dumps(answer, indent=1))
    else:
        warnings = len(faults.found) - count
        summary = (
            f"{faults.path}: {count or 'no'} fault{'s' * (count != 1)}, "
            f"{warnings or 'no'} warning{'s' * (warnings != 1)}."
        )
        print("\n".join(filter(None, [str(faults), remark, summary])))
    return int(bool(count))


def run_check(options: argparse.Namespace) -> int:
    design, faults = check(options.file)
    if options.torch and not (options.reference and importlib.util.find_spec("torch")):
        raise ValueError("--torch needs --reference, and torch")
    if not options.reference:
        return _report(options, faults, _WIRING_ALONE if design else "")
    if not design or faults.errors:
        return _report(options, faults, "The reference is run once these faults are mended.")
    composition.check_results(design, options.reference, options.function, options.torch, faults)
    return _report(options, faults, f"The final outputs were held to {options.reference}.")


def run_compose(options: argparse.Namespace) -> int:
    design, faults = check(options.file)
    if not design or faults.errors:
        return _report(options, faults, "The references are run once these faults are mended.")
    subject = Subject(options.file, design)
    if not (written := len(subject.module_references)):
        raise ValueError(f"there is no {subject.file(design.modules[0], 'reference.py')}")
    remark = f"{written} of {len(design.modules)} modules' references, {len(subject.cases)} cases."
    return _report(options, composition.compose(subject), remark)


def run_diff(options: argparse.Namespace) -> int:
    (old, old_faults), (new, faults) = check(options.old), check(options.new)
    if not old or not new:
        raise ValueError(str(faults if old else old_faults))
    changes = revision.changes(old, new)
    if options.record and changes:
        design_notes.record(_memory_file(options, options.new), "Revision", list(map(str, changes)))
    _record_rejection(options, options.new, faults)
    if options.format == "json":
        listed = [
            {"action": c.action, "modules": [m.number for m in c.modules], "reason": c.reason}
            for c in changes
        ]
        print(json.dumps({"changes": listed, "faults": list(map(asdict, faults.errors))}, indent=1))
    else:
        print("\n".join(map(str, changes)) or "No module needs to change.")
        if faults.errors:
            print("\nThe new file does not pass the check yet:")
            print("\n".join(map(faults.describe, faults.errors)))
    return int(bool(faults.errors))


def run_memory(options: argparse.Namespace) -> int:
    subject = Subject.load(options.file)
    print(f"Wrote {design_notes.update(subject)}.\n{subject.progress}")
    return 0
