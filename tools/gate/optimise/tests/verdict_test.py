"""The verdict, on seeded made-up timings."""

import json
import math
import random
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace

import pytest

from opwright.findings import GAP, NOT_APPLICABLE, PASS
from tools.gate.findings import Result
from tools.gate.optimise import cuda, turns, verdict
from tools.gate.optimise.effect import FASTER, NOISY, SAME, SLOWER, Effect
from tools.gate.optimise.measure import Measurements, Row
from tools.gate.optimise.report import Report, render
from tools.profile import cubins


class Machine:
    """Each process has a speed of its own, the load drifts, and some turns are disturbed."""

    def __init__(self, seed, by_process=0.02, disturbed=0.3, first_pays=1.0):
        self.rng, self.load, self.turn = random.Random(seed), 0.0, 0
        self.by_process, self.disturbed, self.first_pays = by_process, disturbed, first_pays

    def starter(self, seconds):
        def start():
            own, self.turn = seconds * self.rng.lognormvariate(0, self.by_process), 0

            def timer(calls, batches):
                self.load, self.turn = 0.99 * self.load + self.rng.gauss(0, 0.01), self.turn + 1
                stall = 1 + self.rng.paretovariate(2) * (self.rng.random() < self.disturbed)
                return own * math.exp(self.load) * stall * self.first_pays ** (self.turn == 1)

            return nullcontext(timer)

        return start

    def verdicts(self, speedup, cases, seconds=1e-3):
        starters = [self.starter(seconds), self.starter(seconds / speedup)]
        return Counter(turns.compare(starters, cases, self.rng).verdict for _ in range(cases))


@pytest.fixture(autouse=True)
def no_clock(monkeypatch):
    monkeypatch.setattr(turns, "_MOST_SECONDS", math.inf)


def test_no_change_is_neither_gain_nor_loss_over_hundreds_of_cases():
    assert Machine(0).verdicts(1, 300) == {SAME: 300}


@pytest.mark.parametrize("noise", [{"by_process": 0.3}, {"disturbed": 0.6}, {"first_pays": 1.3}])
def test_heavy_noise_is_neither(noise):
    assert set(Machine(1, **noise).verdicts(1, 40, seconds=0.1)) <= {SAME, NOISY}


@pytest.mark.parametrize(("speedup", "wanted"), [(1.1, FASTER), (1 / 1.1, SLOWER)])
def test_a_tenth_is_seen_in_every_case(speedup, wanted):
    assert Machine(2).verdicts(speedup, 200) == {wanted: 200}
    assert Machine(3, by_process=0.05).verdicts(speedup, 20) == {wanted: 20}


def test_a_loss_that_noise_hides_is_called_noisy():
    found = Machine(4, by_process=0.5).verdicts(1 / 1.1, 20)
    assert (found[NOISY] > 15, found[SAME], found[FASTER]) == (True, 0, 0)


def test_what_code_alignment_could_do_is_no_gain():
    assert Machine(5, by_process=0.002, disturbed=0).verdicts(1.02, 10) == {SAME: 10}


def test_looking_after_each_round_keeps_the_risk():
    """At the worst place: the true ratio is just at the threshold."""
    rng, false_gains = random.Random(6), 0
    for _ in range(500):
        rounds = [(1.03 * rng.lognormvariate(0, 0.2), 1) for _ in range(60)]
        false_gains += any(Effect(rounds[:n], 1).verdict == FASTER for n in range(1, 61))
    assert false_gains <= 5


def row(speedup=1.0, spread=0.0, op="op", device="cpu", scratch=0):
    rounds = [(speedup * (1 + spread) ** (-1) ** k * 1e-3, 1e-3) for k in range(30)]
    memory = {"scratch": 1000, "stack": 4096}, {"scratch": 1000 + scratch, "stack": 8192}
    return Row(op, device, "float32", "8x8 a=|b|", memory, Effect(rounds, 2))


