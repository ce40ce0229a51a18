"""The benchmark, on made-up samples and timers. No verdict here depends on a clock."""

import itertools
import json
import math
import re
import shutil
import sys
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import pytest
import torch

from opwright import cli, registry
from opwright._native import core
from opwright.bench import artifact, baselines, measure, memory, page, table, timing
from opwright.bench.artifact import Bound, Measurement, Run, Sku, case_name
from opwright.bench.calibration import Calibration
from opwright.bench.inputs import Inputs
from opwright.bench.peers import Peers
from opwright.bench.scaling import scaled
from opwright.bench.workload import Workload, WrongResultError
from opwright.contract import ContractError, parse
from opwright.contract.dtypes import DTYPES, HALVES
from opwright.contract.model import BenchCase
from opwright.contract.resolve import bind, complete_shapes, result_shapes

ENTRY = registry.entries()["rms_norm"]
SKU = Sku("cpu", "Chip <b>", "avx2", 2, "gcc 12")
NOISY = [1e-3, 1.2e-3, 1.4e-3]


@pytest.fixture
def short_turns(monkeypatch):
    """For tests that run the real timers, and ignore what they say."""
    monkeypatch.setattr(timing, "_BATCH_SECONDS", 1e-5)
    monkeypatch.setattr(timing, "_TURN_SECONDS", 1e-5)


def measurement(case=ENTRY.contract.bench[0], dtype="float32", ours=1e-3, peer=2e-3):
    shapes = {name: list(shape) for name, shape in case.shapes.items()}
    samples = {"python": [ours] * 3, "c": [ours] * 3}
    return Measurement(
        case_name(case),
        dtype,
        shapes,
        {},
        1000,
        4000,
        "exact",
        samples,
        {"eager": [peer] * 3},
        [5e-4] * 3,
    )


def run_with(**times):
    measurements = [
        measurement(case, dtype, **times) for case in ENTRY.contract.bench for dtype in case.dtypes
    ]
    return Run("rms_norm", SKU, "abc", "2026-01-01T00:00:00+00:00", True, {}, 1e11, measurements)


def test_figures_follow_from_the_samples():
    m = measurement()
    assert (m.speedup, m.share_of_copy, m.noisy, m.is_calibrated, m.languages_disagree) == (
        2,
        0.5,
        False,
        True,
        False,
    )
    assert replace(m, samples={"python": NOISY}).noisy
    assert not replace(m, samples={"python": [1e-3] * 9 + [1.0]}).noisy
    assert replace(m, samples={"python": [1.12e-3], "c": [1e-3]}).languages_disagree


def test_an_artifact_reads_back_however_it_is_saved(tmp_path):
    artifact.save(run_with(), tmp_path)
    (path,) = tmp_path.iterdir()
    record = json.loads(
        path.read_text(), parse_float=lambda text: int(f) if (f := float(text)).is_integer() else f
    )
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        path.write_bytes(
            json.dumps(record, indent="\t", sort_keys=True).replace("\n", "\r\n").encode(encoding)
        )
        assert artifact.load_folder(tmp_path) == [run_with()]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("0.002", "0.003", "edited by hand"),
        ('"noisy": false', '"noisy": true', "edited by hand"),
        (f'"{SKU.id}"', '"cpu-other"', "edited by hand"),
        ('"format_version": 1', '"format_version": 2', "Upgrade Opwright"),
        ("}", "", "not valid JSON"),
    ],
)
def test_an_edited_baseline_is_detected(tmp_path, old, new, words):
    path = tmp_path / "baselines.json"
    baselines.store(path, run_with())
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(ValueError, match=words):
        baselines.load(path, "rms_norm")


def test_every_stored_baseline_opens():
    stored = [
        baselines.load(e.folder / "baselines.json", e.name) for e in registry.entries().values()
    ]
    assert any(stored)


def test_each_sku_has_its_own_baseline_and_a_failed_write_loses_none(tmp_path, monkeypatch):
    path, other = tmp_path / "baselines.json", replace(run_with(), sku=replace(SKU, threads=4))
    for run in (run_with(ours=9e-3), other, run_with()):
        baselines.store(path, run)
    monkeypatch.setattr("os.fsync", lambda _: (_ for _ in ()).throw(OSError("disk full")))
    with pytest.raises(OSError, match="disk full"):
        baselines.store(path, run_with(ours=5e-3))
    assert baselines.load(path, "rms_norm") == {SKU.id: run_with(), other.sku.id: other}
    assert list(tmp_path.iterdir()) == [path]


