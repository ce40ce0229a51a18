"""How a change has moved the CUDA kernels' registers, spills and shared memory."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tools.profile.cubins import Resources

TYPICAL_BLOCK = 256  # threads


@dataclass(frozen=True)
class KernelChange:
    op: str
    kernel: str
    architecture: int
    before: Resources | None
    after: Resources | None


def changes(
    op: str,
    before: Mapping[tuple[str, int], Resources],
    after: Mapping[tuple[str, int], Resources],
) -> list[KernelChange]:
    keys = sorted(before.keys() | after.keys())
    return [KernelChange(op, *key, before.get(key), after.get(key)) for key in keys]


def regressions(all_changes: list[KernelChange]) -> Iterator[str]:
    """What is likely to slow a kernel. A new one is held to the worst of those that are gone."""
    for change in all_changes:
        gone = [
            other.before
            for other in all_changes
            if (other.op, other.architecture) == (change.op, change.architecture)
            and other.before
            and not other.after
        ]
        olds, new = [change.before] if change.before else gone, change.after
        if not new:
            continue
        where = f"{change.op}: {change.kernel} on sm_{change.architecture}"
        spills = max((old.spills for old in olds), default=0)
        local = max((old.local_bytes for old in olds), default=0)
        blocks = min((old.blocks(change.architecture, TYPICAL_BLOCK) for old in olds), default=0)
        if new.spills > spills:
            yield f"{where} spills in {new.spills} instructions, up from {spills}"
        elif new.local_bytes > local:
            yield f"{where} has {new.local_bytes} bytes of local memory, up from {local}"
        elif (fitting := new.blocks(change.architecture, TYPICAL_BLOCK)) < blocks:
            yield (
                f"{where} takes {new.registers} registers and {new.shared_bytes} bytes of shared "
                f"memory, so {fitting} blocks of {TYPICAL_BLOCK} threads fit where {blocks} did"
            )