def gaps(*rows, untimed=()):
    found = Measurements(list(rows), untimed=list(untimed))
    gain = verdict.gain("op", ["cpu"], ["op", "sharer"], found)
    findings = [gain, verdict.loss(found), verdict.noise(found), verdict.memory(found)]
    return {finding.rule for finding in findings if finding.verdict == GAP}


def test_it_takes_a_gain_and_no_loss():
    assert gaps(row(1.2), row()) == gaps(row(), row(1.2, op="sharer")) == set()
    assert gaps(row(), row()) == gaps(row(), row(1.2, op="unrelated")) == gaps() == {"OPT-gain"}
    assert gaps(row(3), row(0.9, op="sharer")) == {"OPT-loss"}
    assert gaps(row(1.2), untimed=["sharer: `bench` has no case"]) == {"OPT-loss"}
    assert gaps(row(1.2, scratch=40_000)) == {"OPT-memory"}


def test_noise_is_a_gap_of_its_own_where_it_matters():
    assert gaps(row(1.2), row(spread=0.3)) == {"OPT-noise"}
    assert gaps(row(1.2), row(1.2, spread=0.2)) == set()
    assert gaps(row(1.2, spread=0.2)) == {"OPT-gain", "OPT-noise"}
    for speedup, rule in {1: "OPT-noise", 2: "OPT-noise", 0.5: "OPT-loss"}.items():
        blind = replace(row(), effect=replace(row(speedup).effect, is_blind=True))
        assert gaps(row(1.2), blind) == {rule}


KERNEL = cubins.Resources(registers=36, spills=0, local_bytes=0, shared_bytes=1024)


@pytest.mark.parametrize("name", ["kernel", "renamed"])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"registers": 40, "shared_bytes": 8192}, None),
        ({"registers": 64}, "4 blocks of 256 threads fit where 6 did"),
        ({"shared_bytes": 40_000}, "4 blocks of 256 threads fit where 6 did"),
        ({"spills": 2, "local_bytes": 4}, "spills in 2 instructions"),
        ({"local_bytes": 256}, "256 bytes of local memory"),
    ],
)
def test_without_a_gpu_the_resources_decide(name, change, words):
    kernels = cuda.changes("op", {("kernel", 80): KERNEL}, {(name, 80): replace(KERNEL, **change)})
    resources, gpu = verdict.on_cuda(["op"], kernels, [], Measurements())
    assert (resources.verdict, gpu.verdict) == (GAP if words else PASS, NOT_APPLICABLE)
    assert (words or "") in resources.message
    assert "unverified on hardware" in Result("op", "optimise", [gpu]).summary()
    timed = Measurements([row(1.2, device="cuda")], machines={"cuda": "a GPU"})
    assert {finding.verdict for finding in verdict.on_cuda(["op"], kernels, [], timed)} == {PASS}


def test_a_change_to_cuda_alone_needs_a_gpu_to_pass():
    finding = verdict.gain("op", ["cuda"], ["op"], Measurements())
    assert (finding.verdict, "[requires GPU]" in finding.message) == (GAP, True)


def test_every_format_has_the_table():
    kernels = cuda.changes("op", {("k<T>", 80): KERNEL}, {("k<T>", 80): replace(KERNEL, spills=2)})
    rows = [row(2, scratch=3_000_000), replace(row(), effect=None)]
    result = Result("op", "optimise", [verdict.loss(Measurements(rows))])
    report = Report(result, "a" * 40, rows, kernels, {"cpu": "a chip"})
    assert "2.00 ms  1.00 ms       2.00x" in render(report, "text").replace("   1.00", "  1.00")
    markdown = render(report, "markdown")
    assert (
        r"| 8x8 a=\|b\| | 2.00 ms | 1.00 ms | 2.00x | 2.00 to 2.00 | faster | 5 kB → 3.0"
        in markdown
    )
    assert "| k&lt;T&gt; | sm\\_80 | 36 | 0 → 2 |" in markdown
    record = json.loads(render(report, "json"))
    assert [case.get("verdict") for case in record["cases"]] == [FASTER, None]
    assert (record["findings"][0]["rule"], record["kernels"][0]["after"]["spills"]) == (
        "OPT-loss",
        2,
    )