def test_only_a_quiet_whole_run_of_this_source_is_imported():
    good = run_with()
    baselines.check_importable(good, ENTRY.contract, "abc")
    noisy = [replace(good.measurements[0], samples={"python": NOISY}), *good.measurements[1:]]
    for change, words in [
        ({"source_hash": "def"}, "other source"),
        ({"measurements": noisy}, "noisy"),
        ({"measurements": noisy[1:]}, "lacks"),
        ({"measurements": [replace(noisy[1], agreement="disputed: by eager")]}, "disputed"),
    ]:
        with pytest.raises(ValueError, match=words):
            baselines.check_importable(replace(good, **change), ENTRY.contract, "abc")


def test_a_slower_baseline_takes_a_reason_which_is_stored(tmp_path):
    path, slower = tmp_path / "baselines.json", run_with(ours=1.5e-3)
    assert baselines.as_successor(path, slower) == slower
    baselines.store(path, run_with())
    assert "slower_because" not in path.read_text()
    # Calibration hides a slower kernel in a smaller case.
    smaller = [replace(m, shapes={"x": [1, 8]}) for m in run_with(peer=1e-3).measurements]
    for run in (slower, replace(slower, measurements=smaller)):
        with pytest.raises(ValueError, match=r"slower than its baseline.*from 2\.00x .*--reason"):
            baselines.as_successor(path, run, " ")
    for run in (run_with(ours=1.02e-3), replace(slower, sku=replace(SKU, threads=4))):
        assert baselines.as_successor(path, run, "none is needed") == run

    excused = baselines.as_successor(path, slower, 'it "rounds" right')
    baselines.store(path, excused)
    assert baselines.load(path, "rms_norm")[SKU.id].slower_because == 'it "rounds" right'
    assert baselines.as_successor(path, slower) == excused


@pytest.mark.parametrize(
    ("ours", "peer", "regressed"),
    [(3e-3, 6e-3, False), (1.04e-3, 2e-3, False), (1.2e-3, 2e-3, True), (0.9e-3, 1e-3, True)],
)
def test_a_regression_is_judged_by_the_ratio_to_the_peer(ours, peer, regressed):
    assert {c.regressed for c in baselines.compare(run_with(), run_with(ours=ours, peer=peer))} == {
        regressed
    }


def test_skus_are_never_compared():
    with pytest.raises(ValueError, match="not compared"):
        list(baselines.compare(run_with(), replace(run_with(), sku=replace(SKU, isa="avx512"))))


def test_reports_show_the_ratios_and_keep_text_as_text():
    case = r"<script> $\x$ &"
    runs = [replace(run_with(), measurements=[replace(measurement(), case=case)], calibrated=False)]
    assert "geometric mean 2.00x, lowest 2.00x" in table.render(runs)
    html = page.render(runs)
    assert ("Chip &lt;b&gt;" in html, "http" in html, "<script" in html) == (True, False, False)
    speedups, roofline = (
        set(ElementTree.fromstring(svg.replace("xlink:", "")).itertext())
        for svg in re.findall("(?s)<svg.*?</svg>", html)
    )
    assert {f"rms_norm float32 {case}", "2.00x"} <= speedups
    assert {f"rms_norm float32 {case}", "rms_norm"} <= roofline
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert page.render(runs) == html


def test_a_report_needs_no_peer_no_peak_and_no_arithmetic():
    alone = replace(measurement(), peer_samples={})
    html = page.render([replace(run_with(), peak_flops=None, measurements=[alone])])
    assert (html.count("<svg"), "No peer ran" in html, "the peak of" in html) == (1, True, False)
    assert "<svg" not in page.render([replace(run_with(), measurements=[replace(alone, flops=0)])])


def test_only_the_report_needs_its_extra(tmp_path, monkeypatch, capsys):
    artifact.save(run_with(), tmp_path)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delattr(measure.Bench, "run")
    assert cli.main(["bench", "--from", str(tmp_path)]) == 0
    assert cli.main(["bench", "--op", "rms_norm", "--report"]) == 2
    assert "pip install 'opwright[report]'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("op", "shapes", "attributes", "wanted"),
    [
        (
            "rms_norm",
            {"x": (100, 100), "weight": (100,)},
            {},
            ({"x": (200, 100), "weight": (100,)}, {}),
        ),
        ("softmax", {"x": (2, 50, 9)}, {"dim": 1}, ({"x": (2, 50, 18)}, {"dim": 1})),
        ("add", {"a": (8, 64, 5), "b": (64, 1)}, {}, ({"a": (8, 128, 5), "b": (128, 1)}, {})),
        ("resize", {"x": (9, 9, 3)}, {"size": (5, 5)}, ({"x": (18, 9, 3)}, {"size": (10, 5)})),
        ("resize", {"x": (4, 9, 9, 3)}, {"size": (5, 5)}, ({"x": (8, 9, 9, 3)}, {"size": (5, 5)})),
    ],
)
def test_scaling_keeps_a_case_valid(op, shapes, attributes, wanted):
    case = scaled(registry.entries()[op].contract, BenchCase(shapes, attributes, ()), 2)
    assert (case.shapes, case.attributes) == wanted


