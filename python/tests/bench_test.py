"""Artifacts, baselines and reports, on made-up samples. No test here depends on a clock."""

import json
from dataclasses import replace

import pytest

from opwright import registry
from opwright.bench import artifact, baselines, measure, page, table
from opwright.bench.artifact import Measurement, Run, Sku, case_name
from opwright.bench.scaling import scaled
from opwright.bench.workload import Workload, WrongResultError
from opwright.contract.model import BenchCase

ENTRY = registry.entries()["rms_norm"]
SKU = Sku("cpu", "Chip <b>", "avx2", 2, "gcc 12")
NOISY = [1e-3, 1.2e-3, 1.4e-3]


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
    ]:
        with pytest.raises(ValueError, match=words):
            baselines.check_importable(replace(good, **change), ENTRY.contract, "abc")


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
    assert "geometric mean 2.00x, lowest 2.00x" in table.render([run_with()])
    html = page.render([run_with()])
    assert (html.count("<svg"), "Chip &lt;b&gt;" in html, "http" in html, "<script" in html) == (
        2,
        True,
        False,
        False,
    )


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


def test_a_wrong_result_is_not_timed():
    workload = Workload(ENTRY, SMALL, "float32", "cpu")
    workload.results[0][1, 2] *= 1.0001
    with pytest.raises(WrongResultError, match=r"out\[1, 2\]"):
        workload.check()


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
def test_resuming_keeps_only_quiet_cases_of_this_source(monkeypatch, source, samples, kept):
    runner, old = measure.Bench(peers=[]), replace(measurement(SMALL), samples={"python": samples})
    run = runner.run_of(ENTRY, [old])
    runner.earlier = [replace(run, source_hash=source or run.source_hash)]
    (new,) = runner.run([measure.Job(ENTRY, old.case, SMALL, "float32")])
    assert (new.measurements == [old]) == kept
