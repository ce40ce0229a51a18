"""`opwright bench --models`. Nothing here judges a time."""

import contextlib
import json
import sys
from collections import Counter
from types import SimpleNamespace

import pytest
import torch

from opwright import cli
from opwright.bench.artifact import Sku
from opwright.bench.models import contenders, contest, record, report, subject, zoo
from opwright.bench.models.processes import Forker, WorkerError
from opwright.bench.models.record import Memory, ModelRun, Result, Start
from opwright.bench.quantized import workers

SKU = Sku("cpu", "a processor", "baseline", 1, "gcc")


def bench(*arguments):
    return cli.main(["bench", *map(str, arguments)])


def test_a_model_is_checked_timed_profiled_and_resumed(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(contest, "ROUNDS", 2)
    monkeypatch.setenv("OPWRIGHT_CFLAGS", "-Og")
    # A contender that is not forked imports torch again, and one is enough to test that.
    monkeypatch.setattr(contest, "OUR_MODES", [record.OURS])
    arguments = ["--model", "tiny", "--layers", 2, "--peer", "eager", "--profile"]
    assert bench(*arguments, "--out", tmp_path) == 0
    text = capsys.readouterr().out
    assert "Against eager, on 1 of 1 models" in text
    assert "Kernels of tiny-2-layers." in text
    assert text.startswith((tmp_path / "models/report.md").read_text())
    (path,) = tmp_path.glob("models/*.json")
    assert json.loads(path.read_text())["format_version"] == 1
    run = record.load(path)
    assert {name: len(result.samples) for name, result in run.results.items()} == {
        "opwright": contest.ROUNDS,
        "opwright_packed": contest.ROUNDS,
        "opwright_exported": contest.ROUNDS,
        "eager": contest.ROUNDS,
    }
    assert run.explanation.packed_bytes > 0
    assert run.dynamo_seconds > 0
    assert "linear" not in [kernel.name for kernel in run.explanation.profile]
    assert list(tmp_path.glob("models/caches/*/opwright/opwright/*/*/library.so"))

    monkeypatch.delattr(Forker, "process")
    for again in (["--out", tmp_path, "--resume"], ["--from", tmp_path]):
        assert bench(*arguments, *again) == 0
        assert capsys.readouterr().out == text


class Scripted:
    """Stands for the processes. `failing` maps a contender to the request that fails."""

    def __init__(self, failing):
        self.failing, self.starts = failing, Counter()

    def process(self, cache, log, forked=True):
        def ask(method, *arguments):
            if self.failing.get(cache.name) == method:
                raise WorkerError(f"no {method}")
            self.starts[cache.name] += method == "start"
            return {"start": Start(self.starts[cache.name], 0), "memory": Memory(1, 2)}.get(
                method, 1
            )

        return contextlib.nullcontext(SimpleNamespace(ask=ask))


def contest_of(identities, forker, folder):
    held = contest.Contest(zoo.Case("tiny", 1), identities, forker, folder, folder / "log")
    held.run(profile=False)
    return held


@pytest.mark.parametrize("request_", ["start", "memory", "turn", "check"])
def test_a_contender_that_fails_has_no_figures(tmp_path, request_):
    held = contest_of({"opwright": "a", "eager": "b"}, Scripted({"opwright": request_}), tmp_path)
    assert (list(held.results), held.failures) == (["eager"], {"opwright": f"no {request_}"})


def test_only_code_that_changed_is_compiled_again(tmp_path):
    forker = Scripted({})
    contest_of({"opwright": "a", "inductor": "b"}, forker, tmp_path)
    results = contest_of({"opwright": "c", "inductor": "b"}, forker, tmp_path).results
    assert {name: (r.cold_seconds, r.warm_seconds) for name, r in results.items()} == {
        "opwright": (3, 4),
        "inductor": (1, 3),
    }


def test_a_wrong_output_is_refused():
    tiny = subject.build(zoo.Case("tiny", 1))
    assert tiny.error_of(tiny.expected.numpy()) == 0
    spoilt = tiny.expected.clone()
    spoilt[0, 3, 5] = torch.nan
    for output in (spoilt, tiny.expected * 1.01, tiny.expected[0], tiny.expected.double()):
        with pytest.raises(subject.WrongOutputError):
            tiny.error_of(output)


def test_a_training_step_is_checked_by_a_gradient(tmp_path):
    tiny = subject.build(zoo.Case("tiny", 2, trains=True))
    assert tiny.expected.shape == next(tiny.module.parameters()).shape
    step = contenders.prepare("opwright", tiny, tmp_path)
    with torch.no_grad():
        assert max(tiny.error_of(step()), tiny.error_of(step())) < 1e-5
        with pytest.raises(subject.WrongOutputError):
            tiny.error_of(tiny.call_of(lambda x: tiny.module[0](x))())


@pytest.mark.parametrize("peer", record.RUNTIMES)
@torch.no_grad()
def test_a_runtime_computes_in_float32(peer, tmp_path):
    tiny = subject.build(zoo.Case("tiny", 1))
    assert tiny.error_of(contenders.prepare(peer, tiny, tmp_path)()) < 1e-5
    assert not sys.modules.get("openvino_telemetry")


def test_the_fastest_peer_is_found_for_each_model():
    def run(name, **seconds):
        results = {k: Result("", v, v, 0, 0, 0, [v]) for k, v in seconds.items()}
        return ModelRun(name, SKU, {}, results, {}, None)

    runs = [
        run("a", opwright_exported=1, inductor=2, onnxruntime=3, openvino=4),
        run("b", opwright_exported=1, inductor=20, onnxruntime=30, openvino=8),
    ]
    text = report.render(runs, profile=False)
    assert "Exported, against the fastest peer, on 2 of 2 models: geometric mean 4.00x" in text
    assert "the faster runtime, on 2 of 2 models: geometric mean 4.90x, lowest 3.00x" in text


def test_ratios_are_against_the_better_inductor():
    def run(name, failures, **seconds):
        results = {k: Result("", 10 * v, v, 0, 0, 0, [v, v, 9 * v]) for k, v in seconds.items()}
        return ModelRun(name, SKU, {}, results, failures, None)

    runs = [
        run("a", {}, opwright=1, opwright_packed=0.5, inductor=8, inductor_frozen=9),
        run("b", {}, opwright=2, inductor=3, inductor_frozen=1),
        run("c", {"inductor_frozen": "it broke"}, opwright=1, inductor=50),
    ]
    text = report.render(runs, profile=False)
    summary = "Against the better Inductor, on 2 of 3 models: geometric mean 2.00x, lowest 0.50x."
    assert text.count(summary) == 2
    assert "Packed, against the better Inductor, on 1 of 3 models: geometric mean 16.00x" in text
    assert "inductor_frozen has no figures for c: it broke" in text


def test_a_kept_workspace_counts_towards_our_peak():
    results = {"opwright": Result("", 1, 1, 1_000_000, 50_000_000, 0, [1])}
    run = ModelRun("a", SKU, {}, results, {}, record.Explanation(30_000_000, 4_000_000, [], []))
    text = " ".join(report.render([run], profile=False).split())
    assert "| a | 1.0 / 50 | 30.0 | 4.0 | 5.0 |" in text


def test_every_model_is_made_and_layers_scale_the_transformers():
    def size(case):
        with torch.device("meta"):
            return len(list(subject.architecture(case).parameters()))

    sizes = {case.model: size(case) for case in zoo.select(None, None)}
    assert all(size(case) > sizes[case.model] for case in zoo.select(None, 5))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--model gpt3", "no model 'gpt3'; supported: gpt2"),
        ("--model resnet18 --layers 8", "cannot scale resnet18"),
        ("--models --layers 0", "--layers is 0"),
        ("--models --op add --peer pillow", "--op, --peer pillow is for operators"),
        ("--models --profile 0", "--profile SECONDS is for operators"),
        ("--models --training --peer openvino", "openvino cannot train"),
        ("--training", "--training goes only with --models"),
        ("--models --resume", "--resume needs --out"),
        ("--models --from /nowhere", "has no artifacts"),
        ("--quantized --model gpt2", "no quantised model 'gpt2'; supported: smollm2"),
        ("--quantized --layers 2", "--layers does not go with --quantized"),
        ("--peer onnxruntime", "--peer onnxruntime goes only with --models"),
        ("--profile", "--profile without SECONDS goes only with --models"),
    ],
)
def test_bad_options_are_named(capsys, arguments, message):
    assert bench(*arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_a_quantised_decoder_is_measured_against_its_float32_model(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("OPWRIGHT_CFLAGS", "-Og")
    monkeypatch.setattr(workers, "ROUNDS", 1)
    assert bench("--quantized", "--model", "tiny_llama", "--out", str(tmp_path)) == 0
    (path,) = (tmp_path / "quantized").glob("tiny_llama.*.json")
    results = json.loads(path.read_text())["results"]
    fine, coarse = (results[dtype]["opwright"] for dtype in ("int8", "int4"))
    assert 0 < fine["divergence"] < coarse["divergence"] < 1e-4
    assert coarse["file_bytes"] < fine["file_bytes"]
    assert "Decoding, tokens/s" in capsys.readouterr().out