SMALL = BenchCase({"x": (4, 8), "weight": (8,)}, {}, ())


def test_an_image_that_must_grow_far_becomes_a_batch():
    case = BenchCase({"x": (1080, 1920, 3)}, {"size": (224, 224)}, ())
    assert scaled(registry.entries()["resize"].contract, case, 300).shapes == {
        "x": (300, 1080, 1920, 3)
    }


@pytest.mark.parametrize(("batch", "factor", "count"), [((), 3, 3), ((8,), 0.25, 2)])
def test_a_source_keeps_its_size_if_the_result_would_not_follow(batch, factor, count):
    contract, image = registry.find("remap").contract, (*batch, 40, 50, 1)
    case = BenchCase(dict.fromkeys(("x", "map_x", "map_y"), image), {}, ("uint8",))
    assert set(scaled(contract, case, factor).shapes.values()) == {(count, 40, 50, 1)}


def test_a_scaled_image_still_meets_the_contract():
    case = BenchCase({"x": (1620, 1920, 1)}, {"code": "nv122rgb"}, ())
    rows = scaled(registry.entries()["cvt_color"].contract, case, 0.37).shapes["x"][0]
    assert (rows % 3, 599 <= rows <= 606) == (0, True)


@pytest.mark.parametrize(
    ("op", "attributes"),
    [("resize", {"size": (5, 5)}), ("preprocess", {"resize": 8, "crop": 6, "mean": 0, "std": 1})],
)
def test_a_list_is_checked_and_timed_whole(op, attributes):
    case = BenchCase({"x": (3, 9, 9, 3)}, attributes, (), listed=True)
    workload = Workload(registry.entries()[op], case, "uint8", "cpu")
    assert len({image.shape for image in workload.arguments["x"]}) == 3
    assert workload.checker()() == "exact"
    timers = workload.own_timers("both") | workload.peer_timers(["pillow", "inductor"], set())
    assert [name for name, timer in timers.items() if timer(1) > 0] == ["python", "c", "pillow"]
    workload.results[2][0, 0, 0] += 1
    with pytest.raises(WrongResultError):
        workload.checker()()


def test_a_wrong_result_is_not_timed():
    workload = Workload(ENTRY, SMALL, "float32", "cpu")
    workload.results[0][1, 2] *= 1.0001
    with pytest.raises(WrongResultError, match=r"out\[1, 2\]"):
        workload.checker()()


@pytest.mark.parametrize(("noisy_attempts", "noisy"), [(2, False), (99, True)])
def test_a_noisy_measurement_is_repeated_and_then_marked(monkeypatch, noisy_attempts, noisy):
    attempts = iter([NOISY] * noisy_attempts + [[1e-3] * 3])
    monkeypatch.setattr(
        measure, "windows", lambda timers, together: (dict.fromkeys(timers, a) for a in attempts)
    )
    assert (
        measure.Bench(peers=["eager"]).measure(measure.Job(ENTRY, "small", SMALL, "float32")).noisy
        == noisy
    )


@pytest.mark.usefixtures("short_turns")
def test_calibration_finds_the_size_that_takes_1_to_2_ms(monkeypatch):
    monkeypatch.setattr(
        Workload,
        "own_timers",
        lambda self, lang: {"python": lambda count: count * self.bytes * 1e-8},
    )
    result = measure.Bench(peers=[], calibrate=True).measure(
        measure.Job(ENTRY, "small", SMALL, "float16")
    )
    assert result.is_calibrated
    assert result.shapes["x"][1] == 8


@pytest.mark.parametrize(
    ("source", "samples", "kept"),
    [(None, [7.0] * 3, True), (None, NOISY, False), ("other", [7.0] * 3, False)],
)
@pytest.mark.usefixtures("short_turns")
def test_resuming_keeps_only_quiet_cases_of_this_source(monkeypatch, source, samples, kept):
    runner, old = measure.Bench(peers=[]), replace(measurement(SMALL), samples={"python": samples})
    run = runner.run_of(ENTRY, [old])
    runner.earlier = [replace(run, source_hash=source or run.source_hash)]
    (new,) = runner.run([measure.Job(ENTRY, old.case, SMALL, "float32")])
    assert (new.measurements == [old]) == kept


def contract_of(schema, shapes, **fields):
    given = {"name": "made", "schema": schema, "shapes": shapes, "dtypes": ["float32"], **fields}
    return parse(json.loads(json.dumps({"format_version": 1, **given})))


