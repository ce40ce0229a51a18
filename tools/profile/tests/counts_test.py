"""The counters, on the kernels of known.cu. The answers follow from CUDA's programming guide."""

import os
import subprocess
from pathlib import Path

import pytest

from tools.profile import counts, cubins, report

FOLDER = Path(__file__).parent


@pytest.fixture(scope="module")
def launches(tmp_path_factory):
    record = tmp_path_factory.mktemp("profile") / "record"
    environment = {"OPWRIGHT_PROFILE": str(record), "ASAN_OPTIONS": "detect_leaks=0"}
    subprocess.run([FOLDER / "sanitized/known"], env=os.environ | environment, check=True)
    return counts.read_launches(record)


def only(launch, is_shared=False, is_write=False):
    (found,) = (
        c for a, c in launch.lines.items() if (a.is_shared, a.is_write) == (is_shared, is_write)
    )
    return found


@pytest.mark.parametrize(
    ("number", "requests", "sectors", "used", "moved", "wide"),
    [
        (0, 8, 32, 1024, 32, 0),  # four sectors for a warp of floats
        (1, 8, 40, 1024, 33, 0),  # shifted, it touches a fifth, which the next warp finds cached
        (2, 8, 64, 1024, 64, 0),
        (3, 8, 256, 1024, 256, 0),
        (4, 8, 8, 32, 1, 0),  # one word for all lanes
        (5, 8, 8, 256, 8, 0),
        (6, 8, 128, 4096, 128, 1),
        (7, 32, 512, 4096, 128, 0),  # the same bytes in four instructions, each with a stride
        (8, 8, 128, 4096, 128, 1),
    ],
)
def test_sectors(launches, number, requests, sectors, used, moved, wide):
    read = only(launches[number])
    assert (read.requests, read.sectors, read.bytes) == (requests, sectors, used)
    assert (read.moved, read.needed, read.wide_share, read.idle_share) == (moved, moved, wide, 0)


def test_idle_lanes(launches):
    write = only(launches[9], is_write=True)
    assert (write.idle_share, write.fetched_per_used) == (0.75, 4)


def test_a_second_pass_moves_what_the_cache_cannot_hold(launches):
    assert [only(launch).moved_per_needed for launch in launches[10:12]] == [1, 2]


def test_bank_conflicts(launches):
    conflicts = [only(launch, is_shared=True).conflicts for launch in launches[12:21]]
    assert conflicts == [0, 0, 1, 31, 0, 0, 2, 28, 0]
    assert [only(launch, True, True).conflicts for launch in launches[19:21]] == [28, 0]


def test_a_fill_is_counted(launches):
    assert (launches[21].symbol, launches[21].total().moved) == ("", 200)


def test_a_report_has_the_authors_line_and_the_occupancy(launches):
    line = (FOLDER / "known.cu").read_text().split("\n").index("  to[I] = from[I * step + shift];")
    kernels = {("copy<float>", 90): cubins.Resources(168, 0, 0, 0)}
    (text,) = report.by_line(launches[2:3], kernels)
    heading, resources, _, read, _ = text.split("\n")
    assert heading == "copy<float>: 4 blocks of 64 threads"
    assert resources.endswith("occupancy 19%")  # 12 of 64 warps
    assert read.split() == [
        f"tests/known.cu:{line + 1}",
        "global",
        "read",
        "0.00",
        "0.00",
        "2.00",
        "0%",
        "0%",
    ]
