"""The gate reports each planted fault of concurrency, and none of the right twins."""

import re
from contextlib import closing
from pathlib import Path

import pytest

from opwright.findings import GAP, PASS
from opwright.testing.runner import Runner
from opwright.testing.state import shared_state
from tools.gate.evidence import Evidence
from tools.gate.judge import judge, subject_of_environment

SUBJECT = subject_of_environment()
WORKERS = r"data race between two workers.*\n.*worker 0 .*races/kernel\.c:\d+.*\n.*worker 1"


def finding(rule, bug=""):
    (found,) = judge(Evidence(SUBJECT, environment={"PLANTED": bug}), [rule])[:1]
    return found


def isas(variant):
    with closing(Runner(SUBJECT.contract, Evidence(SUBJECT).build(variant))) as runner:
        return runner.isas


def line_of(place):
    path, number = place.split(":")
    return Path(path).read_text().splitlines()[int(number) - 1].strip()


def test_each_writable_variable_is_named_with_its_line():
    found = finding("EXEC-state")
    places = dict(re.findall(r"variable `(\w+)` \((.*?)\)", found.message))
    wanted = {
        "calls": "__attribute__((weak)) int32_t calls;",
        "of_all": "static int32_t of_all[MOST_KEPT];",
        "total_of_all": "__device__ int total_of_all;",
        "first_total": "static int *first_total;",
    }
    if "avx512" in isas("native"):
        wanted["only_on_avx512"] = "static int only_on_avx512;"
    else:
        places.pop("only_on_avx512", None)
    assert found.verdict == GAP
    assert {name: line_of(place) for name, place in places.items()} == wanted
    assert re.findall(r"state behind `(\w+)`", found.message) == ["rand"]


def test_the_runtime_has_only_its_known_state():
    assert not list(shared_state(SUBJECT.build("native") / "libopwright.so"))


@pytest.mark.parametrize(
    ("bug", "rule", "words"),
    [
        ("plain_sum", "EXEC-sanitizers", WORKERS),
        ("relaxed_lock", "EXEC-sanitizers", WORKERS),
        ("one_buffer", "EXEC-sanitizers", WORKERS),
        ("one_memset", "EXEC-sanitizers", WORKERS),
        ("static_weight", "EXEC-callers", "two callers at once"),
        ("cached_weight", "EXEC-callers", "depend on the call before"),
        ("rounding_mode", "EXEC-c", "another rounding mode"),
        ("plain_add", "EXEC-emulated", r"data race in global memory.*\n.*`sum`.*kernel\.cu:\d+"),
        ("input_rewritten", "EXEC-emulated", "a write to read-only memory"),
    ],
)
def test_a_planted_bug_is_reported(bug, rule, words):
    found = finding(rule, bug)
    assert found.verdict == GAP
    assert re.search(words, found.message), found


@pytest.mark.parametrize(
    ("twin", "rule"),
    [
        ("", "EXEC-sanitizers"),
        ("", "EXEC-callers"),
        ("", "EXEC-emulated"),
        ("mutex", "EXEC-sanitizers"),
        ("spin_lock", "EXEC-sanitizers"),
        ("buffer_of_thread", "EXEC-sanitizers"),
        ("buffer_of_thread", "EXEC-callers"),
    ],
)
def test_a_right_twin_passes(twin, rule):
    found = finding(rule, twin)
    assert found.verdict == PASS, found


def test_every_isa_of_this_machine_is_sanitized():
    assert isas("sanitized") == isas("native")


@pytest.mark.skipif("avx512" not in isas("native"), reason="needs AVX-512")
@pytest.mark.parametrize("bug", ["masked_store", "masked_load", "gather", "partial_load"])
def test_an_overrun_on_avx512_alone_is_reported(bug):
    found = finding("EXEC-sanitizers", bug)
    assert found.verdict == GAP
    assert re.search(r"\(avx512.*heap-buffer-overflow", found.message, re.DOTALL), found