PRODUCT = {
    "schema": "(Tensor a, Tensor b) -> Tensor",
    "shapes": {"a": "[..., M, K]", "b": "[..., K, N]", "return": "[..., M, N]"},
    "broadcast": True,
    "flops": "2 * K",
}
ATTENTION = {
    "schema": "(Tensor q, Tensor k, Tensor? mask=None) -> Tensor",
    "shapes": {
        "q": "[B, H, S, D]",
        "k": "[B, G, T, D]",
        "mask": "[B | 1, H | 1, S, T]",
        "return": "[B, H, S, D]",
    },
    "requires": {"H % G == 0": "heads are grouped"},
    "flops": "4 * T",
}
CONVOLUTION = {
    "schema": "(Tensor grad, Tensor x, Tensor w, int stride=1, int groups=1) -> Tensor",
    "shapes": {
        "grad": "[N, O, OH, OW]",
        "x": "[N, C, H, W]",
        "w": "[O, I, KH, KW]",
        "return": "like(x)",
    },
    "define": {"OH": "(H - KH) // stride + 1", "OW": "(W - KW) // stride + 1"},
    "requires": {"C == I * groups and O % groups == 0": "channels are grouped"},
    "flops": "2 * O * KH * KW // groups",
}


def rescaled(fields, case, factor):
    contract = contract_of(**fields, bench=[case])
    result = scaled(contract, contract.bench[0], factor)
    assert complete_shapes(contract, result.shapes, result.attributes) == result.shapes
    return result.shapes


@pytest.mark.parametrize("factor", [1 / 120, 1 / 7, 3, 40])
@pytest.mark.parametrize("a", [(1, 4096), (1, 1, 4096), (512, 4096), (4, 128, 4096)])
def test_a_product_is_scaled_and_one_row_stays_one_row(a, factor):
    shapes = rescaled(PRODUCT, {"a": a, "b": (4096, 11008)}, factor)
    work = math.prod(shapes["a"]) * shapes["b"][1] / (math.prod(a) * 11008)
    assert 0.8 < work / factor < 1.2
    assert (math.prod(shapes["a"][:-1]) == 1) == (math.prod(a[:-1]) == 1)


@pytest.mark.parametrize("factor", [1 / 200, 1 / 20, 1 / 4, 30])
def test_attention_keeps_its_heads_and_its_square(factor):
    case = {"q": (4, 32, 1024, 128), "k": (4, 8, 1024, 128), "mask": (1, 1, 1024, 1024)}
    shapes = rescaled(ATTENTION, case, factor)
    batch, _, length, _ = shapes["q"]
    assert shapes == {
        "q": (batch, 32, length, 128),
        "k": (batch, 8, length, 128),
        "mask": (1, 1, length, length),
    }
    assert length == 1024 or batch == 1
    assert 0.8 < batch * length**2 / (4 * 1024**2) / factor < 1.2


