"""Places the temporaries in one arena, where those that never live together share a slot."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from opwright.compiler import index as ix
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Step

ALIGNMENT = 64


def rounded(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


@dataclass(frozen=True)
class Arena:
    slots: list[list[Ix]]  # each is as large as the largest of these numbers of bytes
    slot_of: dict[Buffer, int]

    @property
    def usual_bytes(self) -> int:
        return sum(rounded(max(map(ix.hint, slot))) for slot in self.slots)


def plan(steps: Sequence[Step]) -> Arena:
    spans: dict[Buffer, tuple[int, int]] = {}
    for position, step in enumerate(steps):
        for buffer in (b.storage for b in (*step.writes, *step.reads)):
            if buffer.role == "temporary":
                spans[buffer] = (spans.get(buffer, (position,))[0], position)
    # The largest go first, so that no slot ever grows.
    slots: list[list[Ix]] = []
    busy: dict[int, int] = defaultdict(int)  # for each slot, a bit for each step
    slot_of: dict[Buffer, int] = {}
    for buffer in sorted(spans, key=lambda buffer: -ix.hint(buffer.nbytes)):
        first, last = spans[buffer]
        during = (1 << last + 1) - (1 << first)
        slot = next(k for k in range(len(slots) + 1) if not busy[k] & during)
        if slot == len(slots):
            slots.append([])
        if not any(ix.is_nonnegative(size - buffer.nbytes) for size in slots[slot]):
            slots[slot].append(buffer.nbytes)
        busy[slot] |= during
        slot_of[buffer] = slot
    return Arena(slots, slot_of)
