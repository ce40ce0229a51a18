"""A profile as text."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from opwright.tabular import aligned
from tools.profile.counts import SECTOR_BYTES, Counts, Launch, busy_share
from tools.profile.cubins import Resources, readable

ARCHITECTURE = 90
SUMMARY_HEADER = ("moved/needed", "fetched/used", "16-byte", "conflicts", "idle lanes", "SMs busy")


def _megabytes(count: int) -> str:
    return f"{count / 1e6:.2f}"


def _conflicts(counts: Counts) -> str:
    return f"{counts.conflicts / counts.requests:.2f}" if counts.requests else ""


def summary(launches: Sequence[Launch]) -> list[str]:
    far, near = (Counts.total(each.total(shared) for each in launches) for shared in (False, True))
    return [
        f"{far.moved_per_needed:.2f}",
        f"{far.fetched_per_used:.2f}",
        f"{far.wide_share:.0%}",
        _conflicts(near),
        f"{Counts.total([far, near]).idle_share:.0%}",
        f"{busy_share(launches):.0%}",
    ]


def _heading(launch: Launch, kernels: Mapping[tuple[str, int], Resources]) -> str:
    (name,) = readable([launch.symbol])
    text = f"{name}: {launch.blocks} blocks of {launch.threads} threads"
    if not (own := kernels.get((name, ARCHITECTURE))):
        return text
    blocks = own.blocks(ARCHITECTURE, launch.threads, launch.shared_bytes)
    return (
        f"{text}\nOn sm_{ARCHITECTURE}: {own.registers} registers, {own.spills} spills, "
        f"{own.shared_bytes + launch.shared_bytes} bytes of shared memory, "
        f"occupancy {blocks * -(-launch.threads // 32) / 64:.0%}"
    )


def by_line(
    launches: Sequence[Launch], kernels: Mapping[tuple[str, int], Resources]
) -> Iterator[str]:
    for launch in launches:
        if not launch.symbol:
            yield f"A copy or a fill: {_megabytes(launch.total().moved * SECTOR_BYTES)} MB moved"
            continue
        rows = [["line", "access", "MB", "MB moved", *SUMMARY_HEADER[1:-1]]]
        for access, counts in launch.lines.items():
            is_far = not access.is_shared
            rows.append(
                [
                    f"{'/'.join(PurePath(access.file).parts[-2:])}:{access.line}",
                    f"{'global' if is_far else 'shared'} {'write' if access.is_write else 'read'}",
                    _megabytes(counts.bytes),
                    _megabytes(counts.moved * SECTOR_BYTES) * is_far,
                    f"{counts.fetched_per_used:.2f}" * is_far,
                    f"{counts.wide_share:.0%}",
                    _conflicts(counts) * access.is_shared,
                    f"{counts.idle_share:.0%}",
                ]
            )
        yield f"{_heading(launch, kernels)}\n{aligned(rows, 2)}"
