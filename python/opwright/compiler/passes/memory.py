"""Places the temporaries in one arena, where those that never live together share a slot."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from opwright.compiler import index as ix
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Step

ALIGNMENT = 64
_SMALLEST_HOST = 1 << 20

_Spans = dict[Buffer, tuple[int, int]]  # the first and the last step that use each


def rounded(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


@dataclass(frozen=True)
class Arena:
    slots: list[list[Ix]]  # each is as large as the largest of these numbers of bytes
    slot_of: dict[Buffer, int]
    # Those that lie in an output before it is written: that output, and their offset in bytes.
    guests: dict[Buffer, tuple[Buffer, int]] = field(default_factory=dict)

    @property
    def usual_bytes(self) -> int:
        return sum(rounded(max(map(ix.hint, slot))) for slot in self.slots)


def _share(spans: _Spans) -> Arena:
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


def plan(steps: Sequence[Step], hosts: Sequence[Buffer] = ()) -> Arena:
    """`hosts` are aligned outputs. A language model's logits have room for its temporaries."""
    spans: _Spans = {}
    for position, step in enumerate(steps):
        for buffer in (b.storage for b in (*step.writes, *step.reads)):
            spans[buffer] = (spans.get(buffer, (position,))[0], position)
    own = {buffer: span for buffer, span in spans.items() if buffer.role == "temporary"}
    rooms = {b: b.nbytes for b in hosts if b in spans and isinstance(b.nbytes, int)}
    if rooms and rooms[host := max(rooms, key=rooms.__getitem__)] >= _SMALLEST_HOST:
        early = {
            b: s for b, s in own.items() if s[1] < spans[host][0] and isinstance(b.nbytes, int)
        }
        lodged = _share(early)
        starts = [0, *accumulate(rounded(ix.hint(slot[0])) for slot in lodged.slots)]
        if starts[-1] <= rooms[host]:
            guests = {buffer: (host, starts[slot]) for buffer, slot in lodged.slot_of.items()}
            return replace(_share({b: s for b, s in own.items() if b not in early}), guests=guests)
    return _share(own)
