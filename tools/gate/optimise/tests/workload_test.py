"""Real calls from timer.c and meter.c. Nothing here depends on a clock."""

from contextlib import closing

import pytest

from opwright import registry
from opwright.contract.model import BenchCase
from tools.gate.optimise import elf
from tools.gate.optimise.processes import CallError, Libraries, Usage
from tools.gate.optimise.workload import Workload

SCRATCH, MALLOC, MMAP, STACK, SCRATCH_IN_TASKS, MALLOC_TWICE, CRASH = range(7)
GREEDY = registry.entries()["tests_greedy"]


def libraries(entry, folder):
    (folder / "cpu.so").symlink_to(entry.folder / "cpu.so")
    (folder / "libopwright.so").symlink_to(registry.LIBRARIES / "libopwright.so")
    return Libraries(entry.name, folder)


@pytest.mark.parametrize(
    ("name", "dtype", "shapes", "attributes", "more"),
    [
        ("add", "bfloat16", {"a": (2, 3, 5), "b": (5,)}, {}, {"orders": {"a": (2, 0, 1)}}),
        ("add", "bool", {"a": (7,), "b": (7,)}, {}, {}),
        (
            "matmul_backward",
            "float32",
            {"grad": (4, 6), "a": (4, 5), "b": (5, 6)},
            {"need_a": False},
            {"orders": {"b": (1, 0)}},
        ),
        ("preprocess", "uint8", {"x": (3, 40, 50, 3)}, None, {"listed": True}),
    ],
)
def test_a_case_reaches_the_kernel_whole(tmp_path, name, dtype, shapes, attributes, more):
    entry = registry.entries()[name]
    attributes = entry.contract.bench[0].attributes if attributes is None else attributes
    case = BenchCase(shapes, attributes, (dtype,), **more)
    with closing(Workload(entry, case, dtype)) as workload:
        workload.poison()
        poisoned = workload.digest()
        assert workload.problem()
        with libraries(entry, tmp_path).timer(workload.descriptor) as timer:
            assert (timer(2, 2) > 0, 0 <= timer.waiting() < 1) == (True, True)
        assert (workload.problem(), workload.digest() == poisoned) == (None, False)


def usage(built, how, count):
    case = BenchCase({"x": (8,)}, {"how": how, "bytes": count}, ("float32",))
    with closing(Workload(GREEDY, case, "float32")) as workload:
        return built.usage(workload.descriptor)


@pytest.mark.parametrize(
    ("how", "kind", "times"),
    [
        (SCRATCH, "scratch", 1),
        (MALLOC, "heap", 1),
        (MMAP, "heap", 1),
        (STACK, "stack", 1),
        (SCRATCH_IN_TASKS, "scratch", 3),
        (MALLOC_TWICE, "heap", 1),
    ],
)
@pytest.mark.parametrize("count", [100_000, 40_000_000])
def test_memory_is_counted_by_kind_even_if_untouched(
    tmp_path, monkeypatch, how, kind, times, count
):
    monkeypatch.setenv("OPWRIGHT_NUM_THREADS", "3")
    built = libraries(GREEDY, tmp_path)
    before, after = (usage(built, how, each).memory for each in (1, count))
    for each in before:
        assert after[each] - before[each] == pytest.approx(times * count * (each == kind), abs=8192)
    assert usage(built, how, count) == Usage(after, threads=times)


def test_a_crash_is_an_error(tmp_path):
    with pytest.raises(CallError, match="killed by SIGABRT"):
        usage(libraries(GREEDY, tmp_path), CRASH, 1)


def test_a_librarys_variables_and_exports_are_read():
    library = GREEDY.folder / "cpu.so"
    assert elf.static_bytes(library) >= 100_000
    assert {"opwright_tests_greedy"} == {"opwright_tests_greedy", "malloc"} & elf.exports(library)
