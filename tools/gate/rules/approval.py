"""SPEC-approval: the specification was agreed, and has not changed since."""

from pathlib import Path

from opwright.contract.model import is_written
from tools.gate.approval import record
from tools.gate.approval.specification import differences, specification
from tools.gate.evidence import Evidence
from tools.gate.rules.verdicts import Verdict, gap, passed
from tools.workspace import run_command


def approval(evidence: Evidence) -> Verdict:
    contract = evidence.contract
    command = f"`{run_command('//tools:gate')} {contract.name} --approve`"
    again = f"or have the specification agreed again, and then run {command}"
    if not is_written(contract.approval):
        return gap(
            "the contract has no approval",
            f'in {contract.build_file}, set approval = "where this specification was agreed"',
        )
    try:
        approved = record.read(evidence.subject.build("python") / record.FILE, contract)
        if approved is None:
            return passed(
                f"approval: {contract.approval}. There is no fingerprint, so a change to the "
                f"specification would go unnoticed; {command} records one"
            )
        changes = differences(approved, specification(contract, Path(evidence.subject.reference)))
    except record.NewerRecordError as error:
        return gap(str(error), "upgrade Opwright")
    except record.RecordError as error:
        return gap(str(error), f"restore both from version control, {again}")
    except SyntaxError as error:
        return gap(f"the reference does not parse: {error}", f"mend {error.filename}")
    if changes:
        lines = [f"{part}: {text}" for part, text in changes.items()]
        return gap(
            "\n".join(["it has changed since it was approved", *lines]), f"undo that, {again}"
        )
    return passed(f"approval: {contract.approval}; unchanged since {contract.fingerprint}")
