"""approval.json, which lists what was approved. The contract has its fingerprint.

Each of the two vouches for the other, so that neither can go missing unnoticed.
"""

import hashlib
import json
from pathlib import Path

from opwright.contract import Contract
from opwright.files import write_atomically
from tools.gate.approval.specification import Specification

FORMAT_VERSION = 1
FILE = "approval.json"


class RecordError(ValueError):
    """The record cannot say what was approved."""


class NewerRecordError(RecordError):
    """A later release wrote it."""


def _record(name: str, approved: Specification) -> dict[str, object]:
    return {"format_version": FORMAT_VERSION, "op": name, "approved": approved}


def fingerprint(name: str, approved: Specification) -> str:
    text = json.dumps(_record(name, approved), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def write(path: Path, name: str, approved: Specification) -> None:
    write_atomically(path, json.dumps(_record(name, approved), indent=1) + "\n")


def read(path: Path, contract: Contract) -> Specification | None:
    """None if nothing has been recorded."""
    where, build_file = contract.file(FILE), contract.build_file
    if not path.exists():
        if contract.fingerprint:
            raise RecordError(f"{build_file} has a `fingerprint`, and {where} is missing")
        return None
    try:
        record = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise RecordError(f"{where} is not valid JSON: {error}") from None
    version = record.get("format_version") if isinstance(record, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise NewerRecordError(
            f"{where} has format_version {version}, and this release reads {FORMAT_VERSION}"
        )
    if not contract.fingerprint:
        raise RecordError(f"{where} exists, and {build_file} has no `fingerprint`")
    if not version or fingerprint(contract.name, record.get("approved")) != contract.fingerprint:
        raise RecordError(
            f"{where} does not match the `fingerprint` in {build_file}: one of them was edited, "
            "or is another operator's"
        )
    return dict(record["approved"])
