"""The gate's --approve: records operators' specifications as they are now."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from opwright.contract import Contract, load
from opwright.contract.model import is_written
from opwright.files import write_atomically
from tools import workspace
from tools.gate.approval import record
from tools.gate.approval.build_file import with_fingerprint
from tools.gate.approval.specification import Specification, differences, specification


def _bazel(*arguments: str) -> str:
    done = workspace.bazel(*arguments)
    if done.returncode:
        raise ValueError(f"nothing was approved, as Bazel failed:\n{done.stderr[-2000:]}")
    return done.stdout.strip()


def _contracts(names: Iterable[str]) -> list[Contract]:
    """Bazel writes them, which compiles nothing."""
    files = []
    for name in names:
        if (package := workspace.package_of(name)) is None:
            raise ValueError(f"there is no operator {name!r} in this workspace")
        files.append((package, f"{name}.gen/contract.json"))
    if not files:
        return []
    _bazel("build", "--noshow_progress", *(f"//{package}:{file}" for package, file in files))
    built = Path(_bazel("info", "bazel-bin"))
    return [load(built / package / file) for package, file in files]


def _proposal(root: Path, contract: Contract) -> tuple[Specification, str]:
    """The specification, and what is new in it."""
    if not is_written(contract.approval):
        raise ValueError(
            f"nothing was approved, as {contract.name} has no `approval`. In "
            f"{contract.build_file}, say where this specification was agreed."
        )
    try:
        now = specification(contract, root / contract.file("reference.py"))
        before = record.read(root / contract.file(record.FILE), contract)
    except SyntaxError as error:
        raise ValueError(f"nothing was approved, as a reference does not parse: {error}") from None
    except record.NewerRecordError as error:
        raise ValueError(f"nothing was approved, as {error}. Upgrade Opwright.") from None
    except record.RecordError as error:
        return now, f"\n  The earlier record is replaced: {error}"
    changes = differences(before or now, now)
    return now, "".join(f"\n  {part}: {text}" for part, text in changes.items())


def approve_contracts(root: Path, contracts: Sequence[Contract]) -> int:
    """Writes nothing unless all can be approved. Returns 1 if a BUILD file is left to the user."""
    proposals = [_proposal(root, contract) for contract in contracts]
    status = 0
    for contract, (approved, news) in zip(contracts, proposals, strict=True):
        name, build_file = contract.name, root / contract.build_file
        fingerprint = record.fingerprint(name, approved)
        record.write(root / contract.file(record.FILE), name, approved)
        print(f"{name}: recorded {fingerprint} in {contract.file(record.FILE)}{news}")
        if fingerprint == contract.fingerprint:
            continue
        if edited := with_fingerprint(build_file.read_bytes(), name, fingerprint):
            write_atomically(build_file, edited)
        else:
            status = 1
            print(
                f'{contract.build_file} has no one call with name = "{name}". To finish, set '
                f'fingerprint = "{fingerprint}" in that operator\'s op_library.',
                file=sys.stderr,
            )
    return status


def approve(names: Iterable[str]) -> int:
    """Of the operators and their backward ones. Raises ValueError if one cannot be approved."""
    named = _contracts(names)
    backward = {c.backward for c in named if c.backward} - {c.name for c in named}
    contracts = sorted([*named, *_contracts(backward)], key=lambda contract: contract.name)
    return approve_contracts(workspace.root(), contracts)