@pytest.mark.parametrize("factor", [1 / 60, 1 / 5, 9])
@pytest.mark.parametrize("groups", [1, 32, 256])
def test_a_convolution_keeps_its_filter_and_its_groups(groups, factor):
    def work(shapes):
        return math.prod(shapes["x"]) * (shapes["w"][0] // groups * 18 + 40)

    case = {"grad": (8, 256, 27, 27), "x": (8, 256, 56, 56), "w": (256, 256 // groups, 3, 3)}
    shapes = rescaled(CONVOLUTION, {**case, "stride": 2, "groups": groups}, factor)
    assert shapes["w"][2:] == (3, 3)
    assert 0.7 < work(shapes) / work(case) / factor < 1.4


@pytest.mark.parametrize("entry", registry.entries().values(), ids=lambda entry: entry.name)
def test_each_case_of_the_catalogue_has_its_own_name_and_can_be_scaled(entry):
    contract = entry.contract
    names = [(case_name(case), dtype) for case in contract.bench for dtype in case.dtypes]
    assert len(set(names)) == len(names)
    for case, factor in itertools.product(contract.bench, [1 / 4, 4]):
        result = scaled(contract, case, factor)
        assert complete_shapes(contract, result.shapes, result.attributes) == result.shapes
        before, after = (sum(map(math.prod, each.shapes.values())) for each in (case, result))
        assert after > before if factor > 1 else after < before


class OnAnH100:
    """A workload without data, as fast as 3 TB/s and the card's peak arithmetic allow."""

    device = "cuda"

    def __init__(self, contract, case, dtype):
        self.contract, self.dtype = contract, dtype
        self.resize(case)

    def resize(self, case):
        contract, binding = self.contract, bind(self.contract, case.shapes, case.attributes)
        assert complete_shapes(contract, case.shapes, case.attributes) == case.shapes
        results = result_shapes(contract, case.shapes, case.attributes)
        tensors = [*map(contract.param, case.shapes), *contract.results]
        self.case, self.bytes = case, 0
        for tensor, shape in zip(tensors, [*case.shapes.values(), *results], strict=True):
            self.bytes += math.prod(shape) * DTYPES[tensor.dtype_for(self.dtype)].itemsize
        flops = contract.flops.evaluate(binding.values) * next(
            filter(None, map(math.prod, results))
        )
        self.seconds = max(self.bytes / 3e12, flops / (1e15 if self.dtype in HALVES else 6e13))

    def own_timers(self, lang):
        return {"python": lambda count: count * self.seconds}


@pytest.mark.parametrize("entry", registry.entries().values(), ids=lambda entry: entry.name)
def test_each_cuda_case_can_be_calibrated_on_an_h100(entry):
    missed = []
    for case in entry.contract.bench:
        for dtype in set(case.dtypes) & set(entry.contract.cuda_dtypes):
            workload = OnAnH100(entry.contract, case, dtype)
            Calibration(workload, "python").search()
            if not 1e-3 <= workload.seconds <= 2e-3:
                missed.append((dtype, case_name(case), case_name(workload.case), workload.seconds))
    assert not missed


@pytest.mark.parametrize("cliff", [1, 6])
@pytest.mark.parametrize("rows", [1, 4096])
@pytest.mark.usefixtures("short_turns")
def test_calibration_converges_before_any_peer_is_prepared(monkeypatch, rows, cliff):
    """Past a megabyte, each further byte is `cliff` times as slow."""

    def timers(self, lang):
        seconds = 5e-6 + 8e-10 * (self.bytes + (cliff - 1) * max(0, self.bytes - 10**6))
        sizes.append(self.bytes)
        return {"python": lambda count: count * seconds}

    sizes, prepared = [], []
    monkeypatch.setattr(Workload, "own_timers", timers)
    monkeypatch.setattr(Workload, "peer_timers", lambda self, *_: prepared.append(self.bytes) or {})
    case = BenchCase({"x": (rows, 512), "weight": (512,)}, {}, ())
    result = measure.Bench(calibrate=True).measure(measure.Job(ENTRY, "case", case, "float32"))
    assert result.is_calibrated
    assert prepared == [result.bytes]
    assert len(set(sizes)) <= 8


@pytest.mark.usefixtures("short_turns")
def test_a_case_that_is_slower_among_its_peers_is_sized_again(monkeypatch):
    def timers(self, lang):
        return {"python": lambda count: count * self.bytes * (2e-8 if prepared else 1e-8)}

    prepared = []
    monkeypatch.setattr(Workload, "own_timers", timers)
    monkeypatch.setattr(Workload, "peer_timers", lambda self, *_: prepared.append(self.bytes) or {})
    result = measure.Bench(calibrate=True).measure(measure.Job(ENTRY, "case", SMALL, "float32"))
    assert (result.is_calibrated, len(prepared)) == (True, 2)


@pytest.mark.parametrize(
    ("ours", "peer", "most_calls", "samples"),
    [(1.5e-3, 0.15, 3, 3), (0.3, 0.4, 10, 9), (5e-6, 5e-4, 200, 9)],
)
def test_long_calls_are_few(ours, peer, most_calls, samples):
    calls = Counter()

    def timer(name, seconds):
        return lambda count: calls.update({name: count}) or count * seconds

    found = timing.take_turns({"ours": timer("ours", ours), "peer": timer("peer", peer)})
    assert found == {"ours": [ours] * 9, "peer": [peer] * samples}
    assert calls["peer"] <= most_calls


def test_one_stall_does_not_put_a_peer_out_of_the_turns():
    stalls = iter([0.5])
    timers = {"ours": lambda n: n * 1e-3, "peer": lambda n: n * 2e-3 + next(stalls, 0)}
    assert timing.take_turns(timers)["peer"] == [2e-3] * 9


def test_a_peer_with_fewer_samples_is_compared_too():
    old = replace(run_with(), measurements=[replace(measurement(), peer_samples={"eager": [0.2]})])
    (change,) = baselines.compare(old, old)
    assert (change.after, change.regressed) == (200, False)


def test_a_case_is_bound_by_what_would_take_longer():
    m = replace(measurement(), flops=40_000_000)
    assert m.bound(1e11) == m.bound(None) == Bound("bandwidth", 0.5)
    assert replace(m, dtype="float64").bound(1e11) == Bound("arithmetic", pytest.approx(0.8))
    assert replace(m, read_samples=[3e-4]).bound(1e11) == Bound("arithmetic", pytest.approx(0.4))
    assert core.multiply_adds() == core.multiply_adds() > 0


def test_the_summary_counts_each_operator_once():
    many = [measurement(peer=1e-3), *[measurement(dtype="float16", peer=16e-3)] * 3]
    runs = [
        replace(run_with(), op=op, measurements=own)
        for op, own in [("many", many), ("one", [measurement()])]
    ]
    assert table.operator_rows(runs)[1] == ["many", "4", "8.00x", "1.00x", "1.00x", "50%", "-"]
    assert "once: geometric mean 4.00x, lowest 2.00x; in float32 alone 1.41x" in table.render(runs)


def test_an_order_is_parsed_named_laid_out_and_stored(tmp_path):
    fields = {**PRODUCT, "bench": [{"a": (2, 3), "b": (3, 5), "order": {"a": (0, 1), "b": (1, 0)}}]}
    assert case_name(contract_of(**fields).bench[0]) == "2x3 3x5@1,0"
    case = BenchCase({"x": (2, 3, 5), "weight": (5,)}, {}, ("float32",), {"x": (2, 0, 1)})
    x = Inputs(ENTRY, "float32", "cpu").arguments(case)["x"]
    assert (x.shape, x.stride()) == ((2, 3, 5), (3, 1, 6))
    stored = replace(measurement(case), orders={"x": [2, 0, 1]})
    artifact.save(replace(run_with(), measurements=[stored]), tmp_path)
    assert artifact.load_folder(tmp_path)[0].measurements[0].bench_case == case


@pytest.mark.parametrize("field", ["bench", "bench_memory"])
@pytest.mark.parametrize("order", [{"b": (0, 0)}, {"b": (0, 1, 2)}, {"c": (0,)}, (1, 0)])
def test_a_wrong_order_is_refused(field, order):
    with pytest.raises(ContractError, match=f"`{field}`"):
        contract_of(**PRODUCT, **{field: [{"a": (2, 3), "b": (3, 5), "order": order}]})


def test_a_large_tensor_repeats_no_row():
    case = BenchCase({"x": (600, 1024), "weight": (1024,)}, {}, ())
    arguments = Inputs(ENTRY, "bfloat16", "cpu").arguments(case)
    assert len(torch.cat([arguments["x"], arguments["weight"][None]]).float().unique(dim=0)) == 601


def with_peers(folder, text):
    for name in ("contract.json", "reference.py", "build.json", "binding.py"):
        shutil.copy(ENTRY.folder / name, folder)
    (folder / "peers.py").write_text(f"import torch\n{text}")
    return registry.Entry(ENTRY.name, folder)


def test_bench_data_chooses_the_elements_at_every_size(tmp_path):
    entry = with_peers(
        tmp_path, "def bench_data(rng, x): return {'x': rng.integers(7, 8, x.shape)}"
    )
    workload = Workload(entry, replace(SMALL, orders={"x": (1, 0)}), "float16", "cpu")
    assert workload.checker()()
    workload.resize(scaled(entry.contract, workload.case, 10))
    x = workload.arguments["x"]
    assert (x.unique().tolist(), x.dtype, x.stride(0), len(x) > 4) == ([7], torch.float16, 1, True)


@pytest.mark.parametrize("data", ["{'x': x[0]}", "{'y': x}"])
def test_bench_data_must_fit_the_case(tmp_path, data):
    with pytest.raises(ValueError, match="bench_data of rms_norm"):
        Workload(with_peers(tmp_path, f"def bench_data(x): return {data}"), SMALL, "float32", "cpu")


def test_torch_saved_runs_once_and_outside_the_call(tmp_path):
    text = """
def torch_saved(x): return {"kept": x.add_(1)}
def torch_eager(kept, eps): return kept + eps
"""
    peers = Peers(with_peers(tmp_path, text), {"x": torch.zeros(1), "eps": 2}, "float32", "cpu")
    assert [call().item() for _, call, _ in peers.ready(["eager"] * 2, set())] == [3, 3]


@pytest.mark.parametrize("rank", [3, 4])
def test_the_backward_peer_of_attention_times_no_forward_pass(monkeypatch, rank):
    """Three dimensions take the way that CUDA takes."""
    q, k = (2, 4, 9, 8)[-rank:], (2, 2, 9, 8)[-rank:]
    case = BenchCase({"grad": q, "q": q, "k": k, "v": k}, {"causal": True}, ())
    workload = Workload(registry.find("attention_backward"), case, "float32", "cpu")
    call = Peers(workload.entry, workload.arguments, "float32", "cpu").prepare("eager")
    monkeypatch.delattr(torch.nn.functional, "scaled_dot_product_attention")
    for _ in range(2):
        torch.testing.assert_close(call(), workload.results)


def test_off_the_cpu_the_backward_peers_use_what_that_device_saves():
    x = torch.empty(2, 4, 9, 8, dtype=torch.float16, device="meta")
    arguments = dict.fromkeys(["grad", "q", "k", "v", "x"], x) | dict.fromkeys(["scale", "mask"])
    arguments |= {"causal": True, "weight": None, "eps": 1e-5}
    attention, layer_norm = (
        Peers(registry.find(name), arguments, "float16", "cuda").prepare("eager")
        for name in ("attention_backward", "layer_norm_backward")
    )
    assert attention.keywords["is_recorded"]
    assert [each.shape for each in attention()] == [x.shape] * 3
    assert {layer_norm.keywords[name].dtype for name in ("mean", "scale")} == {torch.float32}


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_the_peer_of_resize_gives_cuda_only_floats(monkeypatch, interpolation):
    def only_floats(images, *arguments, real=torch.nn.functional.interpolate, **options):
        assert images.is_floating_point()
        return real(images, *arguments, **options)

    case = BenchCase({"x": (20, 30, 3)}, {"size": (40, 60), "interpolation": interpolation}, ())
    workload, notes = Workload(registry.find("resize"), case, "uint8", "cpu"), set()
    monkeypatch.setattr(torch.nn.functional, "interpolate", only_floats)
    workload.arguments["x"].__class__ = type("OnCuda", (torch.Tensor,), {"is_cuda": True})
    assert list(workload.peer_timers(["eager"], notes)) == ["eager"], (notes, workload.dispute)


def test_peak_memory_sees_a_temporary_and_nothing_else(tmp_path):
    """Neither the peer's preparation nor what malloc has kept of it may count."""
    text = """
def torch_saved():
    return {"scale": sum(torch.ones(n * 1_000_000).mean() for n in (30, 7, 2, 2))}
def torch_eager(x, scale):
    temporaries = [torch.ones(2_000_000) for _ in range(5)]
    return x * scale
"""
    case = BenchCase({"x": (1000, 5000), "weight": (5000,)}, {}, ())
    usage = memory.measure(
        measure.Job(with_peers(tmp_path, text), "case", case, "float32"), "cpu", set()
    )
    ours, eager = usage.footprints["ours"], usage.footprints["eager"]
    assert (usage.input_bytes, ours.result_bytes, eager.result_bytes) == (20_020_000, 2e7, 2e7)
    assert ours.extra_bytes < 8e6
    assert 38e6 < eager.extra_bytes < 48e6
    assert "20.0 MB" in memory.render([usage], SKU)
    memory.save([usage], SKU, {}, tmp_path)
    (path,) = (tmp_path / "memory").iterdir()
    assert json.loads(path.read_text())["cases"][0]["footprints"]["eager"] == vars(eager)


def test_memory_needs_cases(capsys):
    assert cli.main(["bench", "--memory", "--op", "resize"]) == 2
    assert "`bench_memory`" in capsys.readouterr().err


@pytest.mark.parametrize(
    "body",
    [
        "raise ValueError('no Lanczos')",
        "raise AttributeError('no Lanczos')",
        "assert len(calls := calls + [x]) < 3, 'no Lanczos'",
    ],
)
@pytest.mark.usefixtures("short_turns")
def test_a_peer_that_cannot_run_is_skipped_and_named(tmp_path, monkeypatch, body):
    monkeypatch.setattr(measure, "_MOST_TURNS", 1)
    text = f"""
calls = []
def torch_eager(x, weight):
    global calls
    {body}
    return torch.rms_norm(x, [8], weight, 1e-6)
def opencv(x, weight): return lambda: x * weight / ((x * x).mean(-1, keepdims=True) + 1e-6) ** 0.5
"""
    bench = measure.Bench(peers=["eager", "opencv"])
    result = bench.measure(measure.Job(with_peers(tmp_path, text), "case", SMALL, "float32"))
    assert list(result.peer_samples) == ["opencv"]
    assert bench.notes == {"rms_norm in float32 has no eager peer: no Lanczos"}


SUM_FOR_MEAN = "x * weight / x.square().sum(-1, True).sqrt()"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (SUM_FOR_MEAN, "differs in 100.0% of the elements"),
        ("torch.rms_norm(x, [8], weight, 1e-3)", "differs in"),
        ("torch.rms_norm(x, [8], weight, 1e-6) * torch.nan", "has nan for"),
        ("torch.rms_norm(x, [8], weight, 1e-6).T", "has another shape"),
    ],
)
@pytest.mark.usefixtures("short_turns")
def test_a_peer_that_computes_something_else_gives_no_figure(
    tmp_path, monkeypatch, capsys, body, words
):
    monkeypatch.setattr(measure, "_MOST_TURNS", 1)
    entry, bench = (
        with_peers(tmp_path, f"def torch_eager(x, weight): return {body}"),
        measure.Bench(),
    )
    bench.peers = ["eager"]
    (run,) = bench.run([measure.Job(entry, "case", SMALL, "float32")])
    artifact.save(run, tmp_path / "out")
    assert cli.main(["bench", "--from", str(tmp_path / "out")]) == 1
    said = capsys.readouterr().out
    assert ("was disputed" in said, words in said) == (True, True), said
    assert not re.search(r"ULP|\d\.\d\dx", said)


@pytest.mark.parametrize(
    ("body", "exempt", "note"),
    [(SUM_FOR_MEAN, "it sums", "differs, by design: it sums"), ("None", "", "is not checked")],
)
def test_a_peer_that_is_exempt_or_returns_nothing_is_timed_with_a_note(
    tmp_path, body, exempt, note
):
    entry, notes = with_peers(tmp_path, f"def torch_eager(x, weight): return {body}"), set()
    fields = json.loads((tmp_path / "contract.json").read_text()) | {"no_second_opinion": exempt}
    (tmp_path / "contract.json").unlink()
    (tmp_path / "contract.json").write_text(json.dumps(fields))
    workload = Workload(entry, SMALL, "float32", "cpu")
    assert (list(workload.peer_timers(["eager"], notes)), workload.dispute) == (["eager"], "")
    assert note in notes.pop()


def test_a_peer_that_only_loses_precision_is_timed(tmp_path):
    text = "def torch_eager(x, weight): return torch.rms_norm(x, [8], weight, 1e-6) + 512 - 512"
    workload = Workload(with_peers(tmp_path, text), SMALL, "bfloat16", "cpu")
    assert (list(workload.peer_timers(["eager"], set())), workload.dispute) == (["eager"], "")


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_image_peers_are_checked_in_their_own_forms(layout):
    case = BenchCase({"x": (2, 3, 3, 3)}, {"direction": "vertical", "layout": layout}, ())
    workload, peers = (
        Workload(registry.entries()["flip"], case, "uint8", "cpu"),
        ["eager", "opencv", "pillow"],
    )
    assert list(workload.peer_timers(peers, set())) == peers
    workload.results[0][1, 2, 0, 1] += 128
    assert workload.peer_timers(peers, set()) == {}
    assert all(f"of {peer} has" in workload.dispute for peer in peers)


def test_torch_is_left_out_where_it_differs_from_the_cited_library():
    """Its bicubic clips after other passes, and the contract follows Pillow's."""
    case = BenchCase({"x": (30, 30, 3)}, {"size": (25, 90), "interpolation": "bicubic"}, ())
    workload, notes = Workload(registry.entries()["resize"], case, "uint8", "cpu"), set()
    assert list(workload.peer_timers(["eager", "pillow"], notes)) == ["pillow"]
    assert (workload.dispute, "of eager has" in notes.pop()) == ("", True)


@pytest.mark.parametrize(
    "text", ["import absent\ndef bench_data(): pass", "def bench_data(): import absent"]
)
def test_a_case_without_its_data_is_skipped_and_named(tmp_path, text):
    bench = measure.Bench()
    assert not list(bench.run([measure.Job(with_peers(tmp_path, text), "case", SMALL, "float32")]))
    assert bench.notes == {
        "rms_norm in float32 was skipped: its bench_data cannot run: No module named 'absent'"
    }


def test_gated_delta_rule_is_right_without_transformers(monkeypatch):
    for name in ("transformers", "transformers.models.qwen3_next"):
        monkeypatch.setitem(sys.modules, name, None)
    shapes = dict.fromkeys("qkv", (1, 64, 1, 32)) | dict.fromkeys(["g", "beta"], (1, 64, 1))
    entry, notes = registry.entries()["gated_delta_rule"], set()
    workload = Workload(entry, BenchCase(shapes, {}, ()), "float32", "cpu")
    assert workload.checker()().endswith("ULP")
    assert workload.peer_timers(["eager"], notes) == {}
    assert "transformers" in notes.pop()


@pytest.mark.parametrize("text", ["import absent", "def reference(): import absent"])
def test_an_oracle_that_cannot_run_leaves_the_result_unchecked(tmp_path, text):
    entry = with_peers(tmp_path, "")
    (tmp_path / "reference.py").unlink()
    (tmp_path / "reference.py").write_text(text)
    assert Workload(entry, SMALL, "float32", "cpu").checker()() == (
        "not checked: its oracle cannot run: ModuleNotFoundError: No module named 'absent'"
    )
